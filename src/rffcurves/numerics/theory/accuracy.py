"""How much work the exact solvers spend on digits."""

from typing import NamedTuple

from rffcurves.numerics.interpolation import PANEL_NODES


class Accuracy(NamedTuple):
    tolerance: float
    """The estimated relative error that is allowed in each column."""
    newton: float
    """The tolerance of Newton's method."""
    least_nodes: int
    """The values of r that a band has before its error is first estimated."""
    panel_nodes: int
    """The values of t on each panel of a table."""
    noise_terms: float
    """The relative error that interpolating between noise levels may cause in any one term."""
    float32: bool
    """Whether eigendecompositions may be made in float32, which takes half the time."""


FULL = Accuracy(1e-6, 1e-6, 4, PANEL_NODES, 1e-14, float32=False)
ROUGH = Accuracy(5e-2, 1e-3, 3, 7, 1e-3, float32=True)
"""For `Solver.rough`. The estimates are cautious: on the paper's figures, the MSEs are off by about
0.01%, and by 0.3% at worst. A mean over 30 data draws is uncertain by 1% or more."""
