"""Random frequencies, and the features that a map makes of them, without a 1/√N factor.

The frequencies of a run are one endless sequence, so the features at N are the first columns of the
features at any larger N.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.blocks import chunks
from rffcurves.core.costs.simulation import block_length
from rffcurves.core.maps import FeatureMap, Function, feature_map
from rffcurves.core.schema.model import Model
from rffcurves.core.streams import Stream, generator
from rffcurves.numerics.linalg import row_products
from rffcurves.numerics.samples import Array

Rows = Any
"""Rows × columns: an array, or a sparse matrix in CSR form."""


@dataclass(frozen=True)
class Frequencies:
    W: Array
    """A row for each frequency, and a column for each column of the data."""
    phases: Array | None
    """What is added to each projection, if the map has phases."""
    activation: str | Function = "phase"
    """The model's `features`. A name, unlike a class, stays valid in a stored estimator."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles from before there were other maps hold only `W` and `phases`."""
        vars(self).update({"activation": "cos_sin" if state["phases"] is None else "phase"} | state)

    @property
    def map(self) -> FeatureMap:
        """The map, to activate with. Its γ and its kernel went into `W`, and are not kept."""
        return feature_map(self.activation)

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.W) * self.map.per_frequency

    def columns(self, start: int, stop: int) -> "Frequencies":
        """Return the frequencies of the features `start:stop`."""
        at = slice(start // self.map.per_frequency, stop // self.map.per_frequency)
        return replace(self, W=self.W[at], phases=None if self.phases is None else self.phases[at])

    def features(self, X: Rows, dtype: DTypeLike = np.float64) -> Array:
        """Return the features of the rows `X`, computed in this precision."""
        X, W = X.astype(dtype, copy=False), self.W.astype(dtype, copy=False)
        return self.activate(row_products(X, W) if isinstance(X, np.ndarray) else X @ W.T)

    def row_blocks(self, X: Rows, dtype: DTypeLike = np.float64) -> Iterator[tuple[slice, Array]]:
        """Yield some rows of `X` at a time, with their features."""
        for rows in chunks(X.shape[0], block_length(self.width + X.shape[1])):
            yield rows, self.features(X[rows], dtype)

    def outputs(self, X: Rows, weights: Array) -> Array:
        """Return the outputs on `X` of `weights`, of shape (features,) or (outputs, features)."""
        return np.concatenate([features @ weights.T for _, features in self.row_blocks(X)])

    def activate(self, projections: Array) -> Array:
        """Turn `X @ W.T` into features. `projections` is overwritten."""
        if self.phases is not None:
            projections += self.phases.astype(projections.dtype)
        return self.map.activate(projections)


def draw_frequencies(
    model: Model, dimension: int, counts: list[int], seed: int, run: int
) -> Iterator[Frequencies]:
    """Yield consecutive blocks of a run's frequencies, one for each of `counts`."""
    rng = generator(seed, Stream.FREQUENCIES, run)
    phase_rng = generator(seed, Stream.PHASES, run)
    for count in counts:
        W = model.map.draw(rng, count, dimension)
        yield Frequencies(W, model.map.draw_phases(phase_rng, count), model.features)
