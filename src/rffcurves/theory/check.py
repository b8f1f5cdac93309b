"""Measuring how far the theory is from real fits, and refusing it where that is far.

The fits are of a small copy of the problem, with some of its rows and a few of the grid's points.
They are made here, plainly, so that the theory does not depend on the simulation's code. A
prediction that is clearly far off is refused, and a smaller gap that is clear counts in its
uncertainty. docs/validity.md has the evidence.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.grid import Grid
from rffcurves.base.streams import Stream, generator
from rffcurves.maps.model import Model, Samples, TestSets
from rffcurves.theory.matrices import ROUGH
from rffcurves.theory.problem import Problem, SingularError, as_linear
from rffcurves.theory.solve import exact_theory

FAR = 0.25
"""A prediction that is off by more than this share of the real fits' MSE is far off."""
NOTABLE = 0.1
"""A gap over this is worth more draws, until it is clear."""
CLEAR, CLEAR_MEDIAN = 3, 2
"""The standard errors that make a gap clear at one of several points, and at their median."""
BATCH = 6
"""So many draws are made between looks at the gaps."""
BEFORE_REFUSING = 18
"""Fewer draws can make a notable gap look clear, since the MSE of a fit has a heavy tail."""
FEWEST_ROWS = 16
"""Fewer training rows tell nothing."""
LEAST_ROWS, MOST_ROWS = 128, 512
"""The first copy has an eighth of the training rows, within these. The second has the most."""
SIZE_QUANTILES, PENALTY_QUANTILES = (1 / 6, 1 / 2, 5 / 6), (0, 1 / 2, 5 / 6)
"""These values of N and of λ stand for the grid. The theory is at its worst at the least λ."""
LEAST_PENALTIES = 1e-12, 1e-9, 1e-6, 1e-3
"""A point keeps its λ/N down to the first of these shares of k(x, x) that the copy can solve."""
ACCURACY = ROUGH._replace(float32=False)
ADDED_TO_MSE = 1e-6
"""This share of the mean squared target is added to each MSE, so that tiny ones have no gap."""
FAINT = 0.01
"""The kernel is too narrow if a typical row's kernel with all others adds up to less than this."""


class Gaps(NamedTuple):
    """Each array has a place for each point."""

    predicted: Array
    real: Array
    """The mean test MSE of real fits. It must be positive."""
    noise: Array
    """The standard error of the difference between the two."""

    @property
    def sizes(self) -> Array:
        return np.asarray(np.abs(self.predicted / self.real - 1))

    def at_least(self, errors: float) -> Array:
        """Return the sizes if `real` were nearer to the prediction by so many standard errors."""
        margin = errors * self.noise
        nearest = np.clip(self.predicted, self.real - margin, self.real + margin)
        return np.asarray(np.abs(self.predicted / nearest - 1))

    @property
    def worst(self) -> int:
        """The point whose gap is surely the widest."""
        return int(np.lexsort((self.sizes, self.at_least(CLEAR)))[-1])

    @property
    def is_far_off(self) -> bool:
        """Whether the median, or any point, is clearly off by over `FAR`."""
        return bool(max(np.median(self.at_least(CLEAR_MEDIAN)), self.at_least(CLEAR).max()) > FAR)

    @property
    def is_close(self) -> bool:
        """Whether more draws would hardly find any point far off."""
        return bool(np.all(self.sizes + CLEAR_MEDIAN * self.noise / self.real < FAR))

    @property
    def shares(self) -> Array:
        """Each gap as a share of the prediction if it is clear, and else 0."""
        return np.where(self.at_least(CLEAR) > 0, np.abs(self.real / self.predicted - 1), 0)


def measure_gaps(predicted: Array, fit: Callable[[], Array], most_draws: int) -> Gaps:
    """Hold `predicted` against the MSEs of fresh calls of `fit`, until the rule is decided."""
    errors: list[Array] = []
    while True:
        errors += [fit() for _ in range(BATCH)]
        real = np.mean(errors, axis=0)
        noise = real * np.std(errors / real, axis=0, ddof=1) / np.sqrt(len(errors))
        gaps = Gaps(predicted, real, noise)
        is_enough, notable = len(errors) >= BEFORE_REFUSING, gaps.sizes > NOTABLE
        passes = gaps.is_close and (gaps.shares[notable].all() if is_enough else not notable.any())
        if passes or (is_enough and gaps.is_far_off) or len(errors) >= most_draws:
            return gaps


class Effort(NamedTuple):
    """How closely a copy follows the problem. The last three are ratios of N to the transition."""

    draws: int
    narrow: float
    wide: float
    """Between `narrow` and this, single fits vary too much for so many draws."""
    widest: float


QUICK, THOROUGH = Effort(BEFORE_REFUSING, 1 / 2, 2, 2), Effort(72, 2 / 3, 3 / 2, 4)


class Check(NamedTuple):
    """The gaps on a copy of so many `rows`. They stand for `sizes` × `ridges` of the grid."""

    gaps: Gaps
    sizes: Array
    ridges: Array
    rows: int

    def shares(self, grid: Grid) -> Array:
        """Return the clear gap that was measured nearest to each point, in the grid's shape."""
        shares = self.gaps.shares.reshape(len(self.sizes), -1)
        at = (
            _nearest(self.sizes, grid.n_frequencies),
            _nearest(self.ridges, grid.values(grid.ridge)),
        )
        is_random = np.isin(grid.n_frequencies, _random_sizes(grid))[:, None]
        return np.broadcast_to(shares[np.ix_(*at)] * is_random, grid.shape)


