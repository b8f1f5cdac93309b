"""The unit step, whose kernel is 1/4 + (arcsin ρ)/2π."""

import numpy as np

from rffcurves.core.maps.activation import ClosedForm, Directions, arcsine, nearly_parallel
from rffcurves.core.maps.base import Array


class Step(ClosedForm):
    name, formula, bound = "step", "1 if z > 0, and else 0", 1.0

    def activate(self, projections: Array) -> Array:
        return (projections > 0).astype(projections.dtype)

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        half = np.sign(s) / 2  # A row of zeros has only features of 0.
        return half, half, half

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return arcsine(rho, *nearly_parallel(rho, a, b)) / (2 * np.pi)
