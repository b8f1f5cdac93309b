"""A task of the rule simulate: some runs on one data draw."""

from typing import Any

from rffcurves.core.schema.quantities import SIMULATION
from rffcurves.core.schema.setups import Curves
from rffcurves.data.pools import Pool
from rffcurves.numerics.samples import Columns, stack
from rffcurves.numerics.simulation import simulate
from rffcurves.pipeline.compute.start import start
from rffcurves.pipeline.tasks import Task


def compute(setup: Curves, task: Task, pool: Pool | None, order: dict[str, Any]) -> Columns:
    keeps_outputs = order["keeps_outputs"]
    samples, budget = start(setup, task, pool, keeps_outputs)
    grid = task.grid(setup)
    runs = [
        simulate(samples, grid, setup.model, setup.seed, run, budget, keep=keeps_outputs)
        for run in task.runs
    ]
    return {f"{SIMULATION}/{name}": values for name, values in stack(runs).items()}
