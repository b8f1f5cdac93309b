"""The variance of all entries of an array or a CSR matrix, without a copy of it."""

from typing import Any, NamedTuple

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.errors import InputError
from rffcurves.core.targets import Array

BLOCK_ENTRIES = 2**20


class Entries(NamedTuple):
    """The mean and the variance of all entries of some weighted rows, whose zeros count too."""

    weight: float
    mean: float
    variance: float
    columns: int

    @classmethod
    def of(cls, X: Any, weights: Array | None = None) -> "Entries":
        n, columns = X.shape
        weights = np.ones(n) if weights is None else weights
        parts, count = list(chunks(n, BLOCK_ENTRIES * n // max(X.size, 1))), weights.sum() * columns
        mean = sum(weights[at] @ _row_sums(X[at].astype(float)) for at in parts) / count
        squares = sum(weights[at] @ row_squares(X[at].astype(float), mean) for at in parts)
        return cls(float(weights.sum()), float(mean), float(squares / count), columns)

    def merged(self, other: "Entries") -> "Entries":
        share, gap = other.weight / (self.weight + other.weight), other.mean - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * other.variance
        return Entries(self.weight + other.weight, self.mean + share * gap, variance, self.columns)

    @property
    def gamma(self) -> float:
        """scikit-learn's gamma="scale", with a weight of 2 counting a row twice."""
        if not self.columns * self.variance > 1e-60:
            raise InputError('gamma="scale" needs rows that vary. Give gamma as a number.')
        return 1 / (self.columns * self.variance)


def row_squares(X: Any, centre: float = 0) -> Array:
    """Return each row's sum of squares about `centre`. `X` is overwritten."""
    if isinstance(X, np.ndarray):
        X -= centre
        return np.asarray(np.einsum("ij,ij->i", X, X))
    X.data = (X.data - centre) ** 2
    return np.asarray(_row_sums(X) + (X.shape[1] - np.diff(X.indptr)) * centre**2)


def _row_sums(X: Any) -> Array:
    return np.asarray(X.sum(axis=1)).ravel()
