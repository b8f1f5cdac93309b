"""How the features' Gram matrix and its resolvent approach their predictions."""

import numpy as np
from scipy.linalg import blas, lapack

from rffcurves.core.model import Model
from rffcurves.numerics.features import draw_frequencies
from rffcurves.numerics.kernels import kernel_matrix, shifted_cholesky, singular_error
from rffcurves.numerics.samples import Array, Columns, chunks
from rffcurves.numerics.theory.solve import corrected_matrix
from rffcurves.numerics.threads import safe_threads

BLOCK = 1024


def kernel_convergence(
    X: Array, n_frequencies: int, penalty: float, gamma: float, seed: int, runs: int
) -> tuple[Columns, dict[str, float]]:
    """Compare the Gram matrix ΣΣᵀ/N with the kernel K, and its resolvent with two predictions.

    The resolvent is Q = (ΣΣᵀ/n + λI)⁻¹. Theorem 1 predicts it, and so does the kernel limit, which
    puts cK in the place of ΣΣᵀ/n, with c = N/n.

    Returns
    -------
    each_run : dict of arrays of shape (runs,)
        The `largest_entry` and the `spectral_norm` of D = ΣΣᵀ/N − K. The `relative_error`, which is
        the spectral norm of M^(−1/2) D M^(−1/2) for M = K + (λ/c)I. That compares the two matrices
        in every direction that the penalty leaves to the fit, however large K is, and it exists
        for a singular K too. The `trace`, tr Q/n.
    overall : dict of floats
        For each prediction, its `_trace`, and its `_error` in spectral norm from the mean of Q. The
        `monte_carlo_floor` is the part of either error that finitely many runs explain, estimated
        from the difference between the means of the even and of the odd runs.
    """
    n, c = len(X), n_frequencies / len(X)
    K = kernel_matrix(X, X, "gaussian", gamma)
    whitener = lapack.dtrtri(_factor(c * K, penalty), lower=1)[0] * np.sqrt(c)
    counts = [part.stop - part.start for part in chunks(n_frequencies, BLOCK)]
    # Every symmetric matrix from here on is kept as its lower triangle, with zeros above.
    K = np.asfortranarray(np.tril(K))
    halves = [np.zeros_like(K), np.zeros_like(K)]
    names = ("largest_entry", "spectral_norm", "relative_error", "trace")
    measured = np.empty((len(names), runs))
    for run in range(runs):
        gram = np.zeros_like(K)
        for block in draw_frequencies(Model(gamma), X.shape[1], counts, seed, run):
            features = block.features(X).T
            with safe_threads(n):
                gram = blas.dsyrk(1 / n, features, beta=1, c=gram, trans=1, lower=1, overwrite_c=1)
        Q = _resolvent(gram, penalty)
        halves[run % 2] += Q
        gram /= c
        gram -= K
        norms = _spectral_norm(gram), _spectral_norm(gram, whitener)
        measured[:, run] = max(gram.max(), -gram.min()), *norms, np.trace(Q) / n

    even, odd = (runs + 1) // 2, runs // 2
    floor = _spectral_norm(halves[0] / even - halves[1] / odd) * np.sqrt(even * odd) / runs
    mean = (halves[0] + halves[1]) / runs
    theory = _resolvent(corrected_matrix(X, n_frequencies, penalty, Model(gamma)), penalty)
    limit = _resolvent(c * K, penalty)
    return dict(zip(names, measured, strict=True)), {
        "theory_error": _spectral_norm(mean - theory),
        "kernel_limit_error": _spectral_norm(mean - limit),
        "monte_carlo_floor": float(floor),
        "theory_trace": float(np.trace(theory) / n),
        "kernel_limit_trace": float(np.trace(limit) / n),
    }


def _factor(K: Array, penalty: float) -> Array:
    if (factor := shifted_cholesky(K, penalty)) is None:
        raise singular_error(penalty)
    return factor


def _resolvent(K: Array, penalty: float) -> Array:
    return np.asarray(lapack.dpotri(_factor(K, penalty), lower=1, overwrite_c=1)[0])


def _spectral_norm(lower: Array, whitener: Array | None = None) -> float:
    """Return the norm of a symmetric S, or of LSLᵀ for a lower triangular `whitener` L.

    Lanczos' method finds the one eigenvalue that is needed in a few dozen products with a vector.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh  # Slow to import, and seldom needed.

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
