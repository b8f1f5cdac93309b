"""The steps from a user's data to the advice."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from rffcurves.advice import rivals
from rffcurves.advice.answer import Advice
from rffcurves.advice.findings import Errors, ModelName
from rffcurves.advice.holdout import Validation, about_data, how_validated, known_columns
from rffcurves.advice.pipelines import lines_to_paste
from rffcurves.advice.theory_map import ALPHAS, NoMapError, TheoryMap, fresh_fits, theory_map
from rffcurves.advice.user_data import UserData, from_arrays, from_file
from rffcurves.base.budget import Budget, Progress, portion
from rffcurves.base.errors import InputError
from rffcurves.base.machine import available_memory, require_memory
from rffcurves.estimators.search import MAX_COMPONENTS, SEARCH_TOLERANCE, Selection, search
from rffcurves.estimators.trials import Examples, Losses, standard_error
from rffcurves.library import arguments
from rffcurves.library.arguments import progress_bar
from rffcurves.maps.model import Gamma, scale_gamma
from rffcurves.tables.options import Reading

SHORT = 2000
"""A table of at most this many rows gets the theory's map, whose work grows with their cube."""
LONG = 20_000
"""A fold that trains on more rows than this gets fewer features, to keep the wait short."""
FIT_VALUES = 2**26
"""On a short table, the features and frequencies of a fit may hold this many numbers, or 0.5 GB."""
MUCH_MEMORY = 4e9
"""Lines to paste that would need more bytes than this get a warning."""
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

    A search of real fits chooses them, and other models are scored on the same folds. Up to 2,000
    rows, the theory maps the error of every size and penalty, and settles those two.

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
        features. The default is 0.01.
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
    validation = Validation.of(data, seed)
    if isinstance(gamma, str):
        gamma = scale_gamma(validation.holdouts[0].X)
    elif gamma is not None:
        gamma = float(gamma)
    tolerance = float(tolerance or SEARCH_TOLERANCE)
    with progress_bar("search", shown=progress, fleeting=True) as advance:
        chosen = _search(validation, gamma, tolerance, seed, portion(advance, 0.7))
        advice = _advice(data, validation, chosen, gamma is None, tolerance, portion(advance, 0.3))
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


def _search(
    validation: Validation, gamma: float | None, tolerance: float, seed: int, progress: Progress
) -> Selection:
    X, folds, largest = validation.X, validation.folds, _largest_size(validation)
    gram = 24.0 * min(len(X), largest) ** 2
    require_memory(len(folds) * (X.nbytes + gram) + 8.0 * FIT_VALUES, "This advice")
    return search(
        Examples(X, validation.targets),
        folds,
        max_components=largest,
        gamma=gamma,
        tolerance=tolerance,
        seed=seed,
        budget=Budget(available_memory(), progress),
    )


