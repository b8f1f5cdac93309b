"""One trial of the search: fits of a size and a bandwidth, and their errors on the folds.

The fits are those of `RBFSampler` followed by `Ridge`, made by this package's solver. `RBFSampler`
makes N features √(2/N) cos(wᵀx + b). The solver takes them without the factor, and its penalty λ is
for one row. So `Ridge(alpha=α)` on n rows is λ = αN/(2n).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log10
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from sklearn.kernel_approximation import RBFSampler

from rffcurves.base.arrays import Array, Rows, Targets
from rffcurves.base.budget import Budget
from rffcurves.datasets.copies import PARTS
from rffcurves.simulation.features import FeatureMatrix, Frequencies, combine, float32_noise
from rffcurves.simulation.fitting import RidgeProblem

ENOUGH_ROWS = 2000
"""Parts are held out in turn until this many rows have been validated, or all of them."""
MOST_ROWS = 50_000
"""A long table is cut into more parts, of about this many rows. Validating on more rows would
hardly make the comparison of two settings more certain."""
LUCK = 10
"""A fit must beat guessing the mean by a share LUCK/m, on m validation rows. On pure noise, a fit
that is lucky by z standard errors gains about z²/m, so this allows for about three of them."""
FLOAT32_MARGIN = 10
"""float32 is used for penalties of at least this many times its rounding error. At that margin,
test errors on real tables were within 0.03% of those from float64."""
FEW_FEATURES = 2**12
"""float32 saves no time on a matrix of features with fewer entries than this."""
TIE = 5e-3
"""Errors that are closer than this share count as equally good."""
STEEP = 0.05
"""The error is still falling if the last step of alpha lowered it by this share."""
CHEAP_ROWS = 2000
"""On so few rows float64 costs little, so any gain from the last step counts as falling."""
PERFECT_FIT = 1e-6
"""An error under this share of the target's variance is as good as none."""
ALPHA_RANGE = (1e-12, 1e3)
"""The least and the largest alpha to try, as multiples of the training rows' total weight."""


class Fold(NamedTuple):
    train: Array
    validation: Array


