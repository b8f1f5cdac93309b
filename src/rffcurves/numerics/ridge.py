"""Ridge solves for many penalties from one factorisation."""

import numpy as np
from scipy.linalg import cho_solve, lapack, solveh_banded, svd

from rffcurves.numerics.kernels import shifted_cholesky
from rffcurves.numerics.samples import Array

# A tridiagonal reduction costs about as much as this many Cholesky factorisations.
FEW_PENALTIES = 4


def gram_is_safe(gram: Array, penalties: Array) -> bool:
    """Whether solves with `gram` + λI keep 8 digits for λ ≥ 1e-5, and 6 below.

    A Gram matrix squares the features' condition number. Its trace bounds its norm.
    """
    largest_condition = np.where(penalties >= 1e-5, 1e8, 1e9)
    margin = np.min(penalties - np.trace(gram) / largest_condition)
    return bool(margin > 0 or shifted_cholesky(gram, margin) is not None)


def shifted_solves(gram: Array, target: Array, penalties: Array) -> Array:
    """Return (gram + λI)⁻¹ target, a row for each λ. Only the lower triangle is read."""
    size = len(gram)
    if len(penalties) <= FEW_PENALTIES or size < 3:
        factors = (shifted_cholesky(gram, penalty) for penalty in penalties)
        return np.array([cho_solve((L, True), target, check_finite=False) for L in factors])

    packed, diagonal, off_diagonal, tau, _ = lapack.dsytrd(gram, lower=1, lwork=32 * size)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(vectors: Array, transpose: str) -> Array:
        work = 64 * (vectors.shape[1] + 65)
        vectors[1:] = lapack.dormqr("L", transpose, reflectors, tau, vectors[1:], work)[0]
        return vectors

    rotated = rotate(target[:, None].copy(), "T")[:, 0]
    below = np.append(off_diagonal, 0)
    solutions = [
        solveh_banded([diagonal + penalty, below], rotated, lower=True, check_finite=False)
        for penalty in penalties
    ]
    return rotate(np.array(solutions).T, "N").T


def svd_ridge(features: Array, y: Array, penalties: Array) -> tuple[Array, Array]:
    """Return the weights (a row for each λ) and training errors, with no Gram matrix.

    λ = 0 gives the minimum-norm fit, with the rank cut-off of `numpy.linalg.lstsq`.
    """
    n = len(y)
    U, s, Vt = svd(features, full_matrices=False, check_finite=False)
    rank = np.count_nonzero(s > s[0] * max(features.shape) * np.finfo(float).eps)
    U, s, Vt = U[:, :rank], s[:rank], Vt[:rank]
    target = U.T @ y
    outside = np.sum((y - U @ target) ** 2) if len(s) < n else 0.0
    alpha = n * penalties[:, None]
    shrunk = target / (s**2 + alpha)
    return (s * shrunk) @ Vt, (np.sum((alpha * shrunk) ** 2, axis=1) + outside) / n
