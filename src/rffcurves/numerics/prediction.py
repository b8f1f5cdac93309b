"""The predictions over a grid: the theory, and the kernel limit."""

from collections.abc import Sequence

import numpy as np

from rffcurves.core.costs import Workload
from rffcurves.core.grid import Grid
from rffcurves.core.model import Model, Solver
from rffcurves.numerics.kernel_limit import kernel_limit
from rffcurves.numerics.samples import Budget, Columns, HeldOut, Samples
from rffcurves.numerics.theory.solve import theory


def predict(
    samples: Samples,
    grid: Grid,
    model: Model,
    sources: Sequence[str],
    solver: Solver,
    seed: int,
    budget: Budget,
) -> dict[str, Columns]:
    """Return the columns of each of `sources`, as arrays of the grid's shape."""
    sets = samples.test
    test = sets and HeldOut(sets.X, sets.targets.values[:, 0], sets.noise, sets.scales)
    work = Workload(len(samples.X), len(sets.X) if sets else 0, samples.X.shape[1], grid.size)
    budget.require(work.theory_bytes(), "This grid")
    data = samples.X, samples.targets[0].values[:, 0], test
    points = np.array(list(grid.pairs()), dtype=float).T
    routes = {"theory": theory, "kernel_limit": kernel_limit}
    found = {s: routes[s](*data, *points, samples.resolve(model), budget.progress) for s in sources}
    return {s: {k: v.reshape(grid.shape) for k, v in found[s].items()} for s in sources}
