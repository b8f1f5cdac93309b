"""The rows of a pilot, whichever way they are given, and their leave-one-out residuals."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from rffcurves.base.arrays import Array, chunks
from rffcurves.maps.model import FeatureMap


@dataclass(frozen=True)
class MappedRows:
    """Rows `X`, with the map that makes their features."""

    X: Array
    map: FeatureMap
    width = inf
    """How many features the kernel is the mean of."""

    def take(self, rows: Array) -> Self:
        return replace(self, X=self.X[rows])

    def kernel(self) -> Array:
        return self.map.between(self.X, self.X)

    def draw(self, rng: np.random.Generator, count: int) -> Array | None:
        """Return `count` fresh features F, such that FFᵀ/count tends to the kernel.

        A bare kernel has none of its own, and returns None. Its features are taken to be normal.
        """
        if self.map.name == "kernel":
            return None
        features = self.map.features(self.X, rng, count // self.map.per_frequency)
        return np.asarray(features * np.sqrt(self.map.per_frequency / self.map.scale))


@dataclass(frozen=True)
class GivenKernel:
    """A kernel matrix, with the methods of `MappedRows`."""

    K: Array
    width = inf

    def take(self, rows: Array) -> Self:
        return replace(self, K=self.K[np.ix_(rows, rows)])

    def kernel(self) -> Array:
        return self.K

    def draw(self, rng: np.random.Generator, count: int) -> None:
        return None


@dataclass(frozen=True)
class GivenFeatures:
    """Independent random features, one in each column, with the methods of `MappedRows`."""

    Z: Array

    @property
    def width(self) -> int:
        return int(self.Z.shape[1])

    def take(self, rows: Array) -> Self:
        return replace(self, Z=self.Z[rows])

    def kernel(self) -> Array:
        return np.asarray(self.Z @ self.Z.T / self.width)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.Z[:, rng.choice(self.width, count, replace=False)]


Inputs = MappedRows | GivenKernel | GivenFeatures


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    Y: Array
    """The training targets, as rows × copies × outputs. A copy has its own level of label noise."""
    clean: Array
    """The targets that tests are scored on, as rows × outputs."""

    def take(self, rows: Array) -> "Sample":
        return Sample(self.inputs.take(rows), self.Y[rows], self.clean[rows])


def left_out_sums(root: Array, values: Array, Y: Array, clean: Array, shifts: Array) -> Array:
    """Fit ridge regression to all rows but one, for each row and each of `shifts`.

    The Gram matrix is root·rootᵀ, and the columns of `root` are orthogonal, with the squared norms
    `values`. These, `Y` and `clean` may have a first axis for several sets of rows.

    With the residual r and the output ŷ = y − r, return y·r, r² and (clean − ŷ)², each summed over
    the outputs, as 3 × (sets ×) rows × copies × shifts.
    """
    inverses = 1 / (values[..., None] + shifts)
    projected, label_errors = root.mT @ Y.reshape(*Y.shape[:-2], -1), clean[..., None, :] - Y
    sums = np.empty((3, *Y.shape[:-1], len(shifts)))
    for part in chunks(len(shifts), 2**20 // Y.size):
        weights = projected[..., None] * inverses[..., None, part]
        residuals = (root @ weights.reshape(*values.shape, -1)).reshape(*Y.shape, -1)
        np.subtract(Y[..., None], residuals, out=residuals)
        sums[0, ..., part] = (Y[..., None, :] @ residuals)[..., 0, :]
        sums[1, ..., part] = np.einsum("...ot,...ot->...t", residuals, residuals)
        sums[2, ..., part] = (label_errors[..., None, :] @ residuals)[..., 0, :]
    # So far, each row has been in its own fit. Leaving it out divides its residual by this.
    spare = (1 - root**2 @ inverses)[..., None, :]
    sums /= spare
    sums[1] /= spare
    sums[2] = sums[1] + 2 * sums[2] + np.sum(label_errors**2, axis=-1, keepdims=True)
    return sums
