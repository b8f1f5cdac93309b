"""The alternatives to random features, on the same rows and at the same gamma.

Each gets its own best α. They give the errors of scikit-learn's `Nystroem` + `Ridge` and
`KernelRidge`, but form their matrices once for all α.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, cholesky, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel

from rffcurves.advice.split import Score, Split
from rffcurves.numerics.samples import Array, chunks
from rffcurves.selection.trials import alpha_at, step_above

SMALLEST_ALPHA = 1e-9
TIE = 1e-3
"""Errors that are closer than this share count as equal."""
Fit = Callable[[float], Score]
"""Gives the validation errors at an α."""


def best_alpha(fits: Sequence[Fit], start: float) -> tuple[float, Score]:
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


def nystroem(split: Split, gamma: float, size: int, seed: int) -> Fit:
    """Take as features the kernel to `size` of the training rows, whitened by their own kernel."""
    landmarks = split.X[np.random.RandomState(seed).permutation(len(split.X))[:size]]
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
    products, shift = np.zeros((size, split.Y.shape[1])), features(landmarks[:200]).mean(axis=1)
    for rows in chunks(len(split.X), 2000):
        # Taking away a rough mean first keeps the centring of the sums from cancelling digits.
        block = features(split.X[rows]) - shift[:, None]
        gram = blas.dsyrk(1, block, beta=1, c=gram, lower=1, overwrite_c=1)
        sums += block.sum(axis=1)
        products += block @ split.Y[rows]
    mean = sums / len(split.X)
    gram = blas.dsyr(-len(split.X), mean, a=gram, lower=1, overwrite_a=1)

    def fit(alpha: float) -> Score:
        weights = _solve(gram, alpha, products)
        duals = solve_triangular(factor, weights, lower=True, trans="T", check_finite=False)
        return split.score(cross(duals) - (shift + mean) @ weights)

    cross = _validation_product(split, landmarks, gamma)
    return fit


def exact(split: Split, gamma: float, rows: int, seed: int) -> Fit:
    """Kernel ridge regression on `rows` of the training rows."""
    chosen = np.random.default_rng(seed).permutation(len(split.X))[:rows]
    X, Y = split.X[chosen], split.Y[chosen]
    kernel, cross = _kernel(X, X, gamma).T, _validation_product(split, X, gamma)
    return lambda alpha: split.score(cross(_solve(kernel, alpha, Y)))


def _validation_product(split: Split, X: Array, gamma: float) -> Callable[[Array], Array]:
    """Return the product with the kernel of validation rows × `X`, which is kept if it is small."""
    if len(split.X_held) * len(X) <= 2**26:
        return _kernel(split.X_held, X, gamma).dot
    parts = list(chunks(len(split.X_held), 2000))
    return lambda duals: np.vstack([_kernel(split.X_held[at], X, gamma) @ duals for at in parts])


def _kernel(A: Array, B: Array, gamma: float) -> Array:
    K = np.asarray(rbf_kernel(A, B, gamma=gamma))
    K[K < 1e-30] = 0  # Subnormal numbers would slow the products many times over.
    return K


def _solve(gram: Array, alpha: float, targets: Array) -> Array:
    """Solve with the lower triangle of `gram`, plus α."""
    shifted = np.array(gram, order="F")
    # The second term keeps rounding from making the matrix indefinite at a tiny α.
    shifted[np.diag_indices(len(gram))] += alpha + 1e-15 * np.trace(gram)
    factor = cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, targets, check_finite=False))
