"""No activation: ridge regression on random projections of the rows."""

import numpy as np

from rffcurves.core.maps.activation import ClosedForm, Directions, times_factors
from rffcurves.core.maps.base import Array


class Linear(ClosedForm):
    name, formula = "linear", "z"

    def activate(self, projections: Array) -> Array:
        return projections

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        return np.zeros_like(s), s**2, s

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(rho, a, b)
