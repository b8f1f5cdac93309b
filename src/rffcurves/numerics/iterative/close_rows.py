"""The tiny eigenvalues that nearly repeated rows give the kernel, and that a basis finds last.

Two rows at a distance d give an eigenvalue of about d². If their targets differ, it can rule the
fit at a small penalty, while the basis seems to have converged without it. Its eigenvector lies
almost wholly on those rows, so it shows in the kernel among them, which is small enough for
float64.

Closeness is the kernel's: for `relu`, rows on one ray are close, and for `tanh`, x and −x are. A
row whose features are all nearly constant does the same harm alone.
"""

from collections.abc import Callable

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.numerics.linalg import eigendecompose
from rffcurves.numerics.samples import Array

CLOSE = 0.1
"""A pair of rows is close if its eigenvalue is under this share of that of a usual pair."""
USUAL = 0.9
"""The quantile of the rows that counts as usual. It is high, since most rows may be copies."""
GROUP = 64
"""Close pairs are decomposed this many at a time."""


class Neighbours:
    """For each row, the earlier row whose features are most correlated with its own."""

    def __init__(self, variance: Array):
        self.variance, self.nearest = variance, np.arange(len(variance))
        self.correlation = np.zeros(len(variance), np.float32)
        least = 1e-6 * variance.max() + 1e-30
        self._scale = (np.maximum(variance, least) ** -0.5).astype(np.float32)

    def look_at(self, tile: Array, rows: slice, columns: slice) -> None:
        """Take in a tile of the covariance from the lower triangle."""
        sizes = np.abs(np.tril(tile, -1) if rows == columns else tile)
        sizes *= self._scale[columns]
        best = sizes.argmax(axis=1)
        found = sizes[np.arange(len(best)), best] * self._scale[rows]
        np.copyto(self.nearest[rows], columns.start + best, where=found > self.correlation[rows])
        np.maximum(self.correlation[rows], found, out=self.correlation[rows])


class CloseRows:
    """The small eigenvalues of K₀ among close rows. `among` gives K₀ on some rows."""

    def __init__(self, neighbours: Neighbours, among: Callable[[Array], Array]):
        gaps, variance = 1 - neighbours.correlation, neighbours.variance
        close = CLOSE * max(float(np.quantile(gaps, USUAL)), 1e-5)
        small = close * float(np.quantile(variance, USUAL))
        is_close, is_faint, nearest = gaps < close, variance < small, neighbours.nearest
        nearest = np.where(is_faint & ~is_close, is_faint.argmax(), nearest)
        self._groups, found = [], [np.empty(0)]
        for rows in _groups(nearest, is_close | is_faint):
            values, vectors = eigendecompose(among(rows))
            rounding = np.finfo(float).eps * values[-1] + 1e-100
            found.append(np.maximum(values[values < small], rounding))
            self._groups.append((rows, vectors[:, values < small].astype(np.float32)))
        self.values = np.hstack(found)

    def along(self, block: Array) -> Array:
        """Return the coordinates of a block's columns along the eigenvectors."""
        parts = [vectors.T @ block[rows] for rows, vectors in self._groups]
        return np.vstack([np.empty((0, block.shape[1])), *parts])


def _groups(nearest: Array, is_close: Array) -> list[Array]:
    """Return the rows of the close pairs, in groups that keep a cluster of rows together.

    Each row's `nearest` is no later row, so following them leads to the first row of a cluster.
    """
    first = np.where(is_close, nearest, np.arange(len(nearest)))
    while (first != first[first]).any():
        first = first[first]
    rows = np.flatnonzero(is_close)
    rows = rows[np.argsort(first[rows], kind="stable")]
    return [np.union1d(rows[at], nearest[rows[at]]) for at in chunks(len(rows), GROUP)]
