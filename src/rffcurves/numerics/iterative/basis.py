"""The Krylov basis at one r₀, with the start block that the theory needs."""

from typing import NamedTuple

import numpy as np

from rffcurves.core.costs import Workload
from rffcurves.core.streams import Stream, generator
from rffcurves.numerics.iterative.lanczos import Lanczos
from rffcurves.numerics.iterative.tiles import Tiles
from rffcurves.numerics.kernels import eigendecompose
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
    """k × s: the probes, K_sin times them, and K̂₀ᵀG. The kernel limit needs only the first."""


class Basis:
    """Starts from the targets and Z. For the theory it adds K_sin Z and K̂₀ᵀG."""

    def __init__(self, tiles: Tiles, Y: Array, work: Workload, seed: int, *, for_theory: bool):
        rng, signs = generator(seed, Stream.PROBES, 0), np.array([-1, 1], np.float32)
        Z, self.G = (rng.choice(signs, (rows, work.probes)) for rows in (tiles.n, work.n_test))
        blocks = [Y.reshape(tiles.n, -1), Z]
        if for_theory:
            blocks.append(tiles.times(Z, sine=True))
            blocks += [tiles.from_test(self.G)] if work.n_test else []
        start = np.hstack(blocks)
        width = start.shape[1]
        most = tiles.n if tiles.n <= work.most_columns() else work.most_columns() // width * width
        self.lanczos = Lanczos(tiles.times, start, most)
        self.tiles, self._shape, self._probes, self._steps = tiles, Y.shape[1:], work.probes, 1

    @property
    def is_complete(self) -> bool:
        """Whether the basis spans everything, so that the projected problem is the problem."""
        return self.lanczos.size == self.tiles.n

    def grow(self) -> int:
        """Go on to the next stage, and return how many steps that took."""
        before = self._steps
        while not self.lanczos.is_full and self._steps < max(before + 1, round(before * SPACING)):
            self.lanczos.step()
            self._steps += 1
        return self._steps - before

    def stage(self, size: int) -> Stage:
        values, vectors = eigendecompose(self.lanczos.matrix(size))
        edges = np.prod(self._shape) + self._probes * np.arange(3)
        Y, Z, sine_Z, tests = np.split(self.lanczos.start(size), edges, axis=1)
        return Stage(values, vectors, Y.reshape(size, *self._shape), Z, sine_Z, tests)

    def noise(self, values: Array) -> float:
        """Return the norm of the error that rounding adds to a kernel with these eigenvalues."""
        return 2 * self.tiles.rounding * float(np.sqrt(np.sum(values**2) / self.tiles.n))
