"""What the exact theory and the kernel limit cost, from their sizes alone.

The library refuses work by these memory estimates, and the workflow sizes its jobs by them. Bytes
count what a call allocates beyond its arguments. Seconds are for one current core.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from rffcurves.base.grid import KERNEL_LIMIT, THEORY, Grid
from rffcurves.maps.model import Model, Solver

FLOPS = 4e10
EIGH = 6
"""A symmetric eigendecomposition takes the time of this many n³ matrix-product flops."""
SCRATCH_BYTES = 2**26
PREDICTIONS = (THEORY, KERNEL_LIMIT)
MOST_EXACT_ROWS = 32_766
"""Past this, the size of LAPACK's workspace for an eigendecomposition overflows 32 bits."""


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
