"""The features of the training rows, handed out in blocks so that they need not fit in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.blocks import chunks
from rffcurves.core.costs.simulation import CACHE_BYTES, block_length
from rffcurves.core.schema.model import Model
from rffcurves.numerics.features import Frequencies, Rows, draw_frequencies
from rffcurves.numerics.samples import Array


class ColumnBlock(NamedTuple):
    """The features `start:stop` of all the training rows, with their frequencies."""

    start: int
    stop: int
    frequencies: Frequencies
    features: Array
    """Shape (rows, stop − start)."""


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
            features = (
                frequencies.features(self.X) if self.kept is None else self.kept[:, start:stop]
            )
            yield ColumnBlock(start, stop, frequencies, features)
