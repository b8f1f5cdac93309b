"""An experiment's settings in words, for titles, legends and captions.

The words for a key or a column come from its declaration.
"""

from collections.abc import Sequence
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

from rffcurves.base.grid import GRID_COLUMNS, QUANTITIES, RATIO, SIMULATION
from rffcurves.base.keys import own_keys
from rffcurves.datasets.catalogue import DATASETS
from rffcurves.datasets.sources import File, Gaussian, Images
from rffcurves.experiments.setups import (
    PARTS,
    Curves,
    MarchenkoPastur,
    Resolvent,
    Setup,
    settings_of,
    walk,
)
from rffcurves.maps.model import Model

KEYS = {"ratio": RATIO} | {
    name: each
    for holder in (Curves, Images, File, Gaussian, *PARTS.values())
    for name, each in own_keys(holder).items()
}
"""The declaration of each setting that can be a column of a table of curves."""
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def pretty_number(value: float) -> str:
    """Write a number for a label: 250, 0.5, 10⁻⁷ or 3.2×10⁻⁴."""
    if value == inf:
        return "∞"
    if value == 0 or 0.01 <= abs(value) < 1e5:
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    power = power_of_ten(int(exponent))
    return power if mantissa == "1.0" else f"{mantissa.removesuffix('.0')}×{power}"


def power_of_ten(exponent: int) -> str:
    return {0: "1", 1: "10"}.get(exponent, "10" + str(exponent).translate(SUPERSCRIPTS))


def label(column: str) -> str:
    """Name a column for a plot's axis: "penalty λ"."""
    declared = QUANTITIES.get(column) or KEYS.get(column)
    return (declared and declared.label) or column.replace("_", " ")


def assignment(key: str, value: Any) -> str:
    """Write a key with one of its values, as a table holds it: "N = 250", or "3 v 7"."""
    if key in ("dataset", "test_dataset"):
        name = DATASETS[value].title if value in DATASETS else Path(str(value)).name
        return f"tested on {name}" if key == "test_dataset" else name
    if key == "classes":
        return classes_title(str(value).split())
    if key in ("kernel", "features", "teacher"):
        return f"{str(value).capitalize() if key == 'kernel' else value} {key}"
    symbol = (key in KEYS and KEYS[key].symbol) or label(key)
    is_count = key.startswith("n_") or key == "dimension"
    if (
        is_count
        and isinstance(value, Real)
        and (100 <= float(value) < inf or float(value).is_integer())
    ):
        return f"{symbol} = {float(value):,.0f}"
    return f"{symbol} = {pretty_number(float(value)) if isinstance(value, Real) else value}"


def classes_title(classes: Sequence[int | str]) -> str:
    if len(classes) == 10:
        return "ten classes"
    return (" v " if len(classes) == 2 else ", ").join(map(str, classes))


def data_title(*setups: Setup) -> str:
    """Name the data that the setups share: "MNIST 3 v 7", or "MNIST" if their classes differ."""
    parts = zip(*map(_data_words, setups), strict=False)
    shared = "".join(each[0] for each in parts if len(set(each)) == 1)
    return shared.removeprefix(" in ").strip(", ")


def _data_words(setup: Setup) -> tuple[str, ...]:
    if isinstance(setup, MarchenkoPastur | Resolvent):
        return (f"Gaussian data, p = {setup.dimension:,}",)
    data = setup.data
    if isinstance(data, Gaussian):
        keys = ("dimension", "decay", "teacher", "teacher_decay", "separation")
        values = {key: getattr(data, key) for key in keys} | {"decay": data.decay or None}
        said = ("" if v is None else f", {assignment(k, v)}" for k, v in values.items())
        return "Gaussian data", *said
    tested = f", {assignment('test_dataset', data.test_dataset)}" if data.test_dataset else ""
    if isinstance(data, File):
        return data.target, f" in {Path(data.dataset).name}", tested
    split = " (test split)" * (data.split == "test")
    comma = "," * (len(data.classes) > 2)
    return DATASETS[data.dataset].title, split, f"{comma} {classes_title(data.classes)}", tested


def figure_title(setups: Sequence[Setup], ratios: Sequence[float] = ()) -> str:
    """List the settings that have one value in the whole figure.

    If `ratios` are given, the title names N/n in place of N.
    """
    each = [settings_of(setup) for setup in setups]
    if ratios:
        each = [settings | {"n_frequencies": None, "ratio": list(ratios)} for settings in each]
    usual = {"kernel": Model.kernel, "features": Model.features, "label_noise": 0}
    by_kind = {"curves": ["n_train", *GRID_COLUMNS], "gram_spectrum": ["n_train"]}
    sizes = by_kind.get(setups[0].kind, [])
    words = [data_title(*setups)]
    for key in (*sizes, *own_keys(Model)):
        found = [settings.get(key) for settings in each]
        values = {value for one in found for value in (one if isinstance(one, list) else [one])}
        if len(values) == 1 and (value := values.pop()) not in (None, usual.get(key)):
            words.append(assignment(key, value))
    return ", ".join(filter(None, words))


def summary(setups: Sequence[Setup]) -> str:
    """Describe an experiment's data and sizes in one line."""
    first, data = setups[0], getattr(setups[0], "data", None)
    sizes = sorted({s.n_train for s in setups if isinstance(s, Curves)})
    sizes = sizes if isinstance(first, Curves) else list(first.n_train)
    titles = list(dict.fromkeys(map(data_title, setups)))
    words = [
        " and ".join(titles) if len(titles) <= 3 else f"{len(titles)} sets of data",
        f"n = {_sizes(sizes)}",
    ]
    if isinstance(data, Images) and data.divide_by:
        words.append(f"pixels divided by {data.divide_by:g}")
    elif isinstance(data, File) and data.preprocess == "none":
        words.append("numbers as given")
    elif data:
        words.append(f"mean ‖x‖² = {data.squared_norm:g}")
    if isinstance(first, Curves):
        words.append(_counted(first.data_draws, "data draw"))
        words += [_counted(first.runs, "run")] * (SIMULATION in first.sources)
    elif not isinstance(first, MarchenkoPastur):
        words.append(_counted(first.runs, "run"))
    return "; ".join(words)


def settings_in_words(setups: Sequence[Setup]) -> dict[str, str]:
    """Write each config key with all the values that it has in these setups."""
    found: dict[str, dict[Any, None]] = {}
    for setup in setups:
        for key, value, _ in walk(setup):
            value = " ".join(map(str, value)) if key == "classes" else value
            values = value if isinstance(value, tuple) else [value]
            found.setdefault(key, {}).update(dict.fromkeys(v for v in values if v is not None))
    found["seed"] = {setups[0].seed: None}
    return {key: _listed(list(values)) for key, values in found.items() if values}


def _listed(values: list[Any]) -> str:
    if len(values) > 8 and all(isinstance(value, Real) for value in values):
        return f"{len(values)} values from {min(values):.6g} to {max(values):.6g}"
    return ", ".join(f"{value:.6g}" if isinstance(value, float) else str(value) for value in values)


def _sizes(sizes: Sequence[int]) -> str:
    """Write "500", "512, 1,024 and 5,120", or for a long list "50 to 800"."""
    *others, last = (f"{size:,}" for size in sizes)
    if not others:
        return last
    return f"{', '.join(others)} and {last}" if len(sizes) <= 6 else f"{others[0]} to {last}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count > 1)}"
