"""A task of the rule forecast: one pilot, which serves every n of a sweep."""

import warnings
from dataclasses import replace

import numpy as np

from rffcurves.base.machine import available_memory
from rffcurves.base.streams import Stream, generator
from rffcurves.datasets.pools import Pool, TablePool, gaussian_law, gaussian_pool
from rffcurves.datasets.sources import Gaussian
from rffcurves.experiments.draws import label_copies
from rffcurves.experiments.setups import Curves
from rffcurves.forecast.cost import MOST_ROWS
from rffcurves.forecast.formulas import Points, spectrum_curves
from rffcurves.forecast.pilots import pilot_order, run_pilot, unchecked
from rffcurves.forecast.sample import MappedRows, Sample
from rffcurves.maps.model import Columns, Samples
from rffcurves.pipeline.job import Order, Task
from rffcurves.theory.check import cautions


def compute(setup: Curves, task: Task, pool: Pool | None, order: Order) -> Columns:
    """Return a `Pilot`'s columns, with a row for each level of label noise."""
    points = Points.in_table(task.table(setup), setup.model)
    if setup.has_known_spectrum:
        return unchecked(_from_spectrum(setup, task.index, points))
    most, draws = setup.pilot_rows or MOST_ROWS, setup.data_draws
    if isinstance(setup.data, Gaussian):
        pool = gaussian_pool(setup.data, most, 0, setup.seed, task.index)
        rows, spare = np.arange(most), np.inf
    else:
        assert pool
        rows = np.flatnonzero(~pool.for_testing)
        groups = pool.first_copy[rows] if isinstance(pool, TablePool) else rows
        rows = rows[pilot_order(groups, generator(setup.seed, Stream.PILOT_ROWS, 0))]
        # The draws start far apart in one order, so their pilots share as few rows as they can.
        spare = len(rows) / draws
        rows = np.roll(rows, -round(task.index * spare))[:most]
    copies = label_copies(setup, setup.grid, pool, rows, task.index)
    samples = Samples(pool.inputs(rows, rows[:0])[0], copies)
    for doubt in cautions(samples, setup.model) if task.index == 0 else ():
        warnings.warn(doubt, stacklevel=1)
    inputs = MappedRows(samples.X, samples.resolve(setup.model).map)
    size, columns = run_pilot(
        Sample(inputs, samples.Y, pool.targets[rows].values),
        np.arange(len(rows)),
        points,
        generator(setup.seed, Stream.PILOT_CHECK, task.index),
        rows=setup.pilot_rows,
        check=setup.solver.check,
        memory=available_memory(),
    )
    # Pilots that share their rows err together, so their mean is no better than fewer of them.
    return columns | {"pilot_se": columns["pilot_se"] * np.sqrt(max(size / spare, 1))}


def _from_spectrum(setup: Curves, draw: int, points: Points) -> Columns:
    """Linear features of normal rows have the columns as their eigenfunctions."""
    assert isinstance(setup.data, Gaussian)
    spreads, direction = gaussian_law(setup.data, setup.seed, draw)
    gamma = 1 / setup.data.squared_norm if setup.model.gamma == "scale" else setup.model.bandwidth
    weights, noises = (direction * spreads) ** 2, np.array(setup.grid.values("label_noise"))
    curves = spectrum_curves(2 * gamma * spreads**2, weights / weights.sum(), noises)
    return replace(curves, clean_shift=-np.outer(noises, np.ones_like(curves.z))).errors(points)
