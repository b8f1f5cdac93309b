"""An experiment's settings in words, for titles and captions."""

from collections.abc import Sequence
from pathlib import Path

from rffcurves.core.catalogue import DATASETS
from rffcurves.core.quantities import SIMULATION
from rffcurves.core.setups import Curves, File, Images, MarchenkoPastur, Resolvent, Setup, data_of


def classes_title(classes: Sequence[int]) -> str:
    if len(classes) == 10:
        return "ten classes"
    return (" v " if len(classes) == 2 else ", ").join(map(str, classes))


def data_title(setup: Setup) -> str:
    if isinstance(setup, MarchenkoPastur | Resolvent):
        return f"Gaussian data, p = {setup.dimension:,}"
    data = setup.data
    if isinstance(data, File):
        return f"{data.target} in {Path(data.dataset).name}"
    split = " (test split)" * (data.split == "test")
    comma = "," * (len(data.classes) > 2)
    return f"{DATASETS[data.dataset].title}{split}{comma} {classes_title(data.classes)}"


def summary(setups: Sequence[Setup]) -> str:
    """Describe an experiment's data and sizes in one line."""
    first, data = setups[0], data_of(setups[0])
    sizes = sorted({s.n_train for s in setups if isinstance(s, Curves)})
    sizes = sizes if isinstance(first, Curves) else list(first.n_train)
    titles = list(dict.fromkeys(map(data_title, setups)))
    words = [
        " and ".join(titles) if len(titles) <= 3 else f"{len(titles)} sets of data",
        "n = " + (", ".join(map(str, sizes)) if len(sizes) <= 6 else f"{sizes[0]} to {sizes[-1]}"),
    ]
    if isinstance(data, Images) and data.divide_by:
        words.append(f"pixels divided by {data.divide_by:g}")
    elif data:
        words.append(f"mean ‖x‖² = {data.squared_norm:g}")
    if isinstance(first, Curves):
        words.append(_counted(first.data_draws, "data draw"))
        words += [_counted(first.runs, "run")] * (SIMULATION in first.sources)
    elif not isinstance(first, MarchenkoPastur):
        words.append(_counted(first.runs, "run"))
    return "; ".join(words)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count > 1)}"
