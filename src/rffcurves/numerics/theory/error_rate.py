"""The share of test rows that are misclassified, when the output on each row is normal."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np
from scipy.special import ndtr

from rffcurves.core.streams import Stream, generator
from rffcurves.core.targets import Targets
from rffcurves.numerics.samples import Array

DRAWS = 2**15
"""How many normal draws estimate the error rate of more than two classes, over all test rows
together. Its standard error is then under 0.003."""
TINY = 1e-150
"""Added to a standard deviation, so that where there is none the mean alone decides."""

ErrorRate = Callable[[Array, Array, Array], Array]
"""A function that returns an error rate for each point, and may overwrite its arguments. They are
the mean output (points × outputs × rows), the variance summed over the outputs (points × rows), and
the covariance between outputs up to a factor (points × outputs × outputs)."""


def error_rate_for(targets: Targets) -> ErrorRate | None:
    """Return the function that gives these targets' error rate, or None if they lack classes."""
    if not targets.classes:
        return None
    if targets.outputs == 1:
        return partial(_wrong_sign, targets.values[:, 0])
    return _WrongLargest(targets)


def _wrong_sign(labels: Array, mean: Array, variance: Array, covariance: Array) -> Array:
    """For two classes, average the chance that a row's output has the wrong sign."""
    deviation = np.sqrt(variance, out=variance)
    deviation += TINY
    wrongness = mean[:, 0]
    wrongness *= -labels
    wrongness /= deviation
    return np.asarray(ndtr(wrongness, out=wrongness).mean(axis=-1))


class _WrongLargest:
    """For more classes, count how often a wrong class has the largest output in random draws.

    Each draw is used with both signs. Every row has its own draws, so that their errors average
    out. All points share the draws, and shape them by the symmetric square root of their
    covariance, which changes smoothly. So the curves are smooth too.
    """

    def __init__(self, targets: Targets):
        self._truth, self._rows = targets.class_index, np.arange(len(targets))
        pairs = ceil(DRAWS / 2 / len(targets))
        self._shape = targets.outputs, pairs, len(targets)
        rng = generator(0, Stream.OUTPUT_DRAWS, 0)
        self._draws = rng.standard_normal((targets.outputs, pairs * len(targets)), np.float32)
        own = self._truth, np.arange(pairs)[:, None], self._rows
        self._own = np.ravel_multi_index(own, self._shape)

    def __call__(self, mean: Array, variance: Array, covariance: Array) -> Array:
        cases = zip(mean, variance, _unit_roots(covariance), strict=True)
        return np.array([self._rate(*case) for case in cases])

    def _rate(self, mean: Array, variance: Array, root: Array) -> float:
        lead = (mean - mean[self._truth, self._rows]) / (np.sqrt(variance) + TINY)
        lead = np.clip(lead, -100, 100).astype(np.float32)[:, None]
        lead[self._truth, 0, self._rows] = -np.inf
        noise = (root @ self._draws).reshape(self._shape)
        own = noise.take(self._own)
        wrong = np.count_nonzero((lead + noise).max(axis=0) > own)
        wrong += np.count_nonzero((lead - noise).max(axis=0) > -own)
        return float(wrong / (2 * own.size))


def _unit_roots(covariance: Array) -> Array:
    """Return the symmetric root of each matrix, scaled to trace 1. Zero counts as the identity."""
    values, vectors = np.linalg.eigh(np.nan_to_num(covariance, posinf=0, neginf=0))
    values = np.maximum(values, 0) + np.finfo(float).tiny
    roots = np.sqrt(values / values.sum(axis=1, keepdims=True))
    return np.asarray((vectors * roots[:, None]) @ vectors.swapaxes(1, 2), dtype=np.float32)
