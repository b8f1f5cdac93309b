"""The features of the training rows, handed out in blocks so that they need not fit in memory."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.core.model import Model
from rffcurves.core.simulation_costs import CACHE_BYTES, block_length
from rffcurves.numerics.features import Frequencies, Rows, draw_frequencies
from rffcurves.numerics.samples import Array, chunks


class ColumnBlock(NamedTuple):
    start: int
    stop: int
    frequencies: Frequencies
    features: Array
    """All rows of the features `start:stop`."""


class FeatureMatrix:
    """The first `width` features of one run. A small matrix is kept, and a large one made again."""

    def __init__(self, X: Rows, model: Model, width: int, seed: int, run: int):
        self.shape: tuple[int, int] = X.shape
        self.rows, self._columns = self.shape
        self._X, self._model, self._seed, self._run = X, model, seed, run
        self._whole: ColumnBlock | None = None
        if 8 * width * (self.rows + self._columns) <= CACHE_BYTES:
            frequencies = self.frequencies(width)
            self._whole = ColumnBlock(0, width, frequencies, frequencies.features(X))

    def frequencies(self, width: int) -> Frequencies:
        """Return the frequencies of the first `width` features."""
        if self._whole:
            return self._whole.frequencies.columns(0, width)
        return next(self._draw([width]))

    def row_blocks(
        self, width: int, dtype: DTypeLike = np.float64
    ) -> Iterator[tuple[slice, Array]]:
        """Yield some rows at a time, with their first `width` features. Kept ones are float64."""
        if self._whole is None:
            return self.frequencies(width).row_blocks(self._X, dtype)
        features = self._whole.features[:, :width]
        return ((rows, features[rows]) for rows in chunks(self.rows, block_length(width)))

    def column_blocks(self, width: int, length: int = 0) -> Iterator[ColumnBlock]:
        """Yield the first `width` features of all rows, about `length` features at a time."""
        length = length or block_length(self.rows + self._columns)
        length += length % 2  # A cosine stays with its sine.
        spans = list(pairwise([*range(0, width, length), width]))
        drawn = self._draw([stop - start for start, stop in spans])
        for start, stop in spans:
            if self._whole:
                frequencies = self._whole.frequencies.columns(start, stop)
                yield ColumnBlock(start, stop, frequencies, self._whole.features[:, start:stop])
            else:
                frequencies = next(drawn)
                yield ColumnBlock(start, stop, frequencies, frequencies.features(self._X))

    def _draw(self, widths: list[int]) -> Iterator[Frequencies]:
        counts = [width // self._model.width for width in widths]
        return draw_frequencies(self._model, self._columns, counts, self._seed, self._run)
