"""An activation that the user gives as a function of an array."""

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.maps.base import Array, Function
from rffcurves.core.maps.series import Series

LARGEST = 1e100
"""Values beyond this would overflow in a Gram matrix."""


class OwnFunction(Series):
    name, formula = "function", "any function of z"

    def __init__(self, function: Function, gamma: float):
        super().__init__(gamma)
        self._function = function

    def activate(self, projections: Array) -> Array:
        if not projections.size:
            return projections
        with np.errstate(all="ignore"):  # An overflow on the way to a finite value is no fault.
            try:
                found = self._function(projections.copy())
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"features failed on an array ({error}). It must act on each entry of one "
                    "array, as NumPy's functions do."
                ) from error
        found = checked("features", found, projections.shape, "a value for each entry")
        if not np.abs(found).max() <= LARGEST:
            at = np.argmin(np.abs(found) <= LARGEST)
            raise InputError(
                f"features returned {found.flat[at]:g} at {projections.flat[at]:g}. It must "
                f"return no NaN, and stay finite and under {LARGEST:g}, for every real number."
            )
        projections[:] = found
        return projections


def checked(name: str, result: object, shape: tuple[int, ...], wanted: str) -> Array:
    """Return what a user's function gave as an array, if it has real numbers in this shape."""
    found = np.asarray(result)
    if found.shape != shape:
        raise InputError(
            f"{name} returned the shape {found.shape}. It must return {wanted}: {shape}."
        )
    if found.dtype.kind not in "biuf":
        raise InputError(f"{name} returned values of the type {found.dtype}, not real numbers.")
    return found.astype(float)
