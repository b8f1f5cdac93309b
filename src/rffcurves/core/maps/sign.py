"""The sign, whose kernel is (2/π) arcsin ρ."""

import numpy as np

from rffcurves.core.maps.activation import ClosedForm, Directions, arcsine, nearly_parallel
from rffcurves.core.maps.base import Array


class Sign(ClosedForm):
    name, formula, bound = "sign", "the sign of z", 1.0

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.sign(projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        return np.zeros_like(s), np.sign(s), np.sign(s)

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return 2 / np.pi * arcsine(rho, *nearly_parallel(rho, a, b))
