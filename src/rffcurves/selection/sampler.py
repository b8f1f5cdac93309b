"""Fits of `RBFSampler` followed by `Ridge`, made by this package's solver.

`RBFSampler` makes N features √(2/N) cos(wᵀx + b). The solver takes them without the factor, and its
penalty λ is for one row. So `Ridge(alpha=α)` on n rows is λ = αN/(2n).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from sklearn.kernel_approximation import RBFSampler

from rffcurves.numerics.feature_matrix import FeatureMatrix
from rffcurves.numerics.features import Frequencies, Rows
from rffcurves.numerics.fitting import RidgeProblem
from rffcurves.numerics.precision import angles_fit_float32, float32_noise
from rffcurves.numerics.samples import Array, Budget

FLOAT32_MARGIN = 10
"""float32 is used for penalties of at least this many times its rounding error."""


def sampler_frequencies(columns: int, gamma: float, n_components: int, seed: int) -> Frequencies:
    """Return the very frequencies and phases that `RBFSampler` draws with this `random_state`."""
    sampler = RBFSampler(gamma=gamma, n_components=n_components, random_state=seed)
    sampler.fit(np.zeros((1, columns)))
    return Frequencies(sampler.random_weights_.T, sampler.random_offset_)


def least_float32_alpha(rows: int, n_components: int) -> float:
    return FLOAT32_MARGIN * float32_noise(n_components, mean_square=0.5) * 2 * rows / n_components


@dataclass(frozen=True)
class SamplerFit:
    """A fitted model, with the `coef_` and `intercept_` that `Ridge` would have."""

    frequencies: Frequencies
    coef: Array
    """Outputs × components."""
    intercept: Array

    def predict(self, X: Rows) -> Array:
        """Return rows × outputs."""
        weights = self.coef * np.sqrt(2 / self.frequencies.width)
        return np.asarray(self.frequencies.outputs(X, weights) + self.intercept)


class SamplerRidge:
    """One set of rows and features, to be solved for any alphas. It keeps its sums in between."""

    def __init__(self, X: Rows, targets: Array, frequencies: Frequencies, budget: Budget):
        self._frequencies = frequencies
        self.dtype: DTypeLike = np.float32 if angles_fit_float32(X, frequencies) else np.float64
        """The precision of the products. It becomes float64 once an alpha needs that."""
        matrix = FeatureMatrix.of_frequencies(X, frequencies)
        self._problem = RidgeProblem(matrix, targets, budget, centred=True, dtype=self.dtype)

    def solve(self, alphas: Array) -> tuple[Array, Array]:
        """Return weights for the features without their factor, and intercepts, for each alpha."""
        problem, width = self._problem, self._frequencies.width
        n, outputs = problem.targets.shape
        if self.dtype == np.float32 and alphas.min() < least_float32_alpha(n, width):
            self.dtype = problem.dtype = np.float64
            problem.equations = None
        weights, intercepts = (
            np.empty((len(alphas), outputs, width)),
            np.empty((len(alphas), outputs)),
        )
        for fit in problem.fits([width], alphas * width / (2 * n)):
            weights[fit.penalties], intercepts[fit.penalties] = problem.coefficients(fit)
        return weights, intercepts

    def fit(self, alpha: float) -> SamplerFit:
        [weights], [intercept] = self.solve(np.array([alpha]))
        coef = weights * np.sqrt(self._frequencies.width / 2)
        return SamplerFit(self._frequencies, coef, intercept)
