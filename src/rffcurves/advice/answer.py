"""The advice, as `advise` returns it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rffcurves.advice.findings import AdviceFields, Errors, ModelName, describe
from rffcurves.base.errors import InputError
from rffcurves.base.files import user_path

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

PICTURE_STARTS = {".png": (b"\x89PNG",), ".pdf": (b"%PDF",), ".svg": (b"<?xml", b"<svg")}


@dataclass(frozen=True, eq=False, kw_only=True)
class Advice(AdviceFields):
    """Settings for `RBFSampler` + `Ridge`, their validation errors, and the model to use.

    `print` it to read it. These are the main fields, and docs/advise.md describes them all.

    Attributes
    ----------
    n_components, alpha, gamma
        The settings, on the standardised columns. If random features do not beat guessing the
        mean, `n_components` is 0 and `alpha` is None.
    comparison : dict
        The errors, in the target's units, of "guessing", "linear", "random_features", "nystroem"
        and "boosting".
    recommended : str
        The one of those to use.
    code, recommended_code : str
        Lines of Python that train the random features, or the recommended model, and predict.
    notes, warnings : tuple of str
        What was decided for you, and what to doubt.
    plane : pandas.DataFrame
        The `predicted_mse` at each `n_components` and `alpha` that was considered.
    """

    __module__ = "rffcurves"  # Pickles then name the public class, wherever this file moves.

    _columns: pd.DataFrame | None = field(default=None, repr=False)
    """The features' columns with no rows, or None if they are all numbers with none missing."""
    _matching: dict[str, Any] | None = field(default=None, repr=False)
    """For a file, the arguments of `MatchColumns`."""
    _has_float32: bool = field(default=False, repr=False)

    def __str__(self) -> str:
        return describe(self)

    def __getstate__(self) -> dict[str, Any]:
        """Store `comparison` as plain data, so that a pickle names no class that may move."""
        return vars(self) | {"comparison": self.to_dict()["comparison"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        comparison = {name: Errors(**each) for name, each in state["comparison"].items()}
        vars(self).update(state, comparison=comparison)

    def to_dict(self) -> dict[str, Any]:
        """Return every field but `plane`, ready for JSON."""
        values = {each.name: getattr(self, each.name) for each in fields(AdviceFields)}
        del values["plane"]
        return values | {"comparison": {k: asdict(v) for k, v in self.comparison.items()}}

    def pipeline(self, model: ModelName = "random_features") -> "Pipeline":
        """Return a scikit-learn pipeline at the advised settings, unfitted, with its preprocessing.

        Fit it on the `X` and `y` that `advise` was given, or for a file on `read_table(...).frame`.

        Parameters
        ----------
        model : str, default="random_features"
            A key of `comparison`, such as `recommended`.

        Returns
        -------
        sklearn.pipeline.Pipeline
        """
        from sklearn.pipeline import make_pipeline  # scikit-learn is slow to import.

        from rffcurves.advice.pipelines import model_steps, preparation, to_float64

        if model not in self.comparison:
            raise InputError(f"model must be one of {list(self.comparison)}, not {model!r}.")
        steps = [preparation(self._columns, self._matching)]
        if self._has_float32:
            steps.append(to_float64())
        return make_pipeline(*steps, *model_steps(self, model))

    def save_diagram(self, path: str | Path) -> None:
        """Draw `plane`, with the advice on it, to a PNG, PDF or SVG file.

        Parameters
        ----------
        path : str or Path
            The file to write. Its suffix chooses the format. Only a picture is ever replaced.
        """
        from rffcurves.advice.diagram import advice_diagram  # Matplotlib is slow to import.
        from rffcurves.plots.style import print_style, save

        with print_style():
            save(advice_diagram(self), diagram_path(path))


def diagram_path(wanted: str | Path) -> Path:
    """Refuse a name of no known format, and that of a file which is no picture, as data are not."""
    path = user_path(wanted)
    if not (starts := PICTURE_STARTS.get(path.suffix.lower())):
        raise InputError(f"The diagram's name must end in .png, .pdf or .svg, unlike '{wanted}'.")
    with suppress(OSError), path.open("rb") as file:
        if (start := file.read(8)) and not start.startswith(starts):
            raise InputError(
                f"'{wanted}' is not a picture, so the diagram would overwrite the data in it. Give "
                "the diagram another name."
            )
    return path
