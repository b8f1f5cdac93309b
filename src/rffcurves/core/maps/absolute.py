"""The absolute value, whose kernel is (2/π) s s′ (ρ arcsin ρ + √(1 − ρ²))."""

import numpy as np

from rffcurves.core.maps.activation import ClosedForm, Directions, times_factors
from rffcurves.core.maps.base import Array


class Absolute(ClosedForm):
    name, formula = "abs", "the absolute value of z"

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.abs(projections, out=projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        mean = np.sqrt(2 / np.pi) * s
        return mean, s**2, mean

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(even_part(rho), a, b)


def even_part(rho: Array) -> Array:
    """Return ρ arcsin ρ + √(1 − ρ²) − 1. The steep slopes of its terms at ±1 cancel."""
    found: Array = np.arcsin(rho)
    found -= rho / (1 + np.sqrt((1 - rho) * (1 + rho)))
    found *= rho
    return found
