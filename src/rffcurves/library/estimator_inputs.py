"""The checks of the estimators' inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_random_state, validate_data

from rffcurves.core.errors import InputError
from rffcurves.core.schema.model import Model
from rffcurves.core.schema.values import LARGEST
from rffcurves.library import arguments
from rffcurves.numerics.features import Rows
from rffcurves.numerics.samples import Array, resolved

ROW_FORMS = {"dtype": [np.float64, np.float32], "accept_sparse": "csr"}
"""The forms in which rows are used as they are. scikit-learn converts any other to float64."""


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Turn the `ValueError` with which scikit-learn refuses an input into an `InputError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Leave the estimator as it was if a fit is refused or interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def training_data(
    estimator: Any, X: ArrayLike, y: ArrayLike, *, reset: bool = True, **checks: Any
) -> tuple[Rows, Array]:
    """Check the rows and targets. Rows in float32, float64 or CSR form are not copied."""
    with as_input_errors():
        rows, targets = validate_data(estimator, X, y, reset=reset, **ROW_FORMS, **checks)
    return _in_range(rows), targets


def new_rows(estimator: Any, X: ArrayLike) -> Rows:
    """Check rows against those that the estimator was fitted on."""
    with as_input_errors():
        rows = validate_data(estimator, X, reset=False, **ROW_FORMS)
    return _in_range(rows)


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
