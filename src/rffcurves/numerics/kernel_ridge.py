"""Kernel ridge regression for any number of penalties, from one eigendecomposition."""

from dataclasses import dataclass

import numpy as np

from rffcurves.numerics.kernels import eigendecompose
from rffcurves.numerics.samples import Array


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

    def outputs(self, cross: Array, shifts: Array) -> Array:
        """Return the outputs for `cross`, the kernel of new rows × training rows.

        The shifts run along the first axis, and the new rows along the last.
        """
        duals = np.tensordot(self.duals(shifts), self.vectors, axes=(-1, 1))
        return np.tensordot(duals, cross, axes=(-1, 1))

    @property
    def _spread(self) -> tuple[None, ...]:
        return (None,) * (self.targets.ndim - 1)
