"""Following the best bandwidth as the number of features grows."""

from collections.abc import Iterator
from math import log2

import numpy as np

from rffcurves.core.targets import Array
from rffcurves.numerics.features import Rows
from rffcurves.numerics.variance import Entries, row_squares
from rffcurves.selection.copies import random_pairs
from rffcurves.selection.trials import Trial, Validator

CHEAP_SIZE = 512
"""Trials are cheap up to this many features. So the search tries more gammas and alphas there, and
does not stop when a doubling gains little."""
FIRST_OCTAVES = (0, -2, -4, -6, 2)
"""The bandwidths to try at the first size. An octave is a factor of 2."""
FARTHEST_OCTAVE = 30


def typical_gamma(X: Rows, weights: Array | None = None) -> float:
    """Return gamma="scale", or what the median distance asks for if that is beyond the first tries.

    On standardised rows the two agree. But one wild cell, or a column far from the others, decides
    the variance of the entries, and leaves the median distance between rows as it is.
    """
    scale = Entries.of(X, weights).gamma
    one, other = random_pairs(X, np.arange(X.shape[0]), weights)
    squares = row_squares(one.astype(float) - other)
    if not squares.any():
        return scale
    octaves = int(log2(2 / np.median(squares[squares > 0]) / scale))
    return scale if abs(octaves) <= max(FIRST_OCTAVES) else float(scale * 2.0**octaves)


class Climb:
    """Finds the best bandwidth at each size in turn, starting from the best at the size before.

    It tries the bandwidths `unit` × 2^octave for whole octaves, or only `unit` if it `is_fixed`.
    """

    def __init__(self, validator: Validator, unit: float, tolerance: float, *, is_fixed: bool):
        self._validator, self._unit, self._is_fixed = validator, unit, is_fixed
        self._tolerance, self._octave, self._tiny_alphas = tolerance, 0, False
        self._at_size: dict[int, Trial] = {}
        """The trials at the latest size, by octave."""
        self.trials: list[Trial] = []

    @property
    def best(self) -> Trial:
        """The best trial at the latest size."""
        return self._at_size[self._octave]

    def try_size(self, size: int, *, is_last: bool) -> Iterator[Trial]:
        """Yield each trial as it is made, until the best bandwidth lies between two worse ones.

        With few features, a tiny gamma with a tiny alpha often validates as well as anything. But
        such an alpha needs float64, which is slow, and gives wild outputs on unusual rows. So tiny
        alphas are allowed only once a large size, or the last one, would clearly gain from them.
        """
        yield from self._climb(size)
        if self.best.is_held_back and not self._tiny_alphas and (is_last or size >= CHEAP_SIZE):
            self._tiny_alphas = True
            yield from self._climb(size)

    def _climb(self, size: int) -> Iterator[Trial]:
        earlier, self._at_size = self._at_size, {}
        if self._is_fixed:
            yield self._try(size, 0, earlier)
            return
        for octave in (self._octave,) if earlier else FIRST_OCTAVES:
            yield self._try(size, octave, earlier)
        while untried := [
            octave
            for octave in self._neighbours(size, earlier)
            if octave not in self._at_size and abs(octave) <= FARTHEST_OCTAVE
        ]:
            yield self._try(size, untried[0], earlier)

    def _neighbours(self, size: int, earlier: dict[int, Trial]) -> list[int]:
        # More features favour a larger gamma, so a smaller one that has lost will lose again. But
        # if the doubling gains nothing, the larger one may have won by a lucky draw of features.
        if size > CHEAP_SIZE and earlier and not self._tiny_alphas:
            before = min(trial.loss for trial in earlier.values())
            if self.best.loss < (1 - self._tolerance) * before:
                return [self._octave + 1]
        return [self._octave + 1, self._octave - 1]

    def _try(self, size: int, octave: int, earlier: dict[int, Trial]) -> Trial:
        """Make one trial, starting from the best alpha of the nearest bandwidth that was tried."""
        # Three digits are enough, and they are what a user will copy.
        gamma = self._unit if self._is_fixed else float(f"{self._unit * 2.0**octave:.3g}")
        known = self._at_size | earlier
        nearest = min(known, key=lambda other: abs(other - octave), default=None)
        start = self._validator.first_step if nearest is None else known[nearest].best_step
        reach = 3 if size <= CHEAP_SIZE else 1
        trial = self._validator.trial(size, gamma, start, reach, tiny_alphas=self._tiny_alphas)
        self._at_size[octave] = trial
        losses = {other: found.loss for other, found in self._at_size.items()}
        self._octave = self._validator.safest(losses)
        # Only the best trial can need its sums again, so the others free their memory.
        for other in self._at_size.values():
            if other is not self.best:
                other.first_fold = None
        self.trials.append(trial)
        return trial
