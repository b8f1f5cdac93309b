"""One trial of the search: a size and a bandwidth, validated at penalties around its best."""

from dataclasses import dataclass
from math import ceil, log10

import numpy as np

from rffcurves.core.targets import Targets
from rffcurves.numerics.features import Frequencies, Rows
from rffcurves.numerics.fitting import combine
from rffcurves.numerics.samples import Array, Budget
from rffcurves.selection.folds import Fold
from rffcurves.selection.sampler import SamplerRidge, least_float32_alpha, sampler_frequencies

TIE = 1e-3
"""Errors that are closer than this share count as equal."""
EXACT = 1e-6
"""An error under this share of the target's variance is as good as none."""
ALPHA_RANGE = (1e-12, 1e3)
"""The limits of alpha, as multiples of the number of rows."""


def alpha_at(step: int) -> float:
    """Alphas are tried at the steps ..., 0.1, 0.3, 1, 3, 10, ..., with 1 at step 0."""
    return float(f"{3 if step % 2 else 1}e{step // 2}")


def step_above(alpha: float) -> int:
    step = ceil(2 * log10(alpha))
    return step + (alpha_at(step) < alpha)


@dataclass(frozen=True)
class Trial:
    n_components: int
    gamma: float
    scores: dict[int, dict[str, float]]
    """For each step of alpha that was tried, `validation_mse` and any `validation_error_rate`."""
    best_step: int
    loss: float
    """What the search compares: the best validation MSE, raised a little so that it is never 0."""

    @property
    def alpha(self) -> float:
        return alpha_at(self.best_step)


class Validator:
    """Makes trials on fixed folds, so that their errors can be compared closely."""

    def __init__(self, X: Rows, targets: Targets, folds: list[Fold], seed: int, budget: Budget):
        self._columns, self._seed, self._budget = X.shape[1], seed, budget
        self._train = [(X[fold.train], targets.values[fold.train]) for fold in folds]
        self._held_out = [(X[fold.validation], targets[fold.validation]) for fold in folds]
        self._rows = max(len(fold.train) for fold in folds)
        self._negligible = EXACT * float(targets.values.var(axis=0).sum()) or 1.0

    def trial(self, n_components: int, gamma: float, start: int, reach: int) -> Trial:
        """Try the alphas within `reach` steps of `start`, and go on while the best is at an edge.

        Of alphas that tie, the largest is best, since it is the safest on unusual rows.
        """
        frequencies = sampler_frequencies(self._columns, gamma, n_components, self._seed)
        ridges = [SamplerRidge(X, y, frequencies, self._budget) for X, y in self._train]
        lowest, highest = (step_above(share * self._rows) for share in ALPHA_RANGE)
        # The dearer float64 waits until the best alpha is the last that float32 can do.
        cheap = step_above(least_float32_alpha(self._rows, n_components))
        start = max(start, cheap + 1)
        steps = range(max(start - reach, cheap), min(start + reach, highest) + 1)
        scores: dict[int, dict[str, float]] = {}
        while True:
            scores |= self._scores(ridges, frequencies, steps)
            losses = {at: row["validation_mse"] + self._negligible for at, row in scores.items()}
            best = max(at for at in losses if losses[at] <= (1 + TIE) * min(losses.values()))
            if best == max(scores) < highest:
                steps = range(best + 1, min(best + reach, highest) + 1)
            elif best == min(scores) > lowest:
                steps = range(max(best - reach, cheap if best > cheap else lowest), best)
            else:
                return Trial(n_components, gamma, dict(sorted(scores.items())), best, losses[best])

    def _scores(
        self, ridges: list[SamplerRidge], frequencies: Frequencies, steps: range
    ) -> dict[int, dict[str, float]]:
        alphas = np.array([alpha_at(step) for step in steps])
        validated = sum(len(targets) for _, targets in self._held_out)
        totals: dict[str, Array] = {}
        for ridge, (X, targets) in zip(ridges, self._held_out, strict=True):
            weights, intercepts = ridge.solve(alphas)
            for rows, features in frequencies.row_blocks(X, ridge.dtype):
                outputs = (combine(weights, features) + intercepts[..., None]).swapaxes(1, 2)
                errors = {"validation_mse": targets[rows].mse(outputs)}
                if targets.classes:
                    errors["validation_error_rate"] = targets[rows].error_rate(outputs)
                for name, values in errors.items():
                    totals[name] = totals.get(name, 0) + values * len(features) / validated
        return {
            step: {name: float(values[at]) for name, values in totals.items()}
            for at, step in enumerate(steps)
        }
