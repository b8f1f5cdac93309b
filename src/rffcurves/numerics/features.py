"""Random Fourier features (Rahimi and Recht, 2007), without a 1/√N factor.

A frequency is a random vector w. It turns a row x into the two features cos(wᵀx) and sin(wᵀx), or,
with a random phase b, into the one feature cos(wᵀx + b).

The frequencies of a run are one endless sequence, so the features at N are the first columns of the
features at any larger N. Cosine and sine columns alternate to keep it so.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.model import Model
from rffcurves.core.simulation_costs import block_length
from rffcurves.numerics.samples import Array, chunks
from rffcurves.numerics.streams import Stream, generator

Rows = Any
"""Rows × columns: an array, or a sparse matrix in CSR form."""


@dataclass(frozen=True)
class Frequencies:
    W: Array
    """A row for each frequency, and a column for each column of the data."""
    phases: Array | None
    """The phase of each frequency, or None for cos/sin features."""

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.W) * (2 if self.phases is None else 1)

    def columns(self, start: int, stop: int) -> "Frequencies":
        """Return the frequencies of the features `start:stop`."""
        if self.phases is None:
            return Frequencies(self.W[start // 2 : stop // 2], None)
        return Frequencies(self.W[start:stop], self.phases[start:stop])

    def features(self, X: Rows, dtype: DTypeLike = np.float64) -> Array:
        """Return the features of the rows `X`, computed in this precision."""
        return self.activate(X.astype(dtype, copy=False) @ self.W.T.astype(dtype, copy=False))

    def row_blocks(self, X: Rows, dtype: DTypeLike = np.float64) -> Iterator[tuple[slice, Array]]:
        """Yield some rows of `X` at a time, with their features."""
        for rows in chunks(X.shape[0], block_length(self.width + X.shape[1])):
            yield rows, self.features(X[rows], dtype)

    def outputs(self, X: Rows, weights: Array) -> Array:
        """Return the outputs on `X` of `weights`, of shape (features,) or (outputs, features)."""
        return np.concatenate([features @ weights.T for _, features in self.row_blocks(X)])

    def activate(self, projections: Array) -> Array:
        """Turn `X @ W.T` into features. `projections` is overwritten."""
        if self.phases is None:
            features = np.empty((len(projections), self.width), projections.dtype)
        else:
            features, phases = projections, self.phases.astype(projections.dtype)
        # A few rows at a time stay in the processor's cache through all the steps.
        for part in chunks(len(projections), 2**17 // max(len(self.W) * projections.itemsize, 1)):
            if self.phases is None:
                _waves(projections[part], features[part, 0::2], features[part, 1::2])
            else:
                projections[part] += phases
                _waves(projections[part], features[part], None)
        return features


def _waves(angles: Array, cos: Array, sin: Array | None) -> None:
    """Write the cosines and sines of `angles`, which are overwritten."""
    if angles.dtype == np.float32 and sin is None:
        np.cos(angles, out=cos)
        return
    # With u = tan(z/2), cos z = 2/(1 + u²) − 1 and sin z = 2u/(1 + u²). In float64, one tangent is
    # several times cheaper than a cosine, and as accurate in absolute terms.
    angles *= 0.5
    u = np.tan(angles, out=angles)
    scale = u * u
    scale += 1
    np.divide(2, scale, out=scale)
    if sin is not None:
        np.multiply(scale, u, out=sin)
    np.subtract(scale, 1, out=cos)


def draw_frequencies(
    model: Model, dimension: int, counts: list[int], seed: int, run: int
) -> Iterator[Frequencies]:
    """Yield consecutive blocks of a run's frequencies, one for each of `counts`.

    Their law is the Fourier transform of the kernel, so that the features' products average to it.
    """
    rng = generator(seed, Stream.FREQUENCIES, run)
    phase_rng = generator(seed, Stream.PHASES, run)
    for count in counts:
        shape = (count, dimension)
        if model.kernel == "gaussian":
            W = rng.normal(scale=np.sqrt(2 * model.bandwidth), size=shape)
        elif model.kernel == "laplacian":
            W = model.bandwidth * rng.standard_cauchy(shape)
        else:
            W = rng.laplace(scale=np.sqrt(model.bandwidth), size=shape)
        phases = phase_rng.uniform(0, 2 * np.pi, count) if model.features == "phase" else None
        yield Frequencies(W, phases)
