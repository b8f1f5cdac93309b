"""The Krylov basis at one r₀, with the start block that the theory needs."""

from typing import NamedTuple

import numpy as np

from rffcurves.core.costs import Workload
from rffcurves.core.maps.own_kernel import not_semidefinite
from rffcurves.core.streams import Stream, generator
from rffcurves.numerics.iterative.close_rows import CloseRows
from rffcurves.numerics.iterative.lanczos import Lanczos
from rffcurves.numerics.iterative.tiles import Tiles
from rffcurves.numerics.kernels import INDEFINITE
from rffcurves.numerics.linalg import eigendecompose
from rffcurves.numerics.samples import Array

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
        self, tiles: Tiles, Y: Array, work: Workload, seed: int, memory: float, *, for_theory: bool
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