def validation_folds(
    targets: Targets, seed: int, groups: Array | None = None, *, parts: int | None = None
) -> list[Fold]:
    """Deal the rows into parts at random, with each class spread evenly, and hold out some in turn.

    `groups` numbers the rows from 0, and the rows of one number stay in one part. They tell little
    more than one row does, so they count once towards `ENOUGH_ROWS`. If `parts` is given, all of
    them are held out.
    """
    n = len(targets)
    groups = np.arange(n) if groups is None else groups
    units = int(groups.max()) + 1
    count = parts or min(units, max(PARTS, n // MOST_ROWS))
    if units > max(0.9 * n, 20 * count):
        # A few copies follow their first row, and leave the other rows where they would be.
        first = np.unique(groups, return_index=True)[1]
        part_of = _deal(targets, np.arange(n), count, seed)[first][groups]
    else:
        part_of = _deal(targets, groups, count, seed)[groups]
    used = parts or min(count, ceil(ENOUGH_ROWS * count / units))
    return [Fold(np.flatnonzero(part_of != k), np.flatnonzero(part_of == k)) for k in range(used)]


def _deal(targets: Targets, groups: Array, count: int, seed: int) -> Array:
    """Return the part of each group."""
    order = np.random.default_rng(seed).permutation(groups.max() + 1)
    if targets.classes:
        # A group goes with its rarest class, which is the one that a part could lack.
        index = targets.class_index
        rarest_first = np.argsort(np.bincount(index)[index], kind="stable")
        first = rarest_first[np.unique(groups[rarest_first], return_index=True)[1]]
        order = order[np.argsort(index[first][order], kind="stable")]
    return np.argsort(order) % count


def latest_rows(times: Array) -> Array:
    """Mark about the latest part of the rows. `times` has at least two values."""
    values, counts = np.unique(times, return_counts=True)
    earlier = np.cumsum(counts)[:-1] / len(times)
    return np.asarray(times > values[np.abs(earlier - (1 - 1 / PARTS)).argmin()])


class Guessing(NamedTuple):
    """The error of guessing the mean, by which the gain of a fit is measured."""

    error: float
    rows: int
    """The rows that were validated."""

    def is_beaten_by(self, error: float) -> bool:
        return error < (1 - LUCK / self.rows) * self.error

    def allowed(self, best: float, tolerance: float) -> float:
        """Return the largest error that is within `tolerance` of the `best`.

        That is a share of the best error, or of its gain over guessing if that is less. Otherwise
        a weak but real signal would be given up whole.
        """
        gain = self.error - best if self.is_beaten_by(best) else best
        return best + tolerance * min(best, gain)


class Losses(NamedTuple):
    """The rows run along the last axis of each array."""

    squared: Array
    """The squared error, summed over the outputs."""
    wrong: Array | None
    """`Targets.wrong`, if there are classes."""

    @classmethod
    def of(cls, targets: Targets, outputs: Array) -> "Losses":
        """Score outputs of shape (..., rows, outputs)."""
        return cls(targets.squared(outputs), targets.wrong(outputs) if targets.classes else None)

    @classmethod
    def join(cls, parts: Sequence["Losses"]) -> "Losses":
        wrong = [part.wrong for part in parts if part.wrong is not None]
        squared = np.concatenate([part.squared for part in parts], axis=-1)
        return cls(squared, np.concatenate(wrong, axis=-1) if wrong else None)

    def at(self, index: int) -> "Losses":
        """Pick along the first axis."""
        wrong = None if self.wrong is None else self.wrong[index].copy()
        return Losses(self.squared[index].copy(), wrong)

    @classmethod
    def mean(cls, fits: Sequence["Losses"]) -> "Losses":
        """Average each row's errors over several fits."""
        wrong = [fit.wrong for fit in fits if fit.wrong is not None]
        squared = np.mean([fit.squared for fit in fits], axis=0)
        return cls(squared, np.mean(wrong, axis=0) if wrong else None)

    @property
    def mse(self) -> float:
        return float(self.squared.mean())

    @property
    def error_rate(self) -> float | None:
        return None if self.wrong is None else float(self.wrong.mean())


def standard_error(values: Array, groups: Array) -> float:
    """Return that of the mean of `values`, of which only different `groups` are independent."""
    _, index = np.unique(groups, return_inverse=True)
    sums = np.bincount(index, values - values.mean())
    return float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)) / len(values))


class Examples(NamedTuple):
    """Rows with their targets and weights. A weight of 2 counts a row twice."""

    X: Rows
    targets: Targets
    weights: Array | None = None

    def take(self, rows: Array | slice) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        return Examples(self.X[rows], self.targets[rows], weights)

    @property
    def total_weight(self) -> float:
        return float(len(self.targets) if self.weights is None else self.weights.sum())


def sampler_frequencies(columns: int, gamma: float, n_components: int, seed: int) -> Frequencies:
    """Return the very frequencies and phases that `RBFSampler` draws with this `random_state`."""
    sampler = RBFSampler(gamma=gamma, n_components=n_components, random_state=seed)
    sampler.fit(np.zeros((1, columns)))
    return Frequencies(sampler.random_weights_.T, sampler.random_offset_)


def least_float32_alpha(rows: float, n_components: int) -> float:
    """Return the smallest alpha for which the features may be multiplied in float32."""
    return FLOAT32_MARGIN * float32_noise(n_components) * 2 * rows / n_components


@dataclass(frozen=True)
class SamplerFit:
    """A fitted model, with the `coef_` and `intercept_` that `Ridge` would have."""

    frequencies: Frequencies
    coef: Array
    """Shape (outputs, n_components)."""
    intercept: Array

    def predict(self, X: Rows) -> Array:
        """Return the outputs for the rows `X`, of shape (rows, outputs)."""
        weights = self.coef * np.sqrt(2 / self.frequencies.width)
        return np.asarray(self.frequencies.outputs(X, weights) + self.intercept)


