"""The dense linear algebra that the methods share. Only this module names BLAS and LAPACK.

Of a symmetric matrix, only the lower triangle is read. Matrices in Fortran order are not copied.
What a function overwrites must be the caller's own array: SciPy ignores a read-only flag.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from scipy.linalg import blas, eigh, eigvalsh_tridiagonal, lapack
from threadpoolctl import threadpool_limits

from rffcurves.base.arrays import Array

LARGEST_THREADED = 12_000
"""With two threads, OpenBLAS 0.3.30 forms a Gram matrix of size 14,000, and crashes at 20,000."""


def safe_threads(size: int) -> AbstractContextManager[Any]:
    """Return the context in which to form a Gram matrix of this size, or its Cholesky factor.

    Both use the BLAS routine syrk, whose threaded form crashes on large sizes (NumPy issue 19685).
    """
    return threadpool_limits(1, "blas") if size > LARGEST_THREADED else nullcontext()


def row_products(X: Array, other: Array) -> Array:
    """Return X @ otherᵀ. The constant columns of X, such as an image's margin, need no product."""
    if min(len(X), len(other)) < 256:
        return np.asarray(X @ other.T)
    varies = np.any(X[1:] != X[0], axis=0)
    if varies.mean() > 0.9:
        return np.asarray(X @ other.T)
    found: Array = X.compress(varies, axis=1) @ other.compress(varies, axis=1).T
    found += other @ np.where(varies, 0, X[0])
    return found


def add_gram(gram: Array, rows: Array) -> Array:
    """Return `gram` + rowsᵀ·rows, in the lower triangle. `gram` is overwritten.

    float32 rows are multiplied in float32, and summed in float64.
    """
    # The BLAS can read either order of the rows without a copy.
    A, trans = (rows, 1) if rows.strides[0] < rows.strides[1] else (rows.T, 0)
    with safe_threads(len(gram)):
        if rows.dtype == np.float32:
            gram += blas.ssyrk(1, A, trans=trans, lower=1)
            return gram
        return np.asarray(blas.dsyrk(1, A, 1, gram, trans=trans, lower=1, overwrite_c=1))


def cholesky_so_far(
    K: Array, shift: float, *, overwrite: bool = False, clean: bool = True
) -> tuple[Array, int]:
    """Factorise K + shift·I. Return the lower factor, and the size of the corner that has one.

    Without `clean`, what K has above its diagonal stays there, which is a third faster.
    """
    M = np.array(K, order="F", copy=None if overwrite else True)
    M[np.diag_indices_from(M)] += shift
    with safe_threads(len(M)):
        factor, failed_at = lapack.dpotrf(M, lower=1, clean=clean, overwrite_a=1)
    return factor, failed_at - 1 if failed_at else len(M)


def shifted_cholesky(K: Array, shift: float, *, overwrite: bool = False) -> Array | None:
    """Return the lower factor of K + shift·I, or None if that is not positive definite."""
    factor, size = cholesky_so_far(K, shift, overwrite=overwrite)
    return factor if size == len(K) else None


def cholesky_inverse(factor: Array, *, whole: bool = True) -> Array:
    """Return the inverse of the matrix with this lower factor, which is overwritten.

    The `whole` inverse needs a clean factor. Otherwise only the lower triangle is written.
    """
    with safe_threads(len(factor)):
        lower = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
    if not whole:
        return np.asarray(lower)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return np.asarray(inverse)


def lower_inverse(triangle: Array) -> Array:
    """Return the inverse of a lower triangle, which is overwritten."""
    return np.asarray(lapack.dtrtri(triangle, lower=1, overwrite_c=1)[0])


def lower_times(K: Array, B: Array, *, transpose: bool = False, overwrite: bool = False) -> Array:
    """Return LB, or LᵀB, for the lower triangle L of `K`. It is half the work of K @ B."""
    trmm = blas.get_blas_funcs("trmm", (K, B))
    return np.asarray(trmm(1.0, K, B, lower=1, trans_a=transpose, overwrite_b=overwrite))


def solve_triangle(
    triangle: Array, B: Array, *, lower: bool, transpose: bool = False, overwrite: bool = False
) -> Array:
    """Return T⁻¹B, or T⁻ᵀB. A singular triangle gives infinities, and no error."""
    return np.asarray(
        blas.dtrsm(1.0, triangle, B, lower=lower, trans_a=transpose, overwrite_b=overwrite)
    )


def quadratic_forms(K: Array, vectors: Array) -> Array:
    """Return vᵀKv for each column v."""
    lower = np.einsum("ij,ij->j", lower_times(K, vectors), vectors)
    return np.asarray(2 * lower - np.einsum("i,ij,ij->j", K.diagonal(), vectors, vectors))


