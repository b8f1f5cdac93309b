"""The predictions over a grid: the theory, and the kernel limit."""

from collections.abc import Sequence

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.budget import Budget, portion
from rffcurves.base.grid import KERNEL_LIMIT, THEORY, Grid
from rffcurves.iterative.cost import PredictionCost
from rffcurves.iterative.solve import iterative_prediction
from rffcurves.maps.model import Columns, Model, Samples, Solver
from rffcurves.theory.cost import Workload
from rffcurves.theory.kernel_limit import exact_limit
from rffcurves.theory.matrices import FULL, ROUGH
from rffcurves.theory.problem import Problem
from rffcurves.theory.solve import exact_theory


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
    work = PredictionCost.of(samples.sizes, grid, model, solver)
    require_prediction_fits(work, solver.method, sources, budget)
    problem = Problem(samples, samples.resolve(model))
    sizes, penalties = (np.array(axis, dtype=float) for axis in (grid.n_frequencies, grid.penalty))
    points = np.repeat(sizes, len(penalties)), np.tile(penalties, len(sizes))
    if solver.method == "iterative":
        found = iterative_prediction(problem, points, sources, work, seed, budget)
    else:
        found = _exact(problem, points, sources, work, budget)
    return {
        source: {name: _on_grid(values, grid) for name, values in found[source].items()}
        for source in sources
    }


def require_prediction_fits(
    work: PredictionCost, method: str, sources: Sequence[str], budget: Budget
) -> None:
    """Refuse a prediction that does not fit, and name the iterative method if it would help."""
    needed, other = (work.prediction_bytes(each, sources) for each in (method, "iterative"))
    cure = f'With method="iterative" it needs {other / 1e9:,.1f} GB.'
    helps = other < max(needed / 2, budget.memory)
    budget.require(needed, "This prediction", cure if helps else "")


def _exact(
    problem: Problem,
    points: tuple[Array, Array],
    sources: Sequence[str],
    work: Workload,
    budget: Budget,
) -> dict[str, Columns]:
    """Return each source's columns at `points`, an array of N and one of λ."""
    found, share = {}, 0.0
    # The kernel limit comes first, so that the theory can take over its eigendecomposition.
    if KERNEL_LIMIT in sources:
        share = work.exact_seconds([KERNEL_LIMIT]) / work.exact_seconds(sources)
        found[KERNEL_LIMIT] = exact_limit(problem, *points, portion(budget.progress, share))
    if THEORY in sources:
        progress, accuracy = portion(budget.progress, 1 - share), ROUGH if work.rough else FULL
        found[THEORY] = exact_theory(problem, *points, progress, accuracy)
    return found


def _on_grid(values: Array, grid: Grid) -> Array:
    """Give a column over copies × test sets × points the full shape of the grid."""
    full = np.broadcast_to(values, (*grid.shape[:2], values.shape[-1]))
    return np.array(full).reshape(grid.shape)
