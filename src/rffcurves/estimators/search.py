"""The search for the number of features, the bandwidth and the penalty.

A fit costs as the square of its features, and the best bandwidth moves slowly, mostly upwards, as
they grow. So the search tries many bandwidths at a small size, and then doubles the size and tries
only the neighbours of the best. It stops when a doubling no longer pays. Wherever the best value is
the last that was tried, it tries the next one too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log2

import numpy as np
import pandas as pd
from scipy import sparse

from rffcurves.base.arrays import Array, Entries, Rows, Targets, row_squares
from rffcurves.base.budget import Budget
from rffcurves.datasets.copies import random_pairs
from rffcurves.estimators.trials import Examples, Fold, Losses, SamplerFit, Trial, Validator
from rffcurves.simulation.cost import gram_bytes

MAX_COMPONENTS, SEARCH_TOLERANCE = 4096, 0.01
SMALLEST_SIZE = 128
FINAL_SHARE = 0.1
"""About this share of the work goes into the fit on all the rows."""
CHEAP_SIZE = 512
"""Trials are cheap up to this many features. So the search tries more gammas and alphas there, and
does not stop when a doubling gains little."""
FIRST_OCTAVES = (0, -2, -4, -6, 2)
"""The bandwidths to try at the first size. An octave is a factor of 2."""
FARTHEST_OCTAVE = 30


@dataclass(frozen=True)
class Selection:
    """What the search chose, in the units of `RBFSampler` and `Ridge`."""

    n_components: int
    gamma: float
    alpha: float
    row_losses: Losses
    """The choice's errors on the validation rows, fold after fold."""
    path: pd.DataFrame
    """A row for each (gamma, n_components, alpha) that was tried, with its `validation_mse` and,
    for classes, `validation_error_rate`."""
    last_gain: float
    """The share by which the last doubling of the features lowered the validation MSE."""
    is_still_falling: bool
    """Whether the search ended at `max_components` while it gained more than `tolerance`."""
    model: SamplerFit
    """The choice, fitted on all the rows."""


def search(
    data: Examples,
    folds: list[Fold],
    *,
    max_components: int = MAX_COMPONENTS,
    gamma: float | None = None,
    tolerance: float = SEARCH_TOLERANCE,
    seed: int,
    budget: Budget,
) -> Selection:
    """Choose the fewest features whose validation MSE is within `tolerance` of the best found.

    `gamma` fixes the bandwidth. `seed` is the `random_state` of `RBFSampler`. `budget.progress`
    gets shares of the work that add up to 1.
    """
    X, targets, weights = data
    needed = _bytes(X, targets, len(folds), max_components)
    # The search reports its own progress, so its fits get a budget that reports none.
    spare = Budget(budget.memory).reserve(needed, "This search", "Lower max_components.")
    sizes = _sizes(max_components)
    validator = Validator(data, folds, seed, spare)
    climb = _Climb(
        validator, gamma or _typical_gamma(X, weights), tolerance, is_fixed=gamma is not None
    )
    work = np.array([size * (size + 4 * X.shape[1] + 500.0) for size in sizes])
    shares = (1 - FINAL_SHARE) * work / work.sum()

    winners: list[Trial] = []
    gain = 0.0
    for size, share in zip(sizes, shares, strict=True):
        # The number of trials is not known ahead, so each advances the bar by 40% of what is left.
        for _ in climb.try_size(size, is_last=size == max_components):
            budget.progress(0.4 * share)
            share *= 0.6
        budget.progress(share)
        winners.append(climb.best)
        if len(winners) > 1:
            gain = 1 - winners[-1].loss / winners[-2].loss
        if winners[-1].is_exact or (size > CHEAP_SIZE and gain <= tolerance):
            break

    allowed = validator.guessing.allowed(min(trial.loss for trial in winners), tolerance)
    chosen = next(trial for trial in winners if trial.loss <= allowed)
    model = validator.final_fit(chosen)
    budget.progress(FINAL_SHARE + shares[len(winners) :].sum())
    return Selection(
        n_components=chosen.n_components,
        gamma=chosen.gamma,
        alpha=chosen.alpha,
        row_losses=chosen.row_losses,
        path=_path(climb.trials),
        last_gain=gain,
        is_still_falling=gain > tolerance and not winners[-1].is_exact,
        model=model,
    )


def _typical_gamma(X: Rows, weights: Array | None = None) -> float:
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


class _Climb:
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


def _sizes(max_components: int) -> list[int]:
    """Return the rising sizes to try: `max_components`, halved down to about `SMALLEST_SIZE`.

    It is halved at least once, so that the gain of the last doubling is known.
    """
    halvings = max((max_components // SMALLEST_SIZE).bit_length() - 1, 1)
    return sorted({max(max_components >> times, 1) for times in range(halvings + 1)})


def _bytes(X: Rows, targets: Targets, folds: int, max_components: int) -> float:
    """Estimate the search's memory. Each fold has its own copy of the rows, and its own sums."""
    (n, columns), stored = X.shape, 2 * X.data.nbytes if sparse.issparse(X) else X.nbytes
    fold = stored + targets.values.nbytes + 8.0 * (n + min(n, max_components) ** 2)
    weights = 24.0 * max_components * (columns + 10 * targets.outputs)
    leaders = 16.0 * min(n, max_components) ** 2
    return float(folds * fold + leaders + gram_bytes(n, columns, max_components) + weights)


def _path(trials: list[Trial]) -> pd.DataFrame:
    rows = [row for trial in trials for row in trial.path]
    choices = ["n_components", "gamma", "alpha"]
    path = pd.DataFrame(rows).drop_duplicates(choices, keep="last")
    return path.sort_values(choices, ignore_index=True)
