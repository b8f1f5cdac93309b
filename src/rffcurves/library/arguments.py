"""Checks of the library's arguments. Every message names the argument at fault."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rffcurves.core.errors import InputError, suggest
from rffcurves.core.model import KERNELS, WIDTHS, Model
from rffcurves.numerics.samples import Array, HeldOut

# Squares and products of numbers in this range stay within float64.
SMALLEST, LARGEST = 1e-60, 1e60


def numbers(name: str, value: Any) -> Array:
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
    X = numbers(name, value)
    if X.ndim != 2 or not X.size:
        raise InputError(
            f"{name} must have a row for each sample and at least one column, but its shape is "
            f"{X.shape}. For a single feature, pass {name}.reshape(-1, 1)."
        )
    return X


def targets(name: str, value: ArrayLike, rows_name: str, count: int) -> Array:
    y = numbers(name, value)
    if y.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{name} must have one value for each of the {count} rows of {rows_name}, but its "
            f"shape is {y.shape}."
        )
    return y.reshape(count)


def samples(
    X: ArrayLike, y: ArrayLike, X_test: ArrayLike | None, y_test: ArrayLike | None
) -> tuple[Array, Array, HeldOut | None]:
    train = rows("X", X)
    train_targets = targets("y", y, "X", len(train))
    if X_test is None and y_test is None:
        return train, train_targets, None
    if X_test is None or y_test is None:
        missing = "X_test" if X_test is None else "y_test"
        raise InputError(f"{missing} is missing. Pass both X_test and y_test, or neither.")
    test = rows("X_test", X_test)
    if test.shape[1] != train.shape[1]:
        raise InputError(f"X_test has {test.shape[1]} columns, but X has {train.shape[1]}.")
    names, test_names = (list(getattr(frame, "columns", ())) for frame in (X, X_test))
    if names != test_names and set(names) == set(test_names):
        raise InputError("X_test has the columns of X in another order. Pass X_test[X.columns].")
    return train, train_targets, HeldOut(test, targets("y_test", y_test, "X_test", len(test)))


def axis(name: str, value: ArrayLike, *, whole: bool = False) -> Array:
    values = np.atleast_1d(numbers(name, value))
    if values.ndim != 1 or not values.size:
        raise InputError(f"{name} must be a number or a flat sequence of at least one number.")
    if values.min() < 0:
        raise InputError(f"{name} must not be negative, but holds {values.min():g}.")
    if ((values > 0) & (values < SMALLEST)).any():
        raise InputError(f"{name} holds a value under {SMALLEST:g}. Use 0 instead.")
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
    values = axis(name, value, whole=whole)
    if len(values) != 1:
        raise InputError(f"{name} must be a single number here.")
    return float(values[0])


def integer(name: str, value: object, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
    return int(value)


def model(gamma: object, kernel: object, features: object) -> Model:
    if not isinstance(gamma, Real) or not SMALLEST <= float(gamma) <= LARGEST:
        raise InputError(f"gamma must be a positive number, not {gamma!r}.")
    for name, value, choices in (("kernel", kernel, KERNELS), ("features", features, WIDTHS)):
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"{name}={value!r} is unknown. {suggest(value, choices)}")
    return Model(float(gamma), str(kernel), str(features))
