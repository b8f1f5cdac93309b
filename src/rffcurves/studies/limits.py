"""How a sample covariance and the features' Gram matrix approach their limits."""

import numpy as np
from scipy.linalg import eigvalsh

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.linalg import (
    Tridiagonal,
    add_gram,
    cholesky_inverse,
    cholesky_so_far,
    lower_inverse,
    spectral_norm,
)
from rffcurves.base.streams import Stream, generator
from rffcurves.maps.model import Columns, Model
from rffcurves.studies.spectrum import BLOCK, run_grams
from rffcurves.theory.problem import singular_error
from rffcurves.theory.solve import corrected_matrix


def _sample_covariance(n: int, p: int, seed: int, run: int) -> Array:
    """Return the lower triangle of XᵀX/n, for n × p standard normal X."""
    rng = generator(seed, Stream.GAUSSIAN_DATA, run)
    C = np.zeros((p, p), order="F")
    for part in chunks(n, BLOCK):
        C = add_gram(C, rng.standard_normal((part.stop - part.start, p)))
    C /= n
    return C


def marchenko_pastur_density(x: Array, c: float) -> Array:
    """The limiting density of the non-zero eigenvalues, at c = p/n. Its mass is min(1, 1/c)."""
    inside = np.maximum(((1 + np.sqrt(c)) ** 2 - x) * (x - (1 - np.sqrt(c)) ** 2), 0)
    return np.asarray(np.divide(np.sqrt(inside), 2 * np.pi * c * x, np.zeros(len(x)), where=x > 0))


def covariance_eigenvalues(n: int, p: int, seed: int) -> Array:
    """Return the min(n, p) eigenvalues of a sample covariance that are not 0."""
    return np.asarray(eigvalsh(_sample_covariance(n, p, seed, 0))[max(p - n, 0) :])


def resolvent_form(n: int, p: int, penalties: Array, seed: int, run: int) -> Array:
    """Return aᵀ(XᵀX/n + λI)⁻¹a for each λ, where X is normal and a has p entries of 1/√p."""
    a = np.full(p, p**-0.5)
    C = Tridiagonal(_sample_covariance(n, p, seed, run))
    if C.smallest_eigenvalue() + penalties.min() <= 1e-10:
        raise singular_error(penalties.min())
    return np.asarray(C.solve(a[:, None], penalties)[:, 0] @ a)


def resolvent_limit(c: float, penalties: Array) -> Array:
    """Return the limit m of `resolvent_form` as n and p grow with p/n = c.

    It is the positive root of cλm² + (1 + λ − c)m − 1 = 0. Of the two ways to write that root, each
    λ takes the one that does not subtract nearly equal numbers.
    """
    b = 1 + penalties - c
    total = np.sqrt(b * b + 4 * c * penalties) + np.abs(b)
    return np.asarray(np.where(b >= 0, 2 / total, total / (2 * c * penalties)))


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
    n, c, model = len(X), n_frequencies / len(X), Model(gamma)
    # Of each symmetric matrix here only the lower triangle is kept, with zeros above it.
    K = np.asfortranarray(np.tril(model.map.between(X, X)))
    whitener = lower_inverse(_factor(c * K, penalty)) * np.sqrt(c)
    halves = [np.zeros_like(K), np.zeros_like(K)]
    names = ("largest_entry", "spectral_norm", "relative_error", "trace")
    measured = np.empty((len(names), runs))
    for run in range(runs):
        [gram] = run_grams(X, model, [n_frequencies], seed, run)
        Q = _resolvent(gram, penalty)
        halves[run % 2] += Q
        gram /= c
        gram -= K
        norms = spectral_norm(gram), spectral_norm(gram, whitener)
        measured[:, run] = max(gram.max(), -gram.min()), *norms, np.trace(Q) / n

    even, odd = (runs + 1) // 2, runs // 2
    floor = spectral_norm(halves[0] / even - halves[1] / odd) * np.sqrt(even * odd) / runs
    mean = (halves[0] + halves[1]) / runs
    theory = _resolvent(np.tril(corrected_matrix(X, n_frequencies, penalty, model)), penalty)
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

    def trace(lower: Array) -> float:
        inverse = lower_inverse(_factor(lower, penalty))
        return float(np.einsum("ij,ij", inverse, inverse) / len(X))

    grams = (run_grams(X, Model(gamma), [n_frequencies], seed, run) for run in range(runs))
    predicted = trace(np.tril(corrected_matrix(X, n_frequencies, penalty, Model(gamma))))
    return np.array([trace(gram) for [gram] in grams]), predicted


def _factor(lower: Array, penalty: float) -> Array:
    factor, size = cholesky_so_far(lower, penalty, clean=False)
    if size < len(lower):
        raise singular_error(penalty)
    return factor


def _resolvent(lower: Array, penalty: float) -> Array:
    return cholesky_inverse(_factor(lower, penalty), whole=False)
