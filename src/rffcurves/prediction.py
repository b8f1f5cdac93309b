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

ENDLESS = 1e16
"""At this N/n, the theory equals its limit to rounding."""
LIMITS = dict.fromkeys(("delta", "delta_cos", "delta_sin", "test_variance"), 0.0)
LIMITS["effective_penalty"] = np.inf
"""The columns that vanish or grow with N, and so have no digits in common with their limits."""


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
    points = finite_points(grid, len(samples.X), model)
    if solver.method == "iterative":
        found = iterative_prediction(problem, points, sources, work, seed, budget)
    else:
        found = _exact(problem, points, sources, work, budget)
    return {
        source: {name: _on_grid(name, values, grid) for name, values in found[source].items()}
        for source in sources
    }


def finite_points(grid: Grid, n: int, model: Model) -> tuple[Array, Array]:
    """Return N and λ at each point of the grid, with a finite stand-in for N = ∞."""
    sizes = np.nan_to_num(grid.n_frequencies, posinf=ENDLESS * n)
    points = grid.points(n, sizes, model.map_class.scale)
    return points["n_frequencies"], points["penalty"]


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


def _on_grid(name: str, values: Array, grid: Grid) -> Array:
    """Give a column over copies × test sets × points the full shape of the grid."""
    full = np.array(np.broadcast_to(values, (*grid.shape[:2], values.shape[-1]))).reshape(
        grid.shape
    )
    if name in LIMITS:
        full[:, :, np.isinf(grid.n_frequencies)] = LIMITS[name]
    return full
