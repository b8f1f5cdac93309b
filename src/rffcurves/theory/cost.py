"""What the theory and the kernel limit cost, from their sizes alone."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from math import ceil, inf, sqrt
from typing import Self

from rffcurves.base.grid import KERNEL_LIMIT, THEORY, Grid
from rffcurves.maps.model import Model, Solver

# What a computation costs, from its sizes alone.
#
# The library refuses work by these memory estimates, and the workflow sizes its jobs by them.
# Bytes count what a call allocates beyond its arguments. Seconds are for one current core.
#
# `simulation` and `studies` are not imported here, so that an edit of them does not rerun the
# theory.


__all__ = ["FLOPS", "Workload"]


# What the theory and the kernel limit cost, by the exact method and by the iterative one.


FLOPS = 4e10
EIGH = 6
"""A symmetric eigendecomposition takes the time of this many n³ matrix-product flops."""
SCRATCH_BYTES = 2**26
PREDICTIONS = (THEORY, KERNEL_LIMIT)
MOST_EXACT_ROWS = 32_766
"""Past this, the size of LAPACK's workspace for an eigendecomposition overflows 32 bits."""
SLOW_SECONDS = 300
TILE = 768
"""The side of the square pieces in which the iterative method handles a kernel matrix."""
MOST_STEPS = 100
MOST_COLUMNS = 8000
"""The iterative method gives up when its basis has taken this many steps, or has this size."""
LEAST_STEPS = 8
"""It is refused if the memory does not hold a basis of this many steps."""
MOST_TILE_BYTES = 7.5e9
"""It can also make its kernel again, so no job asks for more than this to keep it."""
PATIENCE = 60
"""The exact method may take so many seconds to mend an MSE that missed the tolerance."""


