"""An activation that the user gives as a function of an array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.maps.base import Array, Function
from rffcurves.core.maps.series import Series

LARGEST = 1e100
"""Values beyond this would overflow in a Gram matrix."""
ENTRYWISE = "It must act on each entry of an array alone, and return an array of the same shape."
BIAS = "For a bias, add a constant column to the rows."


class OwnFunction(Series):
    name, formula = "function", "any function of z"

    def __init__(self, function: Function, gamma: float = 0.5):
        super().__init__(gamma)
        if isinstance(function, np.vectorize) and not (function.otypes or function.signature):
            # Its type would follow its first entry, so a 0 there would cut the rest to integers.
            function = np.vectorize(function.pyfunc, [float])
        self._function = function

    def activate(self, projections: Array) -> Array:
        if not projections.size:
            return projections
        found = self._values(projections)
        if not np.abs(found).max() <= LARGEST:
            at = np.argmin(np.abs(found) <= LARGEST)
            raise InputError(
                f"features returned {found.flat[at]:g} at {projections.flat[at]:g}. It must "
                f"return no NaN, and stay finite and under {LARGEST:g}, for every real number."
            )
        projections[:] = found
        return projections

    def require_entrywise(self) -> None:
        """Refuse a function whose value at a number depends on anything but that number.

        Features are made in blocks of any shape, and some are made twice. So the same numbers are
        passed in one array, then again, and then in pieces of another shape.
        """
        z = np.sinh(np.linspace(-2.7, 2.8, 1024))[np.arange(1024) * 633 % 1024]  # Well shuffled.
        whole, again = (self._values(z.reshape(32, 32)).ravel() for _ in range(2))
        pieces = np.hstack([self._values(piece).ravel() for piece in z.reshape(-1, 4, 8)])
        rounding = 1e-6 * np.median(np.abs(np.nan_to_num(whole, posinf=0, neginf=0)))
        at_random, in_pieces = (
            ~np.isclose(whole, other, 1e-5, rounding, equal_nan=True) for other in (again, pieces)
        )
        if at_random.any():
            raise InputError(
                "features gave two results for the same array, so it is random or keeps state, as "
                "dropout does. Use a fixed function of each entry."
            )
        if in_pieces.any():
            at = in_pieces.argmax()
            is_cut = np.array_equal(np.trunc(whole[in_pieces]), np.trunc(pieces[in_pieces]))
            is_cut &= ((whole % 1 == 0) | (pieces % 1 == 0))[in_pieces].all()
            cure = (
                "It cuts some arrays to integers: give np.vectorize otypes=[float]."
                if is_cut
                else f"A softmax, a norm or a scale taken from the shape does not. {BIAS}"
            )
            raise InputError(
                f"features gave {whole[at]:g} at {z[at]:g} in one array, and {pieces[at]:g} in "
                f"another. It must act on each entry alone. {cure}"
            )

    def _values(self, z: Array) -> Array:
        return call("features", self._function, [z.copy()], z.shape, f"{ENTRYWISE} {BIAS}")


def call(
    name: str, function: Callable[..., Any], arrays: list[Array], shape: tuple[int, ...], rule: str
) -> Array:
    """Return what a user's function gives for `arrays`, as a new array of floats of this shape.

    The function may change the arrays, so pass copies. `rule` says what it must do.
    """
    try:
        with np.errstate(all="ignore"):  # An overflow on the way to a finite value is no fault.
            result = function(*arrays)
        found = np.asarray(result)
        found = found.astype(float) if found.dtype == object else found
    except (TypeError, ValueError, IndexError, ArithmeticError) as error:
        raise InputError(f"{name} failed ({error}). {rule}") from error
    if found.shape != shape:
        got = "None" if result is None else f"the shape {found.shape}, and not {shape}"
        raise InputError(f"{name} returned {got}. {rule}")
    if found.dtype.kind not in "biuf":
        raise InputError(f"{name} returned values of the type {found.dtype}, not real numbers.")
    found = found.astype(float)
    if np.ma.is_masked(result):
        found[result.mask] = np.nan
    return found
