"""Kernel matrices, and the test of whether they can be inverted."""

import numpy as np
from scipy.linalg import eigh, lapack

from rffcurves.core.costs import MOST_EXACT_ROWS
from rffcurves.core.errors import InputError
from rffcurves.numerics.samples import Array, chunks
from rffcurves.numerics.threads import safe_threads

LARGE_EXPONENT = 1e3
"""Once γ‖x‖² is over this, ‖x‖² + ‖x′‖² − 2x·x′ gives too few digits of a squared distance."""
SINGULAR = 1e-13
"""A matrix counts as singular if it has an eigenvalue under this share of its trace."""


def squared_norms(X: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", X, X))


def split_kernel(
    A: Array, B: Array, gamma: float, products: Array | None = None
) -> tuple[Array, Array]:
    """Return the two parts of the Gaussian kernel k between the rows of `A` and those of `B`.

    K_cos has the entries (k(a − b) + k(a + b))/2, which is the mean of cos(wᵀa)cos(wᵀb) over the
    frequencies w. K_sin has (k(a − b) − k(a + b))/2, the same for the sines. They add up to the
    kernel. `products` is `A @ B.T`, if the caller has it, and is overwritten.
    """
    with safe_threads(min(len(A), len(B))):
        g = A @ B.T if products is None else products
    g *= 2 * gamma
    half_a, half_b = gamma * squared_norms(A), gamma * squared_norms(B)
    exact = max(half_a.max(), half_b.max()) > LARGE_EXPONENT
    cos = np.empty_like(g)
    for rows in chunks(len(A), 2**15 // len(B)):
        size = np.abs(g[rows])
        if exact:
            minus, plus = (_distances(A[rows], C, "sqeuclidean") for C in (B, -B))
            larger = np.exp(-gamma * np.minimum(minus, plus))
        else:
            larger = np.exp(size - half_a[rows, None] - half_b)
        # The larger of k(a − b) and k(a + b) is factored out, so nothing overflows or cancels.
        sin = -0.5 * larger * np.expm1(-2 * size)
        cos[rows] = larger - sin
        g[rows] = np.copysign(sin, g[rows])
    return cos, g


def split_diagonal(X: Array, gamma: float) -> tuple[Array, Array]:
    """Return the diagonals of K_cos and K_sin for the rows `X`."""
    sin = -0.5 * np.expm1(-4 * gamma * squared_norms(X))
    return 1 - sin, sin


def kernel_matrix(A: Array, B: Array, kernel: str, gamma: float) -> Array:
    """Return the kernel between the rows of `A` and those of `B`, of shape (len(A), len(B))."""
    if kernel == "gaussian":
        cos, sin = split_kernel(A, B, gamma)
        cos += sin
        return cos
    if kernel == "laplacian":
        return np.asarray(np.exp(-gamma * _distances(A, B, "cityblock")))
    K = np.empty((len(A), len(B)))
    for row, a in zip(K, A, strict=True):
        row[:] = np.prod(1 / (1 + gamma * (B - a) ** 2), axis=1)
    return K


def _distances(A: Array, B: Array, metric: str) -> Array:
    from scipy.spatial.distance import cdist  # Slow to import, and seldom needed.

    return np.asarray(cdist(A, B, metric))


def shifted_cholesky(K: Array, shift: float) -> Array | None:
    """Return the lower factor of K + shift·I, or None if that is not positive definite.

    Only the lower triangle of `K` is read.
    """
    M = np.array(K, order="F")
    M[np.diag_indices_from(M)] += shift
    with safe_threads(len(M)):
        factor, failed = lapack.dpotrf(M, lower=1, overwrite_a=1)
    return None if failed else np.asarray(factor)


def eigendecompose(K: Array) -> tuple[Array, Array]:
    """Return the rising eigenvalues and the eigenvectors of `K`, which is overwritten."""
    require_exact_size(len(K))
    # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
    K = K.T if K.flags.c_contiguous else K
    values, vectors = eigh(K, driver="evd", overwrite_a=True, check_finite=False)
    return values, vectors


def require_exact_size(rows: int) -> None:
    if rows > MOST_EXACT_ROWS:
        raise InputError(
            f"The exact method takes at most {MOST_EXACT_ROWS:,} training rows, which is LAPACK's "
            f'limit, but there are {rows:,}. Use method="iterative", or fewer rows.'
        )


def singular_error(penalty: float) -> InputError:
    return InputError(
        f"penalty={penalty:g} is too small for these rows: their kernel matrix is numerically "
        "singular, so there is no reliable value. Use a larger penalty or a larger gamma."
    )
