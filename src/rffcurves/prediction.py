"""The predictions over a grid: the theory, and the kernel limit."""

from collections.abc import Sequence

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.budget import Budget, portion
from rffcurves.base.grid import THEORY, Grid
from rffcurves.iterative.solve import iterate
from rffcurves.maps.model import Columns, Model, Samples, Solver
from rffcurves.theory.cost import Workload
from rffcurves.theory.kernel_limit import kernel_limit
from rffcurves.theory.matrices import FULL, ROUGH
from rffcurves.theory.solve import theory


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
    work = Workload.of(samples.sizes, grid, model, solver)
    require_prediction_fits(work, solver.method, sources, budget)
    model = samples.resolve(model)
    sizes, penalties = (np.array(axis, dtype=float) for axis in (grid.n_frequencies, grid.penalty))
    points = np.repeat(sizes, len(penalties)), np.tile(penalties, len(sizes))
    if solver.method == "iterative":
        found = iterate(samples, points, model, sources, work, seed, budget)
    else:
        seconds = {source: work.prediction_seconds(solver.method, [source]) for source in sources}
        accuracy = ROUGH if solver.rough else FULL
        found = {}
        for source in sources:
            progress = portion(budget.progress, seconds[source] / sum(seconds.values()))
            if source == THEORY:
                found[source] = theory(samples, *points, model, progress, accuracy=accuracy)
            else:
                found[source] = kernel_limit(samples, *points, model, progress)
    return {
        source: {name: _on_grid(values, grid) for name, values in found[source].items()}
        for source in sources
    }


def require_prediction_fits(
    work: Workload, method: str, sources: Sequence[str], budget: Budget
) -> None:
    """Refuse a prediction that does not fit, and name the iterative method if it would help."""
    needed, other = (work.prediction_bytes(each, sources) for each in (method, "iterative"))
    cure = f'With method="iterative" it needs {other / 1e9:,.1f} GB.'
    helps = other < max(needed / 2, budget.memory)
    budget.require(needed, "This prediction", cure if helps else "")


def _on_grid(values: Array, grid: Grid) -> Array:
    """Give a column over copies × test sets × points the full shape of the grid."""
    full = np.broadcast_to(values, (*grid.shape[:2], values.shape[-1]))
    return np.array(full).reshape(grid.shape)
