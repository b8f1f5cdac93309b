"""One trial of the search: a size and a bandwidth, validated at penalties around its best."""

from dataclasses import dataclass
from math import ceil, log10

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.numerics.budget import Budget
from rffcurves.numerics.features import Frequencies
from rffcurves.numerics.precision import angles_fit_float32, combine
from rffcurves.selection.folds import Fold
from rffcurves.selection.losses import Guessing, Losses
from rffcurves.selection.sampler import (
    Examples,
    SamplerFit,
    SamplerRidge,
    least_float32_alpha,
    sampler_frequencies,
)

TIE = 5e-3
"""Errors that are closer than this share count as equally good."""
STEEP = 0.05
"""The error is still falling if the last step of alpha lowered it by this share."""
CHEAP_ROWS = 2000
"""On so few rows float64 costs little, so any gain from the last step counts as falling."""
NEGLIGIBLE = 1e-6
"""An error under this share of the target's variance is as good as none."""
ALPHA_RANGE = (1e-12, 1e3)
"""The least and the largest alpha to try, as multiples of the training rows' total weight."""
FEW_FEATURES = 2**12
"""float32 saves no time on a matrix of features with fewer entries than this."""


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
    row_losses: Losses
    """The errors of the validation rows, fold after fold, at the best step."""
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

    def __init__(self, data: Examples, folds: list[Fold], seed: int, budget: Budget):
        self._data, self._seed, self._budget = data, seed, budget
        self._train = [data.take(fold.train) for fold in folds]
        self._held_out = [data.take(fold.validation) for fold in folds]
        self._rows = max(part.total_weight for part in self._train)
        values, weights = data.targets.values, data.weights
        self._first_is_whole = np.array_equal(np.sort(np.r_[folds[0]]), np.arange(len(values)))
        validated = np.concatenate([fold.validation for fold in folds])
        self._weights = None if weights is None else weights[validated]
        centred = values - np.average(values, axis=0, weights=weights)
        variance = float(np.average(np.sum(centred**2, axis=1), weights=weights))
        self._negligible = NEGLIGIBLE * variance or 1.0
        self.guessing = Guessing(variance + self._negligible, len(validated))
        self.first_step = 2 * int(log10(data.total_weight / len(values)))
        """The step of alpha to start from: that of 1, for rows whose weights are near 1."""

    def safest(self, losses: dict[int, float]) -> int:
        """Return the largest key whose loss ties with the least. Keys count up gammas or alphas.

        Of two gammas or alphas that validate equally well, the larger gives tamer outputs on rows
        far from the others, which the validation rows may not include. Losses tie if they are
        within a share `TIE` of the least loss. If the model gains less than that loss over guessing
        the mean, the share is taken of the gain instead.
        """
        best = min(losses, key=lambda step: losses[step])
        limit = losses[best] + TIE * min(losses[best], self.guessing.error - losses[best])
        return max([best, *(step for step in losses if losses[step] < limit)])

    def trial(
        self, n_components: int, gamma: float, start: int, reach: int, *, tiny_alphas: bool
    ) -> Trial:
        """Validate one size and bandwidth at the alphas within `reach` steps of step `start`.

        While the best alpha is the first or last one tried, more are tried on that side. Unless
        `tiny_alphas` is set, it stops at the smallest alpha for which float32 is accurate enough.
        """
        frequencies, dtype = self._features(n_components, gamma, tiny_alphas)
        ridges = [SamplerRidge(part, frequencies, dtype, self._budget) for part in self._train]
        lowest, highest = (step_above(share * self._rows) for share in ALPHA_RANGE)
        if not tiny_alphas:
            lowest = step_above(least_float32_alpha(self._rows, n_components))
        start = min(max(start, lowest + 1), highest)
        steps = range(max(start - reach, lowest), min(start + reach, highest) + 1)
        scores: dict[int, dict[str, float]] = {}
        by_row: dict[int, Losses] = {}
        while True:
            by_row |= self._row_losses(ridges, steps)
            scores |= {step: self._scores(by_row[step]) for step in steps}
            losses = {at: row["validation_mse"] + self._negligible for at, row in scores.items()}
            best = self.safest(losses)
            if best == max(scores) < highest:
                steps = range(best + 1, min(best + reach, highest) + 1)
            elif best == min(scores) > lowest:
                steps = range(max(best - reach, lowest), best)
            else:
                break
        steep = STEEP if len(self._data.targets) > CHEAP_ROWS else 0
        is_held_back = best == lowest and losses[best] < (1 - steep) * losses[best + 1]
        first = ridges[0] if self._first_is_whole else None
        return Trial(
            n_components, gamma, scores, best, by_row[best], is_held_back, losses[best], first
        )

    def final_fit(self, trial: Trial) -> SamplerFit:
        """Fit a trial's best alpha on all the rows."""
        if trial.first_fold and (fit := trial.first_fold.fit_with(self._held_out[0], trial.alpha)):
            return fit
        is_tiny = trial.alpha < least_float32_alpha(self._rows, trial.n_components)
        features = self._features(trial.n_components, trial.gamma, is_tiny)
        return SamplerRidge(self._data, *features, self._budget).fit(trial.alpha)

    def _features(
        self, n_components: int, gamma: float, tiny_alphas: bool
    ) -> tuple[Frequencies, DTypeLike]:
        X = self._data.X
        frequencies = sampler_frequencies(X.shape[1], gamma, n_components, self._seed)
        pays = X.shape[0] * n_components >= FEW_FEATURES
        suffices = pays and not tiny_alphas and angles_fit_float32(X, frequencies)
        return frequencies, np.float32 if suffices else np.float64

    def _row_losses(self, ridges: list[SamplerRidge], steps: range) -> dict[int, Losses]:
        alphas, parts = np.array([alpha_at(step) for step in steps]), []
        for ridge, (X, targets, _) in zip(ridges, self._held_out, strict=True):
            weights, intercepts = ridge.solve(alphas)
            for rows, features in ridge.frequencies.row_blocks(X, ridge.dtype):
                outputs = (combine(weights, features) + intercepts[..., None]).swapaxes(1, 2)
                parts.append(Losses.of(targets[rows], outputs))
        joined = Losses.join(parts)
        return {step: joined.at(at) for at, step in enumerate(steps)}

    def _scores(self, losses: Losses) -> dict[str, float]:
        named = {"validation_mse": losses.squared, "validation_error_rate": losses.wrong}
        return {
            name: float(np.average(values, weights=self._weights))
            for name, values in named.items()
            if values is not None
        }
