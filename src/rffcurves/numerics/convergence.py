"""How the features' Gram matrix and its resolvent approach their predictions."""

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.schema.model import Model
from rffcurves.numerics.features import draw_frequencies
from rffcurves.numerics.kernels import kernel_between, singular_error
from rffcurves.numerics.linalg import (
    add_gram,
    cholesky_inverse,
    lower_inverse,
    shifted_cholesky,
    spectral_norm,
)
from rffcurves.numerics.samples import Array, Columns
from rffcurves.numerics.theory.solve import corrected_matrix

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
    K = kernel_between(Model(gamma).map, X, X)
    whitener = lower_inverse(_factor(c * K, penalty)) * np.sqrt(c)
    # The Gram matrices have zeros above the diagonal, so K gets them too.
    K = np.asfortranarray(np.tril(K))
    halves = [np.zeros_like(K), np.zeros_like(K)]
    names = ("largest_entry", "spectral_norm", "relative_error", "trace")
    measured = np.empty((len(names), runs))
    for run in range(runs):
        gram = _gram(X, n_frequencies, gamma, seed, run)
        Q = _resolvent(gram, penalty)
        halves[run % 2] += Q
        gram /= c
        gram -= K
        norms = spectral_norm(gram), spectral_norm(gram, whitener)
        measured[:, run] = max(gram.max(), -gram.min()), *norms, np.trace(Q) / n

    even, odd = (runs + 1) // 2, runs // 2
    floor = spectral_norm(halves[0] / even - halves[1] / odd) * np.sqrt(even * odd) / runs
    mean = (halves[0] + halves[1]) / runs
    theory = _resolvent(corrected_matrix(X, n_frequencies, penalty, Model(gamma)), penalty)
    limit = _resolvent(c * K, penalty)
    return dict(zip(names, measured, strict=True)), {
        "theory_error": spectral_norm(mean - theory),
        "kernel_limit_error": spectral_norm(mean - limit),
        "monte_carlo_floor": float(floor),
        "theory_trace": float(np.trace(theory) / n),
        "kernel_limit_trace": float(np.trace(limit) / n),
    }


def resolvent_traces(
    X: Array, n_frequencies: int, penalty: float, gamma: float, seed: int, runs: int
) -> tuple[Array, float]:
    """Return only tr Q/n of each run, and Theorem 1's. That takes a fraction of the time."""

    def trace(gram: Array) -> float:
        return float(np.sum(np.tril(lower_inverse(_factor(gram, penalty))) ** 2) / len(X))

    each_run = [trace(_gram(X, n_frequencies, gamma, seed, run)) for run in range(runs)]
    return np.array(each_run), trace(corrected_matrix(X, n_frequencies, penalty, Model(gamma)))


def _gram(X: Array, n_frequencies: int, gamma: float, seed: int, run: int) -> Array:
    """Return the lower triangle of one run's ΣΣᵀ/n."""
    gram = np.zeros((len(X), len(X)), order="F")
    counts = [part.stop - part.start for part in chunks(n_frequencies, BLOCK)]
    for block in draw_frequencies(Model(gamma), X.shape[1], counts, seed, run):
        gram = add_gram(gram, block.features(X).T)
    gram /= len(X)
    return gram


def _factor(K: Array, penalty: float) -> Array:
    if (factor := shifted_cholesky(K, penalty)) is None:
        raise singular_error(penalty)
    return factor


def _resolvent(K: Array, penalty: float) -> Array:
    return cholesky_inverse(_factor(K, penalty))
