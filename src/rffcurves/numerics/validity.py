"""Measuring whether the theory holds on some rows, by real fits of a small copy of the problem.

The copy has some of the rows and a few of the grid's points, with fewer features. The fits are made
here, plainly, so that the theory does not depend on the simulation's code.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.model import Model
from rffcurves.core.streams import Stream, generator
from rffcurves.core.targets import Targets
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.numerics.kernels import SingularError
from rffcurves.numerics.samples import Array, Samples, TestSets
from rffcurves.numerics.theory.accuracy import ROUGH
from rffcurves.numerics.theory.solve import theory

FEWEST_ROWS = 16
"""Fewer training rows tell nothing."""
LEAST_ROWS, MOST_ROWS = 128, 512
"""The first copy has an eighth of the training rows, within these."""
QUANTILES = np.array([1, 3, 5]) / 6
"""These values of N and of λ stand for the grid."""
NARROW, WIDE = 0.5, 2
"""The copy's features per row avoid this range, in which single fits vary too much."""
BATCH = 6
"""The frequencies are drawn so many times before each look at the gap."""
TOO_WIDE = 0.14
"""A gap over this is reported. It lies between the 5% that is usual and the 25% that misleads."""
ACCURACY = ROUGH._replace(float32=False)
NEGLIGIBLE = 1e-6
"""An MSE counts as at least this share of the mean squared target."""


class Gap(NamedTuple):
    size: float
    """The median over the points of |theory / the mean of the fits − 1|, in the test MSE."""
    noise: float
    """Its standard error at a typical point."""
    rows: int

    @property
    def is_clear(self) -> bool:
        """Whether it is surely small, or surely large."""
        return self.size + 2 * self.noise < TOO_WIDE or self.size - 3 * self.noise > 0.5


def measure_gap(samples: Samples, model: Model, grid: Grid) -> Gap | None:
    """Return the gap on a small copy of the problem, or None if it cannot be measured.

    Most data pass at once. The others get a second copy, with more rows and more draws.
    """
    rows = int(np.clip(len(samples.X) // 8, LEAST_ROWS, MOST_ROWS))
    first = _on_copy(samples, model, grid, rows, batches=3)
    if first is None or first.is_clear:
        return first
    return _on_copy(samples, model, grid, rows + LEAST_ROWS, batches=8) or first


def _on_copy(samples: Samples, model: Model, grid: Grid, size: int, batches: int) -> Gap | None:
    rng = generator(0, Stream.VALIDITY, size)
    small = _small_copy(samples, size, rng)
    if small is None or small.test is None or not max(grid.n_frequencies):
        return None
    sizes, penalties = _small_grid(grid, len(samples.X), small, model)
    try:
        predicted = theory(small, sizes, penalties, model, accuracy=ACCURACY)["test_mse"].ravel()
    except SingularError:
        return None
    least = NEGLIGIBLE * (np.mean(small.Y**2) + np.mean(small.test.targets.values**2)) or 1
    rows, Y = np.vstack([small.X, small.test.X]), small.targets[0].values
    widths, errors = sizes.astype(int) * model.per_frequency, []
    for _ in range(batches):
        for _ in range(BATCH):
            W = model.map.draw(rng, int(sizes.max()), rows.shape[1])
            phases = model.map.draw_phases(rng, len(W))
            features = model.map.activate(rows @ W.T + (0 if phases is None else phases))
            errors.append(1 + _fits(features, Y, small.test.targets, widths, penalties) / least)
        mean = np.mean(errors, axis=0)
        ratios = (1 + predicted / least) / mean
        noise = np.median(ratios * np.std(errors, axis=0, ddof=1) / mean) / np.sqrt(len(errors))
        gap = Gap(float(np.median(np.abs(ratios - 1))), float(noise), len(Y))
        if gap.is_clear:
            break
    return gap


def _small_copy(samples: Samples, size: int, rng: np.random.Generator) -> Samples | None:
    """Return some of the rows. Without fresh test rows, training rows are held out instead."""
    X, Y, test = samples.X, samples.targets[0].values, samples.test
    order = rng.permutation(len(X))
    if test and test.noise is None:
        held = rng.permutation(len(test.X))[:size]
        X_test, Y_test = test.X[held], test.targets.values[held]
    else:
        held, order = np.split(order, [min(len(X) // 3, size)])
        X_test, Y_test = X[held], Y[held]
    if len(train := order[:size]) < FEWEST_ROWS:
        return None
    rows = np.vstack([X[train], X_test])
    if rows.shape[1] > 1.5 * len(rows):
        # Normal frequencies see only the rows' inner products, which fewer columns can hold.
        rows = qr(rows.T, mode="r")[0][: len(rows)].T
    return Samples(
        rows[: len(train)], (Targets(Y[train]),), TestSets(rows[len(train) :], Targets(Y_test))
    )


def _small_grid(grid: Grid, n: int, small: Samples, model: Model) -> tuple[Array, Array]:
    """Return the copy's points. Each keeps its side of the transition, and its λ/N."""
    axes = [N for N in grid.n_frequencies if N], grid.penalty
    picked = (np.unique(np.quantile(axis, QUANTILES, method="inverted_cdf")) for axis in axes)
    sizes, penalties = (axis.ravel() for axis in np.meshgrid(*picked))
    transition = len(merge_repeats(small.X, small.Y).X) / model.per_frequency
    is_narrow = sizes * model.per_frequency <= n
    fewer = np.ceil(np.where(is_narrow, np.minimum(sizes, NARROW * transition), WIDE * transition))
    # Under this penalty, the Gram matrix of the fits would lack the digits.
    least = 1e-12 * model.map.prepare(small.X).diagonal.mean() + np.finfo(float).tiny
    points = np.unique([fewer, fewer * np.maximum(penalties / sizes, least)], axis=1)
    return points[0], points[1]


def _fits(features: Array, Y: Array, test: Targets, widths: Array, penalties: Array) -> Array:
    """Return the test MSE of ridge regression on the first `widths[i]` features at `penalties[i]`.

    `features` has the training rows, and then the test rows.
    """
    errors = np.empty(len(widths))
    for width in np.unique(widths):
        # Narrow fits vary the most, so each of several runs of the features gets one.
        runs = min(features.shape[1] // width, 4)
        parts = features[:, : runs * width].reshape(-1, runs, width).swapaxes(0, 1)
        F, F_test = np.split(parts, [len(Y)], axis=1)
        if width < len(Y):
            gram, right, to_test = F.mT @ F, F.mT @ Y, F_test
        else:
            gram, right, to_test = F @ F.mT, Y[None], F_test @ F.mT
        for at in np.flatnonzero(widths == width):
            shifted = gram + len(Y) * penalties[at] * np.eye(gram.shape[1])
            errors[at] = test.mse(to_test @ np.linalg.solve(shifted, right)).mean()
    return errors
