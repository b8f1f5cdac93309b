"""Products with the kernel matrices in float32, a square tile at a time.

A tile of K₀ leaves out the products of its rows' `mean`, which are added afterwards. They can be
most of K₀, as on short rows with Fourier features, and their rounding would swamp the rest.

Tiles have one size and are added up in one order, and those that are made again are rounded like
those that are kept. So a result does not depend on how many are kept.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.errors import InputError
from rffcurves.iterative.cost import TILE
from rffcurves.maps.base import KernelRows, squared_norms
from rffcurves.maps.fourier import split_kernel
from rffcurves.maps.model import FeatureMap
from rffcurves.theory.problem import Distinct

SINGLE_EXPONENT = 15
"""Past this γ‖x‖², float32 lacks the range and the digits, and tiles are made in float64."""
LEAST_ENTRY = 1e-25
"""Smaller entries are dropped, since subnormal numbers slow a product many times over."""
LEAST, LARGEST = 1e-12, 1e15
"""With its diagonal in this range, the squares of a kernel's products fit in float32."""
EPSILON = float(np.finfo(np.float32).eps)
LEVELS = 2**16 - 1
STRIP = 24
SMALL_PRODUCT = 100**3
"""Up to this many multiplications, OpenBLAS on AVX-512 does not first copy the operands."""
SLAB = 32
"""Tiles are kept in arrays of this many. Unlike smaller ones, those go back to the system at once
when they are freed."""
Product = TypeVar("Product")
FILL = 0.95
"""Tiles take this share of the spare memory. Under `ulimit -v`, the BLAS's buffers count too."""


class _Panel(NamedTuple):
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


class _WholeKernel:
    """The tiles of a map's one kernel. There is no K_sin, and r₀ stays 1."""

    def __init__(self, features: FeatureMap):
        self._map = features

    def panels(self, X: Array, weight: Array) -> list[_Panel]:
        found = [self._panel(at, X[at], weight[at]) for at in chunks(len(X), TILE)]
        if (largest := max(panel.rows.diagonal.max() for panel in found)) > LARGEST:
            raise _out_of_range(largest)
        return found

    def rounding(self, train: list[_Panel]) -> float:
        """Return the typical relative error of an entry, or refuse a kernel that is too small."""
        if (largest := max(panel.rows.diagonal.max() for panel in train)) < LEAST:
            raise _out_of_range(largest)
        return 2 * EPSILON

    def tiles(self, left: _Panel, right: _Panel, r: float | None, sine: bool) -> list[Array]:
        """Return the tile of K_cos + r K_sin unless r is None, and then that of K_sin if asked."""
        K = self._map.covariance(left.rows, right.rows)
        if left.weight.max() > 1 or right.weight.max() > 1:
            K *= np.outer(left.weight, right.weight)
        return [K if K.dtype == np.float32 else _rounded(K)]

    def among(self, X: Array, r: float) -> Array:
        """Return K₀ among a few rows, in float64."""
        return self._map.between(X, X)

    def _panel(self, at: slice, X: Array, weight: Array) -> _Panel:
        with np.errstate(over="ignore"):  # Such rows are refused.
            rows = self._map.prepare(X, np.float32)
            variance = weight**2 * (rows.diagonal - rows.mean**2)
            return _Panel(at, rows, weight, (weight * rows.mean).astype(np.float32), variance)


class _SplitKernel(_WholeKernel):
    """The tiles of K_cos and K_sin, the two parts of the Gaussian kernel."""

    def rounding(self, train: list[_Panel]) -> float:
        squares = np.hstack([squared_norms(panel.rows.X) for panel in train])
        single = any(panel.single is not None for panel in train)
        return EPSILON * (1 + single * self._map.gamma * float(squares.mean()))

    def tiles(self, left: _Panel, right: _Panel, r: float | None, sine: bool) -> list[Array]:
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

    def _in_float64(self, left: _Panel, right: _Panel, r: float | None, sine: bool) -> list[Array]:
        cos, sin = split_kernel(left.rows.X, right.rows.X, self._map.gamma)
        weights = np.outer(left.weight, right.weight)
        tiles = [K * weights for K in ([] if r is None else [cos + r * sin]) + [sin] * sine]
        if r is not None:
            tiles[0] -= np.outer(left.mean.astype(float), right.mean)
        return [_rounded(K) for K in tiles]

    def _panel(self, at: slice, X: Array, weight: Array) -> _Panel:
        exponents, single = self._map.gamma * squared_norms(X), None
        if exponents.max() <= SINGLE_EXPONENT:
            single = (np.sqrt(2 * self._map.gamma) * X).astype(np.float32)
        mean = (weight * np.exp(-exponents)).astype(np.float32)
        variance = -(weight**2) * np.expm1(-2 * exponents)
        return _Panel(at, self._map.prepare(X), weight, mean, variance, single)


def _rounded(K: Array) -> Array:
    return np.where(abs(K) < LEAST_ENTRY, 0, K).astype(np.float32)


