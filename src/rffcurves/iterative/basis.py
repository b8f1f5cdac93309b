"""The Krylov basis at one r₀, and how far it is from convergence.

The block Lanczos method on K₀, started from S = [Y, Z, K_sin Z, K̂₀ᵀG], gives Φ, and Φ(ΦᵀMΦ)⁻¹Φᵀ
replaces M⁻¹. On S, that is the conjugate gradient solution for every t at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.linalg import eigendecompose
from rffcurves.base.streams import Stream, generator
from rffcurves.iterative.cost import PredictionCost
from rffcurves.iterative.tiles import Tiles
from rffcurves.maps.own import not_semidefinite
from rffcurves.theory.equations import Points
from rffcurves.theory.problem import INDEFINITE
from rffcurves.theory.spectrum import Modes

MOST_PASSES = 5
LARGE_STEPS = 5
"""The first steps meet the largest eigenvalues. In float32, their rounding swamps the least."""
SPACING = 1.15
"""Each stage of the basis has about this many times the steps of the one before."""
LEAST_ERROR = 2e-5
"""What float32 and the tables cost even on a well-conditioned kernel."""
IN_MSE = 0.5
"""An MSE is off by about this times the share of the forms that is missing."""
SLOWEST = 0.95
"""The ratio of the geometric series is capped at this, so that its sum stays finite."""
HIDDEN = 2
"""The kernel among a few rows overstates an eigenvalue, so what it shows counts so many times."""
CLOSE = 0.1
"""A pair of rows is close if its eigenvalue is under this share of that of a usual pair."""
USUAL = 0.9
"""The quantile of the rows that counts as usual. It is high, since most rows may be copies."""
GROUP = 64
"""Close pairs are decomposed this many at a time."""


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
        """Return a new ΦᵀKΦ, of which only the lower triangle counts."""
        return self._matrix[:size, :size].copy().T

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
        # In place, since a copy would double the largest array. No view of it outlives a stage.
        self._basis.resize((self.size + added, self.n), refcheck=False)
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
        tiles.keep_within(memory - work.growing_bytes(min(work.block_columns, tiles.n)))
        blocks = [Y.reshape(tiles.n, -1), Z]
        blocks += [tiles.times(Z, sine=True)] if self.has_sine else []
        blocks += [tiles.from_test(self.G)] if for_theory and work.n_test else []
        start, most = np.hstack(blocks), work.most_columns(memory)
        self.is_cramped = most < min(work.most_columns(), tiles.n)
        """Whether more memory would let it grow further."""
        most = tiles.n if tiles.n <= most else most - most % start.shape[1]
        self.lanczos, self._steps = Lanczos(tiles.times, start, most), 1

    @property
    def is_complete(self) -> bool:
        """Whether the basis spans everything, so that the projected problem is the problem."""
        return self.lanczos.size == self.tiles.n

    def grow(self) -> int:
        """Go on to the next stage, and return how many steps that took."""
        steps = max(1, round(self._steps * SPACING) - self._steps)
        self._steps += steps
        needed = self._work.growing_bytes(self.lanczos.size_after(steps))
        self.tiles.keep_within(self._memory - needed)
        self.lanczos.grow(steps)
        return steps

    def make_room(self) -> None:
        """Give up the tiles whose memory is needed to solve in the basis."""
        self.tiles.keep_within(self._memory - self._work.basis_bytes(self.lanczos.size))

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


class _CloseRows:
    """The tiny eigenvalues that nearly repeated rows give K₀, and that a basis finds last.

    Two rows at a distance d give an eigenvalue of about d². If their targets differ, it can rule
    the fit at a small penalty, while the basis seems to have converged without it. Its eigenvector
    lies almost wholly on those rows, so it shows in the kernel among them, in float64.

    Closeness is the kernel's: for `relu`, rows on one ray are close, and for `tanh`, x and −x are.
    A row whose features are all nearly constant does the same harm alone.
    """

    def __init__(self, tiles: Tiles):
        gaps, variance = 1 - tiles.correlation, tiles.variance
        close = CLOSE * max(float(np.quantile(gaps, USUAL)), 1e-5)
        small = close * float(np.quantile(variance, USUAL))
        is_close, is_faint = gaps < close, variance < small
        nearest = np.where(is_faint & ~is_close, is_faint.argmax(), tiles.nearest)
        self._groups, found = [], [np.empty(0)]
        for rows in _groups(nearest, is_close | is_faint):
            values, vectors = eigendecompose(tiles.among(rows))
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


class _Record(NamedTuple):
    size: int
    values: Array
    squares: Array
    """The squared coordinates along each eigenvector: a row for each copy of Y, for Z and for the
    test rows. The last two are means over the probes, and over their rows."""

    def forms(self, t: Array, power: int = 1) -> Array:
        parts = chunks(len(t), 512)
        forms = [self.squares @ (1 / (self.values[:, None] + t[at])) ** power for at in parts]
        return np.hstack([np.empty((len(self.squares), 0)), *forms])


class Missing(NamedTuple):
    """What more steps would still change, at each point."""

    share: Array
    """As a share of the MSE."""
    multiple: Array
    """As a multiple of the change since the basis had its `earlier_size`."""
    slowest: Array
    """The same multiple for the slowest form, whatever its weight in the MSE."""


class Convergence:
    """Judges a basis by its last three stages, from K₀ alone and so with no further product.

    For a part S of the start block, the form tr SᵀM⁻¹S only rises as the basis grows. Its last
    rises, continued as a geometric series, estimate what is still missing. The form of Y bears on
    the outputs, that of Z on the fixed point, and that of K̂₀ᵀG on the variance.

    The rises say nothing of an eigenvalue that the basis has not met. So the residuals of Y and Z
    are also measured along the eigenvectors of `_CloseRows`, which tells what those would add.
    """

    def __init__(self, basis: Basis):
        self.basis, self._close_rows = basis, _CloseRows(basis.tiles)
        self._records: list[_Record] = []

    def record(self, stage: Stage) -> None:
        self.noise = self.basis.noise(stage.values)
        self.is_unresolved = bool(stage.values[0] < 2 * self.noise)
        """Whether some eigenvalues cannot be told from 0."""
        values = np.maximum(stage.values, self.noise)
        Y, Z, sine_Z, tests = (np.tensordot(stage.vectors, part, (0, 0)) for part in stage[2:])
        total = np.sum(Z**2)
        share = np.sum(Z**2, axis=1) / total
        of_tests = np.sum(tests**2, axis=1) / max(self.basis.G.size, 1)
        squares = np.vstack([np.sum(Y**2, axis=2).T, share, of_tests])
        self._records = [*self._records[-2:], _Record(len(values), values, squares)]
        rest = self.basis.lanczos.rest
        self._leaks = self._close_rows.along(rest), stage.vectors[-rest.shape[1] :].copy()
        self._start = Y, Z[:, :8] / np.linalg.norm(Z[:, :8])
        sin = np.sum(Z * sine_Z, axis=1) / total if sine_Z.size else np.zeros(len(values))
        self.modes = Modes(values, share, share * values - self.basis.tiles.r * sin, sin)
        """A spectrum from the probes alone, which is only good for a first guess of r and t."""

    @property
    def is_ready(self) -> bool:
        return len(self._records) == 3 or self.basis.lanczos.is_full

    @property
    def earlier_size(self) -> int:
        """The size of the basis two stages ago."""
        return self._records[0].size

    def in_theory(self, points: Points) -> Missing:
        """Weigh each form by its part in the theory's MSE."""
        last = self._records[-1].forms(points.t)
        m, tiny = last[-2], np.finfo(float).tiny
        # The fixed point sees m only as t·m, beside a(1 + r). So well past the transition the MSE
        # hardly depends on m, which is the slowest of the forms to converge.
        of_m = points.t * m / (points.t * m + points.a * (1 + points.r) + tiny)
        # The variance's share of the MSE is at most about the degrees of freedom per feature.
        freedom = np.maximum(1 - points.t * m, 1e-12)
        of_variance = np.minimum(freedom / (points.per_frequency * points.c), 1)
        # The test rows' form enters V, so its rises count against V, which is about 1/m − t.
        sizes = np.vstack([last[:-1], freedom / m])
        return self._missing(points.t, last, sizes, of_m, of_variance)

    def in_limit(self, shifts: Array) -> Missing:
        """The kernel limit has no fixed point and no variance, so only the targets count."""
        last = self._records[-1].forms(shifts)
        return self._missing(shifts, last, last, 0, 0)

    def _missing(
        self, t: Array, last: Array, sizes: Array, of_m: Array | float, of_variance: Array | float
    ) -> Missing:
        """Measure the forms' rises up to their `last` values against `sizes`. The worst counts."""
        if self.basis.is_complete:
            return Missing(*np.zeros((3, len(t))))
        n_test, weights = len(self.basis.G), np.ones(sizes.shape)
        if n_test:  # Otherwise the tolerance is on the train MSE, which converges as slowly as m.
            weights[-2], weights[-1] = of_m, of_variance
        first, second = (each.forms(t) for each in self._records[:-1])
        # Rises near the rounding of the products say nothing about the rate.
        floor = 1e-5 * sizes + np.finfo(float).tiny
        before, now = np.abs(second - first) + floor, np.abs(last - second)
        # The two rises span different numbers of vectors, so compare them for each vector.
        a, b = np.diff([each.size for each in self._records])
        ratio = np.minimum((now * a / (before * b)) ** (2 * b / (a + b)), SLOWEST)
        rises = now * ratio / (1 - ratio)
        tail = weights * rises
        tail[:-1] = np.maximum(tail[:-1], weights[:-1] * HIDDEN * self._hidden(t)[0])
        share = IN_MSE * np.max(tail / (sizes + floor), axis=0)
        if n_test:
            # The outputs are off by the root of that share, with signs that cancel over the rows.
            share = np.hypot(share, 2 * np.sqrt(share / n_test))
        multiples = (np.max(each / (before + now), axis=0) for each in (weights * rises, rises))
        return Missing(share, *multiples)

    def hidden_train_mse(self, t: Array) -> Array:
        """Return what the close rows may still add to the train MSE, as copies × 1 × t."""
        return np.asarray(self._hidden(t)[1, :-1, None] / self.basis.tiles.n)

    def _hidden(self, t: Array) -> Array:
        """Return what the close rows would add to each SᵀM⁻¹S, and to each t²SᵀM⁻²S.

        Along an eigenvector, the solution lacks its residual divided by the eigenvalue of M. The
        result has a row for each copy of Y and one for Z. t is rounded down, to few values.
        """
        (Y, Z), (leaks, last_rows), small = self._start, self._leaks, self._close_rows.values
        with np.errstate(divide="ignore"):
            levels, level_of = np.unique(np.exp(np.floor(2 * np.log(t)) / 2), return_inverse=True)
        found = np.zeros((2, Y.shape[1] + 1, len(levels)))
        if len(small) and not self.basis.is_complete:
            for at in np.flatnonzero(np.isfinite(levels)):
                solving = last_rows / (self._records[-1].values + levels[at])
                of_Y, of_Z = (np.tensordot(leaks, np.tensordot(solving, S, 1), 1) for S in (Y, Z))
                squares = np.c_[np.sum(of_Y**2, axis=2), np.sum(of_Z**2, axis=1)]
                inverse = 1 / (small + levels[at])
                found[..., at] = np.array([inverse, (levels[at] * inverse) ** 2]) @ squares
        return found[..., level_of]

    def rounding(self, t: Array) -> Array:
        """Return the relative error that float32, and any 16 bits, may cause at each t.

        Errors of the entries have random signs, so their first-order effect mostly cancels. The
        part that is left was measured on ill-conditioned kernels.
        """
        size = self.noise / (self._records[-1].values[0] + t)
        return np.asarray(size**2 + size / 8 + LEAST_ERROR + self._of_16_bits(t))

    def _of_16_bits(self, t: Array) -> Array | float:
        """These errors are independent, with a known deviation σ, so their effect is known better.

        They add a share σ² tr M⁻² to the variance of a fit. They also move the small eigenvalues,
        by σ² tr M⁻¹ together and by about 2σ each, which counts where the dual solution lies.
        That is the train MSE's error. On all of MNIST, the test MSE's was a twentieth of it.
        """
        if not (error := self.basis.tiles.compact_error):
            return 0
        first, second, third = (self._records[-1].forms(t, power) for power in (1, 2, 3))
        spread = error**2 * self.basis.tiles.n
        sensitivity = np.max(third[:-2] / (second[:-2] + np.finfo(float).tiny), axis=0)
        moved = (spread * first[-2] + 2 * error) * sensitivity
        return np.asarray(np.maximum(spread * second[-2], moved) / (4 if len(self.basis.G) else 1))
