"""Random Fourier features (Rahimi and Recht, 2007), of three kernels that depend on x − x′."""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.base.arrays import CACHED, Array, chunks
from rffcurves.maps.base import FeatureMap, KernelRows, squared_norms

ENTRIES = 2**14
STEP = 2 * np.pi / ENTRIES
LARGEST_ANGLE = 1e3
"""Dividing an angle by `STEP` rounds it once more. Beyond this, that would show."""
LARGE_EXPONENT = 1e3
"""Once γ‖x‖² is over this, ‖x‖² + ‖x′‖² − 2x·x′ gives too few digits of a squared distance."""


def cosines_and_sines(angles: Array) -> Array:
    """Return a matrix of twice the columns, with each angle's cosine before its sine."""
    found = np.empty((len(angles), 2 * angles.shape[1]), angles.dtype)
    for part in chunks(len(angles), CACHED // 4 // max(angles.shape[1], 1)):
        some, into = angles[part], found[part]
        if angles.dtype == np.float64 and np.abs(some).max(initial=0) < LARGEST_ANGLE:
            _from_table(some, into)
        else:
            into[:, 0::2], into[:, 1::2] = np.cos(some), np.sin(some)
    return found


def _from_table(angles: Array, into: Array) -> None:
    """Without AVX-512, NumPy takes them one at a time, which cost a tenth of a simulation.

    Here exp(iz) is the table's nearest entry times exp(ix), for an x so small that two terms of
    each series give all its digits.
    """
    rest = angles * (1 / STEP)
    nearest = np.rint(rest)
    rest -= nearest
    entries = nearest.astype(np.intp)
    entries &= ENTRIES - 1
    squared = np.multiply(rest, rest, out=nearest)
    np.add(squared * (-(STEP**2) / 2), 1, out=into[:, 0::2])
    squared *= -(STEP**3) / 6
    squared += STEP
    np.multiply(squared, rest, out=into[:, 1::2])
    waves = into.view(complex)
    waves *= _table().take(entries)


@cache
def _table() -> Array:
    # The second half holds the negative angles, which are then as accurate as the positive ones.
    return np.exp(2j * np.pi * np.fft.fftfreq(ENTRIES))


class Fourier(FeatureMap):
    parts, bound = 2, 1.0

    def draw(self, rng: np.random.Generator, count: int, columns: int) -> Array:
        """The law of a frequency is the Fourier transform of the kernel."""
        if self.kernel_name == "laplacian":
            return self.gamma * rng.standard_cauchy((count, columns))
        if self.kernel_name == "cauchy":
            return rng.laplace(scale=np.sqrt(self.gamma), size=(count, columns))
        return super().draw(rng, count, columns)

    def prepare(self, X: Array, dtype: DTypeLike = np.float64) -> KernelRows:
        return KernelRows(X, np.ones(len(X)), np.zeros(len(X)))

    def covariance(self, a: KernelRows, b: KernelRows) -> Array:
        return KERNELS[self.kernel_name](a.X, b.X, self.gamma)

    def own_parts(self, X: Array) -> tuple[Array, Array]:
        return diagonal_parts(self.gamma * squared_norms(X))


class CosSin(Fourier):
    """Cosines and sines alternate, so that the features at N are the first of those at more."""

    name, formula, per_frequency = "cos_sin", "cos z and sin z", 2

    def activate(self, projections: Array) -> Array:
        return cosines_and_sines(projections)


class Phase(Fourier):
    name, scale = "phase", 0.5
    formula = "cos(z + b) with a random phase b, as in scikit-learn's `RBFSampler`"

    def draw_phases(self, rng: np.random.Generator, count: int) -> Array:
        return rng.uniform(0, 2 * np.pi, count)

    def activate(self, projections: Array) -> Array:
        if projections.dtype == np.float32:
            return np.asarray(np.cos(projections, out=projections))
        for part in chunks(len(projections), CACHED // max(projections.shape[1], 1)):
            projections[part] = cosines_and_sines(projections[part])[:, ::2]
        return projections


def split_kernel(
    A: Array, B: Array, gamma: float, products: Array | None = None
) -> tuple[Array, Array]:
    """Return the two parts of the Gaussian kernel k between the rows of `A` and those of `B`.

    K_cos has the entries (k(a − b) + k(a + b))/2, which is the mean of cos(wᵀa)cos(wᵀb) over the
    frequencies w. K_sin has (k(a − b) − k(a + b))/2, the same for the sines. They add up to the
    kernel. `products` is `A @ B.T`, if the caller has it, and is overwritten.
    """
    g = A @ B.T if products is None else products
    g *= 2 * gamma
    half_a, half_b = gamma * squared_norms(A), gamma * squared_norms(B)
    exact = max(half_a.max(), half_b.max()) > LARGE_EXPONENT
    cos = np.empty_like(g)
    for rows in chunks(len(A), CACHED // len(B)):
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


def diagonal_parts(exponents: Array) -> tuple[Array, Array]:
    """Return the diagonals of K_cos and K_sin, from γ‖x‖²."""
    sin = -0.5 * np.expm1(-4 * exponents)
    return 1 - sin, sin


def _gaussian(A: Array, B: Array, gamma: float) -> Array:
    half_a, half_b = gamma * squared_norms(A), gamma * squared_norms(B)
    if max(half_a.max(), half_b.max()) > LARGE_EXPONENT:
        return np.asarray(np.exp(-gamma * _distances(A, B, "sqeuclidean")))
    K = A @ B.T
    for rows in chunks(len(A), CACHED // len(B)):
        np.exp(2 * gamma * K[rows] - half_a[rows, None] - half_b, out=K[rows])
    return np.asarray(K)


def _laplacian(A: Array, B: Array, gamma: float) -> Array:
    return np.asarray(np.exp(-gamma * _distances(A, B, "cityblock")))


def _cauchy(A: Array, B: Array, gamma: float) -> Array:
    K = np.empty((len(A), len(B)))
    for row, a in zip(K, A, strict=True):
        row[:] = np.prod(1 / (1 + gamma * (B - a) ** 2), axis=1)
    return K


def _distances(A: Array, B: Array, metric: str) -> Array:
    from scipy.spatial.distance import cdist  # Slow to import, and seldom needed.

    return np.asarray(cdist(A, B, metric))


KERNELS = {"gaussian": _gaussian, "laplacian": _laplacian, "cauchy": _cauchy}
