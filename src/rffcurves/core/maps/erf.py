"""The error function, whose kernel is (2/π) arcsin(g g′ρ), with g² = 2s²/(1 + 2s²)."""

import numpy as np

from rffcurves.core.maps.activation import (
    ClosedForm,
    Directions,
    arcsine,
    nearly_parallel,
    times_factors,
)
from rffcurves.core.maps.base import Array


class Erf(ClosedForm):
    name, formula, bound = "erf", "erf z", 1.0

    def activate(self, projections: Array) -> Array:
        from scipy.special import erf

        return np.asarray(erf(projections, out=projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        squared = 2 * s**2 / (1 + 2 * s**2)
        return (
            np.zeros_like(s),
            2 / np.pi * np.arctan2(2 * s**2, np.sqrt(1 + 4 * s**2)),
            np.sqrt(squared),
        )

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        # On long rows g nears 1, and the arcsine is as steep as that of `sign`.
        shrunk = times_factors(rho, a, b)
        i, j, gaps = nearly_parallel(shrunk, a, b)
        # With d the diagonal, 1 − g² = 2 sin²(π(1 − d)/4), which keeps its digits as g nears 1.
        logs = [
            np.log1p(-2 * np.sin(np.pi / 4 * (1 - d)) ** 2) for d in (a.diagonal[i], b.diagonal[j])
        ]
        gaps -= (1 - gaps) * np.expm1((logs[0] + logs[1]) / 2)
        return 2 / np.pi * arcsine(shrunk, i, j, gaps)
