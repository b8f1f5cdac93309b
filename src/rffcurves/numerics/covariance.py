"""The sample covariance of Gaussian rows: its eigenvalues and its resolvent, with their limits."""

import numpy as np
from scipy.linalg import eigvalsh

from rffcurves.core.blocks import chunks
from rffcurves.core.streams import Stream, generator
from rffcurves.numerics.kernels import singular_error
from rffcurves.numerics.linalg import Tridiagonal, add_gram, shifted_cholesky
from rffcurves.numerics.samples import Array

BLOCK = 1024


def sample_covariance(n: int, p: int, seed: int, run: int) -> Array:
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
    return np.asarray(eigvalsh(sample_covariance(n, p, seed, 0))[max(p - n, 0) :])


def resolvent_form(n: int, p: int, penalties: Array, seed: int, run: int) -> Array:
    """Return aᵀ(XᵀX/n + λI)⁻¹a for each λ, where X is normal and a has p entries of 1/√p."""
    a = np.full(p, p**-0.5)
    C = sample_covariance(n, p, seed, run)
    if shifted_cholesky(C, penalties.min() - 1e-10) is None:
        raise singular_error(penalties.min())
    return np.asarray(Tridiagonal(C).solve(a[:, None], penalties)[:, 0] @ a)


def resolvent_limit(c: float, penalties: Array) -> Array:
    """Return the limit m of `resolvent_form` as n and p grow with p/n = c.

    It is the positive root of cλm² + (1 + λ − c)m − 1 = 0. Of the two ways to write that root, each
    λ takes the one that does not subtract nearly equal numbers.
    """
    b = 1 + penalties - c
    total = np.sqrt(b * b + 4 * c * penalties) + np.abs(b)
    return np.asarray(np.where(b >= 0, 2 / total, total / (2 * c * penalties)))
