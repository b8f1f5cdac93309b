"""The steps from a user's data to the advice."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.advice import choice as cautions
from rffcurves.advice import rivals
from rffcurves.advice.choice import THEORY_TOLERANCE, by_search, by_theory
from rffcurves.advice.findings import Errors, ModelName
from rffcurves.advice.holdout import Validation, lines_to_paste
from rffcurves.advice.result import Advice
from rffcurves.advice.rivals import ALPHAS, Evidence, Tuned, verdict
from rffcurves.advice.user_data import UserData, from_arrays, from_file
from rffcurves.base.budget import Progress, portion, silent
from rffcurves.base.errors import InputError
from rffcurves.estimators.search import SEARCH_TOLERANCE
from rffcurves.estimators.trials import Losses, standard_error
from rffcurves.library import arguments
from rffcurves.library.arguments import progress_bar
from rffcurves.maps.model import Gamma, scale_gamma
from rffcurves.tables.options import Reading, flag

THEORY_ROWS = 2000
"""The theory's work grows with the cube of the rows, so a longer table goes to the search."""
THEORY_VALIDATES = 1000
"""Each fold costs the theory its whole work again, so it validates fewer rows than the search."""
LEAST_TOLERANCE = 1e-3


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
    group: str | int | None = None,
    time: str | int | None = None,
    sheet: str | None = None,
    keep_case: bool | None = None,
) -> Advice:
    """Find `n_components`, `alpha` and `gamma` for `RBFSampler` + `Ridge` on these data.

    Up to 2,000 rows the theory predicts the error of every setting. On a longer table, or if
    the theory proves far off, a search measures real fits. Other models are scored on the same
    folds.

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
    group : str, optional
        A column whose groups, such as patients, stay whole in validation. It is no feature.
    time : str, optional
        A column of dates or numbers, by which the latest rows are validated. It is no feature.
    drop, delimiter, decimal, encoding, header_row, sheet, keep_case
        How to read the file, as in `read_table`.

    Returns
    -------
    Advice
        The settings, with their error beside that of other models. Print it to read it.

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
    layout = {"delimiter": delimiter, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    reading = Reading.of(drop=drop, header_row=header_row, task=task, keep_case=keep_case, **layout)
    roles = {role: name for role, name in (("group", group), ("time", time)) if name is not None}
    data = _user_data(X, y, target, reading, roles)
    is_short = len(data.y) <= THEORY_ROWS
    validation = Validation.of(data, seed, THEORY_VALIDATES if is_short else None)
    first = validation.holdouts[0]
    given = scale_gamma(first.X) if isinstance(gamma, str) else gamma and float(gamma)
    task = "classification" if data.classes else "regression"
    tolerance = tolerance and float(tolerance)
    search = partial(by_search, validation, given, tolerance or SEARCH_TOLERANCE, task, seed=seed)
    with progress_bar("theory" if is_short else "search", shown=progress, fleeting=True) as advance:
        most, linear = portion(advance, 0.7), rivals.linear(validation)
        if is_short:
            found = by_theory(validation, given, tolerance or THEORY_TOLERANCE, task, most)
            # At a tiny gamma, random features can do whatever a linear model does.
            goal = validation.guessing.allowed(linear.losses.mse, 2 * found.tolerance)
            if found.is_far_off:
                note = cautions.about_refusal(found.predicted_mse, found.real.mse)
                found, data = search(silent), replace(data, notes=(*data.notes, note))
            elif found.is_doubtful or (not given and found.real.mse > goal):
                other = search(silent)
                is_better = (1 + found.tolerance) * other.real.mse < found.real.mse
                found = other if is_better else found
        else:
            found = search(most)
        advice = _advice(data, validation, found, linear, gamma is None, portion(advance, 0.3))
    return replace(
        advice,
        code=lines_to_paste(data.script, advice.pipeline()),
        recommended_code=lines_to_paste(data.script, advice.pipeline(advice.recommended)),
    )


def _check_settings(gamma: object, tolerance: object, seed: int) -> None:
    is_word = gamma is None or (isinstance(gamma, str) and gamma == "scale")
    if not is_word and not (isinstance(gamma, Real) and 1e-12 <= float(gamma) <= 1e12):
        raise InputError(
            f"gamma must be a positive number, from 1e-12 to 1e12, or 'scale', not {gamma!r}. "
            "Leave it out to have one picked."
        )
    is_share = isinstance(tolerance, Real) and LEAST_TOLERANCE <= float(tolerance) < 1
    if tolerance is not None and not is_share:
        raise InputError(
            f"tolerance must be at least {LEAST_TOLERANCE:g} and under 1, not {tolerance!r}. "
            "For 5%, give 0.05."
        )
    if seed >= 2**32:
        raise InputError(f"seed must be under 2**32, not {seed}.")


def _user_data(
    X: Any, y: ArrayLike | None, target: str | None, reading: Reading, roles: dict[str, Any]
) -> UserData:
    if isinstance(X, str | os.PathLike):
        if roles and str(target) in map(str, roles.values()):
            raise InputError(f"{target!r} is the target, so it cannot be the group or the time.")
        if target is None or y is not None:
            raise InputError("For a file, name the column to predict: advise(path, target=NAME).")
        return from_file(Path(X), str(target), reading, roles)
    if y is None or isinstance(y, str) or target is not None:
        raise InputError(
            "For arrays and frames, pass the targets themselves, as in advise(X, frame[NAME]), "
            "where X is the frame without that column."
        )
    if options := replace(reading, task=None).given:
        raise InputError(f"{next(iter(options))} is for files only. Leave it out for arrays.")
    return from_arrays(X, y, reading.task, roles)


def _advice(
    data: UserData,
    validation: Validation,
    found: Evidence,
    linear: Tuned,
    gamma_picked: bool,
    progress: Progress,
) -> Advice:
    """Score the other models, and put everything in the user's units. It lacks only the code."""
    square, first, size = data.unit**2, validation.holdouts[0], found.n_components
    task = "classification" if data.classes else "regression"
    is_useful = validation.guessing.is_beaten_by(found.real.mse)
    tune = partial(rivals.best_alpha, validation, start=found.alpha)
    exact = found.exact or tune(partial(rivals.exact, gamma=found.gamma))
    progress(0.3)
    nystroem = tune(partial(rivals.nystroem, gamma=found.gamma, size=size))
    progress(0.4)
    boosting = rivals.boosting(validation, task)
    progress(0.3)
    losses: dict[ModelName, Losses] = {
        "guessing": validation.baseline,
        "linear": linear.losses,
        "random_features": found.real,
        "nystroem": nystroem.losses,
    }
    notes, warnings = list(data.notes), list(cautions.about_data(data, validation))
    if boosting:
        losses["boosting"] = boosting.losses
    else:
        notes.append("Left out gradient boosting, which would be slow on so large a table.")
    recommended, compared_by = verdict(losses, validation, found.tolerance)
    if not is_useful:
        warnings.append(cautions.about_no_gain(None if gamma_picked else found.gamma))
    elif recommended == "random_features":
        warnings += found.warnings
    if data.classes and compared_by == "mse" and recommended != "guessing":
        warnings.append(cautions.RANK_ONLY)

    def errors(each: Losses) -> Errors:
        spread = partial(standard_error, groups=validation.groups)
        rate_se = None if each.wrong is None else spread(each.wrong)
        return Errors(each.mse * square, each.error_rate, spread(each.squared) * square, rate_se)

    real = found.real if is_useful else validation.baseline
    exact_rows = min(len(first.X), rivals.EXACT_ROWS)
    errs_no_more = exact.losses.mse <= max(real.mse, found.predicted_mse)
    return Advice(
        method=found.method,
        task=task,
        n_components=size * is_useful,
        alpha=found.alpha if is_useful else None,
        gamma=found.gamma,
        gamma_picked=gamma_picked,
        tolerance=found.tolerance,
        within_tolerance=found.within_tolerance or not is_useful,
        predicted_mse=(found.predicted_mse if is_useful else real.mse) * square,
        simulated_mse=real.mse * square,
        simulated_error_rate=real.error_rate,
        nystroem_mse=nystroem.losses.mse * square if is_useful else None,
        nystroem_error_rate=nystroem.losses.error_rate if is_useful else None,
        nystroem_alpha=nystroem.setting if is_useful else None,
        kernel_mse=exact.losses.mse * square,
        kernel_error_rate=exact.losses.error_rate,
        kernel_alpha=exact.setting,
        kernel_rows=exact_rows,
        # On n rows it takes n³/3 operations, and N features nN² + N³/3. These meet near N = n/2.
        exact_is_better=is_useful and errs_no_more and exact_rows <= 2 * size,
        baseline_mse=validation.baseline.mse * square,
        baseline_error_rate=validation.baseline.error_rate,
        linear_alpha=linear.setting,
        boosting_iterations=int(boosting.setting) if boosting else None,
        comparison={name: errors(each) for name, each in losses.items()},
        recommended=recommended,
        compared_by=compared_by,
        validation=_how_validated(data, validation),
        known_columns=tuple(
            cautions.known_columns(data, validation.copies, losses[recommended].mse)
        ),
        avoid=found.avoid,
        avoid_alpha=float(ALPHAS[0]),
        rows=len(data.y),
        training_rows=len(first.X),
        distinct_training_rows=first.distinct_rows,
        validated_rows=len(validation.groups),
        n_features_in=first.X.shape[1],
        code="",
        recommended_code="",
        notes=tuple(notes),
        warnings=tuple(warnings),
        plane=found.plane.assign(predicted_mse=found.plane["predicted_mse"] * square),
        _columns=None if data.is_plain else _empty_like(data.frame),
        _matching=data.matching,
        _has_float32=data.has_float32,
    )


def _how_validated(data: UserData, validation: Validation) -> str:
    rows = f"{len(validation.groups):,} of {len(data.y):,} rows"
    ways = {"group": "whole groups of", "time": "the latest by"}
    if how := [f"{ways[role]} {column.name!r}" for role, column in data.aside.items()]:
        # The times decide that split, and later rows may well repeat earlier ones.
        copies, folds = validation.copies, validation.folds
        shared = sum(np.isin(copies[held], copies[train]).sum() for train, held in folds)
        repeats = f" Of those, {shared:,} repeat an earlier row's features." * bool(shared)
        return f"Validated on {rows}: {', and '.join(how)}.{repeats}"
    return (
        f"Validated on {rows} at random, which assumes that new rows are like these. If they will "
        f"come from new groups or later times, pass {flag('group', 'COLUMN')} or "
        f"{flag('time', 'COLUMN')}."
    )


def _empty_like(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame with no rows, which keeps the columns' names and which of them are numbers."""
    numbers = frame.select_dtypes("number").columns
    return pd.DataFrame(columns=frame.columns, dtype=object).astype(dict.fromkeys(numbers, float))
