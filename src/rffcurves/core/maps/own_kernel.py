"""A kernel that the user gives as a function k(A, B).

Its features are normal vectors over the rows, with the kernel as their covariance (Jacot, Şimşek,
Spadaro, Hongler and Gabriel, 2020). They are no function of one row, so they cannot be drawn before
all the rows are known: see `numerics.kernels.as_linear`.
"""

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.blocks import chunks
from rffcurves.core.errors import InputError
from rffcurves.core.maps.base import Array, FeatureMap, KernelFunction, KernelRows
from rffcurves.core.maps.own_function import LARGEST, checked

ASYMMETRY = 1e-5
"""k(a, b) and k(b, a) may differ by this share of the largest entry, as they do in float32."""


class OwnKernel(FeatureMap):
    name, formula = "kernel", "normal features with any covariance"

    def __init__(self, function: KernelFunction):
        super().__init__()
        self._function = function

    def activate(self, projections: Array) -> Array:
        raise InputError(
            "kernel must be a name here, since a kernel function has no features for new rows. "
            "Use features= for an activation, or scikit-learn's Nystroem."
        )

    def prepare(self, X: Array, dtype: DTypeLike = np.float64) -> KernelRows:
        blocks = (X[part] for part in chunks(len(X), 128))
        diagonal = np.hstack([self._between(block, block).diagonal().copy() for block in blocks])
        if diagonal.min() < 0:
            raise not_semidefinite(f"k(x, x) is {diagonal.min():.3g} for row {diagonal.argmin()}")
        return KernelRows(X, diagonal, np.zeros(len(X)))

    def covariance(self, a: KernelRows, b: KernelRows) -> Array:
        return self._between(a.X, b.X)

    def _between(self, A: Array, B: Array) -> Array:
        wanted = "a row for each row of A and a column for each row of B"
        try:
            found = self._function(A, B)
        except (TypeError, ValueError) as error:
            raise InputError(f"kernel(A, B) failed ({error}). It must return {wanted}.") from error
        K = checked("kernel(A, B)", found, (len(A), len(B)), wanted)
        if not (largest := np.maximum(K.max(), -K.min())) <= LARGEST:
            raise InputError(
                f"kernel(A, B) returned {largest:g}. It must return no NaN, and stay finite and "
                f"under {LARGEST:g}."
            )
        if A is B and (gap := (K - K.T).max()) > ASYMMETRY * largest:
            raise InputError(
                f"kernel is not symmetric: k(a, b) and k(b, a) differ by up to {gap:.3g} on these "
                "rows. Use the mean of the two."
            )
        return K


def not_semidefinite(evidence: str) -> InputError:
    return InputError(
        f"kernel is not positive semidefinite: {evidence}. No features have such a kernel. Check "
        "that it is a similarity, and not a distance."
    )
