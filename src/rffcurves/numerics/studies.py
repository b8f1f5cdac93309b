"""Random matrix experiments that are not error curves."""

import numpy as np
from scipy.linalg import blas, cho_solve, eigvalsh

from rffcurves.core.model import Model
from rffcurves.numerics.features import draw_frequencies
from rffcurves.numerics.kernels import kernel_matrix, shifted_cholesky, singular_error
from rffcurves.numerics.ridge import shifted_solves
from rffcurves.numerics.samples import Array, Columns, chunks
from rffcurves.numerics.streams import Stream, generator
from rffcurves.numerics.theory.solve import corrected_matrix

BLOCK = 1024


def sample_covariance(n: int, p: int, seed: int, run: int) -> Array:
    """Return the lower triangle of XᵀX/n, for n × p standard normal X."""
    rng = generator(seed, Stream.GAUSSIAN_DATA, run)
    C = np.zeros((p, p), order="F")
    for part in chunks(n, BLOCK):
        X = rng.standard_normal((part.stop - part.start, p))
        C = blas.dsyrk(1 / n, X.T, beta=1, c=C, lower=1, overwrite_c=1)
    return C


def marchenko_pastur_density(x: Array, c: float) -> Array:
    """The limiting density of the non-zero eigenvalues, at c = p/n. Its mass is min(1, 1/c)."""
    inside = np.maximum(((1 + np.sqrt(c)) ** 2 - x) * (x - (1 - np.sqrt(c)) ** 2), 0)
    return np.asarray(np.divide(np.sqrt(inside), 2 * np.pi * c * x, np.zeros(len(x)), where=x > 0))


def covariance_eigenvalues(n: int, p: int, seed: int) -> Array:
    """Return the min(n, p) eigenvalues of a sample covariance that are not 0."""
    return np.asarray(eigvalsh(sample_covariance(n, p, seed, 0))[max(p - n, 0) :])


def resolvent_form(n: int, p: int, penalties: Array, seed: int, run: int) -> Array:
    """Return aᵀ(XᵀX/n + λI)⁻¹a for each λ, with a the unit vector of equal entries."""
    a = np.full(p, p**-0.5)
    C = sample_covariance(n, p, seed, run)
    if shifted_cholesky(C, penalties.min() - 1e-10) is None:
        raise singular_error(penalties.min())
    return np.asarray(shifted_solves(C, a, penalties) @ a)


def resolvent_limit(c: float, penalties: Array) -> Array:
    """Return the positive root of cλm² + (1 + λ − c)m − 1 = 0, in a form that does not cancel."""
    b = 1 + penalties - c
    total = np.sqrt(b * b + 4 * c * penalties) + np.abs(b)
    return np.asarray(np.where(b >= 0, 2 / total, total / (2 * c * penalties)))


def kernel_convergence(
    X: Array, n_frequencies: int, penalty: float, gamma: float, seed: int, runs: int
) -> tuple[Columns, dict[str, float]]:
    """Measure ΣΣᵀ/N − K in each run, and the mean of Q = (ΣΣᵀ/n + λI)⁻¹ against its predictions.

    The Monte Carlo floor is the part of either error that finitely many runs explain. It is
    estimated from the difference between the means of the even and of the odd runs.
    """
    n = len(X)
    K = kernel_matrix(X, X, "gaussian", gamma)
    counts = [part.stop - part.start for part in chunks(n_frequencies, BLOCK)]
    halves, gaps = np.zeros((2, n, n)), np.empty((2, runs))
    for run in range(runs):
        gram = np.zeros((n, n))
        for block in draw_frequencies(Model(gamma), X.shape[1], counts, seed, run):
            features = block.features(X)
            gram += features @ features.T
        difference = gram / n_frequencies - K
        gaps[:, run] = np.abs(difference).max(), _spectral_norm(difference)
        halves[run % 2] += _resolvent(gram / n, penalty)

    even, odd = (runs + 1) // 2, runs // 2
    mean = halves.sum(axis=0) / runs
    floor = _spectral_norm(halves[0] / even - halves[1] / odd) * np.sqrt(even * odd) / runs
    corrected = corrected_matrix(X, n_frequencies, penalty, gamma)
    return {"largest_entry": gaps[0], "spectral_norm": gaps[1]}, {
        "theory_error": _spectral_norm(mean - _resolvent(corrected, penalty)),
        "kernel_limit_error": _spectral_norm(mean - _resolvent(n_frequencies / n * K, penalty)),
        "monte_carlo_floor": float(floor),
    }


def _resolvent(K: Array, penalty: float) -> Array:
    if (factor := shifted_cholesky(K, penalty)) is None:
        raise singular_error(penalty)
    return np.asarray(cho_solve((factor, True), np.eye(len(K)), check_finite=False))


def _spectral_norm(symmetric: Array) -> float:
    return float(np.abs(eigvalsh(symmetric, check_finite=False)).max())