class SamplerRidge:
    """Ridge regression on fixed rows and features. Its sums are kept for further alphas."""

    def __init__(self, data: Examples, frequencies: Frequencies, dtype: DTypeLike, budget: Budget):
        self.frequencies, self.dtype, self._rows = frequencies, dtype, data.total_weight
        matrix = FeatureMatrix.of_frequencies(data.X, frequencies)
        self._problem = RidgeProblem(matrix, data.targets.values, budget, data.weights, True, dtype)

    def solve(self, alphas: Array) -> tuple[Array, Array]:
        """Return the weights and the intercepts at each alpha.

        They have the shapes (alphas, outputs, N) and (alphas, outputs). The weights are for
        features without the factor √(2/N).
        """
        problem, width = self._problem, self.frequencies.width
        outputs = problem.targets.shape[1]
        weights = np.empty((len(alphas), outputs, width))
        intercepts = np.empty((len(alphas), outputs))
        for fit in problem.fits([width], self._penalties(alphas, self._rows)):
            weights[fit.penalties], intercepts[fit.penalties] = problem.coefficients(fit)
        return weights, intercepts

    def fit(self, alpha: float) -> SamplerFit:
        return self._as_fit(*self.solve(np.array([alpha])))

    def fit_with(self, more: Examples, alpha: float) -> SamplerFit | None:
        """Fit on the earlier rows and these further rows together, by adding to the kept sums.

        Returns None if no sums were kept, or if `alpha` is too small to be solved accurately from
        them.
        """
        equations, self._problem.equations = self._problem.equations, None
        if equations is None:
            return None
        for rows, features in self.frequencies.row_blocks(more.X, self.dtype):
            _, targets, row_weights = more.take(rows)
            equations.add(features, targets.values, row_weights)
        penalties = self._penalties(np.array([alpha]), equations.total_weight)
        [(safe, weights)] = equations.solve([equations.width], penalties, self._problem.budget)
        return self._as_fit(weights, equations.intercepts(weights)) if safe.all() else None

    def _penalties(self, alphas: Array, rows: float) -> Array:
        return np.asarray(alphas * self.frequencies.width / (2 * rows))

    def _as_fit(self, weights: Array, intercepts: Array) -> SamplerFit:
        coef = weights[0] * np.sqrt(self.frequencies.width / 2)
        return SamplerFit(self.frequencies, coef, intercepts[0])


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
    path: list[dict[str, float]]
    """A row of `Selection.path` for each alpha that was tried."""
    best_step: int
    row_losses: Losses
    """The errors of the validation rows, fold after fold, at the best step."""
    is_held_back: bool
    """Whether the best alpha is the smallest that was allowed, with the error still falling."""
    loss: float
    """What the search compares: the best validation MSE plus that of a `PERFECT_FIT`. So it is
    never 0, and differences between negligible errors count for little."""
    is_exact: bool
    """Whether the error is under that of a `PERFECT_FIT`."""
    first_fold: SamplerRidge | None
    """The sums of the first fold's training rows. The final fit then only has to add the rows that
    were held out. They are large, so a trial drops them once another beats it."""

    @property
    def alpha(self) -> float:
        return alpha_at(self.best_step)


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
        self._negligible = PERFECT_FIT * variance or 1.0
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
        by_row: dict[int, Losses] = {}
        losses: dict[int, float] = {}
        while True:
            by_row |= self._row_losses(ridges, steps)
            losses |= {at: self._mean(by_row[at].squared) + self._negligible for at in steps}
            best = self.safest(losses)
            if best == max(losses) < highest:
                steps = range(best + 1, min(best + reach, highest) + 1)
            elif best == min(losses) > lowest:
                steps = range(max(best - reach, lowest), best)
            else:
                break
        steep = STEEP if len(self._data.targets) > CHEAP_ROWS else 0
        is_held_back = best == lowest and losses[best] < (1 - steep) * losses[best + 1]
        loss, first = losses[best], ridges[0] if self._first_is_whole else None
        path = [self._path_row(n_components, gamma, *each) for each in by_row.items()]
        is_exact = loss < 2 * self._negligible
        return Trial(
            n_components, gamma, path, best, by_row[best], is_held_back, loss, is_exact, first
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
        suffices = pays and not tiny_alphas and frequencies.fit_float32(X)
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

    def _path_row(self, size: int, gamma: float, step: int, losses: Losses) -> dict[str, float]:
        row = {"gamma": gamma, "n_components": size, "alpha": alpha_at(step)}
        errors = {"validation_mse": losses.squared, "validation_error_rate": losses.wrong}
        return row | {name: self._mean(each) for name, each in errors.items() if each is not None}

    def _mean(self, errors: Array) -> float:
        return float(np.average(errors, weights=self._weights))
