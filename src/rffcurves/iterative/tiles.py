"""Products with a kernel matrix that is made, or kept, a tile at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.errors import InputError
from rffcurves.base.linalg import eigendecompose
from rffcurves.iterative.cost import TILE
from rffcurves.maps.base import KernelRows, squared_norms
from rffcurves.maps.fourier import split_kernel
from rffcurves.maps.model import FeatureMap
from rffcurves.theory.problem import Distinct

# The tiny eigenvalues that nearly repeated rows give the kernel, and that a basis finds last.
#
# Two rows at a distance d give an eigenvalue of about d². If their targets differ, it can rule the
# fit at a small penalty, while the basis seems to have converged without it. Its eigenvector lies
# almost wholly on those rows, so it shows in the kernel among them, which is small enough for
# float64.
#
# Closeness is the kernel's: for `relu`, rows on one ray are close, and for `tanh`, x and −x are. A
# row whose features are all nearly constant does the same harm alone.


CLOSE = 0.1
"""A pair of rows is close if its eigenvalue is under this share of that of a usual pair."""
USUAL = 0.9
"""The quantile of the rows that counts as usual. It is high, since most rows may be copies."""
GROUP = 64
"""Close pairs are decomposed this many at a time."""


class Neighbours:
    """For each row, the earlier row whose features are most correlated with its own."""

    def __init__(self, variance: Array):
        self.variance, self.nearest = variance, np.arange(len(variance))
        self.correlation = np.zeros(len(variance), np.float32)
        least = 1e-6 * variance.max() + 1e-30
        self._scale = (np.maximum(variance, least) ** -0.5).astype(np.float32)

    def look_at(self, tile: Array, rows: slice, columns: slice) -> None:
        """Take in a tile of the covariance from the lower triangle."""
        sizes = np.abs(np.tril(tile, -1) if rows == columns else tile)
        sizes *= self._scale[columns]
        best = sizes.argmax(axis=1)
        found = sizes[np.arange(len(best)), best] * self._scale[rows]
        np.copyto(self.nearest[rows], columns.start + best, where=found > self.correlation[rows])
        np.maximum(self.correlation[rows], found, out=self.correlation[rows])


class CloseRows:
    """The small eigenvalues of K₀ among close rows. `among` gives K₀ on some rows."""

    def __init__(self, neighbours: Neighbours, among: Callable[[Array], Array]):
        gaps, variance = 1 - neighbours.correlation, neighbours.variance
        close = CLOSE * max(float(np.quantile(gaps, USUAL)), 1e-5)
        small = close * float(np.quantile(variance, USUAL))
        is_close, is_faint, nearest = gaps < close, variance < small, neighbours.nearest
        nearest = np.where(is_faint & ~is_close, is_faint.argmax(), nearest)
        self._groups, found = [], [np.empty(0)]
        for rows in _groups(nearest, is_close | is_faint):
            values, vectors = eigendecompose(among(rows))
            rounding = np.finfo(float).eps * values[-1] + 1e-100
            found.append(np.maximum(values[values < small], rounding))
            self._groups.append((rows, vectors[:, values < small].astype(np.float32)))
        self.values = np.hstack(found)

    def along(self, block: Array) -> Array:
        """Return the coordinates of a block's columns along the eigenvectors."""
        parts = [vectors.T @ block[rows] for rows, vectors in self._groups]
        return np.vstack([np.empty((0, block.shape[1])), *parts])


def _groups(nearest: Array, is_close: Array) -> list[Array]:
    """Return the rows of the close pairs, in groups that keep a cluster of rows together.

    Each row's `nearest` is no later row, so following them leads to the first row of a cluster.
    """
    first = np.where(is_close, nearest, np.arange(len(nearest)))
    while (first != first[first]).any():
        first = first[first]
    rows = np.flatnonzero(is_close)
    rows = rows[np.argsort(first[rows], kind="stable")]
    return [np.union1d(rows[at], nearest[rows[at]]) for at in chunks(len(rows), GROUP)]


# Making a tile: the kernel between two panels of rows, in float32.
#
# A tile of K₀ leaves out the products of its rows' `mean`, which are added afterwards. They can be
# most of K₀, as on short rows with Fourier features, and their rounding would swamp the rest.


SINGLE_EXPONENT = 15
"""Past this γ‖x‖², float32 lacks the range and the digits, and tiles are made in float64."""
LEAST_ENTRY = 1e-25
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
    return np.where(abs(K) < LEAST_ENTRY, 0, K).astype(np.float32)


def _out_of_range(size: float) -> InputError:
    return InputError(
        f'method="iterative" works in float32, and needs k(x, x) between {LEAST:g} and '
        f'{LARGEST:g}, but its largest value is {size:.1g}. Scale the rows, or use method="exact".'
    )


# Products with kernel matrices in float32, a square tile at a time.
#
# Tiles have one size and are added up in one order, so a result does not depend on how many of them
# are kept in memory.


STRIP = 32
SMALL_PRODUCT = 100**3
"""Up to this many multiplications, OpenBLAS on AVX-512 does not first copy the operands."""
SLAB = 16
"""Tiles are kept in arrays of this many. Unlike smaller ones, those go back to the system at once
when they are freed."""
Product = TypeVar("Result")


