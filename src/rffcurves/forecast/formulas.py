"""The four curves in g that describe a kernel and a target, and the errors that follow from them.

The kernel has the eigenvalues ξ over the population of rows, and the target has the squared
coefficients v² and noise of variance σ². With L = ξ/(ξ + g), the curves are

    z = Σ L      p = Σ L(1 − L)      A = σ² + Σ (1 − L) v²      B = σ² + Σ (1 − L)² v²

A fit on n rows and M features with the ridge α learns the share L of each coefficient, at the g
that solves (n − z)·g·(1 − z/M) = α. The errors are those of Simon, Karkada, Ghosh and Belkin (2024)
and of Defilippis, Loureiro and Misiakiewicz (2024), rearranged so that no digits cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from rffcurves.base.arrays import Array, chunks
from rffcurves.maps.model import Columns, Model

FAR_OUT = 1e9
"""So far beyond the eigenvalues, the curves have reached their limits."""
SPECTRUM_STEP = 0.1
"""With this step in log g, splines give five digits."""


class Points(NamedTuple):
    """Vectors with a place for each point."""

    n: Array
    """The number of training rows."""
    M: Array
    """The number of features, which may be 0 or infinite."""
    alpha: Array
    """The ridge on features whose Gram matrix tends to the kernel."""

    @classmethod
    def of(cls, n: Array, M: Array, alpha: Array) -> "Points":
        """Flatten arrays that broadcast together. No features give what an infinite α gives: 0."""
        n, M, alpha = (each.astype(float).ravel() for each in np.broadcast_arrays(n, M, alpha))
        return cls(n, np.where(M == 0, inf, M), np.where(M == 0, inf, alpha))

    @classmethod
    def in_table(cls, columns: Columns, model: Model) -> "Points":
        """Return the points of a table with `n_train` and the columns of `Grid.points`."""
        n, N = columns["n_train"], columns["n_frequencies"]
        if (alpha := columns.get("alpha")) is None:
            alpha = n * columns["penalty"] / (model.map_class.scale * np.where(N > 0, N, 1))
        return cls.of(n, model.per_frequency * N, alpha)


@dataclass(frozen=True)
class FourCurves:
    """The curves at rising values of g, on their last axis.

    A and B have a first axis too, for the copies of the targets.
    """

    log_g: Array
    z: Array
    p: Array
    A: Array
    B: Array
    rank: float = inf
    """The kernel's rank, if the curves go all the way down to their limits at g = 0."""
    clean_shift: Array | None = None
    """What a test error gains if the test labels lack the noise of the training labels."""

    def at(self, log_g: Array, curve: Array) -> Array:
        return np.asarray(CubicSpline(self.log_g, curve, axis=-1)(log_g))

    def solve(self, points: Points) -> tuple[Array, Array]:
        """Return each point's log g, held within the curves, and whether it truly lies lower."""
        z_at = CubicSpline(self.log_g, self.z)
        is_lower = _is_too_large(self.log_g[0], self.z[0], points)
        return np.where(is_lower, self.log_g[0], _bisect(z_at, self.log_g, points)), is_lower

    def guess_freedom(self, points: Points) -> Array:
        """Guess z under the curves' least g by a power law. It only serves to size a pilot."""
        least, z, power = self.log_g[0], self.z[0], min(self.p[0] / self.z[0], 1)

        def z_at(log_g: Array) -> Array:
            return np.asarray(z * np.exp(power * (least - log_g)))

        return z_at(_bisect(z_at, np.array([least - 100, least]), points))

    def errors(self, points: Points) -> Columns:
        """Return the columns as copies × points. They are NaN where the curves do not reach."""
        n, M, alpha = points
        log_g, is_lower = self.solve(points)
        z, p, A, B = (self.at(log_g, curve) for curve in (self.z, self.p, self.A, self.B))
        z, p = (np.where(alpha == inf, 0, curve) for curve in (z, p))
        B = np.maximum(B, 0)
        A = np.maximum(A, B)
        u, v = _spare_shares(z, points, log_g, is_lower | (z < np.minimum(n, M) / 2))
        s, h = factors(u, v, p, points)
        noisy = _times(A - (A - B) * s, h)
        bias = B / (v + p / n)
        # With as many rows as the kernel's rank, no ridge tames what the kernel cannot learn.
        has_noise = 1e-6 * self.A[:, -1:] < A
        is_peak = (alpha == 0) & (n == self.rank) & (n <= M) & has_noise
        variance = np.maximum(noisy - bias, 0)
        variance = np.where(is_peak, np.where(np.isinf(M), 0, inf), variance)
        shift = 0 if self.clean_shift is None else self.at(log_g, self.clean_shift)
        bias = np.where(is_peak, inf, np.maximum(bias + shift, 0))
        columns = {
            "train_mse": _times(v**2, noisy),
            "test_mse": bias + variance,
            "test_bias_squared": bias,
            "test_variance": variance,
            "population_bias_squared": np.maximum(B + shift, 0),
            "degrees_of_freedom": np.broadcast_to(z, A.shape),
        }
        is_out = is_lower & (self.rank == inf)
        return {name: np.where(is_out, np.nan, values) for name, values in columns.items()}


