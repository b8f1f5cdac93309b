"""Random frequencies, and the features that a map makes of them, without a 1/√N factor.

The frequencies of a run are one endless sequence, so the features at N are the first columns of
the features at any larger N. They are handed out in blocks, so that they need not fit in memory.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.base.arrays import Array, Rows, chunks
from rffcurves.base.linalg import row_products
from rffcurves.base.streams import Stream, generator
from rffcurves.maps.model import FeatureMap, Function, Model, feature_map
from rffcurves.simulation.cost import CACHE_BYTES, block_length

FOURIER = ("cos_sin", "phase")
FLOAT32_ANGLE = 1e3
"""Up to this angle wᵀx, a feature keeps four digits in float32."""
RARE = 0.1
"""A column is cheaper to multiply as a sparse one if under this share of its entries stand out."""


@dataclass(frozen=True)
class Frequencies:
    W: Array
    """A row for each frequency, and a column for each column of the data."""
    phases: Array | None
    """What is added to each projection, if the map has phases."""
    activation: str | Function = "phase"
    """The model's `features`. A name, unlike a class, stays valid in a stored estimator."""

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
        return self.activate(self.project(X, dtype))

    def project(self, X: Rows, dtype: DTypeLike = np.float64) -> Array:
        if isinstance(X, _SplitRows):
            return X.times(self.W)
        X, W = X.astype(dtype, copy=False), self.W.astype(dtype, copy=False)
        return row_products(X, W) if isinstance(X, np.ndarray) else np.asarray(X @ W.T)

    def row_blocks(self, X: Rows, dtype: DTypeLike = np.float64) -> Iterator[tuple[slice, Array]]:
        """Yield some rows of `X` at a time, with their features."""
        for rows in chunks(X.shape[0], block_length(self.width + X.shape[1])):
            yield rows, self.features(X[rows], dtype)

    def outputs(self, X: Rows, weights: Array) -> Array:
        """Return the outputs on `X` of `weights`, of shape (features,) or (outputs, features)."""
        return np.concatenate([features @ weights.T for _, features in self.row_blocks(X)])

    def activate(self, projections: Array) -> Array:
        """Turn the projections `X @ W.T` into features. They are overwritten."""
        if self.phases is not None:
            projections += self.phases.astype(projections.dtype)
        return self.map.activate(projections)

    def fit_float32(self, X: Rows) -> bool:
        """Whether the angles wᵀx of these rows are small enough for float32."""
        entry = max(float(X.max()), -float(X.min()))
        frequency = np.linalg.norm(self.W, axis=1).max(initial=0)
        return bool(1e-20 < entry < 1e20 and entry * frequency < FLOAT32_ANGLE)


def draw_frequencies(
    model: Model, dimension: int, counts: list[int], seed: int, run: int
) -> Iterator[Frequencies]:
    """Yield consecutive blocks of a run's frequencies, one for each of `counts`."""
    rng = generator(seed, Stream.FREQUENCIES, run)
    phase_rng = generator(seed, Stream.PHASES, run)
    for count in counts:
        W = model.map.draw(rng, count, dimension)
        yield Frequencies(W, model.map.draw_phases(phase_rng, count), model.features)


