"""Making a tile: the kernel between two panels of rows, in float32.

A tile of K₀ leaves out the products of its rows' `mean`, which are added afterwards. They can be
most of K₀, as on short rows with Fourier features, and their rounding would swamp the rest.
"""

from typing import NamedTuple

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.costs.prediction import TILE
from rffcurves.core.errors import InputError
from rffcurves.core.maps import FeatureMap
from rffcurves.core.maps.base import KernelRows, squared_norms
from rffcurves.core.maps.fourier import split_kernel
from rffcurves.numerics.samples import Array

SINGLE_EXPONENT = 15
"""Past this γ‖x‖², float32 lacks the range and the digits, and tiles are made in float64."""
NEGLIGIBLE = 1e-25
"""Smaller entries are dropped, since subnormal numbers slow a product many times over."""
LEAST, LARGEST = 1e-12, 1e15
"""With its diagonal in this range, the squares of a kernel's products fit in float32."""
EPSILON = float(np.finfo(np.float32).eps)


class RowPanel(NamedTuple):
    """A run of consecutive rows."""

    at: slice
    rows: KernelRows
    weight: Array
    mean: Array
    """`weight` times the mean of a feature, in float32."""
    variance: Array
    """The diagonal of its own tile at r₀ = 1."""
    single: Array | None = None
    """For the Gaussian kernel, √(2γ)·X in float32, if that is accurate enough."""


class WholeKernel:
    """The tiles of a map's one kernel. There is no K_sin, and r₀ stays 1."""

    def __init__(self, features: FeatureMap):
        self._map = features

    def panels(self, X: Array, weight: Array) -> list[RowPanel]:
        found = [self._panel(at, X[at], weight[at]) for at in chunks(len(X), TILE)]
        if (largest := max(panel.rows.diagonal.max() for panel in found)) > LARGEST:
            raise _out_of_range(largest)
        return found

    def rounding(self, train: list[RowPanel]) -> float:
        """Return the typical relative error of an entry, or refuse a kernel that is too small."""
        if (largest := max(panel.rows.diagonal.max() for panel in train)) < LEAST:
            raise _out_of_range(largest)
        return 2 * EPSILON

    def tiles(self, left: RowPanel, right: RowPanel, r: float | None, sine: bool) -> list[Array]:
        """Return the tile of K_cos + r K_sin unless r is None, and then that of K_sin if asked."""
        K = self._map.covariance(left.rows, right.rows)
        if left.weight.max() > 1 or right.weight.max() > 1:
            K *= np.outer(left.weight, right.weight)
        return [K if K.dtype == np.float32 else _rounded(K)]

    def among(self, X: Array, r: float) -> Array:
        """Return K₀ among a few rows, in float64."""
        return self._map.between(X, X)

    def _panel(self, at: slice, X: Array, weight: Array) -> RowPanel:
        with np.errstate(over="ignore"):  # Such rows are refused.
            rows = self._map.prepare(X, np.float32)
            variance = weight**2 * (rows.diagonal - rows.mean**2)
            return RowPanel(at, rows, weight, (weight * rows.mean).astype(np.float32), variance)


class SplitKernel(WholeKernel):
    """The tiles of K_cos and K_sin, the two parts of the Gaussian kernel."""

    def rounding(self, train: list[RowPanel]) -> float:
        squares = np.hstack([squared_norms(panel.rows.X) for panel in train])
        single = any(panel.single is not None for panel in train)
        return EPSILON * (1 + single * self._map.gamma * float(squares.mean()))

    def tiles(self, left: RowPanel, right: RowPanel, r: float | None, sine: bool) -> list[Array]:
        if left.single is None or right.single is None:
            return self._in_float64(left, right, r, sine)
        # With g = 2γ x·x′, the kernels are cosh g and sinh g times the two rows' means.
        g, tiles = left.single @ right.single.T, []
        if r is not None:
            tiles.append(np.expm1(g) if r == 1 else 2 * np.sinh(g / 2) ** 2 + float(r) * np.sinh(g))
        if sine:
            tiles.append(np.sinh(g, out=g))
        for tile in tiles:
            tile *= left.mean[:, None]
            tile *= right.mean
        return tiles

    def among(self, X: Array, r: float) -> Array:
        cos, sin = split_kernel(X, X, self._map.gamma)
        return cos + r * sin

    def _in_float64(
        self, left: RowPanel, right: RowPanel, r: float | None, sine: bool
    ) -> list[Array]:
        cos, sin = split_kernel(left.rows.X, right.rows.X, self._map.gamma)
        weights = np.outer(left.weight, right.weight)
        tiles = [K * weights for K in ([] if r is None else [cos + r * sin]) + [sin] * sine]
        if r is not None:
            tiles[0] -= np.outer(left.mean.astype(float), right.mean)
        return [_rounded(K) for K in tiles]

    def _panel(self, at: slice, X: Array, weight: Array) -> RowPanel:
        exponents, single = self._map.gamma * squared_norms(X), None
        if exponents.max() <= SINGLE_EXPONENT:
            single = (np.sqrt(2 * self._map.gamma) * X).astype(np.float32)
        mean = (weight * np.exp(-exponents)).astype(np.float32)
        variance = -(weight**2) * np.expm1(-2 * exponents)
        return RowPanel(at, self._map.prepare(X), weight, mean, variance, single)


def tile_maker(features: FeatureMap) -> WholeKernel:
    is_split = features.parts == 2 and features.kernel_name == "gaussian"
    return SplitKernel(features) if is_split else WholeKernel(features)


def _rounded(K: Array) -> Array:
    return np.where(abs(K) < NEGLIGIBLE, 0, K).astype(np.float32)


def _out_of_range(size: float) -> InputError:
    return InputError(
        f'method="iterative" works in float32, and needs k(x, x) between {LEAST:g} and '
        f'{LARGEST:g}, but its largest value is {size:.1g}. Scale the rows, or use method="exact".'
    )
