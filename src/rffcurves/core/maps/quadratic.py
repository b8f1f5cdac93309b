"""The parabola 1 − z²/2, whose kernel is (1 − s²/2)(1 − s′²/2) + (s s′ρ)²/2."""

import numpy as np

from rffcurves.core.maps.activation import ClosedForm, Directions, times_factors
from rffcurves.core.maps.base import Array


class Quadratic(ClosedForm):
    name, formula = "quadratic", "1 − z²/2"

    def activate(self, projections: Array) -> Array:
        return np.asarray(1 - projections**2 / 2)

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        mean = 1 - s**2 / 2
        return mean, mean**2 + s**4 / 2, s**2 / np.sqrt(2)

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(rho**2, a, b)