@dataclass(frozen=True)
class Workload:
    n_train: int
    n_test: int
    dimension: int
    points: int
    """The pairs (N, λ)."""
    test_sets: int = 1
    outputs: int = 1
    label_copies: int = 1
    tolerance: float = Solver.tolerance
    parts: int = 2
    """The kernels that the theory weighs: K_cos and K_sin, or the one of an activation."""
    rough: bool = False
    by_products: bool = True
    """Whether matrix products give the kernel. They do not give the Laplacian or the Cauchy one."""

    @classmethod
    def of(cls, sizes: tuple[int, int, int, int], grid: Grid, model: Model, solver: Solver) -> Self:
        """`sizes` counts the training rows, the test rows, the columns and the outputs."""
        (n_train, n_test, columns, outputs), (copies, sets, widths, penalties) = sizes, grid.shape
        how = solver.tolerance, model.map_class.parts, solver.rough, model.kernel == "gaussian"
        return cls(n_train, n_test, columns, widths * penalties, sets, outputs, copies, *how)

    def prediction_bytes(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The least memory that the predictions need."""
        if method == "iterative":
            return self.basis_bytes(min(self.n_train, LEAST_STEPS * self.block_columns))
        return self.theory_bytes() if THEORY in sources else self.kernel_limit_bytes()

    def ample_bytes(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The memory that is worth asking for.

        In it the iterative method keeps its kernel beside a usual basis, and on few rows the exact
        one can finish for it.
        """
        exact = self.prediction_bytes("exact", sources)
        if method == "exact":
            return exact
        tiles = min(2.0 * self.n_train * (self.n_train + TILE), MOST_TILE_BYTES)
        is_quick = self.prediction_seconds("exact", sources) < PATIENCE
        return max(self.basis_bytes(self._usual_columns) + tiles, is_quick * exact)

    def prediction_seconds(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The time of the predictions, if the iterative method can keep its tiles."""
        if method == "iterative":
            return self.test_sets * self.basis_seconds(self._usual_columns)
        theory, limit = THEORY in sources, KERNEL_LIMIT in sources
        return theory * self.theory_seconds() + limit * self.kernel_limit_seconds()

    def slowness(self, method: str, sources: Collection[str] = PREDICTIONS) -> list[str]:
        """Return a warning if the exact method would be slow and the other one much faster."""
        seconds, other = (self.prediction_seconds(m, sources) for m in (method, "iterative"))
        if seconds < max(SLOW_SECONDS, 3 * other):
            return []
        return [
            f"The exact method will take about {seconds / 60:,.0f} CPU minutes on "
            f'{self.n_train:,} rows. method="iterative" should take about {ceil(other / 60):,}, '
            f"for an error of {self.tolerance:.2%} at most."
        ]

    @property
    def probes(self) -> int:
        """The iterative method's random vectors. Their error falls like 1/√(rows × probes)."""
        rows = min(self.n_train, self.n_test or self.n_train)
        # An activation's test variance is a smaller difference of what they estimate.
        fewest = 8 if self.parts == 2 else 16
        return min(max(fewest, ceil(8 / (max(rows, 500) * self.tolerance**2))), 128)

    @property
    def block_columns(self) -> int:
        """The vectors that each of its steps adds: the targets, and some sets of probes."""
        return self._targets + (1 + self.parts) * self.probes

    def most_columns(self, memory: float = inf) -> int:
        """The most vectors that a basis may have: all there are, or else whole blocks."""
        block = self.block_columns
        steps = range(1, min(MOST_STEPS, max(MOST_COLUMNS // block, 12)) + 1)
        sizes = [min(step * block, self.n_train) for step in steps]
        return sizes[max(bisect_right(sizes, memory, key=self.basis_bytes) - 1, 0)]

    def basis_bytes(self, k: int) -> float:
        """The iterative method's memory with a basis of k vectors, and with no kept tiles."""
        n, m = self.n_train, self.n_test
        rows = 4.0 * (n + m * (1 if self.test_sets == 1 else 3)) * (self.dimension + 2)
        basis, blocks = 4.0 * n * k, 40.0 * n * self.block_columns
        tables = 400 * (m + k) * (4.0 * self._targets + 16)
        solving = (24.0 + 20 * self.parts) * k * k + (4.0 + 8 * self.parts) * m * k + tables
        # The basis is copied as it grows, but not while the problem is solved in it.
        copied = basis + 24.0 * k * k
        return rows + basis + blocks + max(solving, copied) + SCRATCH_BYTES + 3 * self._result_bytes

    def basis_seconds(self, k: float) -> float:
        """The time to build a basis and to solve in it. Products in float32 are twice as fast."""
        n, m = self.n_train, self.n_test
        kernels = self.parts * (n * (n + 2 * m) * (self.dimension + 400) + 2.0 * n * (n + m) * k)
        small = (1 + 2 * self.parts) * k * k * ((EIGH + 4) * k + m)
        rates = 2e3 * m * self.points * sqrt(self.outputs)
        jackknife = 2e-3 * self.parts * self.probes
        return (kernels / 2 + 4.0 * n * k * k + small + rates) / FLOPS + jackknife

    @property
    def _usual_columns(self) -> int:
        """The steps grow like √n."""
        steps = max(LEAST_STEPS, ceil(0.35 * sqrt(self.n_train)))
        return min(self.most_columns(), steps * self.block_columns)

    @property
    def _targets(self) -> int:
        return self.outputs * self.label_copies

    @property
    def _result_bytes(self) -> float:
        return 600.0 * self.points * self.test_sets * self.label_copies

    @property
    def _common_bytes(self) -> float:
        rows = 8.0 * self.dimension * (self.n_train + 3 * self.n_test)
        return rows + SCRATCH_BYTES + self._result_bytes

    def exact_bytes(self, sources: Collection[str] = PREDICTIONS) -> float:
        return self.theory_bytes() if THEORY in sources else self.kernel_limit_bytes()

    def exact_seconds(self, sources: Collection[str] = PREDICTIONS) -> float:
        theory, limit = THEORY in sources, KERNEL_LIMIT in sources
        return theory * self.theory_seconds() + limit * self.kernel_limit_seconds()

    def theory_bytes(self) -> float:
        n, m = self.n_train, self.n_test
        # The error rate needs a table of about 200 values for each test row, at each of 12 nodes.
        many = self.parts == 2 and self.direct_flops() > self.interpolated_flops()
        # The rough theory has at most half as many of each.
        nodes = (6 * 100 if self.rough else 12 * 200) if many else 200
        row = 16 + self._targets * (8 if self.outputs == 1 else 4)
        tables = nodes * m * self.test_sets * row + 8.0 * 200 * self._targets * (4 * n + 3 * m)
        if self.parts == 1:
            return self.kernel_limit_bytes() + tables
        kernels = (5 if self.test_sets == 1 else 8) * n * m
        return 8.0 * (5.3 * n * n + kernels) + tables + self._common_bytes

    def kernel_limit_bytes(self) -> float:
        n, m = self.n_train, self.n_test
        outputs = 50 * self._targets * (n + m)
        return 8.0 * (3.3 * n * n + 3 * n * m + outputs) + self._common_bytes

    def direct_flops(self) -> float:
        """The theory by Newton's method at each point."""
        n, m = self.n_train, self.n_test
        return self.points * (18.0 * n**3 + self.test_sets * 4.0 * n * n * m)

    def interpolated_flops(self) -> float:
        """The theory by interpolation."""
        n, m = self.n_train, self.n_test
        sets = min(self.test_sets, 6) if self.rough else self.test_sets
        tests = sets * n * m * (3 * n + 300 * self._targets)
        node = (EIGH + 2) * n**3 + 450 * self._targets * n * n + tests
        nodes = 1.0 if self.parts == 1 else 3.0 if self.rough else 8.0
        return nodes * node + 2e3 * m * self.points * self.test_sets * self._targets

    def theory_seconds(self) -> float:
        kernels = 2.0 * self.n_train * (self.n_train + 2 * self.n_test) * (self.dimension + 100)
        return (kernels + min(self.direct_flops(), self.interpolated_flops())) / FLOPS

    def kernel_limit_seconds(self) -> float:
        n, m = self.n_train, self.n_test
        entry = 2.0 * self.dimension + 1000 if self.by_products else 100.0 * self.dimension
        kernels = entry * n * (n + m * self.test_sets)
        outputs = self.points * self._targets * (n + m * self.test_sets)
        return (kernels + EIGH * n**3 + 2.0 * n * (m * self.test_sets * n + outputs)) / FLOPS
