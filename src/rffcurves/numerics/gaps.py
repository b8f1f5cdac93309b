"""The gaps between predicted test MSEs and those of real fits, and the rule on them.

A prediction that is clearly far off is refused, and a smaller gap that is clear counts in its
uncertainty. docs/validity.md has the evidence.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rffcurves.core.targets import Array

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