class Tiles:
    """The kernels of the training rows, and of one test set against them."""

    def __init__(self, train: Distinct, features: FeatureMap, threads: int):
        self._distinct, self._maker, self._threads = train, tile_maker(features), threads
        self.n, self._train = len(train.X), self._maker.panels(train.X, train.weight)
        self.features = features
        self._test: list[RowPanel] = []
        self._slabs: list[Array] = []
        self._kept: set[int] = set()
        self.r = 1.0
        """r₀."""
        self.rounding = self._maker.rounding(self._train)
        """The typical relative error of an entry."""
        self.neighbours = Neighbours(np.hstack([panel.variance for panel in self._train]))
        """They are known after the first product with K₀."""
        self._is_first_product = True

    def keep_within(self, memory: float) -> None:
        """From now on, keep as many of K₀'s first tiles as fit in so many bytes."""
        side, panels = len(self._train[0].weight), len(self._train)
        count = panels * (panels + 1) // 2
        sizes = [min(SLAB, count - first) for first in range(0, count, SLAB)]
        fitting = int(np.sum(4.0 * side**2 * np.cumsum(sizes) <= memory))
        del self._slabs[fitting:]
        for size in sizes[len(self._slabs) : fitting]:
            self._slabs.append(np.empty((size, side * side), np.float32))
        self._kept &= set(range(SLAB * fitting))

    def move_to(self, r: float) -> None:
        """Change r₀, which makes the kept tiles useless."""
        if r != self.r:
            self.r, self._kept = r, set()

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

        def part(i: int) -> Array:
            own = self._train[i].at
            found = np.zeros((own.stop, V.shape[1]), np.float32)
            for j, other in enumerate(self._train[: i + 1]):
                tile = self._tile(i, j, sine)
                found[own] += _in_strips(tile, V[other.at])
                if self._is_first_product and not sine:
                    self.neighbours.look_at(tile, own, other.at)
                if j < i:
                    found[other.at] += _in_strips(tile.T, V[own])
            return found

        total = np.zeros(V.shape, np.float32)
        for found in self._map(part, reversed(range(len(self._train)))):
            total[: len(found)] += found
        self._is_first_product &= sine
        return total if sine else total + _mean_term(self._train, self._train, V)

    def project_sine(self, basis: Array) -> Array:
        """Return ΦᵀK_sinΦ, for `basis` = Φᵀ. Symmetry halves the work."""

        def part(i: int) -> Array:
            own = basis[:, self._train[i].at]
            lower = self._tile(i, i, sine=True) @ own.T / 2
            for j, other in enumerate(self._train[:i]):
                lower += self._tile(i, j, sine=True) @ basis[:, other.at].T
            return np.asarray(own @ lower)

        half = np.zeros((len(basis), len(basis)))
        for found in self._map(part, reversed(range(len(self._train)))):
            half += found
        return half + half.T

    def from_test(self, G: Array) -> Array:
        """Return K̂₀ᵀG, where K̂₀ is K₀ between the test rows and the training rows."""

        def part(train: RowPanel) -> Array:
            make = partial(self._maker.tiles, right=train, r=self.r, sine=False)
            return np.asarray(sum(make(test)[0].T @ G[test.at] for test in self._test))

        found = np.vstack(list(self._map(part, self._train)))
        found += _mean_term(self._train, self._test, G)
        return found

    def to_test(self, basis: Array, *, sine: bool) -> Array:
        """Return K̂₀Φ along a first axis, followed by K̂_sinΦ if `sine`."""
        found = np.zeros((1 + sine, self._test[-1].at.stop, len(basis)), np.float32)

        def fill(test: RowPanel) -> None:
            for train in self._train:
                tiles = self._maker.tiles(test, train, self.r, sine)
                for total, tile in zip(found, tiles, strict=True):
                    total[test.at] += tile @ basis[:, train.at].T

        found[0] = _mean_term(self._test, self._train, basis.T)
        list(self._map(fill, self._test))
        return found

    def _tile(self, i: int, j: int, sine: bool) -> Array:
        """Return a tile of K₀ or of K_sin. Whichever is made, that of K₀ is kept if it fits."""
        left, right, index = self._train[i], self._train[j], i * (i + 1) // 2 + j
        if index >= SLAB * len(self._slabs) or (sine and index in self._kept):
            return self._maker.tiles(left, right, None if sine else self.r, sine)[0]
        shape = len(left.weight), len(right.weight)
        place = self._slabs[index // SLAB][index % SLAB, : shape[0] * shape[1]].reshape(shape)
        if index in self._kept:
            return place
        tiles = self._maker.tiles(left, right, self.r, sine)
        place[:] = tiles[0]
        self._kept.add(index)
        return tiles[-1]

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
            waiting: deque[Future[Product]] = deque()
            for item in items:  # Results are large, so only a few are let wait.
                waiting.append(pool.submit(task, item))
                if len(waiting) > self._threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()


def _mean_term(left: list[RowPanel], right: list[RowPanel], V: Array) -> Array:
    """Return the part of K₀V that the tiles leave out. Its sums are taken in float64."""
    sums = sum(panel.mean.astype(float) @ V[panel.at] for panel in right)
    return np.outer(np.hstack([panel.mean for panel in left]), np.asarray(sums, np.float32))


def _in_strips(tile: Array, V: Array) -> Array:
    """Return tile @ V. If V is narrow, copying the tile would take a third of the time."""
    if len(tile) % STRIP or STRIP * V.size > SMALL_PRODUCT:
        return np.asarray(tile @ V)
    return np.asarray(tile.reshape(-1, STRIP, len(V)) @ V).reshape(len(tile), -1)
