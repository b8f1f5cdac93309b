"""Polynomial interpolation, which lets a costly function be computed at only a few points."""

import numpy as np
from numpy.polynomial import chebyshev

from rffcurves.numerics.samples import Array

PANEL_WIDTH = 2.0
PANEL_NODES = 14
"""A function that is analytic within π of the real axis is interpolated to about ten digits by
this many Chebyshev points, on a panel of that width."""


class Interpolation:
    """The polynomial through a function's values at `nodes`, which lie between about −1 and 1."""

    def __init__(self, nodes: Array):
        self.nodes = nodes
        self._fit = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))

    @classmethod
    def on_panel(cls, count: int = PANEL_NODES) -> "Interpolation":
        """Take `count` Chebyshev points as the nodes."""
        return cls(chebyshev.chebpts1(count))

    def weights(self, at: Array | float) -> Array:
        """Return the weights of the nodes' values, with a row for each point of `at`."""
        return np.asarray(chebyshev.chebvander(at, len(self.nodes) - 1) @ self._fit)
