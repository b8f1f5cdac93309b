"""The matrices and grid points that the theory works on, with repeated rows merged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.kernels import split_diagonal, split_kernel
from rffcurves.numerics.samples import Array, HeldOut


@dataclass(frozen=True)
class Points:
    """Grid points with N > 0, and where each of them stands in the solver's search."""

    width: int
    """Features a frequency: 2 for cos/sin, 1 for phase."""
    c: Array
    excess: Array
    """width · c − 1, exactly 0 at the phase transition."""
    penalty: Array
    log_r: Array
    t: Array

    def __len__(self) -> int:
        return len(self.c)

    def __getitem__(self, at: Array | slice) -> "Points":
        arrays = (self.c, self.excess, self.penalty, self.log_r, self.t)
        return Points(self.width, *(array[at] for array in arrays))

    @property
    def interpolating(self) -> Array:
        """Where the fit is exact, so that t = 0."""
        return np.asarray((self.penalty == 0) & (self.excess >= 0))

    @property
    def a(self) -> Array:
        exact = self.excess / (1 + np.exp(self.log_r))
        return np.asarray(np.divide(self.penalty, self.t, out=exact, where=~self.interpolating))


@dataclass(frozen=True)
class TestKernels:
    cos: Array
    sin: Array
    """Test rows × training rows."""
    own_cos: Array
    own_sin: Array
    """k_σ(x̂, x̂)."""
    y: Array
    has_labels: bool


class Problem:
    def __init__(self, train: Distinct, gamma: float):
        self._train, self._gamma = train, gamma
        self.y = train.y
        self.n = len(train.y)
        # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
        self.cos, self.sin = (
            train.weigh(K, square=True).T for K in split_kernel(train.X, train.X, gamma)
        )

    def combine(self, cos_weight: float, sin_weight: float, shift: float = 0.0) -> Array:
        """Return a new weighted sum of K_cos, K_sin and I."""
        M = sin_weight * self.sin
        M = blas.daxpy(self.cos.ravel("F"), M.ravel("F"), a=cos_weight).reshape(M.shape, order="F")
        M[np.diag_indices(self.n)] += shift
        return np.asarray(M)

    def test_kernels(self, test: HeldOut) -> Iterator[TestKernels]:
        X, gamma = self._train.X, self._gamma
        for rows, products in zip(test.rows(), test.products(X), strict=True):
            cos, sin = (
                self._train.weigh(K, square=False) for K in split_kernel(rows, X, gamma, products)
            )
            yield TestKernels(cos, sin, *split_diagonal(rows, gamma), test.y, test.has_labels)


def quadratic_forms(K: Array, vectors: Array) -> Array:
    """Return vᵀKv for each column v, from one triangle of K: half the work of K @ vectors."""
    lower = np.einsum("ij,ij->j", blas.dtrmm(1.0, K, vectors, lower=1), vectors)
    return np.asarray(2 * lower - np.einsum("i,ij,ij->j", K.diagonal(), vectors, vectors))
