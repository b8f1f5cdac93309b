"""What infinitely many features reach: exact kernel ridge regression, over α and gamma."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from rffcurves.advice.split import Split
from rffcurves.numerics.kernels import kernel_matrix
from rffcurves.numerics.samples import Array

# Rounded, so that what is printed is what was evaluated. The floor keeps the kernel of one or two
# features, which is singular to rounding, safe to invert.
ALPHAS = np.array([float(f"{alpha:.2g}") for alpha in np.logspace(-6, 4, 101)])
# gamma times the number of varying columns. scikit-learn's gamma="scale" is 1.
GAMMA_FACTORS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
SHUFFLES = 1999
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Limit:
    gamma: float
    alpha: float
    mse: float
    gammas: tuple[float, ...]
    """Every gamma that was tried."""
    beats_mean: bool
    """Whether `mse` is under the error of guessing the mean, by more than luck explains."""


def best_limit(split: Split, gamma: float | None, seed: int) -> Limit:
    """Find the best α at `gamma`, or the best pair if `gamma` is None."""
    choices = [float(f"{factor / split.varying_columns:.2g}") for factor in GAMMA_FACTORS]
    outputs = {}
    for choice in choices if gamma is None else [gamma]:
        outputs[choice] = _outputs(split, choice)
        if np.mean(outputs[choice] ** 2, axis=1).max() < 1e-4 * split.baseline:
            break  # The kernel is too narrow to reach the validation rows, and only gets narrower.
    gammas, stacked = tuple(outputs), np.vstack(list(outputs.values()))
    errors = split.validation.errors(stacked)["test_mse"]
    at_gamma, at_alpha = divmod(int(errors.argmin()), len(ALPHAS))
    mse = float(errors.min())
    beats_mean = mse < split.baseline and _luck(stacked, split.validation.y, seed) <= SIGNIFICANCE
    return Limit(gammas[at_gamma], float(ALPHAS[at_alpha]), mse, gammas, beats_mean)


def _outputs(split: Split, gamma: float) -> Array:
    """Return the validation outputs, a row for each α."""
    K = kernel_matrix(split.X, split.X, "gaussian", gamma)
    K[K < 1e-30] = 0  # Subnormal numbers would slow the decomposition many times over.
    eigenvalues, U = eigh(K.T, driver="evd", overwrite_a=True, check_finite=False)
    duals = (split.y @ U / (eigenvalues + ALPHAS[:, None])) @ U.T
    return np.asarray(duals @ kernel_matrix(split.X, split.validation.X, "gaussian", gamma))


def _luck(outputs: Array, y: Array, seed: int) -> float:
    """Return how often the best of `outputs` does as well on shuffled targets.

    The best of many settings nearly always beats the mean a little, even on pure noise. Choosing
    anew for each shuffle allows for that.
    """
    shuffled = np.random.default_rng(seed).permuted(np.tile(y, (SHUFFLES, 1)), axis=1)
    scores = np.min(np.sum(outputs**2, axis=1) - 2 * np.vstack([y, shuffled]) @ outputs.T, axis=1)
    return float(np.mean(scores <= scores[0] + 1e-12 * abs(scores[0])))