def _largest_size(validation: Validation) -> int:
    (rows, columns), folds = validation.X.shape, len(validation.folds)
    if rows <= SHORT:
        # Beyond the rows, the cost of a fit grows only in proportion to its features.
        largest, limit = 4 * MAX_COMPONENTS, FIT_VALUES // (rows + columns)
    else:
        # With far more features than rows, Nystroem would be both cheaper and better.
        largest, limit = MAX_COMPONENTS, len(validation.folds[0].train)
        if limit > LONG:
            largest //= 2
        if folds > 1 and limit * folds > 4 * LONG:
            largest //= 2
    while largest > max(limit, MAX_COMPONENTS // 4):
        largest //= 2
    return largest


def _advice(
    data: UserData,
    validation: Validation,
    chosen: Selection,
    gamma_picked: bool,
    tolerance: float,
    progress: Progress,
) -> Advice:
    """Score the other models, and put everything in the user's units. It lacks only the code."""
    task = "classification" if data.classes else "regression"
    notes, warnings = list(data.notes), list(about_data(data, validation))
    mapped, is_short = None, len(data.y) <= SHORT
    if is_short and validation.guessing.is_beaten_by(chosen.row_losses.mse):
        try:
            mapped, chosen = theory_map(validation, chosen, _largest_size(validation), tolerance)
        except NoMapError as why:
            notes.append(f"The diagram shows real fits in place of the theory's map: {why}.")
    measured = fresh_fits(validation, chosen) if is_short and not mapped else chosen.row_losses
    is_useful = validation.guessing.is_beaten_by(measured.mse)
    real = measured if is_useful else validation.baseline
    if not mapped or not is_useful:  # What the search has measured stands in for the map.
        mapped = TheoryMap(
            chosen.path.rename(columns={"validation_mse": "predicted_mse"}), real.mse
        )
    square, first, size = data.unit**2, validation.holdouts[0], chosen.n_components

    tune = partial(rivals.best_alpha, validation, start=chosen.alpha)
    exact = tune(partial(rivals.exact, gamma=chosen.gamma))
    progress(0.3)
    nystroem = tune(partial(rivals.nystroem, gamma=chosen.gamma, size=size))
    progress(0.4)
    linear, boosting = rivals.linear(validation), rivals.boosting(validation, task)
    progress(0.3)
    losses: dict[ModelName, Losses] = {
        "guessing": validation.baseline,
        "linear": linear.losses,
        "random_features": measured,
        "nystroem": nystroem.losses,
    }
    if boosting:
        losses["boosting"] = boosting.losses
    else:
        notes.append("Left out gradient boosting, which would be slow on so large a table.")
    recommended, compared_by = rivals.verdict(losses, validation, tolerance)
    if not is_useful:
        warnings.append(_about_no_gain(None if gamma_picked else chosen.gamma))
    elif recommended == "random_features":
        warnings += _about_size(chosen, len(data.y), task)
    if data.classes and compared_by == "mse" and recommended != "guessing":
        warnings.append(
            "No model clearly misclassifies fewer rows than guessing does, so the MSE decided. To "
            "find the rows of a rare class, rank them by model.decision_function(new_rows)."
        )

    def errors(each: Losses) -> Errors:
        spread = partial(standard_error, groups=validation.groups)
        rate_se = None if each.wrong is None else spread(each.wrong)
        return Errors(each.mse * square, each.error_rate, spread(each.squared) * square, rate_se)

    exact_rows = min(len(first.X), rivals.EXACT_ROWS)
    return Advice(
        method="search",
        task=task,
        n_components=size if is_useful else 0,
        alpha=chosen.alpha if is_useful else None,
        gamma=chosen.gamma,
        gamma_picked=gamma_picked,
        tolerance=tolerance,
        within_tolerance=not (is_useful and chosen.is_still_falling),
        predicted_mse=mapped.predicted_mse * square,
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
        exact_is_better=is_useful and exact.losses.mse <= real.mse and exact_rows <= 2 * size,
        baseline_mse=validation.baseline.mse * square,
        baseline_error_rate=validation.baseline.error_rate,
        linear_alpha=linear.setting,
        boosting_iterations=int(boosting.setting) if boosting else None,
        comparison={name: errors(each) for name, each in losses.items()},
        recommended=recommended,
        compared_by=compared_by,
        validation=how_validated(data, validation),
        known_columns=tuple(known_columns(data, validation.copies, losses[recommended].mse)),
        avoid=mapped.avoid,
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
        plane=mapped.plane.assign(predicted_mse=mapped.plane["predicted_mse"] * square),
        _columns=None if data.is_plain else data.empty_frame,
        _matching=data.matching,
        _has_float32=data.has_float32,
    )


def _about_size(chosen: Selection, rows: int, task: str) -> Iterator[str]:
    """Warn if more features would help, or if scikit-learn would need much memory for these."""
    size = chosen.n_components
    estimator = "RFFRidgeClassifierCV" if task == "classification" else "RFFRidgeCV"
    if (needed := 16.0 * rows * size) > MUCH_MEMORY:
        yield (
            f"scikit-learn holds all the features at once, so the lines to paste need about "
            f"{needed / 1e9:,.0f} GB. rffcurves.{estimator}(max_components={size}, gamma="
            f"{chosen.gamma!r}), in place of the last two steps, needs far less."
        )
    if chosen.is_still_falling:
        yield (
            f"The error is still falling: the last doubling of the features lowered it by "
            f"{chosen.last_gain:.1%}. To go on, put rffcurves.{estimator}(max_components="
            f"{2 * size}) in place of the pipeline's last two steps."
        )


def _about_no_gain(given_gamma: float | None) -> str:
    cure = (
        f"gamma={given_gamma:g} may be the cause: leave it out to have one picked."
        if given_gamma
        else "More rows, or columns that say more about the target, may help."
    )
    return f"Random features do not beat guessing the mean by more than luck explains. {cure}"
