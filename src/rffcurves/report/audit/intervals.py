"""Confidence intervals for what is measured from a few noisy curves, and what they decide.

The points of one curve err together, since they share a run's frequencies or a draw's rows. So we
draw whole curves of plausible errors, from the Student t law that has the covariance of the curves
at hand. A measure is worked out again under each of them, and its interval is read from the spread
of those values.

`MeanCurve` does that for a curve of ours, and `Pair` sets one beside a paper's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from scipy.special import stdtrit

from rffcurves.core.targets import Array

CONFIDENCE = 0.9
"""As in the usual test of equivalence, each end of an interval is then wrong 5% of the time."""
RESAMPLES = 2000


class Position(Enum):
    """Where an interval lies against its bounds, from the best case to the worst."""

    INSIDE, ACROSS, OUTSIDE = range(3)


@dataclass(frozen=True)
class Interval:
    """A measured value, with the ends of its interval."""

    value: float
    low: float
    high: float

    @classmethod
    def without_noise(cls, value: float) -> "Interval":
        return cls(value, value, value)

    def times(self, factor: float) -> "Interval":
        return Interval(factor * self.value, factor * self.low, factor * self.high)

    def against(self, least: float, most: float) -> Position:
        """Decide only if the whole interval is on one side. A NaN decides nothing."""
        if least <= self.low and self.high <= most:
            return Position.INSIDE
        return Position.OUTSIDE if self.high < least or self.low > most else Position.ACROSS


@dataclass(frozen=True)
class MeanCurve:
    """The mean of some curves, with a sample of the errors that this mean may have."""

    values: Array
    """Shape (points,)."""
    errors: Array
    """Shape (RESAMPLES, points): ways in which the values may be off."""

    @classmethod
    def of(cls, curves: Array, groups: int = 1) -> "MeanCurve":
        """Average `curves`, of shape (count, points), where curve r is in group r mod `groups`.

        Only the spread within the groups counts as error. Three curves in one group have two
        degrees of freedom, and so errors with very heavy tails.
        """
        grouped = curves.reshape(-1, groups, curves.shape[1])
        residuals = (grouped - grouped.mean(axis=0)).reshape(curves.shape)
        rng = np.random.default_rng(0)
        weights = rng.standard_normal((RESAMPLES, len(curves)))
        weights /= np.sqrt(len(curves) * rng.chisquare(len(curves) - groups, (RESAMPLES, 1)))
        return cls(curves.mean(axis=0), weights @ residuals)

    def measure(self, statistic: Callable[[Array], Array]) -> Interval:
        """Interval `statistic`, a function that takes curves with the points on their last axis.

        The errors are applied as factors, so that the values stay positive.
        """
        others = statistic(self.values * np.exp(np.clip(self.errors / self.values, -50, 50)))
        low, high = np.quantile(others, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return Interval(float(statistic(self.values)), float(low), float(high))

    def median_gap(self, reference: Array, scale: Array) -> Interval:
        """Interval the median of |values − reference| / scale.

        Noise inflates such a distance, so resampling it would put the whole interval too high.
        The true gap at a point lies within the size of the error there from the measured gap, so
        that size is taken off for the lower end, and added for the upper. On the twenty or more
        points of a figure's series this errs on the wide side. On a handful it can be too narrow.
        """
        gaps, errors = np.abs(self.values - reference) / scale, np.abs(self.errors) / scale
        if np.isinf(np.median(gaps)):
            return Interval.without_noise(np.inf)
        low = np.quantile(np.median(np.maximum(gaps - errors, 0), axis=1), 1 - CONFIDENCE)
        high = np.quantile(np.median(gaps + errors, axis=1), CONFIDENCE)
        return Interval(float(np.median(gaps)), float(low), float(high))


def spread_of_mean(spread: Array, count: Array | int) -> Array:
    """Return the spread of a mean of `count` log-normal values, each with the given `spread`.

    A spread is the standard deviation of a logarithm. A small one falls like 1/√count. A large one,
    as of single fits at a peak, falls far more slowly, since rare large values carry the mean.
    """
    return np.asarray(np.sqrt(np.log1p(np.expm1(np.minimum(spread, 20) ** 2) / count)))


@dataclass(frozen=True)
class Pair:
    """Our curve and a published one. Each array has a value for each point.

    Noise is given as a spread, which for small noise is the relative standard error.
    """

    ours: Array
    theirs: Array
    our_spread: Array
    their_spread: Array
    solver_spread: Array
    """The error of an iterative prediction, which no number of draws removes."""
    is_redrawn: Array
    """Whether a published point errs by itself, and not together with the others."""
    together: Array
    """Shape (RESAMPLES, points): errors of spread 1, which move together as our points do."""
    freedom: Array
    """The degrees of freedom with which the spreads were measured: infinite if they are assumed."""
    resolution: Array
    """Values below this cannot be told from 0."""

    def median_deviation(self) -> Interval:
        """Interval the median of |ours − theirs| / |theirs|."""
        own = np.where(self.is_redrawn, self.their_spread, 0)
        shared = np.hypot(self.our_spread, self.their_spread - own) + self.solver_spread
        alone = np.random.default_rng(1).standard_normal(self.together.shape)
        size = np.where(np.isfinite(self.ours), self.ours, 0)
        errors = size * (shared * self.together + own * alone)
        return MeanCurve(self.ours, errors).median_gap(self.theirs, np.abs(self.theirs))

    def log_ratios(self) -> Array:
        """Return log(ours / theirs). It is infinite if ours is, or if their signs differ."""
        ours, theirs = np.abs(self.ours) + self.resolution, np.abs(self.theirs) + self.resolution
        return np.where(self.has_wrong_sign(), -np.inf, np.log(ours / theirs))

    def has_wrong_sign(self) -> Array:
        return np.asarray((self.theirs < -self.resolution) & (self.ours >= 0))

    def noise(self, chance: float) -> tuple[Array, Array]:
        """Return the ends between which noise keeps `log_ratios`, but for `chance` on each side."""
        spread = np.hypot(self.our_spread, self.their_spread) + self.solver_spread
        reach = stdtrit(self.freedom, 1 - chance) * spread
        # A mean of skewed values mostly lies below its expectation, the more so the fewer they are.
        centre = (self.their_spread**2 - self.our_spread**2) / 2
        return centre - reach, centre + reach

    def with_endless_draws(self) -> list["Pair"]:
        """Return the nearest and the furthest curve that we might find, with no noise of ours."""
        reach = np.exp(
            np.minimum(stdtrit(self.freedom, (1 + CONFIDENCE) / 2) * self.our_spread, 50)
        )
        low, high = self.ours / reach, self.ours * reach
        ends = np.clip(self.theirs, low, high), np.where(self.ours < self.theirs, low, high)
        # The paper's noise would be measured exactly too, so its errors would be normal.
        exact = replace(
            self,
            our_spread=0 * self.our_spread,
            together=np.random.default_rng(0).standard_normal((RESAMPLES, 1)) + 0 * self.together,
            freedom=self.freedom * np.inf,
        )
        return [replace(exact, ours=end) for end in ends]
