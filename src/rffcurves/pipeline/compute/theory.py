"""A task of the rule theory: the predictions for one data draw."""

import numpy as np

from rffcurves.core.schema.setups import Curves
from rffcurves.data.pools import Pool
from rffcurves.numerics.prediction import predict
from rffcurves.numerics.samples import Columns
from rffcurves.pipeline.compute.start import start
from rffcurves.pipeline.tasks import Task


def compute(setup: Curves, task: Task, pool: Pool | None, keeps_outputs: bool) -> Columns:
    samples, budget = start(setup, task, pool, keeps_outputs, setup.predictions)
    grid = task.grid(setup)
    found = predict(samples, grid, setup.model, setup.predictions, setup.solver, setup.seed, budget)
    return {
        f"{source}/{name}": values[np.newaxis]
        for source, columns in found.items()
        for name, values in columns.items()
    }
