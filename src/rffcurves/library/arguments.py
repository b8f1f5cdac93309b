"""What the public functions and the estimators share: checks of arguments, and a progress bar.

A setting is checked by the reader that its config key declares (see base/keys.py). Only what a
config cannot hold is checked here: arrays and functions. Every message names its argument.
"""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.budget import Progress
from rffcurves.base.errors import InputError
from rffcurves.base.grid import KERNEL_LIMIT, SIMULATION, THEORY, Grid
from rffcurves.base.keys import LARGEST, Whole, amount, checked, checked_keys, tidy
from rffcurves.maps.model import Model, Samples, TestSets
from rffcurves.maps.own import OwnFunction
from rffcurves.tables.labels import are_labels, code_labels

MANY_CLASSES = 100
"""A target with more labels than this, and under two rows to each, is refused as a mistake."""


def numbers(name: str, value: Any) -> Array:
    """Return `value` as an array of finite floats, of any shape."""
    try:
        array = np.asarray(value)
        if array.dtype.kind in "cmM" or np.ma.is_masked(value):
            raise TypeError("it has complex numbers, times or masked values")
        array = np.asarray(array, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a dense array of real numbers, none missing ({error})."
        ) from None
    if array.size and not -LARGEST <= array.min() <= array.max() <= LARGEST:
        at = np.argwhere(~(np.abs(np.atleast_1d(array)) <= LARGEST))[0].tolist()
        raise InputError(
            f"{name} holds {np.atleast_1d(array)[*at]} at index {at}. Remove or replace NaN and "
            f"infinite values, and keep the others under {LARGEST:g}."
        )
    return array


def rows(name: str, value: ArrayLike) -> Array:
    """Return `value` as a matrix of finite floats, with at least one row and one column."""
    X = numbers(name, value)
    if X.ndim != 2 or not X.size:
        raise InputError(
            f"{name} must have a row for each sample and at least one column, but its shape is "
            f"{X.shape}. For a single feature, pass {name}.reshape(-1, 1)."
        )
    return X


def test_rows(X: ArrayLike, X_test: ArrayLike, columns: int) -> Array:
    """Check the test rows against the training rows `X`, which have so many `columns`."""
    _require_same_columns("X", X, X_test)
    test = rows("X_test", X_test)
    if test.shape[1] != columns:
        raise InputError(f"X_test has {test.shape[1]} columns, but X has {columns}.")
    return test


def samples(
    X: ArrayLike, y: ArrayLike, X_test: ArrayLike | None, y_test: ArrayLike | None
) -> Samples:
    """Check the training rows and the optional test rows, and code both targets in the same way."""
    train = rows("X", X)
    labels = are_labels(y)
    train_targets = _coded("y", y, "X", len(train), labels)
    if X_test is None and y_test is None:
        return Samples(train, (train_targets,))
    if X_test is None or y_test is None:
        missing = "X_test" if X_test is None else "y_test"
        raise InputError(f"{missing} is missing. Pass both X_test and y_test, or neither.")
    test = test_rows(X, X_test, train.shape[1])
    _require_same_columns("y", y, y_test)
    test_targets = _coded("y_test", y_test, "X_test", len(test), labels, train_targets.classes)
    if test_targets.outputs != train_targets.outputs:
        raise InputError(
            f"y_test has {test_targets.outputs} columns, but y has {train_targets.outputs}."
        )
    return Samples(train, (train_targets,), TestSets(test, test_targets))


def _coded(
    name: str, y: Any, rows_name: str, count: int, labels: bool, classes: tuple[Any, ...] = ()
) -> Targets:
    """Check the targets of `count` rows.

    If they are `labels`, they are coded as `classes`. With no `classes`, the labels that occur are
    the classes.
    """
    values = np.asarray(y, dtype=object) if labels else numbers(name, y)
    if values.shape[:1] != (count,) or values.ndim > 2 or not values.size:
        raise InputError(
            f"{name} must have a value, or a row of values, for each of the {count} rows of "
            f"{rows_name}, but its shape is {values.shape}."
        )
    return (
        code_labels(name, values, classes, MANY_CLASSES) if labels else Targets.from_numbers(values)
    )


def _require_same_columns(name: str, train: Any, test: Any) -> None:
    """Refuse two frames whose columns differ, since they are matched by position."""
    ours, theirs = (list(getattr(frame, "columns", ())) for frame in (train, test))
    if ours == theirs or not ours or not theirs:
        return
    missing = [column for column in ours if column not in theirs]
    extra = [column for column in theirs if column not in ours]
    if not missing and not extra:
        raise InputError(
            f"{name}_test has the columns of {name} in another order. Pass "
            f"{name}_test[{name}.columns]."
        )
    # A frame made from an array has no names, and one column cannot be out of place.
    unnamed = any(names == list(range(len(names))) for names in (ours, theirs))
    if not unnamed and len(ours) > 1:
        raise InputError(
            f"{name}_test and {name} have different columns: only {name} has "
            f"{reprlib.repr(missing)}, and only {name}_test has {reprlib.repr(extra)}. Give them "
            "the same names in the same order, or pass arrays to match them by position."
        )


def settings(source: str, given: Mapping[str, Any], n_train: int) -> tuple[Grid, Model]:
    """Check the grid and the model among `given`, which are a public function's `locals()`."""
    found = model(given["gamma"], given["kernel"], given["features"])
    if source == THEORY and isinstance(found.kernel, str) and found.kernel != Model.kernel:
        raise InputError(
            f"kernel={found.kernel!r} has no theory: of Fourier features, it covers only those of "
            "the Gaussian kernel. Use simulated_curves or kernel_curves."
        )
    return grid(source, given, n_train), found