def _out_of_range(size: float) -> InputError:
    return InputError(
        f'method="iterative" works in float32, and needs k(x, x) between {LEAST:g} and '
        f'{LARGEST:g}, but its largest value is {size:.1g}. Scale the rows, or use method="exact".'
    )


class _Tile(NamedTuple):
    """The matrix `low` + `step` × `values`."""

    values: Array
    low: float = 0
    step: float = 1


class Tiles:
    """The kernels of the training rows, and of one test set against them.

    If `compact`, K₀ takes half the memory: each entry is divided by the deviations of its two
    rows, and the correlations of each tile are rounded to 16 bits between their least and largest.
    """

    def __init__(self, train: Distinct, features: FeatureMap, threads: int, *, compact: bool):
        is_split = features.parts == 2 and features.kernel_name == "gaussian"
        self._maker = _SplitKernel(features) if is_split else _WholeKernel(features)
        self.features, self.compact, self._distinct = features, compact, train
        self.n, self._train = len(train.X), self._maker.panels(train.X, train.weight)
        self._threads, self._is_first_product = threads, True
        self._test: list[_Panel] = []
        self._slabs: list[Array] = []
        self._kept: dict[int, _Tile] = {}
        self._steps: dict[int, float] = {}
        self.r = 1.0
        """r₀."""
        self.rounding = self._maker.rounding(self._train)
        """The typical relative error of an entry in float32."""
        self.variance = np.hstack([panel.variance for panel in self._train])
        least = 1e-6 * self.variance.max() + 1e-30
        self._deviation = np.sqrt(np.maximum(self.variance, least)).astype(np.float32)
        self.nearest, self.correlation = np.arange(self.n), np.zeros(self.n, np.float32)
        """For each row, the earlier row whose features are most correlated with its own. The first
        product with K₀ finds them."""

    @property
    def compact_error(self) -> float:
        """The standard deviation of the error that 16 bits add to a usual entry, or else 0."""
        step = np.sqrt(np.mean(np.square([*self._steps.values()] or 0)))
        return float(step / np.sqrt(12) * self.variance.mean())

    def use_float32(self) -> None:
        self.compact, self._slabs, self._kept, self._steps = False, [], {}, {}

    def keep_within(self, memory: float) -> None:
        """From now on, keep as many of K₀'s first tiles as fit in so many bytes."""
        area, panels = len(self._train[0].weight) ** 2, len(self._train)
        count, kind = panels * (panels + 1) // 2, np.dtype("u2" if self.compact else "f4")
        sizes = [min(SLAB, count - first) for first in range(0, count, SLAB)]
        fitting = int(np.sum(kind.itemsize * area * np.cumsum(sizes) <= FILL * memory))
        self._kept = {index: tile for index, tile in self._kept.items() if index < SLAB * fitting}
        del self._slabs[fitting:]
        self._slabs += [np.empty((size, area), kind) for size in sizes[len(self._slabs) : fitting]]

    def move_to(self, r: float) -> None:
        """Change r₀, which makes the kept tiles useless."""
        if r != self.r:
            self.r, self._kept = r, {}

    def use_test_rows(self, X: Array) -> None:
        self._test = self._maker.panels(X, np.ones(len(X)))

    def among(self, rows: Array) -> Array:
        """Return K₀ among a few training rows, in float64."""
        weight = self._distinct.weight[rows]
        return np.asarray(
            self._maker.among(self._distinct.X[rows], self.r) * np.outer(weight, weight)
        )

    def times(self, V: Array, *, sine: bool = False) -> Array:
        """Return K₀V, or else K_sin V, from the tiles of one triangle."""
        scale = self._deviation[:, None] if self.compact and not sine else 1
        blocks = np.split(scale * V, [panel.at.start for panel in self._train[1:]])
        sums = [block.sum(axis=0) for block in blocks]

        def part(i: int) -> Array:
            own = self._train[i].at
            found = np.zeros((own.stop, V.shape[1]), np.float32)
            for j, other in enumerate(self._train[: i + 1]):
                values, low, step = _Tile(self._sine_tile(i, j)) if sine else self._tile(i, j)
                # Converted, a tile is in the cache for both products, which pays for converting.
                values = values.astype(np.float32, copy=False)
                found[own] += _product(_Tile(values, low, step), blocks[j], sums[j])
                if j < i:
                    found[other.at] += _product(_Tile(values.T, low, step), blocks[i], sums[i])
            return found

        total = np.zeros(V.shape, np.float32)
        for found in self._map(part, reversed(range(len(self._train)))):
            total[: len(found)] += found
        self._is_first_product &= sine
        return total if sine else scale * total + _mean_term(self._train, self._train, V)

    def project_sine(self, basis: Array) -> Array:
        """Return ΦᵀK_sinΦ, for `basis` = Φᵀ. Symmetry halves the work."""

        def part(i: int) -> Array:
            own = basis[:, self._train[i].at]
            lower = self._sine_tile(i, i) @ own.T / 2
            for j, other in enumerate(self._train[:i]):
                lower += self._sine_tile(i, j) @ basis[:, other.at].T
            return np.asarray(own @ lower)

        half = np.zeros((len(basis), len(basis)))
        for found in self._map(part, reversed(range(len(self._train)))):
            half += found
        return half + half.T

    def from_test(self, G: Array) -> Array:
        """Return K̂₀ᵀG."""

        def part(train: _Panel) -> Array:
            make = partial(self._maker.tiles, right=train, r=self.r, sine=False)
            return np.asarray(sum(make(test)[0].T @ G[test.at] for test in self._test))

        found = np.vstack(list(self._map(part, self._train)))
        found += _mean_term(self._train, self._test, G)
        return found

    def to_test(self, basis: Array, *, sine: bool) -> Array:
        """Return K̂₀Φ along a first axis, followed by K̂_sinΦ if `sine`."""
        found = np.zeros((1 + sine, self._test[-1].at.stop, len(basis)), np.float32)

        def fill(test: _Panel) -> None:
            for train in self._train:
                tiles = self._maker.tiles(test, train, self.r, sine)
                for total, tile in zip(found, tiles, strict=True):
                    total[test.at] += tile @ basis[:, train.at].T

        found[0] = _mean_term(self._test, self._train, basis.T)
        list(self._map(fill, self._test))
        return found

    def _tile(self, i: int, j: int) -> _Tile:
        """Return a tile of K₀ in the lower triangle."""
        if kept := self._kept.get(_index(i, j)):
            return kept
        return self._take(i, j, *self._maker.tiles(self._train[i], self._train[j], self.r, False))

    def _sine_tile(self, i: int, j: int) -> Array:
        """Return a tile of K_sin. That of K₀ costs little more, and is made too if it has room."""
        has_room = _index(i, j) < SLAB * len(self._slabs) and _index(i, j) not in self._kept
        r = self.r if has_room else None
        *whole, sine = self._maker.tiles(self._train[i], self._train[j], r, True)
        if whole:
            self._take(i, j, *whole)
        return sine

    def _take(self, i: int, j: int, K: Array) -> _Tile:
        """Take in a new tile of K₀: look for neighbours, round it, and keep it if it has room."""
        rows, columns, index, tile = self._train[i].at, self._train[j].at, _index(i, j), _Tile(K)
        if self._is_first_product or self.compact:
            correlations = K / self._deviation[columns]
            correlations /= self._deviation[rows, None]
        if self._is_first_product:
            sizes = np.abs(np.tril(correlations, -1) if i == j else correlations)
            best = sizes.argmax(axis=1)
            found, known = sizes[np.arange(len(best)), best], self.correlation[rows]
            np.copyto(self.nearest[rows], columns.start + best, where=found > known)
            np.maximum(known, found, out=known)
        if self.compact:
            tile = _in_16_bits(correlations, symmetric=i == j)
            self._steps[index] = tile.step
        if index < SLAB * len(self._slabs):
            place = self._slabs[index // SLAB][index % SLAB, : K.size].reshape(K.shape)
            place[:] = tile.values
            self._kept[index] = tile._replace(values=place)
        return tile

    @cached_property
    def _blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def _map(self, task: Callable[..., Product], items: Iterable[object]) -> Iterator[Product]:
        """Run whole tasks side by side, since the BLAS's threads would idle during the exp."""
        if self._threads == 1 or len(self._train) < 2 * self._threads:
            yield from map(task, items)
            return
        # With MKL or OpenMP a limit holds only in the thread that sets it, so each worker sets it.
        single = partial(self._blas.limit, limits=1)
        with single(), ThreadPoolExecutor(self._threads, initializer=single) as pool:
            yield from pool.map(task, items)


def _index(i: int, j: int) -> int:
    return i * (i + 1) // 2 + j


def _in_16_bits(K: Array, *, symmetric: bool) -> _Tile:
    """Round `K`, which is overwritten. The `values` are whole numbers, but still in float32."""
    if symmetric:  # Or else an entry and its mirror image could be rounded apart.
        K = (K + K.T) / 2
    low = float(K.min())
    step = (float(K.max()) - low) / LEVELS + LEAST_ENTRY
    K -= low
    K /= step
    return _Tile(np.rint(K, out=K), low, step)


def _mean_term(left: list[_Panel], right: list[_Panel], V: Array) -> Array:
    """Return the part of K₀V that the tiles leave out. Its sums are taken in float64."""
    sums = sum(panel.mean.astype(float) @ V[panel.at] for panel in right)
    return np.outer(np.hstack([panel.mean for panel in left]), np.asarray(sums, np.float32))


def _product(tile: _Tile, V: Array, sums: Array) -> Array:
    """Return tile @ V, given V's column `sums`. If V is narrow, strips save copying the tile."""
    K, low, step = tile
    in_strips = not len(K) % STRIP and STRIP * V.size <= SMALL_PRODUCT
    found: Array = ((K.reshape(-1, STRIP, len(V)) if in_strips else K) @ V).reshape(len(K), -1)
    if (low, step) != (0, 1):
        found *= step
        found += low * sums
    return found
