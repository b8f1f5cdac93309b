"""One trial of the search: a size and a bandwidth, validated at penalties around its best."""

from dataclasses import dataclass
from math import ceil, log10

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.targets import Targets
from rffcurves.numerics.features import Frequencies, Rows
from rffcurves.numerics.precision import angles_fit_float32, combine
from rffcurves.numerics.samples import Array, Budget
from rffcurves.selection.folds import Fold
from rffcurves.selection.sampler import (
    SamplerFit,
    SamplerRidge,
    least_float32_alpha,
    sampler_frequencies,
)

TIE = 5e-3
"""Errors that are closer than this share count as equally good."""
STEEP = 0.05
"""The error is still falling if the last step of alpha lowered it by this share."""
NEGLIGIBLE = 1e-6
"""An error under this share of the target's variance is as good as none."""
ALPHA_RANGE = (1e-12, 1e3)
"""The least and the largest alpha to try, as multiples of the number of training rows."""


def alpha_at(step: int) -> float:
    """Return the alpha with this number in the series ..., 0.1, 0.3, 1, 3, 10, ... Step 0 is 1."""
    return float(f"{3 if step % 2 else 1}e{step // 2}")


def step_above(alpha: float) -> int:
    """Return the step of the first alpha in that series that is at least `alpha`."""
    step = ceil(2 * log10(alpha))
    return step + (alpha_at(step) < alpha)


@dataclass
class Trial:
    n_components: int
    gamma: float
    scores: dict[int, dict[str, float]]
    """For each step of alpha that was tried, `validation_mse` and any `validation_error_rate`."""
    best_step: int
    is_held_back: bool
    """Whether the best alpha is the smallest that was allowed, with the error still falling."""
    loss: float
    """What the search compares: the best validation MSE plus the `NEGLIGIBLE` error. So it is never
    0, and differences between negligible errors count for little."""
    first_fold: SamplerRidge | None
    """The sums of the first fold's training rows. The final fit then only has to add the rows that
    were held out. They are large, so a trial drops them once another beats it."""

    @property
    def alpha(self) -> float:
        return alpha_at(self.best_step)

    @property
    def is_exact(self) -> bool:
        """Whether the error is negligible, so that what was added to it is over half of `loss`."""
        return self.scores[self.best_step]["validation_mse"] < self.loss / 2


class Validator:
    """Makes trials on fixed folds, so that their errors can be compared closely."""

    def __init__(self, X: Rows, targets: Targets, folds: list[Fold], seed: int, budget: Budget):
        self._X, self._targets, self._seed, self._budget = X, targets, seed, budget
        self._train = [(X[fold.train], targets.values[fold.train]) for fold in folds]
        self._held_out = [(X[fold.validation], targets[fold.validation]) for fold in folds]
        self._rows = max(len(fold.train) for fold in folds)
        variance = float(targets.values.var(axis=0).sum())
        self._negligible = NEGLIGIBLE * variance or 1.0
        self._guessing = variance + self._negligible

    def safest(self, losses: dict[int, float]) -> int:
        """Return the largest key whose loss ties with the least. Keys count up gammas or alphas.

        Of two gammas or alphas that validate equally well, the larger gives tamer outputs on rows
        far from the others, which the validation rows may not include. Losses tie if they are
        within a share `TIE` of the least loss. If the model gains less than that loss over guessing
        the mean, the share is taken of the gain instead.
        """
        best = min(losses, key=lambda step: losses[step])
        limit = losses[best] + TIE * min(losses[best], self._guessing - losses[best])
        return max([best, *(step for step in losses if losses[step] < limit)])

    def trial(
        self, n_components: int, gamma: float, start: int, reach: int, *, tiny_alphas: bool
    ) -> Trial:
        """Validate one size and bandwidth at the alphas within `reach` steps of step `start`.

        While the best alpha is the first or last one tried, more are tried on that side. Unless
        `tiny_alphas` is set, it stops at the smallest alpha for which float32 is accurate enough.
        """
        frequencies, dtype = self._features(n_components, gamma, tiny_alphas)
        ridges = [SamplerRidge(X, y, frequencies, dtype, self._budget) for X, y in self._train]
        lowest, highest = (step_above(share * self._rows) for share in ALPHA_RANGE)
        if not tiny_alphas:
            lowest = step_above(least_float32_alpha(self._rows, n_components))
        start = max(start, lowest + 1)
        steps = range(max(start - reach, lowest), min(start + reach, highest) + 1)
        scores: dict[int, dict[str, float]] = {}
        while True:
            scores |= self._scores(ridges, steps)
            losses = {at: row["validation_mse"] + self._negligible for at, row in scores.items()}
            best = self.safest(losses)
            if best == max(scores) < highest:
                steps = range(best + 1, min(best + reach, highest) + 1)
            elif best == min(scores) > lowest:
                steps = range(max(best - reach, lowest), best)
            else:
                break
        is_held_back = best == lowest and losses[best] < (1 - STEEP) * losses[best + 1]
        return Trial(n_components, gamma, scores, best, is_held_back, losses[best], ridges[0])

    def final_fit(self, trial: Trial) -> SamplerFit:
        """Fit a trial's best alpha on all the rows."""
        X, targets = self._held_out[0]
        if trial.first_fold and (fit := trial.first_fold.fit_with(X, targets.values, trial.alpha)):
            return fit
        is_tiny = trial.alpha < least_float32_alpha(self._rows, trial.n_components)
        features = self._features(trial.n_components, trial.gamma, is_tiny)
        return SamplerRidge(self._X, self._targets.values, *features, self._budget).fit(trial.alpha)

    def _features(
        self, n_components: int, gamma: float, tiny_alphas: bool
    ) -> tuple[Frequencies, DTypeLike]:
        frequencies = sampler_frequencies(self._X.shape[1], gamma, n_components, self._seed)
        suffices = not tiny_alphas and angles_fit_float32(self._X, frequencies)
        return frequencies, np.float32 if suffices else np.float64

    def _scores(self, ridges: list[SamplerRidge], steps: range) -> dict[int, dict[str, float]]:
        """Return the errors at each step of alpha, averaged over all the validation rows."""
        alphas = np.array([alpha_at(step) for step in steps])
        validated = sum(len(targets) for _, targets in self._held_out)
        totals: dict[str, Array] = {}
        for ridge, (X, targets) in zip(ridges, self._held_out, strict=True):
            weights, intercepts = ridge.solve(alphas)
            for rows, features in ridge.frequencies.row_blocks(X, ridge.dtype):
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