def grid(source: str, given: Mapping[str, Any], n_train: int) -> Grid:
    """Return the grid of N and the ridge, with its values in the order given.

    For a simulation every N must be a whole number, and one that comes from a ratio is rounded.
    """
    ridge, whole = _one_of(given, "penalty", "alpha"), source == SIMULATION
    ridges: dict[str, Any] = {ridge: tuple(axis(ridge, given[ridge]).tolist())}
    is_unsized = given["n_frequencies"] is None and given["ratio"] is None
    if (source, ridge, is_unsized) == (KERNEL_LIMIT, "alpha", True):
        return Grid(n_frequencies=(inf,), **ridges)
    name = _one_of(given, "n_frequencies", "ratio")
    values = np.atleast_1d(np.asarray(given[name], dtype=object))
    if (is_infinite := values == inf).any() and (whole or ridge == "penalty"):
        cure = "Take N = ∞ from kernel_curves." if whole else "Give alpha in place of penalty."
        raise InputError(f"{name} can be inf only in a prediction with alpha. {cure}")
    sizes = axis(name, np.where(is_infinite, 0, values) if is_infinite.any() else given[name])
    if name == "ratio":
        # A ratio of 0.5 must give 2N = n exactly, even if it arrives as 0.5000000000000001.
        sizes = np.array([float(tidy(share * n_train)) for share in sizes])
        sizes = sizes.round() if whole else sizes
    sizes = axis(name, sizes, whole=True) if whole else np.where(is_infinite, inf, sizes)
    return Grid(n_frequencies=tuple(sizes.tolist()), **ridges)


def _one_of(given: Mapping[str, Any], first: str, second: str) -> str:
    if (given.get(first) is None) == (given.get(second) is None):
        raise InputError(f"{first} or {second} must be given, and not both.")
    return second if given.get(first) is None else first


def axis(name: str, value: ArrayLike, *, whole: bool = False) -> Array:
    """Return a number or a sequence as a vector with no negative value, of integers if `whole`."""
    values = np.atleast_1d(numbers(name, value))
    if values.ndim != 1 or not values.size:
        raise InputError(f"{name} must be a number or a flat sequence of at least one number.")
    for each in np.unique(values).tolist():
        checked(name, each, amount)
    if whole:
        rounded = np.round(values)
        if (apart := np.abs(values - rounded) > 1e-9 * rounded).any() or rounded.max() > 2**53:
            raise InputError(
                f"{name} must hold whole numbers under 2**53 to be simulated, but holds "
                f"{values[apart.argmax()]:g}. Round it."
            )
        return np.asarray(rounded.astype(np.int64))
    return np.asarray(values + 0.0)  # A copy, with −0 turned into 0.


def scalar(name: str, value: ArrayLike, *, whole: bool = False) -> float:
    """Return one number that is not negative."""
    values = axis(name, value, whole=whole)
    if len(values) != 1:
        raise InputError(f"{name} must be a single number here.")
    return float(values[0])


def integer(name: str, value: object, minimum: int) -> int:
    return int(checked(name, value, Whole(minimum, inf)))


def is_precomputed(value: object) -> bool:
    return isinstance(value, str) and value == "precomputed"


def model(gamma: Any, kernel: Any, features: Any) -> Model:
    """Check the settings of the features. `kernel` and `features` may be names or functions."""
    if hasattr(kernel, "shape") or is_precomputed(kernel):
        raise InputError(
            "kernel must be a name or a function here, not a matrix. Only forecast_curves takes "
            'one, as X with kernel="precomputed". To use a stored matrix here, pass row numbers '
            "as X, and a function that looks them up: see docs/library.md."
        )
    if is_precomputed(features):
        raise InputError(
            'Only forecast_curves takes features="precomputed". Here, pass W such features as X, '
            "with kernel=lambda A, B: A @ B.T / W, or fit them with scikit-learn's Ridge."
        )
    given = {"gamma": gamma, "kernel": kernel, "features": features}
    functions = {name: given.pop(name) for name in ("kernel", "features") if callable(given[name])}
    found = Model(**checked_keys(Model, given), **functions)
    if found.gamma != "scale":
        found = replace(found, gamma=float(found.gamma))
    if callable(kernel) and (found.gamma, features) != (Model.gamma, Model.features):
        raise InputError(
            "kernel is a function, so gamma and features do not apply. Leave them out, and give "
            "the function its own settings, as in functools.partial(rbf_kernel, gamma=0.1)."
        )
    if not found.takes_its_kernel:
        raise InputError(
            f"kernel={kernel!r} is for Fourier features. An activation has a kernel of its own, so "
            "leave kernel out."
        )
    if callable(features):
        OwnFunction(features).require_entrywise()
    return found


@contextmanager
def progress_bar(
    label: str, *, shown: bool, total: int = 1, fleeting: bool = False
) -> Iterator[Progress]:
    """Yield a function that advances a bar, which is full once it has been given `total`.

    A `fleeting` bar does not forecast the time that is left, and is erased when it ends.
    """
    layout = "{l_bar}{bar}| {elapsed}" + ("" if fleeting else "<{remaining}")
    with tqdm(
        desc=label, total=total, disable=not shown, bar_format=layout, leave=not fleeting
    ) as bar:
        # Rounding must not carry the sum of the shares past the total.
        yield lambda share: bar.update(min(share, total - bar.n))