def spectrum_curves(eigenvalues: Array, weights: Array, noises: Array) -> FourCurves:
    """Return the curves of ξ and v², with a copy for each σ². Some ξ must be positive."""
    positive = eigenvalues[eigenvalues > 0]
    least, most = np.log([positive.min() / FAR_OUT, positive.sum() * FAR_OUT])
    log_g, parts = np.arange(least, most, SPECTRUM_STEP), []
    for part in chunks(len(log_g), 2**20 // len(eigenvalues)):
        g = np.exp(log_g[part, None])
        learned, missed = eigenvalues / (eigenvalues + g), g / (eigenvalues + g)
        z, p = learned.sum(axis=1), (learned * missed).sum(axis=1)
        parts.append([z, p, missed @ weights, missed**2 @ weights])
    z, p, A, B = np.hstack(parts)
    return FourCurves(log_g, z, p, A + noises[:, None], B + noises[:, None], rank=len(positive))


def factors(u: Array, v: Array, p: Array, points: Points) -> tuple[Array, Array]:
    """Return s and h, which make the test MSE (A − (A − B)s)h. u is 1 − z/M, and v is 1 − z/n."""
    n, M, _ = points
    with np.errstate(divide="ignore"):  # h is infinite at n = M without a ridge.
        return u / (u + p / M), (u + p / M) / (u * v + p * (v / M + u / n))


def _spare_shares(z: Array, points: Points, log_g: Array, plainly: Array) -> tuple[Array, Array]:
    """Return u = 1 − z/M and v = 1 − z/n, `plainly` or else from their product α/(ng).

    As α falls, z comes so near to the lesser of n and M that subtracting would leave no digits.
    """
    n, M, alpha = points
    ratio = np.minimum(n, M) / np.maximum(n, M)
    product = np.where(plainly, 0, alpha) / (n * np.exp(log_g))
    divisor = 1 - ratio + np.sqrt((1 - ratio) ** 2 + 4 * ratio * product)
    lesser = 2 * product / np.where(product > 0, divisor, 1)
    lesser = np.where(plainly, np.maximum(1 - z / np.minimum(n, M), 0), lesser)
    greater = 1 - ratio + ratio * lesser
    return np.where(n > M, lesser, greater), np.where(n > M, greater, lesser)


def _times(first: Array, second: Array) -> Array:
    """Multiply, with 0 × ∞ = 0."""
    return np.asarray(first * np.where(first == 0, 0, second))


def _is_too_large(log_g: Array, z: Array, points: Points) -> Array:
    n, M, alpha = points
    return np.asarray((z < np.minimum(n, M)) & ((n - z) * np.exp(log_g) * (1 - z / M) > alpha))


def _bisect(z_at: Callable[[Array], Array], ends: Array, points: Points) -> Array:
    low, high = np.full(len(points.n), ends[0]), np.full(len(points.n), ends[-1])
    for _ in range(45):
        middle = (low + high) / 2
        is_too_large = _is_too_large(middle, z_at(middle), points)
        low, high = np.where(is_too_large, low, middle), np.where(is_too_large, middle, high)
    return high
