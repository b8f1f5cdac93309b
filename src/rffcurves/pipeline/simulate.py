"""A task of the rule simulate: some runs on one data draw."""

from rffcurves.base.grid import SIMULATION
from rffcurves.datasets.pools import Pool
from rffcurves.experiments.setups import Curves
from rffcurves.maps.model import Columns, stack
from rffcurves.pipeline.compute import start
from rffcurves.pipeline.job import Order, Task
from rffcurves.simulation.runs import simulate


def compute(setup: Curves, task: Task, pool: Pool | None, order: Order) -> Columns:
    keeps_outputs = order["keeps_outputs"]
    samples, budget = start(setup, task, pool, keeps_outputs)
    grid = task.grid(setup)
    runs = [
        simulate(samples, grid, setup.model, setup.seed, run, budget, keep=keeps_outputs)
        for run in task.runs
    ]
    return {f"{SIMULATION}/{name}": values for name, values in stack(runs).items()}
