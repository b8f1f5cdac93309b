"""A task of the rule theory: the predictions for one data draw."""

import warnings

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.errors import FarOffWarning, InputError
from rffcurves.base.grid import THEORY
from rffcurves.datasets.pools import Pool
from rffcurves.experiments.draws import draw_samples
from rffcurves.experiments.setups import Curves
from rffcurves.maps.model import Columns, Samples
from rffcurves.pipeline.compute import start
from rffcurves.pipeline.job import Order, Task
from rffcurves.prediction import predict
from rffcurves.theory.check import check_theory, far_off


def compute(setup: Curves, task: Task, pool: Pool | None, order: Order) -> Columns:
    """The first data draw also gives `theory/gap`: the check's share of every draw's test MSE."""
    samples, budget = start(setup, task, pool, keeps_outputs=False)
    grid, checked = task.grid(setup), {}
    if task.index == 0 and setup.solver.check and THEORY in setup.sources:
        # The whole grid is checked, so that the result does not depend on how it was cut.
        whole = setup.predicted_grid
        rows = samples if grid == whole else draw_samples(setup, whole, pool, 0)
        block = (slice(*span) for span in task.block)
        checked[f"{THEORY}/gap"] = _gaps(setup, rows, bool(order.get("refuses")))[None, *block]
    found = predict(samples, grid, setup.model, setup.predictions, setup.solver, setup.seed, budget)
    return checked | {
        f"{source}/{name}": values[np.newaxis]
        for source, columns in found.items()
        for name, values in columns.items()
    }


def _gaps(setup: Curves, samples: Samples, refuses: bool) -> Array:
    """Return the clear gaps on the whole grid. Refuse a theory that is far off, or record it."""
    check = check_theory(samples, setup.model, setup.predicted_grid)
    if check and check.gaps.is_far_off:
        said = far_off(check, samples, setup.grid)
        if refuses:
            raise InputError(
                f"{said} This is at n_train: {setup.n_train} and features: {setup.model.features}. "
                "Add simulation to sources, or set check: false for the formula's value all the "
                "same."
            )
        warning = FarOffWarning(f"{said} Take test errors from a simulation.")
        warning.gap = float(check.gaps.sizes[check.gaps.worst])
        warnings.warn(warning, stacklevel=1)
    return check.shares(setup.predicted_grid) if check else np.zeros(setup.predicted_grid.shape)
