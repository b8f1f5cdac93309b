"""The steps from a user's data to the advice."""

import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rffcurves.advice import cautions, recipe
from rffcurves.advice.limit import ALPHAS, best_limit
from rffcurves.advice.plane import PRECISION, choose, coarse_sizes, predict_plane
from rffcurves.advice.result import Advice
from rffcurves.advice.source import Source, from_arrays, from_file
from rffcurves.advice.split import split_rows
from rffcurves.core.costs import Workload
from rffcurves.core.errors import InputError
from rffcurves.core.memory import require_memory
from rffcurves.library import arguments

NEGLIGIBLE = 1e-6
"""This share of the error of guessing the mean is always good enough. Without it, a target that is
fitted exactly would call for endless features."""


def advise(
    X: ArrayLike | str | os.PathLike[str],
    y: ArrayLike | None = None,
    *,
    target: str | None = None,
    gamma: float | None = None,
    tolerance: float = 0.05,
    seed: int = 0,
    drop: Sequence[str] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Advice:
    """Find `n_components` and `alpha` for scikit-learn's `RBFSampler` + `Ridge` on these data.

    Args:
        X, y: Rows and their targets, which are numbers or two labels. Or `X` is the path of a CSV,
            TSV or NPZ file, and `y` is left out.
        target: The file's column to predict.
        gamma: The bandwidth on standardised columns. By default the best of a few is picked.
        tolerance: The share by which the error may exceed that of infinitely many features.
        seed: Fixes the validation part, and the subsample of a long table.
        drop, delimiter, decimal, encoding, header_row: How to read the file, as in `read_table`.
    """
    seed = arguments.integer("seed", seed, 0)
    _check_settings(gamma, tolerance, seed)
    options = {
        "drop": [drop] if isinstance(drop, str) else [str(name) for name in drop] or None,
        "delimiter": delimiter,
        "decimal": decimal,
        "encoding": encoding,
        "header_row": header_row,
    }
    given = {name: value for name, value in options.items() if value is not None}
    source = _source(X, y, target, given)
    return _advise(source, None if gamma is None else float(gamma), float(tolerance), seed)


def _check_settings(gamma: object, tolerance: object, seed: int) -> None:
    if gamma is not None and not (isinstance(gamma, Real) and 1e-12 <= float(gamma) <= 1e12):
        raise InputError(
            f"gamma must be a positive number, from 1e-12 to 1e12, not {gamma!r}. "
            "Leave it out to have one picked."
        )
    if not (isinstance(tolerance, Real) and PRECISION <= float(tolerance) < 1):
        raise InputError(
            f"tolerance must be at least {PRECISION:g} and under 1, not {tolerance!r}. "
            "For 5%, give 0.05."
        )
    if seed >= 2**32:
        raise InputError(f"seed must be under 2**32, not {seed}.")


def _source(X: Any, y: ArrayLike | None, target: str | None, options: dict[str, Any]) -> Source:
    if isinstance(X, str | os.PathLike):
        if target is None or y is not None:
            raise InputError("For a file, name the column to predict: advise(path, target=NAME).")
        return from_file(Path(X), target, options)
    if y is None or isinstance(y, str) or target is not None:
        raise InputError(
            "For arrays, pass the targets themselves: advise(X, y), or for a DataFrame "
            "advise(frame.drop(columns=NAME), frame[NAME])."
        )
    if options:
        raise InputError(f"{next(iter(options))} is for files only. Leave it out for arrays.")
    return from_arrays(X, y)


def _advise(source: Source, gamma: float | None, tolerance: float, seed: int) -> Advice:
    split = split_rows(source.X, source.y, seed)
    held, square, sizes = split.validation, split.unit**2, coarse_sizes(split)
    work = Workload(len(split.y), len(held.y), split.X.shape[1], len(sizes) * len(ALPHAS))
    require_memory(2 * work.theory_bytes(), "This advice")

    limit = best_limit(split, gamma, seed)
    plane = predict_plane(split, limit.gamma, sizes, ALPHAS)
    goal = max((1 + tolerance) * limit.mse, NEGLIGIBLE * split.baseline)
    warnings = list(cautions.about_data(source, split))
    guess = np.zeros(len(held.y))
    if limit.beats_mean and goal < split.baseline:
        choice = choose(split, limit.gamma, plane, goal)
        outputs = recipe.real_outputs(split, limit.gamma, choice)
        predicted, simulated = choice.mse, split.mse(outputs)
        remedy = None
        if simulated > predicted and recipe.disagree(predicted, simulated):
            remedy = recipe.remedy(split, limit.gamma, plane, choice._replace(mse=simulated))
        warnings += cautions.about_search(limit, plane, choice, goal)
        warnings += cautions.about_check(split, limit, predicted, simulated, remedy)
    else:
        choice, outputs, predicted, simulated = None, guess, split.baseline, split.baseline
        warnings.append(cautions.about_no_gain(limit, tolerance, gamma is not None))

    size, avoid = choice.n_components if choice else 0, plane.range_to_avoid()
    landmarks = (split.distinct_rows, size, *filter(None, avoid or ()), 20)
    return Advice(
        n_components=size,
        alpha=choice.alpha if choice else None,
        gamma=limit.gamma,
        gamma_picked=gamma is None,
        tolerance=tolerance,
        within_tolerance=predicted <= goal,
        predicted_mse=predicted * square,
        simulated_mse=simulated * square,
        kernel_mse=limit.mse * square,
        kernel_alpha=limit.alpha,
        baseline_mse=split.baseline * square,
        simulated_error_rate=split.error_rate(outputs),
        baseline_error_rate=split.error_rate(guess),
        avoid=avoid,
        avoid_alpha=float(ALPHAS[0]),
        rows=split.rows,
        training_rows=len(split.y),
        distinct_training_rows=split.distinct_rows,
        n_features_in=split.X.shape[1],
        code=recipe.lines_to_paste(source, split, seed, limit.gamma, choice),
        notes=(*source.notes, *split.notes),
        warnings=tuple(warnings),
        plane=plane.table(split.unit, largest=5 * max(landmarks)),
    )
