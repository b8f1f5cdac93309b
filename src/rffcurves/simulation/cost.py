"""What one simulated run costs, from its sizes alone, and the sizes of the blocks that it uses.

`rows` and `columns` are the size of the training data, and `width` is the number of features.
Below, n and m are the numbers of training and test rows, and d is a number of features.
"""

from dataclasses import dataclass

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
RUN_FLOPS = FLOPS / 2
"""On the paper's figures, a run reaches about half the speed of one large matrix product."""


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
        return self.grid.shape[0] * len(self.grid.penalty) * self.outputs

    def bytes(self, *, keep: bool = False) -> float:
        """The peak if the Gram matrices are well conditioned. `keep` adds test outputs."""
        n, m, widths = self.n_train, self.n_test, self._widths
        sets, largest = self.grid.shape[1], widths[-1]
        # With more features than rows, a fit also holds its residuals and test outputs.
        held = [8.0 * self._solutions * (d if d <= n else 2 * n + sets * m) for d in widths]
        batch = 2 * min(sum(held), 2 * BATCH_BYTES) + 4 * max(held)
        breadth = min(largest, max(n, block_length(n))) + self._solutions
        scoring = 32.0 * breadth * min(max(n, m), block_length(breadth))
        results = 8.0 * self.grid.size * (8 + keep * m * self.outputs)
        targets = 32.0 * n * self.grid.shape[0] * self.outputs
        narrow = max(d * (d <= n) for d in widths)
        fitting = max(gram_bytes(n, self.columns, d) for d in (narrow, largest))
        return fitting + batch + scoring + results + targets + 2**22

    def spare_bytes(self) -> float:
        """What a job should reserve on top, since tiny penalties may need a QR or an SVD."""
        if min(self.grid.penalty) >= 1e-7:
            return 0.0
        n, largest = self.n_train, self._widths[-1]
        return qr_bytes(n, largest) + svd_bytes(min(n, largest))

    def seconds(self) -> float:
        n, m, widths = self.n_train, self.n_test, self._widths
        sets, penalties = self.grid.shape[1], len(self.grid.penalty)
        narrow = [d for d in widths if d <= n] or [0]
        wide = [d for d in widths if d > n]
        largest, frequencies = widths[-1], widths[-1] / self.model.per_frequency

        passes = 1 if 8.0 * largest * (n + self.columns) <= CACHE_BYTES else 2
        projected = passes * n + m * min(sets, 2)
        features = 2.0 * (projected + 300) * self.columns + 250 * (passes * n + m * sets)
        grams = n * narrow[-1] ** 2 + bool(wide) * largest * n**2
        cubes = min(penalties * narrow[-1] ** 3, TRIDIAGONAL_COST * sum(d**3 for d in narrow))
        cubes += min(penalties, TRIDIAGONAL_COST) * len(wide) * n**3
        if n in narrow and min(self.grid.penalty) < 1e-6:
            cubes += 6 * n**3  # With as many features as rows, a small penalty needs a QR.
        outputs = 2.0 * (n + m * sets) * (sum(widths) + 100 * len(widths)) * (self._solutions + 8)
        return (frequencies * features + grams + 0.5 * cubes + outputs) / RUN_FLOPS
