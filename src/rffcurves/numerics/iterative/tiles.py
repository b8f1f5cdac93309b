"""Products with kernel matrices in float32, a square tile at a time.

Tiles have one size and are added up in one order, so a result does not depend on how many of them
are kept in memory. A tile of K₀ leaves out the product of its rows' decays exp(−γ‖x‖²), which is
added afterwards. On rows of small norm that term is most of K₀, and its rounding would swamp the
rest.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from rffcurves.core.costs.prediction import TILE
from rffcurves.core.model import Model
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.kernels import kernel_matrix, split_kernel, squared_norms
from rffcurves.numerics.samples import Array, chunks

SINGLE_EXPONENT = 15
"""Past this γ‖x‖², float32 lacks the range and the digits, and tiles are made in float64."""
NEGLIGIBLE = 1e-25
"""Smaller entries are dropped, since subnormal numbers slow a product many times over."""
STRIP = 32
SMALL_PRODUCT = 100**3
"""Up to this many multiplications, OpenBLAS on AVX-512 does not first copy the operands."""
Result = TypeVar("Result")


class Panel(NamedTuple):
    """A run of consecutive rows. A tile is the kernel between two panels."""

    at: slice
    X: Array
    weight: Array
    single: Array | None
    """√(2γ)·X in float32, if that is accurate enough."""
    decay: Array
    """weight · exp(−γ‖x‖²), or zero if the kernel is not the Gaussian one."""


class Tiles:
    """The kernels of the training rows, and of one test set against them."""

    def __init__(self, train: Distinct, model: Model, spare_bytes: float, threads: int):
        self._model, self._threads, self._blas = model, threads, ThreadpoolController()
        self.n, self._train = len(train.X), self._panels(train.X, train.weight)
        self._test: list[Panel] = []
        self._room = spare_bytes / (4 * TILE**2)
        self._kept: dict[tuple[int, int], Array] = {}
        self.r = 1.0
        """r₀."""
        exponent = model.bandwidth * float(squared_norms(train.X).mean())
        single = any(panel.single is not None for panel in self._train)
        self.rounding = float(np.finfo(np.float32).eps) * (1 + single * exponent)
        """The typical relative error of an entry."""

    def move_to(self, r: float) -> None:
        """Change r₀, which makes the kept tiles useless."""
        if r != self.r:
            self.r, self._kept = r, {}

    def use_test_rows(self, X: Array) -> None:
        self._test = self._panels(X, np.ones(len(X)))

    def times(self, V: Array, *, sine: bool = False) -> Array:
        """Return K₀V, or else K_sin V, from the tiles of one triangle."""

        def part(i: int) -> Array:
            own = self._train[i].at
            found = np.zeros((own.stop, V.shape[1]), np.float32)
            for j, other in enumerate(self._train[: i + 1]):
                tile = self._tile(i, j, sine)
                found[own] += _in_strips(tile, V[other.at])
                if j < i:
                    found[other.at] += _in_strips(tile.T, V[own])
            return found

        total = np.zeros(V.shape, np.float32)
        for found in self._map(part, reversed(range(len(self._train)))):
            total[: len(found)] += found
        return total if sine else total + _decay_term(self._train, self._train, V)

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

        def part(train: Panel) -> Array:
            products = (self._make(test, train, self.r)[0].T @ G[test.at] for test in self._test)
            return np.asarray(sum(products))

        found = np.vstack(list(self._map(part, self._train)))
        found += _decay_term(self._train, self._test, G)
        return found

    def to_test(self, basis: Array, *, sine: bool) -> Array:
        """Return K̂₀Φ along a first axis, followed by K̂_sinΦ if `sine`."""
        found = np.zeros((1 + sine, self._test[-1].at.stop, len(basis)), np.float32)

        def fill(test: Panel) -> None:
            for train in self._train:
                for total, tile in zip(found, self._make(test, train, self.r, sine), strict=True):
                    total[test.at] += tile @ basis[:, train.at].T

        found[0] = _decay_term(self._test, self._train, basis.T)
        list(self._map(fill, self._test))
        return found

    def _tile(self, i: int, j: int, sine: bool) -> Array:
        """Return a tile of K₀ or of K_sin. The first tiles of K₀ are kept, as many as fit."""
        if not sine and (i, j) in self._kept:
            return self._kept[i, j]
        keep = (i, j) not in self._kept and i * (i + 1) // 2 + j + 1 <= self._room
        r = self.r if keep or not sine else None
        tiles = self._make(self._train[i], self._train[j], r, sine)
        if keep:
            self._kept[i, j] = tiles[0]
        return tiles[-1]

    def _make(self, left: Panel, right: Panel, r: float | None, sine: bool = False) -> list[Array]:
        """Return the tile of K_cos + r K_sin unless r is None, and then that of K_sin if asked.

        The first lacks the product of the decays.
        """
        if left.single is None or right.single is None:
            return self._make_in_float64(left, right, r, sine)
        # With g = 2γ x·x′, the kernels are cosh g and sinh g times the two rows' decays.
        g, tiles = left.single @ right.single.T, []
        if r is not None:
            tiles.append(np.expm1(g) if r == 1 else 2 * np.sinh(g / 2) ** 2 + float(r) * np.sinh(g))
        if sine:
            tiles.append(np.sinh(g, out=g))
        for tile in tiles:
            tile *= left.decay[:, None]
            tile *= right.decay
        return tiles

    def _make_in_float64(
        self, left: Panel, right: Panel, r: float | None, sine: bool
    ) -> list[Array]:
        if self._model.kernel == "gaussian":
            cos, sin = split_kernel(left.X, right.X, self._model.bandwidth)
            tiles = ([] if r is None else [cos + r * sin]) + [sin] * sine
        else:
            tiles = [kernel_matrix(left.X, right.X, self._model.kernel, self._model.bandwidth)]
        weights = np.outer(left.weight, right.weight)
        tiles = [K * weights for K in tiles]
        if r is not None:
            tiles[0] -= np.outer(left.decay.astype(float), right.decay)
        return [np.where(abs(K) < NEGLIGIBLE, 0, K).astype(np.float32) for K in tiles]

    def _panels(self, X: Array, weight: Array) -> list[Panel]:
        gamma, gaussian, panels = self._model.bandwidth, self._model.kernel == "gaussian", []
        for at in chunks(len(X), TILE):
            exponents = gamma * squared_norms(X[at])
            fast = gaussian and exponents.max() <= SINGLE_EXPONENT
            single = (np.sqrt(2 * gamma) * X[at]).astype(np.float32) if fast else None
            decay = (gaussian * weight[at] * np.exp(-exponents)).astype(np.float32)
            panels.append(Panel(at, X[at], weight[at], single, decay))
        return panels

    def _map(self, task: Callable[..., Result], items: Iterable[object]) -> Iterator[Result]:
        """Run whole tasks side by side, since the BLAS's threads would idle during the exp."""
        if self._threads == 1 or len(self._train) < 2 * self._threads:
            yield from map(task, items)
            return
        with self._blas.limit(limits=1, user_api="blas"), ThreadPoolExecutor(self._threads) as pool:
            yield from pool.map(task, items)


def _decay_term(left: list[Panel], right: list[Panel], V: Array) -> Array:
    """Return the part of K₀V that the tiles leave out. Its sums are taken in float64."""
    sums = sum(panel.decay.astype(float) @ V[panel.at] for panel in right)
    return np.outer(np.hstack([panel.decay for panel in left]), np.asarray(sums, np.float32))


def _in_strips(tile: Array, V: Array) -> Array:
    """Return tile @ V. If V is narrow, copying the tile would take a third of the time."""
    if len(tile) % STRIP or STRIP * V.size > SMALL_PRODUCT:
        return np.asarray(tile @ V)
    return np.asarray(tile.reshape(-1, STRIP, len(V)) @ V).reshape(len(tile), -1)
