"""The full matrices of Fourier features on the distinct rows, which the exact solvers work on."""

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.blocks import CACHED, chunks
from rffcurves.core.maps.fourier import split_kernel
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.samples import Array, TestSets
from rffcurves.numerics.theory.accuracy import FULL, Accuracy
from rffcurves.numerics.theory.cross import CrossKernels
from rffcurves.numerics.threads import safe_threads


class Problem:
    """K_cos and K_sin as `cos` and `sin`, the targets `Y`, and the kernels of any test sets."""

    def __init__(
        self, train: Distinct, test: TestSets | None, gamma: float, accuracy: Accuracy = FULL
    ):
        self.accuracy = accuracy
        self.Y = train.Y
        self.n = len(train.X)
        with safe_threads(self.n):
            parts = split_kernel(train.X, train.X, gamma)
        # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
        self.cos, self.sin = (train.weigh(K, square=True).T for K in parts)
        self.test = CrossKernels(train, test, gamma, accuracy.noise_terms) if test else None
        self.cases = train.Y.shape[1] * (len(test.scales) if test else 1)
        """How many values a column has for each point."""
        self.has_tiny_errors = self.test is not None and self.test.is_near_training
        """Such errors are small differences of large terms, which must then keep their digits."""
        self.may_use_float32 = accuracy.float32 and not self.has_tiny_errors

    def matrix(self, r: float, dtype: DTypeLike = np.float64) -> Array:
        """Return a new K_cos + r K_sin."""
        M = np.empty_like(self.cos, dtype)
        for part in chunks(self.n, CACHED // self.n):
            np.add(r * self.sin[:, part], self.cos[:, part], out=M[:, part])
        return M