def _random_sizes(grid: Grid) -> list[float]:
    """With no features, or with all of them, nothing is random and the theory is exact."""
    return [N for N in grid.n_frequencies if 0 < N < np.inf]


def check_theory(samples: Samples, model: Model, grid: Grid) -> Check | None:
    """Return the gaps on a small copy of the problem, or None if there is nothing to measure.

    Each point keeps its λ/N and its side of the transition. The draws have a seed of their own.
    Most data pass at once. The others are judged on a second copy, with more rows and more draws.
    """
    if not _random_sizes(grid):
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
    features = model.map.features(rows, rng, int(sizes.max()))
    widths = sizes.astype(int) * model.per_frequency
    return _fits(features, Y, samples.test.targets, widths, penalties)


def _on_copy(samples: Samples, model: Model, grid: Grid, size: int, effort: Effort) -> Check | None:
    rng = generator(0, Stream.VALIDITY, size + effort.draws)
    small = _small_copy(samples, model, size, rng)
    if small is None:
        return None
    small, model = as_linear(small, model)
    assert small.test
    problem = Problem(small, model)
    sizes = _picked(_random_sizes(grid), SIZE_QUANTILES)
    ridges = _picked(grid.values(grid.ridge), PENALTY_QUANTILES)
    picked = replace(grid, **{grid.ridge: tuple(ridges)})
    penalties = picked.points(len(samples.X), sizes, model.map.scale)["penalty"]
    per_frequency = penalties.reshape(len(sizes), -1) / sizes[:, None]
    fewer = _fewer(sizes, len(samples.X), problem, effort)[:, None]
    scale = model.map.prepare(small.X).diagonal.mean()
    for least in LEAST_PENALTIES:
        each = np.maximum(per_frequency, least * scale + np.finfo(float).tiny)
        points = np.repeat(fewer, len(ridges)), (fewer * each).ravel()
        with suppress(SingularError):
            predicted = exact_theory(problem, *points, accuracy=ACCURACY)["test_mse"].ravel()
            break
    else:
        return None
    floor = ADDED_TO_MSE * (np.mean(small.Y**2) + np.mean(small.test.targets.values**2)) or 1
    gaps = measure_gaps(
        floor + predicted, lambda: floor + real_fits(small, model, *points, rng), effort.draws
    )
    return Check(gaps, sizes, ridges, len(small.X))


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


def _fewer(sizes: Array, n: int, small: Problem, effort: Effort) -> Array:
    """Return the copy's N for each of `sizes` on n rows, on the same side of the transition."""
    model, (rank, columns) = small.model, small.train.X.shape
    if model.map.name == "linear" and columns < rank:
        n = rank = columns
    ratios, transition = sizes * model.per_frequency / n, rank / model.per_frequency
    narrow = np.minimum(sizes, effort.narrow * transition)
    wide = ratios.clip(effort.wide, effort.widest) * transition
    return np.asarray(np.ceil(np.where(ratios <= 1, narrow, wide)))


def _picked(axis: Sequence[float], quantiles: Sequence[float]) -> Array:
    return np.asarray(np.unique(np.quantile(np.unique(axis), quantiles, method="inverted_cdf")))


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


def cautions(samples: Samples, model: Model) -> list[str]:
    """Warn if the rows hardly reach each other. About 32 rows are held against 2,000 at most."""
    if callable(model.kernel) or model.map_class.parts != 2:
        return []
    X, model = samples.X, samples.resolve(model)
    others = X[:: len(X) // 2000 + 1]
    K = model.map.between(others[:: len(others) // 32 + 1], others)
    itself = K > 1 - 1e-9
    reach = float(np.median(np.sum(K, axis=1, where=~itself))) * len(X) / len(others)
    if reach >= FAINT or itself.all():
        return []
    return [
        f"The kernel is nearly the identity at gamma={model.bandwidth:g}: a typical row's kernel "
        f"with all the others adds up to {reach:.1g}, so a fit learns nothing about new rows. "
        'Use a smaller gamma, such as gamma="scale", or scale the rows down.'
    ]


def far_off(check: Check, samples: Samples, grid: Grid) -> str:
    """Say how far off the theory is, where, and what may be the cause."""
    gaps, worst = check.gaps, check.gaps.worst
    size, ridge = divmod(worst, len(check.ridges))
    ratio = gaps.predicted[worst] / gaps.real[worst]
    how = f"{abs(ratio - 1):.0%} {'over' if ratio > 1 else 'under'}"
    said = [
        f"The theory is far off for these rows and features. On a copy of the problem with "
        f"{check.rows} rows, its test MSE is {how if ratio < 3 else f'{ratio:,.0f} times'} that of "
        f"real fits at the point that stands for n_frequencies={check.sizes[size]:g} and "
        f"{grid.ridge}={check.ridges[ridge]:g}, and the median gap is {np.median(gaps.sizes):.0%}."
    ]
    if _is_off_centre(samples.X):
        said.append("The rows are not centred, and subtracting their mean may help.")
    if not samples.targets[0].classes and _is_off_centre(samples.targets[0].values):
        said.append("The target is not centred, and subtracting its mean may help.")
    return " ".join(said)


def _is_off_centre(values: Array) -> bool:
    """Whether the mean row lies further from 0 than the rows lie from it."""
    sample = values[:: len(values) // 2000 + 1]
    return bool(np.sum(sample.mean(axis=0) ** 2) > sample.var(axis=0).sum())
