"""The advice, as `advise` returns it."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rffcurves.advice.wording import describe
from rffcurves.core.errors import InputError
from rffcurves.core.locations import user_path

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@dataclass(frozen=True, eq=False, kw_only=True)
class Advice:
    """Settings for `RBFSampler` + `Ridge`, and their validation errors in the target's units.

    `print` it to read it. When nothing beats guessing the mean, `n_components` is 0 and `alpha` is
    None. These are the main fields, and docs/advise.md describes them all.

    Attributes
    ----------
    n_components : int
        The number of features for `RBFSampler`.
    gamma : float
        Its bandwidth, on the standardised columns.
    alpha : float or None
        The penalty for `Ridge`.
    simulated_mse, kernel_mse, baseline_mse : float
        The validation error of real fits of the advice, of exact kernel ridge regression, and of
        guessing the mean.
    code : str
        Lines of Python that build the model and train it.
    notes, warnings : tuple of str
        What was decided for you, and what to doubt.
    plane : pandas.DataFrame
        The `predicted_mse` at each `n_components` and `alpha` that was considered.
    """

    n_components: int
    alpha: float | None
    gamma: float
    gamma_picked: bool
    tolerance: float
    within_tolerance: bool
    predicted_mse: float
    simulated_mse: float
    kernel_mse: float
    kernel_alpha: float
    baseline_mse: float
    simulated_error_rate: float | None
    baseline_error_rate: float | None
    avoid: tuple[int, int | None] | None
    avoid_alpha: float
    rows: int
    training_rows: int
    distinct_training_rows: int
    n_features_in: int
    code: str = field(repr=False)
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    plane: pd.DataFrame = field(repr=False)
    # Pickles from the first release lack the fields below, and so get these defaults.
    method: str = "theory"
    task: str = "regression"
    validated_rows: int | None = None
    nystroem_mse: float | None = None
    nystroem_error_rate: float | None = None
    nystroem_alpha: float | None = None
    kernel_error_rate: float | None = None
    kernel_rows: int | None = None
    exact_is_better: bool = False
    _columns: pd.DataFrame | None = field(default=None, repr=False)
    """The features' columns with no rows, or None if they are all numbers with none missing."""

    def __str__(self) -> str:
        return describe(self)

    def to_dict(self) -> dict[str, Any]:
        """Return every field but `plane`, ready for JSON."""
        names = [each.name for each in fields(self) if each.name not in ("plane", "_columns")]
        return {name: getattr(self, name) for name in names}

    def pipeline(self) -> "Pipeline":
        """Return the advised scikit-learn pipeline, unfitted, with its preprocessing.

        It is the `model` of the lines to paste. Fit it on the `X` and `y` that `advise` was given,
        or for a file on `read_table(...).frame`.

        Returns
        -------
        sklearn.pipeline.Pipeline
        """
        from rffcurves.advice.recipe import Recipe, pipeline  # scikit-learn is slow to import.

        recipe = Recipe.of(self.n_components, self.alpha, self.gamma, self.task, self.method)
        return pipeline(recipe, self._columns)

    def save_diagram(self, path: str | Path) -> None:
        """Draw `plane`, with the advice on it, to a PNG, PDF or SVG file.

        Parameters
        ----------
        path : str or Path
            The file to write. Its suffix chooses the format.
        """
        from rffcurves.plots.advice import advice_diagram  # Matplotlib is slow to import.
        from rffcurves.plots.style import print_style, save

        with print_style():
            save(advice_diagram(self.plane, self.to_dict()), diagram_path(path))


def diagram_path(wanted: str | Path) -> Path:
    path = user_path(wanted)
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"The diagram's name must end in .png, .pdf or .svg, unlike '{wanted}'.")
    return path
