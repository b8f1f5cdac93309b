"""The alternatives to random features, on the same rows and at the same gamma.

They give the errors of scikit-learn's `Nystroem` + `Ridge` and of its `KernelRidge`. Each is tried
at several α, so they are written out here in order to form their matrices only once.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, cholesky, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel

from rffcurves.advice.holdout import Holdout, Score
from rffcurves.numerics.samples import Array, chunks
from rffcurves.selection.trials import alpha_at, step_above

SMALLEST_ALPHA = 1e-9
TIE = 1e-3
"""Errors that are closer than this share count as equal."""
ScoreAtAlpha = Callable[[float], Score]
"""A function that fits a method at an α, and returns its validation errors."""


def best_alpha(fits: Sequence[ScoreAtAlpha], start: float) -> tuple[float, Score]:
    """Step from `start` by factors of about 3, for as long as the mean error of `fits` falls."""

    @cache
    def score(step: int) -> Score:
        return Score.mean([fit(alpha_at(step)) for fit in fits])

    lowest = step_above(SMALLEST_ALPHA)
    best = max(step_above(start), lowest)
    for move in (-1, 1):
        while best + move >= lowest and score(best + move).mse < (1 - TIE) * score(best).mse:
            best += move
    return alpha_at(best), score(best)


def nystroem(holdout: Holdout, gamma: float, size: int, seed: int) -> ScoreAtAlpha:
    """Prepare ridge regression with an intercept on `size` Nystroem features.

    The landmarks are `size` training rows, drawn as `Nystroem(random_state=seed)` draws them. The
    features of a row x are L⁻¹k, where k is the kernel between x and the landmarks, and LLᵀ is the
    landmarks' own kernel matrix.
    """
    landmarks = holdout.X[np.random.RandomState(seed).permutation(len(holdout.X))[:size]]
    size = len(landmarks)
    own = _kernel(landmarks, landmarks, gamma)
    # Close or repeated rows make this kernel singular to rounding.
    own[np.diag_indices(size)] += 1e-14 * own.sum(axis=1).max()
    factor = cholesky(own.T, lower=True, overwrite_a=True, check_finite=False)

    def features(X: Array) -> Array:
        """Return features × rows."""
        cross = _kernel(X, landmarks, gamma).T
        return np.asarray(blas.dtrsm(1, factor, cross, lower=1, overwrite_b=1))

    gram, sums = np.zeros((size, size), order="F"), np.zeros(size)
    products, shift = np.zeros((size, holdout.Y.shape[1])), features(landmarks[:200]).mean(axis=1)
    for rows in chunks(len(holdout.X), 2000):
        # Taking away a rough mean first keeps the centring of the sums from cancelling digits.
        block = features(holdout.X[rows]) - shift[:, None]
        gram = blas.dsyrk(1, block, beta=1, c=gram, lower=1, overwrite_c=1)
        sums += block.sum(axis=1)
        products += block @ holdout.Y[rows]
    mean = sums / len(holdout.X)
    gram = blas.dsyr(-len(holdout.X), mean, a=gram, lower=1, overwrite_a=1)

    def fit(alpha: float) -> Score:
        weights = _solve(gram, alpha, products)
        duals = solve_triangular(factor, weights, lower=True, trans="T", check_finite=False)
        return holdout.score(cross(duals) - (shift + mean) @ weights)

    cross = _validation_product(holdout, landmarks, gamma)
    return fit


def exact(holdout: Holdout, gamma: float, rows: int, seed: int) -> ScoreAtAlpha:
    """Prepare kernel ridge regression on at most `rows` training rows, drawn at random."""
    chosen = np.random.default_rng(seed).permutation(len(holdout.X))[:rows]
    X, Y = holdout.X[chosen], holdout.Y[chosen]
    kernel, cross = _kernel(X, X, gamma).T, _validation_product(holdout, X, gamma)
    return lambda alpha: holdout.score(cross(_solve(kernel, alpha, Y)))


def _validation_product(holdout: Holdout, X: Array, gamma: float) -> Callable[[Array], Array]:
    """Return a function that multiplies by the kernel between the validation rows and `X`.

    A small kernel is kept. A large one is made again, in parts, for each product.
    """
    if len(holdout.X_held) * len(X) <= 2**26:
        return _kernel(holdout.X_held, X, gamma).dot
    parts = list(chunks(len(holdout.X_held), 2000))
    return lambda duals: np.vstack([_kernel(holdout.X_held[at], X, gamma) @ duals for at in parts])


def _kernel(A: Array, B: Array, gamma: float) -> Array:
    K = np.asarray(rbf_kernel(A, B, gamma=gamma))
    K[K < 1e-30] = 0  # Subnormal numbers would slow the products many times over.
    return K


def _solve(gram: Array, alpha: float, targets: Array) -> Array:
    """Return (gram + αI)⁻¹ targets. Only the lower triangle of `gram` is read."""
    shifted = np.array(gram, order="F")
    # The second term keeps rounding from making the matrix indefinite at a tiny α.
    shifted[np.diag_indices(len(gram))] += alpha + 1e-15 * np.trace(gram)
    factor = cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, targets, check_finite=False))
