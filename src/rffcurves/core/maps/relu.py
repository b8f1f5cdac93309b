"""The rectifier. It is (z + |z|)/2, so its kernel is a quarter of those of `linear` and `abs`."""

import numpy as np

from rffcurves.core.maps.absolute import even_part
from rffcurves.core.maps.activation import ClosedForm, Directions, times_factors
from rffcurves.core.maps.base import Array


class Relu(ClosedForm):
    name, formula = "relu", "max(z, 0)"

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.maximum(projections, 0, out=projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        mean = s / np.sqrt(2 * np.pi)
        return mean, s**2 / 2, mean

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(even_part(rho) + np.pi / 2 * rho, a, b)
