"""A rough, cheap solution that tells the exact solvers where to start.

It pretends that K_cos and K_sin are both diagonal in one basis, so that every trace is a short sum.
In the eigenbasis of K_cos + r K_sin this gives the right equations at that r, and nearly the right
ones close to it.
"""

from dataclasses import replace

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.numerics.theory.equations import Traces, newton
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.spectrum import Modes

BINS = 24
"""Modes of similar eigenvalue are merged into this many groups, to keep the sums short."""


def guess(modes: Modes, points: Points) -> Points:
    """Solve `points` as if both kernels were diagonal in the basis of `modes`."""
    size = np.log(np.maximum(modes.values, 1e-16 * (modes.values @ modes.share)))
    bins = np.digitize(size, np.linspace(size.min(), size.max(), BINS)[1:-1])
    totals = np.array([np.bincount(bins, part) for part in (modes.share, modes.cos, modes.sin)])
    totals = np.maximum(totals[:, totals[0] > 0], 0)
    share, (cos, sin) = totals[0], totals[1:] / totals[0]
    first = np.array([cos, sin, np.ones_like(cos)]) * share
    second = np.array([cos, sin, cos * sin]) * share

    def traces_at(at: Points) -> Traces:
        inverse = 1 / (cos[:, None] + sin[:, None] * at.r + at.t)
        return Traces(*(first @ inverse), *(second @ inverse**2))

    log_r, t = points.log_r.copy(), points.t.copy()
    for part in chunks(len(points), 2048):
        solved, converged = newton(traces_at, points[part], tolerance=10.0)
        np.copyto(log_r[part], solved.log_r, where=converged)
        np.copyto(t[part], solved.t, where=converged)
    return replace(points, log_r=log_r, t=t)
