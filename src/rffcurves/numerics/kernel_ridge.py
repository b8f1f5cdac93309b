"""Kernel ridge regression for any number of penalties, from one eigendecomposition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.numerics.interpolation import PANEL_NODES, PANEL_WIDTH, Interpolation
from rffcurves.numerics.linalg import eigendecompose
from rffcurves.numerics.samples import Array

BATCH = 2**19
"""Shifts are taken in batches of about this many numbers, which stay in the processor's cache."""


@dataclass(frozen=True)
class KernelRidge:
    """The duals α = (K + tI)⁻¹Y for any shift t, which is scikit-learn's `alpha`."""

    values: Array
    vectors: Array
    """The rising eigenvalues of K, and its eigenvectors."""
    targets: Array
    """Y in the basis of the eigenvectors, which run along its last axis."""

    @classmethod
    def fit(cls, K: Array, Y: Array) -> "KernelRidge":
        """Decompose `K`, which is overwritten. `Y` has any shape, with the rows first."""
        K[np.abs(K) < 1e-100] = 0  # Subnormal numbers would slow the decomposition many times over.
        values, vectors = eigendecompose(K)
        return cls(values, vectors, np.tensordot(Y, vectors, axes=(0, 0)))

    def duals(self, shifts: Array) -> Array:
        """Return α in the basis of the eigenvectors, with a first axis for the shifts."""
        return np.asarray(self.targets / np.add.outer(shifts, self.values[self._spread]))

    def outputs(self, to_rows: Callable[[Array], Array], shifts: Array) -> Iterator[Array]:
        """Yield the outputs at rising `shifts`, in batches of shape shifts × … × rows.

        `to_rows` takes duals, one in each column, to their outputs on some rows. That is costly,
        so where the shifts lie close together it is done at a few of them, and interpolated.
        """
        for nodes, weights in self._panels(shifts):
            duals = self.duals(nodes)
            known = to_rows(duals.reshape(-1, duals.shape[-1]).T).T.reshape(*duals.shape[:-1], -1)
            for part in chunks(len(weights), max(BATCH // known[0].size, 4)):
                yield np.tensordot(weights[part].astype(known.dtype), known, axes=1)

    def _panels(self, shifts: Array) -> Iterator[tuple[Array, Array]]:
        """Yield some shifts to compute at, and their weights for the next few of `shifts`.

        Each 1/(θ + t) is analytic within π of the real axis of log(t + the least θ), so Chebyshev
        interpolation over a short panel of that axis gives about ten digits.
        """
        least = self.values[0]
        position = np.log(shifts + least) / PANEL_WIDTH
        first = position[0] if np.isfinite(position[0]) else 0
        panel_of, within = np.floor(position - first), Interpolation.on_panel()
        for panel in np.unique(panel_of):
            inside = panel_of == panel
            if inside.sum() <= PANEL_NODES:
                yield shifts[inside], np.eye(inside.sum())
                continue
            start = first + panel
            nodes = np.exp(PANEL_WIDTH * (start + (within.nodes + 1) / 2)) - least
            yield nodes, within.weights(2 * (position[inside] - start) - 1)

    @property
    def _spread(self) -> tuple[None, ...]:
        return (None,) * (self.targets.ndim - 1)
