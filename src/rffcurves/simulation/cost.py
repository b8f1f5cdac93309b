"""What one simulated run costs, from its sizes alone, and the sizes of the blocks that it uses.

`rows` and `columns` are the size of the training data, and `width` is the number of features.
Below, n and m are the numbers of training and test rows, and d is a number of features.
"""

from dataclasses import dataclass

import numpy as np

from rffcurves.base.grid import Grid
from rffcurves.maps.model import Model
from rffcurves.theory.cost import FLOPS

CACHE_BYTES = 2**28
"""Training features up to this size are kept, instead of being made again for each pass."""
BLOCK_BYTES = 2**23
"""Larger feature matrices are made in blocks of about this size."""
SHORTEST_BLOCK = 1024
"""Matrix products on fewer rows or columns than this are slow."""
BATCH_BYTES = 2**26
"""Fits are scored and dropped once their solutions and outputs reach this size."""
TRIDIAGONAL_COST = 4
"""A tridiagonal reduction takes about as long as this many Cholesky factorisations."""
RUN_FLOPS = 0.7 * FLOPS
"""On the paper's figures, a run reaches about this share of the speed of one large product."""


def block_length(breadth: int) -> int:
    """Return how many rows (or columns) of `breadth` numbers each make one block."""
    return max(SHORTEST_BLOCK, BLOCK_BYTES // (8 * max(breadth, 1)))


def gram_bytes(rows: int, columns: int, width: int) -> float:
    """What a ridge fit of `width` features needs for its features and its Gram matrix."""
    whole = 8.0 * width * (rows + columns)
    side, length = min(rows, width), max(rows, width)
    block = 8.0 * min(length, block_length(side + columns)) * (side + columns)
    frequencies = 8.0 * side * columns
    return whole * (whole <= CACHE_BYTES) + 4 * block + frequencies + 16.0 * side**2


def qr_bytes(rows: int, width: int) -> float:
    """What an ill-conditioned fit needs on top of `gram_bytes`."""
    blocks = 40.0 * rows * min(width, row_space_length(rows, width)) if width > rows else 0
    return 16.0 * min(rows, width) ** 2 + blocks


def joint_kernel_bytes(rows: int) -> float:
    """What it takes to factorise a kernel function on the training and test rows together."""
    return 32.0 * rows**2


def svd_bytes(size: int) -> float:
    """What a fit of less than full rank needs on top of `qr_bytes`. `size` is min(rows, width)."""
    return 32.0 * size**2


def row_space_length(rows: int, width: int) -> int:
    """Return how many features an ill-conditioned fit with width > rows factorises at a time."""
    return max(int((rows * width) ** 0.5), 2 * rows, block_length(rows))


@dataclass(frozen=True)
class RunCost:
    """The cost of one run at every point of `grid`.

    Each level of label noise adds a copy of the labels, and each noise variance adds a test set.
    """

    n_train: int
    n_test: int
    columns: int
    outputs: int
    grid: Grid
    model: Model

    @property
    def _widths(self) -> list[int]:
        """The distinct numbers of features, in rising order."""
        return sorted({self.model.per_frequency * round(N) for N in self.grid.n_frequencies})

    @property
    def _solutions(self) -> int:
        """How many weight vectors one N has."""
        return self.grid.shape[0] * self.grid.shape[3] * self.outputs

    def bytes(self, *, keep: bool = False) -> float:
        """The peak if the Gram matrices are well conditioned. `keep` adds test outputs."""
        n, m, widths = self.n_train, self.n_test, self._widths
        # A fit holds its solutions, any residuals, and its outputs on a block of rows or on all.
        rows = [m if d > n else min(max(n, m), SHORTEST_BLOCK) for d in widths]
        sets, largest = self.grid.shape[1], widths[-1]
        held = 8.0 * self._solutions * (2 * np.minimum(widths, n) + sets * np.array(rows))
        outputs = min(8.0 * self._solutions * len(widths) * sets * max(n, m), 2 * BATCH_BYTES)
        batch = 2 * min(held.sum(), 2 * BATCH_BYTES) + 4 * held.max() + 3 * outputs
        scoring = 4 * min(8.0 * largest * max(n, m), BLOCK_BYTES)
        split = min(12.0 * (n + m) * self.columns, 3 * CACHE_BYTES) * (largest >= 400)
        results = 8.0 * self.grid.size * (8 + keep * m * self.outputs)
        targets = 32.0 * n * self.grid.shape[0] * self.outputs
        narrow = max(d * (d <= n) for d in widths)
        fitting = max(gram_bytes(n, self.columns, d) for d in (narrow, largest))
        return float(fitting + batch + scoring + split + results + targets + 2**22)

    def spare_bytes(self) -> float:
        """What a job should reserve on top, since tiny penalties may need a QR or an SVD."""
        n, largest = self.n_train, self._widths[-1]
        is_tiny = self.grid.points(n, self.grid.n_frequencies, 1)["penalty"].min() < 1e-7
        return qr_bytes(n, largest) + svd_bytes(min(n, largest)) if is_tiny else 0

    def seconds(self) -> float:
        """The leading terms: projections, activations, Gram matrices, solves and outputs."""
        n, widths, penalties = self.n_train, self._widths, self.grid.shape[3]
        largest, scored = widths[-1], n + self.n_test * self.grid.shape[1]
        each_frequency = 2.0 * (n + self.n_test + 300) * self.columns + 200 * scored
        gram = n * largest * min(n, largest)
        solves = min(penalties, TRIDIAGONAL_COST) * sum(min(d, n) ** 3 for d in widths) / 2
        outputs = 2.0 * scored * (sum(widths) + 100 * len(widths)) * (self._solutions + 8)
        features = each_frequency * largest / self.model.per_frequency
        passes = sum(widths) / max(largest, 1) if self.grid.alpha else 1
        return (passes * (features + gram) + solves + outputs) / RUN_FLOPS