def eigendecompose(K: Array) -> tuple[Array, Array]:
    """Return the rising eigenvalues and the eigenvectors of `K`, which is overwritten."""
    # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
    K = K.T if K.flags.c_contiguous else K
    values, vectors = eigh(K, driver="evd", overwrite_a=True, check_finite=False)
    return values, vectors


def smallest_eigenvalues(factor: Array, sizes: Array, *, lower: bool) -> Array:
    """Estimate the least eigenvalue of each leading corner of the matrix with this Cholesky factor.

    Three steps of inverse iteration come within a small multiple of it. A singular corner gives 0.
    """
    inside = np.arange(len(factor))[:, None] < sizes
    vectors = np.random.default_rng(0).normal(size=(len(factor), 1)) * inside
    with np.errstate(all="ignore"):
        for _ in range(3):
            vectors /= np.linalg.norm(vectors, axis=0)
            vectors = solve_triangle(factor, vectors, lower=lower, transpose=not lower) * inside
            vectors = solve_triangle(factor, vectors, lower=lower, transpose=lower)
        return np.asarray(np.nan_to_num(1 / np.linalg.norm(vectors, axis=0), posinf=0))


def spectral_norm(lower: Array, whitener: Array | None = None) -> float:
    """Return the norm of a symmetric S, or of LSLᵀ for a lower triangular `whitener` L.

    Lanczos' method finds the one eigenvalue that is needed in a few dozen products with a vector.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh  # Slow to import, and seldom needed.

    lower = np.asfortranarray(lower)

    def product(vector: Array) -> Array:
        if whitener is not None:
            vector = blas.dtrmv(whitener, vector, lower=1, trans=1)
        vector = blas.dsymv(1, lower, vector, lower=1)
        return vector if whitener is None else np.asarray(blas.dtrmv(whitener, vector, lower=1))

    start = np.cos(np.arange(len(lower)))
    if not product(start).any():
        return 0.0
    operator = LinearOperator(lower.shape, product, dtype=float)
    # The eigenvalue's error is about the square of this tolerance on the residual.
    return float(abs(eigsh(operator, 1, v0=start, tol=1e-7, return_eigenvectors=False)[0]))


def add_rows(triangle: Array, rows: Array, *, triangular: bool = False) -> Array:
    """Return the R of a QR factorisation of `triangle` stacked on `rows`. Both are overwritten.

    Pass `triangular` if `rows` is an upper triangle too, which saves work.
    """
    panel = min(64, len(triangle))
    found = lapack.dtpqrt(triangular * len(rows), panel, triangle, rows, 1, 1)
    return np.asarray(found[0])


class Tridiagonal:
    """G = QTQᵀ with T tridiagonal, after which each penalty costs as little as a product with Q."""

    def __init__(self, gram: Array):
        size = len(gram)
        packed, self._diagonal, self._below, self._tau, _ = lapack.dsytrd(
            gram, lower=1, lwork=32 * size
        )
        # LAPACK stores Q as Householder reflectors, which start on the second row. `dormqr` wants
        # them on the first, so this view shifts them up without a copy.
        shifted = packed.reshape(-1, order="F")[1 : 1 + size * (size - 1)]
        self._reflectors = shifted.reshape(size, size - 1, order="F")
        self._reflectors[-1] = 0

    def smallest_eigenvalue(self) -> float:
        first = eigvalsh_tridiagonal(self._diagonal, self._below, select="i", select_range=(0, 0))
        return float(first[0])

    def solve(self, targets: Array, alphas: Array) -> Array:
        size, outputs = targets.shape
        if size == 1 or not len(alphas):
            return np.asarray(targets.T / (self._diagonal + alphas[:, None, None]))
        rotated = self._rotate(targets, "T")
        solutions = [
            lapack.dptsv(self._diagonal + alpha, self._below, rotated)[2] for alpha in alphas
        ]
        return np.reshape(self._rotate(np.hstack(solutions), "N").T, (-1, outputs, size))

    def _rotate(self, vectors: Array, transpose: str) -> Array:
        """Multiply `vectors` by Q if `transpose` is "N", or by Qᵀ if it is "T"."""
        # Q leaves the first row as it is. So it is moved to the end, where the shifted reflectors
        # are 0, and moved back afterwards.
        rolled, work = np.roll(vectors, -1, axis=0), 64 * (vectors.shape[1] + 65)
        rolled = lapack.dormqr("L", transpose, self._reflectors, self._tau, rolled, work)[0]
        return np.asarray(np.roll(rolled, 1, axis=0))
