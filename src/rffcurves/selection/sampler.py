"""Fits of `RBFSampler` followed by `Ridge`, made by this package's solver.

`RBFSampler` makes N features √(2/N) cos(wᵀx + b). The solver takes them without the factor, and its
penalty λ is for one row. So `Ridge(alpha=α)` on n rows is λ = αN/(2n).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from sklearn.kernel_approximation import RBFSampler

from rffcurves.core.targets import Targets
from rffcurves.numerics.budget import Budget
from rffcurves.numerics.feature_matrix import FeatureMatrix
from rffcurves.numerics.features import Frequencies, Rows
from rffcurves.numerics.fitting import RidgeProblem
from rffcurves.numerics.precision import float32_noise
from rffcurves.numerics.samples import Array

FLOAT32_MARGIN = 10
"""float32 is used for penalties of at least this many times its rounding error.

At that margin, test errors on real tables were within 0.03% of those from float64.
"""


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
