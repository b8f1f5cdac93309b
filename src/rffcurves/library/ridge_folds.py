"""The folds that an estimator's `cv` and `groups` ask for."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from rffcurves.core.errors import AccuracyWarning, InputError
from rffcurves.library import arguments
from rffcurves.library.estimator_inputs import as_input_errors
from rffcurves.numerics.samples import Array
from rffcurves.selection.copies import copy_groups, joined
from rffcurves.selection.folds import Fold, validation_folds
from rffcurves.selection.sampler import Examples


def folds_of(data: Examples, y: Array, cv: Any, groups: ArrayLike | None, seed: int) -> list[Fold]:
    """Return folds of the rows that have weight. `y` is the target as the user gave it."""
    n = len(data.targets)
    counted = np.arange(n) if data.weights is None else np.flatnonzero(data.weights)
    X, targets, _ = data if len(counted) == n else data.take(counted)
    together = copies = copy_groups(X, targets)
    if groups is not None:
        together = joined(group_numbers("groups", groups, n)[counted], copies)
    units = together.max() + 1
    parts = arguments.integer("cv", cv, 2) if isinstance(cv, Integral) else None
    if cv is None or (parts and units < len(counted)):
        if units < (parts or 2):
            raise InputError(
                f"Validation needs {parts or 2} groups of rows that have weight, but there are "
                f"{units}. Copies of a row join their groups into one."
            )
        dealt = validation_folds(targets, seed, together, parts=parts)
        return [Fold(counted[train], counted[validation]) for train, validation in dealt]

    with as_input_errors():
        splits = list(check_cv(cv, y, classifier=bool(targets.classes)).split(data.X, y, groups))
    folds = [Fold(*(_counted(rows, n, counted) for rows in split)) for split in splits]
    if not (folds := [fold for fold in folds if len(fold.train) and len(fold.validation)]):
        raise InputError(
            "cv gives no split with both training and validation rows that have weight."
        )
    train, validation = (copies[np.searchsorted(counted, rows)] for rows in folds[0])
    if (share := np.isin(validation, train).mean()) > 0.05:
        warnings.warn(
            f"{share:.0%} of cv's validation rows are copies of its training rows, so the search "
            "will overfit. Leave cv out, or make it an integer, to keep copies in one fold.",
            AccuracyWarning,
            stacklevel=4,
        )
    return folds


def group_numbers(name: str, groups: ArrayLike, rows: int) -> Array:
    """Check the label of each row's group, and number the groups from 0."""
    labels = np.asarray(groups, dtype=object)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} must have one value for each of the {rows} rows, but its shape is "
            f"{labels.shape}."
        )
    numbers = pd.factorize(labels.ravel())[0]
    if missing := np.count_nonzero(numbers < 0):
        raise InputError(f"{name} is missing in {missing:,} row(s). Fill it in, or remove them.")
    return numbers


def _counted(rows: ArrayLike, n: int, counted: Array) -> Array:
    """Return the positions of those `rows` that have weight. `rows` may be a mask."""
    try:
        positions = np.arange(n)[np.asarray(rows)] if np.size(rows) else counted[:0]
    except IndexError as error:
        raise InputError(f"A split of cv does not fit the {n} rows: {error}.") from None
    return np.asarray(positions[np.isin(positions, counted)])
