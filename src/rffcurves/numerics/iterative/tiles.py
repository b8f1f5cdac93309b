"""Products with kernel matrices in float32, a square tile at a time.

Tiles have one size and are added up in one order, so a result does not depend on how many of them
are kept in memory.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rffcurves.core.maps import FeatureMap
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.iterative.close_rows import Neighbours
from rffcurves.numerics.iterative.panels import RowPanel, tile_maker
from rffcurves.numerics.samples import Array

STRIP = 32
SMALL_PRODUCT = 100**3
"""Up to this many multiplications, OpenBLAS on AVX-512 does not first copy the operands."""
SLAB = 16
"""Tiles are kept in arrays of this many. Unlike smaller ones, those go back to the system at once
when they are freed."""
Result = TypeVar("Result")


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

    def _map(self, task: Callable[..., Result], items: Iterable[object]) -> Iterator[Result]:
        """Run whole tasks side by side, since the BLAS's threads would idle during the exp."""
        if self._threads == 1 or len(self._train) < 2 * self._threads:
            yield from map(task, items)
            return
        # With MKL or OpenMP a limit holds only in the thread that sets it, so each worker sets it.
        single = partial(self._blas.limit, limits=1)
        with single(), ThreadPoolExecutor(self._threads, initializer=single) as pool:
            waiting: deque[Future[Result]] = deque()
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