def split_rows(X: Array, frequencies: int) -> Rows:
    """Return `X` in the form that is quickest to project on so many frequencies."""
    if min(len(X), frequencies) < 400 or X.nbytes > CACHE_BYTES:
        return X
    usual = np.median(X[:: len(X) // 15], axis=0)
    is_rare = np.count_nonzero(usual != X, axis=0) < RARE * len(X)
    if is_rare.sum() < 200:
        return X
    from scipy.sparse import csr_array  # Slow to import, and only images need it.

    rest = csr_array(X.compress(is_rare, axis=1) - usual[is_rare])
    return _SplitRows(X.compress(~is_rare, axis=1), rest, usual * is_rare, is_rare)


@dataclass(frozen=True)
class _SplitRows:
    """Rows of which many columns rarely leave their `usual` value, as in the margins of images."""

    dense: Array
    sparse: Rows
    usual: Array
    is_rare: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), len(self.usual)

    def __getitem__(self, rows: slice) -> "_SplitRows":
        return replace(self, dense=self.dense[rows], sparse=self.sparse[rows])

    def times(self, W: Array) -> Array:
        found: Array = self.dense @ W.compress(~self.is_rare, axis=1).T
        found += self.sparse @ W.T[self.is_rare]
        found += W @ self.usual
        return found


def float32_noise(features: int) -> float:
    """Return the norm of the error that float32 causes in ΣᵀΣ/n. A penalty must be well above it.

    A cosine has a mean square of 1/2, so each entry errs by about half of an ulp of 1. The entries
    err independently, so the norm grows as the root of the number of features.
    """
    return float(np.finfo(np.float32).eps * 0.5 * np.sqrt(features))


def combine(vectors: Array, rows: Array) -> Array:
    """Return `vectors @ rows.T` in float64, from one matrix product in the precision of `rows`.

    `vectors` may have any number of leading axes, and values beyond the range of float32.
    """
    flat = vectors.reshape(prod(vectors.shape[:-1]), rows.shape[1])
    if rows.dtype == np.float32:
        unit = np.abs(flat).max() or 1.0
        products = unit * ((flat / unit).astype(np.float32) @ rows.T).astype(float)
    else:
        products = flat @ rows.T
    return np.asarray(products.reshape(*vectors.shape[:-1], len(rows)))


@dataclass(frozen=True)
class ColumnBlock:
    """The features `start:stop` of all the training rows. They are made only if asked for."""

    matrix: "FeatureMatrix"
    start: int
    stop: int
    frequencies: Frequencies

    @cached_property
    def features(self) -> Array:
        if self.matrix.kept is None:
            return self.frequencies.features(self.matrix.X)
        return self.matrix.kept[:, self.start : self.stop]


Spans = list[tuple[int, int]]


@dataclass(frozen=True)
class FeatureMatrix:
    """The matrix Σ, held as the rows `X` and a way to draw the same frequencies again."""

    X: Rows
    draw: Callable[[Spans], Iterator[Frequencies]]
    """Given consecutive (start, stop) spans of features from 0 on, yields the frequencies of each.
    """
    kept: Array | None = None
    """The whole matrix in float64, if it is small. Otherwise each pass makes its blocks again."""

    @classmethod
    def of_run(cls, X: Rows, model: Model, width: int, seed: int, run: int) -> "FeatureMatrix":
        """Return the first `width` features of one run."""

        def draw(spans: Spans) -> Iterator[Frequencies]:
            counts = [(stop - start) // model.per_frequency for start, stop in spans]
            return draw_frequencies(model, X.shape[1], counts, seed, run)

        if 8 * width * sum(X.shape) > CACHE_BYTES:
            return cls(X, draw)
        frequencies = next(draw([(0, width)]))
        return replace(cls.of_frequencies(X, frequencies), kept=frequencies.features(X))

    @classmethod
    def of_frequencies(cls, X: Rows, frequencies: Frequencies) -> "FeatureMatrix":
        return cls(X, lambda spans: (frequencies.columns(*span) for span in spans))

    @property
    def rows(self) -> int:
        return int(self.X.shape[0])

    def frequencies(self, width: int) -> Frequencies:
        """Return the frequencies of the first `width` features."""
        return next(self.draw([(0, width)]))

    def row_blocks(
        self, width: int, dtype: DTypeLike = np.float64
    ) -> Iterator[tuple[slice, Array]]:
        """Yield some rows at a time, with their first `width` features."""
        if self.kept is None:
            return self.frequencies(width).row_blocks(self.X, dtype)
        features = self.kept[:, :width]
        return ((rows, features[rows]) for rows in chunks(self.rows, block_length(width)))

    def column_blocks(self, width: int, length: int = 0) -> Iterator[ColumnBlock]:
        """Yield the first `width` features of all rows, about `length` features at a time."""
        length = length or block_length(sum(self.X.shape))
        length += length % 2  # A cosine stays with its sine.
        spans = list(pairwise([*range(0, width, length), width]))
        for (start, stop), frequencies in zip(spans, self.draw(spans), strict=True):
            yield ColumnBlock(self, start, stop, frequencies)
