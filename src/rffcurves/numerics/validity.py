"""Measuring whether the theory holds on some rows, by real fits of a small copy of the problem.

The copy has some of the rows and a few of the grid's points, with fewer features. The fits are made
here, plainly, so that the theory does not depend on the simulation's code.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.model import Model
from rffcurves.core.streams import Stream, generator
from rffcurves.core.targets import Targets
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.numerics.gaps import BEFORE_REFUSING, Gaps, measure_gaps
from rffcurves.numerics.kernels import SingularError, as_linear
from rffcurves.numerics.samples import Array, Samples, TestSets
from rffcurves.numerics.theory.accuracy import ROUGH
from rffcurves.numerics.theory.solve import theory

FEWEST_ROWS = 16
"""Fewer training rows tell nothing."""
LEAST_ROWS, MOST_ROWS = 128, 512
"""The first copy has an eighth of the training rows, within these. The second has the most."""
SIZE_QUANTILES, PENALTY_QUANTILES = (1 / 6, 1 / 2, 5 / 6), (0, 1 / 2, 5 / 6)
"""These values of N and of λ stand for the grid. The theory is at its worst at the least λ."""
LEAST_PENALTIES = 1e-12, 1e-9, 1e-6, 1e-3
"""A point keeps its λ/N down to the first of these shares of k(x, x) that the copy can solve."""
ACCURACY = ROUGH._replace(float32=False)
NEGLIGIBLE = 1e-6
"""This share of the mean squared target is added to each MSE, so that tiny ones have no gap."""


class Effort(NamedTuple):
    """How closely a copy follows the problem. The last three are ratios of N to the transition."""

    draws: int
    narrow: float
    wide: float
    """Between `narrow` and this, single fits vary too much for so many draws."""
    widest: float


QUICK, THOROUGH = Effort(BEFORE_REFUSING, 1 / 2, 2, 2), Effort(72, 2 / 3, 3 / 2, 4)


class Check(NamedTuple):
    """The gaps on a copy of so many `rows`. They stand for `sizes` × `penalties` of the grid."""

    gaps: Gaps
    sizes: Array
    penalties: Array
    rows: int

    def shares(self, grid: Grid) -> Array:
        """Return the clear gap that was measured nearest to each point, in the grid's shape."""
        shares = self.gaps.shares.reshape(len(self.sizes), -1)
        at = _nearest(self.sizes, grid.n_frequencies), _nearest(self.penalties, grid.penalty)
        has_features = np.array(grid.n_frequencies)[:, None] > 0
        return np.broadcast_to(shares[np.ix_(*at)] * has_features, grid.shape)


def check_theory(samples: Samples, model: Model, grid: Grid) -> Check | None:
    """Return the gaps on a small copy of the problem, or None if there is nothing to measure.

    Most data pass at once. The others are judged on a second copy, with more rows and more draws.
    """
    if not max(grid.n_frequencies):
        return None
    model, rows = samples.resolve(model), int(np.clip(len(samples.X) // 8, LEAST_ROWS, MOST_ROWS))
    first = _on_copy(samples, model, grid, rows, QUICK)
    if first is None or first.gaps.is_close:
        return first
    return _on_copy(samples, model, grid, MOST_ROWS, THOROUGH) or first


def real_fits(
    samples: Samples, model: Model, sizes: Array, penalties: Array, rng: np.random.Generator
) -> Array:
    """Draw frequencies once, and return the test MSE at each point (sizes[i], penalties[i])."""
    assert samples.test
    rows, Y = np.vstack([samples.X, samples.test.X]), samples.targets[0].values
    W = model.map.draw(rng, int(sizes.max()), rows.shape[1])
    phases = model.map.draw_phases(rng, len(W))
    features = model.map.activate(rows @ W.T + (0 if phases is None else phases))
    widths = sizes.astype(int) * model.per_frequency
    return _fits(features, Y, samples.test.targets, widths, penalties)


def _on_copy(samples: Samples, model: Model, grid: Grid, size: int, effort: Effort) -> Check | None:
    rng = generator(0, Stream.VALIDITY, size + effort.draws)
    small = _small_copy(samples, model, size, rng)
    if small is None:
        return None
    small, model = as_linear(small, model)
    assert small.test
    sizes = _picked([N for N in grid.n_frequencies if N], SIZE_QUANTILES)
    penalties = _picked(grid.penalty, PENALTY_QUANTILES)
    fewer = _fewer(sizes, len(samples.X), small, model, effort)[:, None]
    scale = model.map.prepare(small.X).diagonal.mean()
    for least in LEAST_PENALTIES:
        each = np.maximum(penalties / sizes[:, None], least * scale + np.finfo(float).tiny)
        points = np.repeat(fewer, len(penalties)), (fewer * each).ravel()
        with suppress(SingularError):
            predicted = theory(small, *points, model, accuracy=ACCURACY)["test_mse"].ravel()
            break
    else:
        return None
    floor = NEGLIGIBLE * (np.mean(small.Y**2) + np.mean(small.test.targets.values**2)) or 1
    gaps = measure_gaps(
        floor + predicted, lambda: floor + real_fits(small, model, *points, rng), effort.draws
    )
    return Check(gaps, sizes, penalties, len(small.X))


def _small_copy(
    samples: Samples, model: Model, size: int, rng: np.random.Generator
) -> Samples | None:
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
    if rows.shape[1] > 1.5 * len(rows) and not callable(model.kernel):
        # Normal frequencies see only the rows' inner products, which fewer columns can hold.
        rows = qr(rows.T, mode="r")[0][: len(rows)].T
    return Samples(
        rows[: len(train)], (Targets(Y[train]),), TestSets(rows[len(train) :], Targets(Y_test))
    )


def _fewer(sizes: Array, n: int, small: Samples, model: Model, effort: Effort) -> Array:
    """Return the copy's N for each of `sizes` on n rows, on the same side of the transition."""
    rank = len(merge_repeats(small.X, small.Y).X)
    if model.map.name == "linear" and small.X.shape[1] < rank:
        n = rank = small.X.shape[1]
    ratios, transition = sizes * model.per_frequency / n, rank / model.per_frequency
    narrow = np.minimum(sizes, effort.narrow * transition)
    wide = ratios.clip(effort.wide, effort.widest) * transition
    return np.ceil(np.where(ratios <= 1, narrow, wide))


def _picked(axis: Sequence[float], quantiles: Sequence[float]) -> Array:
    return np.unique(np.quantile(np.unique(axis), quantiles, method="inverted_cdf"))


def _nearest(picked: Array, axis: Sequence[float]) -> Array:
    """Return where each value's nearest is among the rising `picked`, on a log scale."""
    return np.searchsorted(np.sqrt(picked[:-1]) * np.sqrt(picked[1:]), axis)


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
