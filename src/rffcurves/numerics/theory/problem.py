"""The full matrices that the exact solvers work on, with repeated rows merged."""

import numpy as np

from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.kernels import split_kernel
from rffcurves.numerics.samples import Array, TestSets, chunks
from rffcurves.numerics.theory.cross import CrossKernels


class Problem:
    """K_cos and K_sin as `cos` and `sin`, the targets `Y`, and the kernels of any test sets."""

    def __init__(self, train: Distinct, test: TestSets | None, gamma: float):
        self.Y = train.Y
        self.n = len(train.X)
        # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
        self.cos, self.sin = (
            train.weigh(K, square=True).T for K in split_kernel(train.X, train.X, gamma)
        )
        self.test = CrossKernels(train, test, gamma) if test else None
        self.cases = train.Y.shape[1] * (len(test.scales) if test else 1)
        """How many values a column has for each point."""

    def matrix(self, r: float, t: float = 0.0) -> Array:
        """Return a new M = K_cos + r K_sin + tI."""
        M = np.empty_like(self.cos)
        for part in chunks(self.n, 2**15 // self.n):  # Each part stays in the cache.
            np.multiply(self.sin[:, part], r, out=M[:, part])
            M[:, part] += self.cos[:, part]
        M[np.diag_indices(self.n)] += t
        return M
