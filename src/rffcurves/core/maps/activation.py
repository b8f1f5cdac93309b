"""Features f(wᵀx) of one activation f, as in Louart, Liao and Couillet (2018).

The entries of w are normal with the variance 2γ. So wᵀx is normal with the deviation s = √(2γ)‖x‖,
which is called the row's norm here. The kernel of two rows depends only on their norms and on ρ,
the cosine of the angle between them.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.blocks import CACHED, chunks
from rffcurves.core.maps.base import Array, FeatureMap, KernelRows, squared_norms


@dataclass(frozen=True)
class Directions(KernelRows):
    unit: Array
    """Each row over its length. A row of zeros stays so, and has ρ = 0 with all others."""
    factors: Array
    """What else the map's kernel needs of each row. Both are in the precision of the blocks."""


class Activation(FeatureMap):
    @abstractmethod
    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        """Return the mean of f, the mean of f², and the `factors`, for rows of the norms `s`."""

    def prepare(self, X: Array, dtype: DTypeLike = np.float64) -> Directions:
        lengths = np.sqrt(squared_norms(X))
        mean, mean_square, factors = self.of_norms(np.sqrt(2 * self.gamma) * lengths)
        unit = np.empty(X.shape, dtype)
        np.divide(X, np.where(lengths > 0, lengths, 1)[:, None], out=unit)
        return Directions(X, mean_square, mean, unit, factors.astype(dtype, copy=False))


class ClosedForm(Activation):
    """An activation whose kernel has a formula. The others are a `Series`."""

    @abstractmethod
    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        """Return the covariance of f between rows with the cosines `rho`, which may be changed."""

    def covariance(self, a: Directions, b: Directions) -> Array:
        K: Array = a.unit @ b.unit.T
        for part in chunks(len(a), 8 * CACHED // K[:1].nbytes):
            K[part] = self.of_cosines(np.clip(K[part], -1, 1, out=K[part]), a[part], b)
        return K


def times_factors(values: Array, a: Directions, b: Directions) -> Array:
    """Multiply each entry by the one factor of its row and that of its column, in place."""
    values *= a.factors[:, None]
    values *= b.factors
    return values


def nearly_parallel(rho: Array, a: Directions, b: Directions) -> tuple[Array, Array, Array]:
    """Return the rows and columns where `rho` is near ±1, and 1 − |ρ| there to all its digits.

    That comes from the distance between the two directions, in float64.
    """
    near = np.abs(rho) > (0.99 if rho.dtype == np.float32 else 0.9999)
    i, j = np.divmod(np.flatnonzero(near), len(b))
    gaps = np.empty(len(i))
    for part in chunks(len(i), CACHED // a.X.shape[1]):
        u, v = (X / np.sqrt(squared_norms(X))[:, None] for X in (a.X[i[part]], b.X[j[part]]))
        gaps[part] = squared_norms(u - np.sign(rho[i[part], j[part], None]) * v) / 2
    return i, j, gaps


def arcsine(x: Array, i: Array, j: Array, gaps: Array) -> Array:
    """Return arcsin x, given the `gaps` 1 − |x| at (i, j).

    It is steep at ±1, where the rounding of x would cost half its digits.
    """
    found: Array = np.arcsin(x)
    found[i, j] = np.sign(x[i, j]) * (np.pi / 2 - 2 * np.arcsin(np.sqrt(gaps / 2)))
    return found
