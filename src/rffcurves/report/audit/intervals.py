"""Confidence intervals for what is measured from a few noisy curves, and what they decide.

The points of one curve err together, since they share a run's frequencies or a draw's rows. So we
draw whole curves of plausible errors, from the Student t law that has the covariance of the curves
at hand. A measure is worked out again under each of them, and its interval is read from the spread
of those values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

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

    @classmethod
    def assumed(cls, values: Array, standard_errors: Array) -> "MeanCurve":
        """Make the errors of a single curve from given standard errors.

        All its points are taken to err together, which is the worst case.
        """
        return cls(
            values, np.random.default_rng(0).standard_normal((RESAMPLES, 1)) * standard_errors
        )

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
