"""The steps from a user's data to the advice."""

import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.advice import by_theory, cautions
from rffcurves.advice.by_search import by_search
from rffcurves.advice.evidence import Evidence
from rffcurves.advice.limit import ALPHAS
from rffcurves.advice.plane import PRECISION
from rffcurves.advice.recipe import Recipe, lines_to_paste
from rffcurves.advice.result import Advice
from rffcurves.advice.user_data import UserData, from_arrays, from_file
from rffcurves.core.errors import InputError
from rffcurves.core.model import Gamma
from rffcurves.core.reading import Reading
from rffcurves.library import arguments
from rffcurves.library.progress import progress_bar
from rffcurves.selection import search

THEORY_ROWS = 2000
"""The theory's work grows with the cube of the rows, so a longer table goes to the search."""


def advise(
    X: ArrayLike | str | os.PathLike[str],
    y: ArrayLike | None = None,
    *,
    target: str | None = None,
    task: str | None = None,
    gamma: Gamma | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    progress: bool = False,
    drop: Sequence[str] | None = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Advice:
    """Find `n_components`, `alpha` and `gamma` for `RBFSampler` + `Ridge` on these data.

    Up to 2,000 rows the theory predicts the error of every setting. On a longer table a search
    measures real fits.

    Parameters
    ----------
    X : array or DataFrame of shape (rows, columns), or path
        A DataFrame may have text columns and missing values. A path is read by `read_table`.
    y : array of shape (rows,), optional
        Numbers or labels. Leave it out for a file.
    target : str, optional
        The file's column to predict.
    task : {"regression", "classification"}, optional
        By default, text and pandas categories are classes, and numbers are quantities.
    gamma : float or "scale", optional
        The kernel's bandwidth, on the standardised columns. By default the best is searched for.
    tolerance : float, optional
        The share by which the error may exceed the best within reach, in return for fewer
        features. The default is 0.05 for the theory, and 0.01 for the search.
    seed : int, default=0
        Draws the validation rows, and the features of the search.
    progress : bool, default=False
        Whether to show a progress bar.
    drop, delimiter, decimal, encoding, header_row
        How to read the file, as in `read_table`.

    Returns
    -------
    Advice
        The settings, with their error beside that of other methods. Print it to read it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> advice = advise(X, y)
    >>> advice.pipeline().fit(X, y).score(X, y) > 0.4
    True
    """
    seed = arguments.integer("seed", seed, 0)
    _check_settings(gamma, tolerance, seed)
    Reading.of(task=task)
    columns = () if drop is None else [drop] if isinstance(drop, str) else drop
    options = {
        "drop": [str(name) for name in columns] or None,
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
        "header_row": header_row,
    }
    given = {name: value for name, value in options.items() if value is not None}
    data = _user_data(X, y, target, task, given)
    is_short = len(data.y) <= THEORY_ROWS
    if tolerance is None:
        tolerance = by_theory.TOLERANCE if is_short else search.TOLERANCE
    gamma = gamma if gamma is None or isinstance(gamma, str) else float(gamma)
    method, find = ("theory", by_theory.by_theory) if is_short else ("search", by_search)
    with progress_bar(method, shown=progress, fleeting=True) as advance:
        found = find(data, gamma, float(tolerance), seed, advance)
    return _advice(data, found, method, gamma is None, float(tolerance))


def _check_settings(gamma: object, tolerance: object, seed: int) -> None:
    is_word = gamma is None or (isinstance(gamma, str) and gamma == "scale")
    if not is_word and not (isinstance(gamma, Real) and 1e-12 <= float(gamma) <= 1e12):
        raise InputError(
            f"gamma must be a positive number, from 1e-12 to 1e12, or 'scale', not {gamma!r}. "
            "Leave it out to have one picked."
        )
    is_share = isinstance(tolerance, Real) and PRECISION <= float(tolerance) < 1
    if tolerance is not None and not is_share:
        raise InputError(
            f"tolerance must be at least {PRECISION:g} and under 1, not {tolerance!r}. "
            "For 5%, give 0.05."
        )
    if seed >= 2**32:
        raise InputError(f"seed must be under 2**32, not {seed}.")


def _user_data(
    X: Any, y: ArrayLike | None, target: str | None, task: str | None, options: dict[str, Any]
) -> UserData:
    if isinstance(X, str | os.PathLike):
        if target is None or y is not None:
            raise InputError("For a file, name the column to predict: advise(path, target=NAME).")
        return from_file(Path(X), target, task, options)
    if y is None or isinstance(y, str) or target is not None:
        raise InputError(
            "For arrays, pass the targets themselves: advise(X, y), or for a DataFrame "
            "advise(frame.drop(columns=NAME), frame[NAME])."
        )
    if options:
        raise InputError(f"{next(iter(options))} is for files only. Leave it out for arrays.")
    return from_arrays(X, y, task)


def _advice(
    data: UserData, found: Evidence, method: str, gamma_picked: bool, tolerance: float
) -> Advice:
    """Put the evidence in the user's units, and add the notes, warnings and lines to paste."""
    square, holdout, nystroem = data.unit**2, found.holdout, found.nystroem
    task = "classification" if data.classes else "regression"
    recipe = Recipe.of(found.n_components, found.alpha, found.gamma, task, method)
    notes = list(data.notes)
    if constant := holdout.X.shape[1] - holdout.varying_columns:
        notes.append(f"Left {constant} column(s) unscaled, being constant in the training part.")
    return Advice(
        method=method,
        task=task,
        n_components=found.n_components,
        alpha=found.alpha,
        gamma=found.gamma,
        gamma_picked=gamma_picked,
        tolerance=tolerance,
        within_tolerance=found.within_tolerance,
        predicted_mse=found.predicted_mse * square,
        simulated_mse=found.real.mse * square,
        simulated_error_rate=found.real.error_rate,
        nystroem_mse=nystroem.score.mse * square if nystroem else None,
        nystroem_error_rate=nystroem.score.error_rate if nystroem else None,
        nystroem_alpha=nystroem.alpha if nystroem else None,
        kernel_mse=found.exact.score.mse * square,
        kernel_error_rate=found.exact.score.error_rate,
        kernel_alpha=found.exact.alpha,
        kernel_rows=found.exact_rows,
        exact_is_better=found.exact_is_better,
        baseline_mse=found.baseline.mse * square,
        baseline_error_rate=found.baseline.error_rate,
        avoid=found.avoid,
        avoid_alpha=float(ALPHAS[0]),
        rows=holdout.rows,
        training_rows=len(holdout.X),
        distinct_training_rows=holdout.distinct_rows,
        validated_rows=found.validated_rows,
        n_features_in=holdout.X.shape[1],
        code=lines_to_paste(data, recipe, found.check),
        notes=tuple(notes),
        warnings=(*cautions.about_data(data, holdout), *found.warnings),
        plane=found.plane.assign(predicted_mse=found.plane["predicted_mse"] * square),
        _columns=None if data.is_plain else _empty_like(data.frame),
    )


def _empty_like(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame with no rows, which keeps the columns' names and which of them are numbers."""
    numbers = frame.select_dtypes("number").columns
    return pd.DataFrame(columns=frame.columns, dtype=object).astype(dict.fromkeys(numbers, float))
