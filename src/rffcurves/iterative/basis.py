"""The Krylov basis, and the theory's problem in its coordinates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.linalg import eigendecompose
from rffcurves.base.streams import Stream, generator
from rffcurves.iterative.cost import PredictionCost
from rffcurves.iterative.tiles import CloseRows, Tiles
from rffcurves.maps.own import not_semidefinite
from rffcurves.theory.problem import INDEFINITE
from rffcurves.theory.spectrum import (
    Averages,
    Modes,
    Node,
    RowValues,
    bias_squared,
    one_kernel_forms,
    target_forms,
)

# Block Lanczos: an orthonormal basis that grows by products with a symmetric matrix.


MOST_PASSES = 5
LARGE_STEPS = 5
"""The first steps meet the largest eigenvalues. In float32, their rounding swamps the least."""


class Lanczos:
    """The basis Φ of the span of S, KS, K²S and so on, for a start block S, with ΦᵀKΦ.

    Φ is float32, like the products. It is orthonormal to that precision, which changes each
    eigenvalue by a share of about 1e-7, however small the eigenvalue is.
    """

    def __init__(self, times: Callable[[Array], Array], start: Array, most_columns: int):
        self._times, self.n, self._most = times, len(start), most_columns
        self._basis, self._matrix = np.empty((0, self.n), np.float32), np.empty((0, 0))
        self._leaks: dict[int, Array] = {}
        self.size = 0
        """k. Any earlier size gives a smaller basis, made of the first vectors."""
        # Columns of unit size, since targets may lie outside the range of float32.
        self.rest = (start / (np.abs(start).max(axis=0) + np.finfo(float).tiny)).astype(np.float32)
        """The part of K times the last block that lies outside the basis."""
        self.grow(1)
        self._start = self.basis() @ start

    @property
    def is_full(self) -> bool:
        return self.size == self._most

    def basis(self) -> Array:
        """Return Φᵀ."""
        return self._basis[: self.size]

    def matrix(self, size: int) -> Array:
        """Return a new ΦᵀKΦ."""
        upper = np.triu(self._matrix[:size, :size])
        return np.asarray(upper + np.triu(upper, 1).T)

    def start(self, size: int) -> Array:
        """Return ΦᵀS. Only the first block is not zero."""
        return np.pad(self._start, ((0, size - len(self._start)), (0, 0)))

    def residuals(self, vectors: Array) -> Array:
        """Return ‖KΦu − θΦu‖ for each eigenvector u of ΦᵀKΦ, at any size."""
        leak = self._leaks[len(vectors)]
        last = vectors[-len(leak) :]
        return np.asarray(np.sqrt(np.maximum(np.einsum("ij,ij->j", last, leak @ last), 0)))

    def size_after(self, steps: int) -> int:
        return int(min(self.size + steps * self.rest.shape[1], self._most))

    def grow(self, steps: int) -> None:
        """Take more steps. Room is made only for those, since kept tiles can use the rest."""
        added = self.size_after(steps) - self.size
        self._basis = np.pad(self._basis, ((0, added), (0, 0)))
        self._matrix = np.pad(self._matrix, (0, added))
        while self.size < len(self._basis):
            self._step()

    def _step(self) -> None:
        block = self._orthonormal(self.rest[:, : len(self._basis) - self.size])
        new = slice(self.size, self.size + block.shape[1])
        self._basis[new], self.size = block.T, new.stop
        product = self._times(np.ascontiguousarray(block))
        precision = float if len(self._leaks) < LARGE_STEPS else np.float32
        self._matrix[: self.size, new] = coefficients = self.basis() @ product.astype(precision)
        self.rest = product - self.basis().T @ coefficients.astype(np.float32)
        self._leaks[self.size] = self.rest.T.astype(float) @ self.rest

    def _orthonormal(self, block: Array) -> Array:
        """Return orthonormal columns outside the basis, whose span holds what `block` adds to it.

        Where the block has too low a rank, rounding supplies directions. Those can lie mostly in
        the basis, so the projection is repeated until it leaves every column nearly whole.
        """
        block = qr(block, mode="economic", check_finite=False)[0]
        for attempt in range(MOST_PASSES if self.size else 0):
            block -= self.basis().T @ (self.basis() @ block)
            block, triangle = qr(block, mode="economic", overwrite_a=True, check_finite=False)
            if np.linalg.svd(triangle, compute_uv=False)[-1] > 0.5:
                break
            if (lost := np.abs(triangle.diagonal()) < 1e-5).any():
                fresh = np.random.default_rng([self.size, attempt]).normal(
                    size=block[:, lost].shape
                )
                block[:, lost] = fresh / np.sqrt(self.n)
        return np.asarray(block)


# The Krylov basis at one r₀, with the start block that the theory needs.


SPACING = 1.15
"""Each stage of the basis has about this many times the steps of the one before."""


class Stage(NamedTuple):
    """The basis at one size k, and the start block in its coordinates."""

    values: Array
    vectors: Array
    """The rising eigenvalues of ΦᵀK₀Φ, and its eigenvectors."""
    Y: Array
    """k × copies × outputs."""
    Z: Array
    sine_Z: Array
    tests: Array
    """k × s: the probes, K_sin times them, and K̂₀ᵀG. Those that are not needed have no columns."""


class Basis:
    """Starts from the targets and Z. For the theory it adds any K_sin Z, and K̂₀ᵀG.

    It grows within `memory` bytes, and lets the tiles keep what it does not yet need.
    """

    def __init__(
        self,
        tiles: Tiles,
        Y: Array,
        work: PredictionCost,
        seed: int,
        memory: float,
        *,
        for_theory: bool,
    ):
        rng, signs = generator(seed, Stream.PROBES, 0), np.array([-1, 1], np.float32)
        Z, self.G = (rng.choice(signs, (rows, work.probes)) for rows in (tiles.n, work.n_test))
        self.has_sine = for_theory and work.parts == 2
        self.tiles, self._work, self._memory, self._shape = tiles, work, memory, Y.shape[1:]
        tiles.keep_within(memory - work.basis_bytes(min(work.block_columns, tiles.n)))
        blocks = [Y.reshape(tiles.n, -1), Z]
        blocks += [tiles.times(Z, sine=True)] if self.has_sine else []
        blocks += [tiles.from_test(self.G)] if for_theory and work.n_test else []
        start, most = np.hstack(blocks), work.most_columns(memory)
        self.is_cramped = most < min(work.most_columns(), tiles.n)
        """Whether more memory would let it grow further."""
        most = tiles.n if tiles.n <= most else most - most % start.shape[1]
        self.lanczos, self._steps = Lanczos(tiles.times, start, most), 1
        self.close_rows = CloseRows(tiles.neighbours, tiles.among)

    @property
    def is_complete(self) -> bool:
        """Whether the basis spans everything, so that the projected problem is the problem."""
        return self.lanczos.size == self.tiles.n

    def grow(self) -> int:
        """Go on to the next stage, and return how many steps that took."""
        steps = max(1, round(self._steps * SPACING) - self._steps)
        self._steps += steps
        needed = self._work.basis_bytes(self.lanczos.size_after(steps))
        self.tiles.keep_within(self._memory - needed)
        self.lanczos.grow(steps)
        return steps

    def stage(self, size: int) -> Stage:
        values, vectors = eigendecompose(self.lanczos.matrix(size))
        if values[0] < -max(100 * self._tile_noise(values), INDEFINITE * values.sum()):
            raise not_semidefinite(
                f"its eigenvalues reach from {values[0]:.3g} to {values[-1]:.3g}"
            )
        edges = np.prod(self._shape) + self._work.probes * np.array([0, 1, 1 + self.has_sine])
        Y, Z, sine_Z, tests = np.split(self.lanczos.start(size), edges, axis=1)
        return Stage(values, vectors, Y.reshape(size, *self._shape), Z, sine_Z, tests)

    def noise(self, values: Array) -> float:
        """Return the norm of the error that rounding adds to a kernel with these eigenvalues.

        A kernel function may be coarser than the tiles, which its negative eigenvalues show.
        So may the series of an activation.
        """
        return max(self._tile_noise(values), -float(values[0]), self.tiles.features.entry_error)

    def _tile_noise(self, values: Array) -> float:
        return 2 * self.tiles.rounding * float(np.sqrt(np.sum(values**2) / self.tiles.n))


# The theory's problem in the coordinates of a basis, and its spectra at r near r₀.
#
# A trace over all n directions is split in two. The leading eigenvectors P of K₀ that the basis has
# found are counted exactly, and the probes, with P taken out, estimate the rest.


FOUND = 0.01
"""An eigenvector counts as found once its residual is under this share of its eigenvalue."""


class ProjectedTest(NamedTuple):
    targets: Targets
    own: tuple[Array, Array]
    """k_cos(x̂, x̂) and k_sin(x̂, x̂)."""
    kernels: Array
    """K̂₀Φ, and K̂_sinΦ if there is a K_sin."""


class Projection:
    """What the spectra at all r share: K_sin, P, the probes and the test rows, in the basis."""

    def __init__(self, basis: Basis, stage: Stage, sine: Array | None, test: ProjectedTest | None):
        """`sine` is ΦᵀK_sinΦ, or None for one kernel. It and `test` may come from a later stage."""
        k = len(stage.values)
        self.basis, self.stage, self.n, self.r = basis, stage, basis.tiles.n, basis.tiles.r
        self.noise = basis.noise(stage.values)
        self.sine = None if sine is None else np.asfortranarray(sine[:k, :k])
        self.P = stage.vectors[:, k - self._count_found() :]
        rest = stage.Z - self.P @ (self.P.T @ stage.Z)
        lengths = np.linalg.norm(rest, axis=0) + np.finfo(float).tiny
        self.probes = rest / lengths * np.sqrt(self.n - self.P.shape[1])
        if self.sine is not None:
            self.sine_P, self.sine_probes = self.sine @ self.P, self.sine @ self.probes
        self.test = test._replace(kernels=test.kernels[..., :k]) if test else None

    def _count_found(self) -> int:
        """Return how many of the leading eigenvectors go into P."""
        values, vectors, Z = self.stage.values, self.stage.vectors, self.stage.Z
        if self.basis.is_complete and len(values) == self.n:
            return self.n
        found = (self.basis.lanczos.residuals(vectors) < FOUND * values)[::-1]
        # In a tight cluster, one vector of the basis can stand for many eigenvectors. The probes
        # show that, by having more than their expected weight of 1 along it.
        counts = np.arange(1, np.append(found, False).argmin() + 1)
        weights = np.cumsum(np.mean((Z.T @ vectors) ** 2, axis=0)[::-1])[: len(counts)]
        allowed = np.minimum(3 * np.sqrt(2 * counts / Z.shape[1]), (self.n - counts) / 2)
        return int(counts[weights - counts <= allowed].max(initial=0))


class ProjectedSpectrum:
    """The iterative method's `Spectrum` at one r, from a k × k eigendecomposition."""

    def __init__(self, projection: Projection, log_r: float, *, lowered: bool = False):
        """Eigenvalues under the rounding errors are raised to them, or else `lowered` to near 0."""
        self._projection, self._log_r, self._r = projection, log_r, float(np.exp(log_r))
        self._step = self._r - projection.r
        values, U = projection.stage[:2]
        if projection.sine is not None and abs(self._step) > 1e-12 * self._r:
            matrix = projection.basis.lanczos.matrix(len(U))
            matrix += self._step * projection.sine
            values, U = eigendecompose(matrix)
        self._U, self._along_P = U, projection.P.T @ U
        along = projection.probes.T @ U
        # These have a row for each probe.
        self._share = (np.sum(self._along_P**2, axis=0) + along**2) / projection.n
        self._sin = np.zeros(along.shape)
        if projection.sine is not None:
            exact = np.einsum("ij,ij->j", projection.sine_P.T @ U, self._along_P)
            self._sin = (exact + along * (projection.sine_probes.T @ U)) / projection.n
        self._values = positive(values, projection.noise, lowered=lowered)
        self.modes = self._modes(self._share.mean(axis=0), self._sin.mean(axis=0))
        self.variants: list[Node] = []
        """After `tabulate`: its node without each probe in turn, and with no error rate."""

    def _modes(self, share: Array, sin: Array) -> Modes:
        return Modes(self._values, share, share * self._values - self._r * sin, sin)

    def tabulate(self, t: Array) -> Node:
        projection, test, modes, U = self._projection, self._projection.test, self.modes, self._U
        duals = modes.inverse(t)[:, None, None] * np.tensordot(projection.stage.Y, U, axes=(0, 0))
        has_classes = bool(test and test.targets.classes)
        if (sine := projection.sine) is None:
            both = one_kernel_forms(duals, modes.values, projection.n, between=has_classes)
        else:
            both = target_forms(
                duals, modes.values, U, sine, self._r, projection.n, between=has_classes
            )
        forms, covariances = both
        pairs = zip(_without_each(self._share), _without_each(self._sin), strict=True)
        self.variants = [Node(self._log_r, self._modes(*pair).sums(t), forms) for pair in pairs]
        if test is None:
            return Node(self._log_r, modes.sums(t), forms)

        B = test.kernels[0] + self._step * test.kernels[1] if self._step else test.kernels[0]
        squares = self._mean_squares(B)
        B = B @ U.astype(np.float32)
        size = np.abs(duals).max() + np.finfo(float).tiny  # Brings them into float32's range.
        mean = np.tensordot((duals / size).astype(np.float32), B, axes=(3, 1))
        mean = mean * size
        bias = bias_squared(mean, test.targets)[:, None]

        own = test.own[0] + self._r * test.own[1]
        by_probe = np.moveaxis(own.mean() - modes.explained(t, squares.T), -1, 0)
        self.variants = [
            node._replace(averages=Averages(bias, *averages[:, None]))
            for node, averages in zip(self.variants, _without_each(by_probe), strict=True)
        ]
        averages, rows = by_probe.mean(axis=0), []
        if has_classes:
            each = np.maximum(own - modes.explained(t, np.square(B, out=B).T), np.finfo(float).tiny)
            each *= (averages / each.mean(axis=2))[..., None]
            rows.append(RowValues(mean.astype(np.float32), *each))
        by_set = Averages(bias, *averages[:, None])
        return Node(self._log_r, modes.sums(t), forms, by_set, tuple(rows), covariances)

    def _mean_squares(self, B: Array) -> Array:
        """Estimate the mean over test rows of (bᵀu)² for each eigenvector u, once for each probe.

        The part of b in P is known for every row. The basis misses most of the rest, but it holds
        the sums of the rows over G, so all terms that involve the rest come from those sums.
        """
        P, G = self._projection.P, self._projection.basis.G
        in_P = (B @ P.astype(np.float32)).astype(float)
        exact = np.einsum("ij,ij->j", in_P.T @ in_P @ self._along_P, self._along_P)
        summed = (G.T @ B).astype(float)
        whole, head = summed @ self._U, summed @ P @ self._along_P
        return np.asarray((exact + (whole - head) * (whole + head)) / len(B))


def positive(values: Array, noise: float, *, lowered: bool) -> Array:
    """Return one of two guesses at the eigenvalues that cannot be told from 0."""
    return np.where(values < 2 * noise, noise / 100, values) if lowered else values.clip(min=noise)


def _without_each(by_probe: Array) -> Array:
    """Return the mean over the first axis, with each of its entries left out in turn."""
    return np.asarray((by_probe.sum(axis=0) - by_probe) / (len(by_probe) - 1))
