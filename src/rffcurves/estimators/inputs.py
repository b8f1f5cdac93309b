"""What the estimators share: their base class, the checks of their inputs, and their folds."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from rffcurves.base.arrays import Array, Rows
from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.base.keys import LARGEST
from rffcurves.datasets.copies import copy_groups, joined
from rffcurves.estimators.trials import Examples, Fold, validation_folds
from rffcurves.library import arguments
from rffcurves.maps.model import Model, resolved
from rffcurves.migrations import current_state
from rffcurves.simulation.features import Frequencies

ROW_FORMS = {"dtype": [np.float64, np.float32], "accept_sparse": "csr"}
"""The forms in which rows are used as they are. scikit-learn converts any other to float64."""


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Turn the `ValueError` with which scikit-learn refuses an input into an `InputError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class FeatureEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fit draws `_frequencies`, and gives their features the weights `coef_`."""

    _frequencies: Frequencies
    coef_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Pickles hold plain data and name only public classes, so that inner ones can move."""
        state = dict(super().__getstate__())
        if "_frequencies" in state:
            state["_frequencies"] = vars(self._frequencies)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An old pickle of a user's subclass names that class, and so comes here untranslated.
        super().__setstate__(current_state(self, state))
        if "_frequencies" in state:
            self._frequencies = Frequencies(**state["_frequencies"])

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the estimator as it was if a fit is refused or interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _training_data(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Rows, Array]:
        with as_input_errors():
            rows, targets = validate_data(self, X, y, **ROW_FORMS, **checks)
        return _in_range(rows), targets

    def _new_rows(self, X: ArrayLike) -> Rows:
        check_is_fitted(self, "coef_")
        with as_input_errors():
            return _in_range(validate_data(self, X, reset=False, **ROW_FORMS))


def target_matrix(y: Array) -> Array:
    """Return the targets as floats, of shape (rows, outputs)."""
    return arguments.numbers("y", y).reshape(len(y), -1)


def row_weights(
    sample_weight: ArrayLike | None, rows: int, name: str = "sample_weight"
) -> Array | None:
    if sample_weight is None:
        return None
    weights = arguments.numbers(name, sample_weight)
    if weights.shape not in ((), (rows,)):
        raise InputError(
            f"{name} must have one value for each of the {rows} rows, but its shape is "
            f"{weights.shape}."
        )
    if weights.min() < 0 or not weights.any():
        raise InputError(f"{name} must have no negative weight, and not only zero weights.")
    return np.full(rows, weights)


def resolved_model(
    X: Rows,
    weights: Array | None,
    gamma: object,
    kernel: object = Model.kernel,
    features: object = Model.features,
) -> Model:
    """Check the settings of the features, and turn gamma="scale" into a number."""
    if callable(kernel):
        raise InputError(
            "kernel is a function, which gives no features for new rows. Name a kernel or an "
            "activation, or use scikit-learn's KernelRidge."
        )
    return resolved(arguments.model(gamma, kernel, features), X, weights)


def seed_of(random_state: object) -> int:
    """Turn a `random_state`, in any form that scikit-learn allows, into an integer seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if isinstance(random_state, Integral):
        return arguments.integer("random_state", random_state, 0)
    raise InputError(
        f"random_state must be None, an integer or a numpy RandomState, not {random_state!r}."
    )


def _in_range(X: Rows) -> Rows:
    """Refuse entries so large that their products could overflow."""
    entries = X.data if sparse.issparse(X) else X
    if entries.size and max(float(entries.max()), -float(entries.min())) > LARGEST:
        arguments.numbers("X", entries)  # This raises an error that names the entry.
    return X


def folds_of(data: Examples, y: Array, cv: Any, groups: ArrayLike | None, seed: int) -> list[Fold]:
    """Return folds of the rows that have weight. `y` is the target as the user gave it."""
    n = len(data.targets)
    counted = np.arange(n) if data.weights is None else np.flatnonzero(data.weights)
    X, targets, _ = data if len(counted) == n else data.take(counted)
    together = copies = copy_groups(X, targets)
    if groups is not None:
        together = joined(_group_numbers(groups, n)[counted], copies)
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


def _group_numbers(groups: ArrayLike, rows: int) -> Array:
    """Check the label of each row's group, and number the groups from 0."""
    labels = np.asarray(groups, dtype=object)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"groups must have one value for each of the {rows} rows, but its shape is "
            f"{labels.shape}."
        )
    numbers = pd.factorize(labels.ravel())[0]
    if missing := np.count_nonzero(numbers < 0):
        raise InputError(f"groups is missing in {missing:,} row(s). Fill it in, or remove them.")
    return numbers


def _counted(rows: ArrayLike, n: int, counted: Array) -> Array:
    """Return the positions of those `rows` that have weight. `rows` may be a mask."""
    try:
        positions = np.arange(n)[np.asarray(rows)] if np.size(rows) else counted[:0]
    except IndexError as error:
        raise InputError(f"A split of cv does not fit the {n} rows: {error}.") from None
    return np.asarray(positions[np.isin(positions, counted)])
