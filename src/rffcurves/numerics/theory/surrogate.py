"""A rough, cheap solution that tells the exact solvers where to start.

It treats K_cos and K_sin as diagonal in one basis. In the eigenbasis of K_cos + r K_sin that is
exact at that r, and close near it.
"""

from dataclasses import replace

import numpy as np

from rffcurves.numerics.samples import Array, chunks
from rffcurves.numerics.theory.equations import Traces, newton
from rffcurves.numerics.theory.problem import Points

BINS = 24


def guess(cos: Array, sin: Array, points: Points) -> Points:
    """Solve `points` for the kernels whose diagonals are `cos` and `sin`."""
    size = np.log(np.maximum(cos + sin, 1e-16))
    bins = np.digitize(size, np.linspace(size.min(), size.max(), BINS)[1:-1])
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    cos, sin = (np.bincount(bins, np.maximum(values, 0)) / counts for values in (cos, sin))
    share = counts / counts.sum()
    first = np.array([cos, sin, np.ones_like(cos)]) * share
    second = np.array([cos, sin, cos * sin]) * share

    def traces_at(at: Points) -> Traces:
        inverse = 1 / (cos[:, None] + sin[:, None] * np.exp(at.log_r) + at.t)
        return Traces(*(first @ inverse), *(second @ inverse**2))

    log_r, t = points.log_r.copy(), points.t.copy()
    for part in chunks(len(points), 2048):
        solved, converged = newton(traces_at, points[part], tolerance=10.0)
        np.copyto(log_r[part], solved.log_r, where=converged)
        np.copyto(t[part], solved.t, where=converged)
    return replace(points, log_r=log_r, t=t)
