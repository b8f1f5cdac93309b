"""What a prediction costs, from its sizes alone.

The library refuses work by these memory estimates, and the workflow sizes its jobs by them.
Bytes count what a call allocates beyond its arguments. Seconds are for one current core.
"""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil, sqrt

from rffcurves.core.model import Solver
from rffcurves.core.quantities import KERNEL_LIMIT, THEORY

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

    def prediction_bytes(
        self, method: str, sources: Collection[str] = PREDICTIONS, *, keep_tiles: bool = False
    ) -> float:
        """The least memory that the predictions need.

        With `keep_tiles`, it is the memory in which the iterative method computes its kernel only
        once. More than that is of no use.
        """
        if method == "iterative":
            return self._iterative_bytes() + keep_tiles * 2.0 * self.n_train * (self.n_train + TILE)
        return self.theory_bytes() if THEORY in sources else self.kernel_limit_bytes()

    def prediction_seconds(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The time of the predictions, if the iterative method can keep its tiles."""
        if method == "iterative":
            return self._iterative_seconds()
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
        return min(max(8, ceil(8 / (max(rows, 500) * self.tolerance**2))), 128)

    @property
    def block_columns(self) -> int:
        """The vectors that each of its steps adds: the targets, and three sets of probes."""
        return self._targets + 3 * self.probes

    @property
    def basis_columns(self) -> int:
        """The most vectors that it keeps."""
        steps = min(MOST_STEPS, max(MOST_COLUMNS // self.block_columns, 12))
        return min(self.n_train, steps * self.block_columns)

    @property
    def _targets(self) -> int:
        return self.outputs * self.label_copies

    def _iterative_bytes(self) -> float:
        n, m, k = self.n_train, self.n_test, self.basis_columns
        rows = 4.0 * (n + m * (1 if self.test_sets == 1 else 3)) * (self.dimension + 2)
        vectors = 4.0 * k * (n + 5 * m) + 40.0 * n * self.block_columns
        tables = 4 * 100 * (m + k) * (4.0 * self._targets + 16)
        return rows + vectors + 64.0 * k * k + tables + SCRATCH_BYTES + 3 * self._result_bytes

    def _iterative_seconds(self) -> float:
        """The steps grow like √n. Products in float32 run at twice the usual rate."""
        n, m = self.n_train, self.n_test
        k = min(self.basis_columns, 0.35 * sqrt(n) * self.block_columns)
        kernels = 2.0 * n * (n + 2 * m) * (self.dimension + 400) + 4.0 * n * (n + m) * k
        small = 5.0 * k * k * ((EIGH + 4) * k + m) + 2e3 * m * self.points * sqrt(self.outputs)
        return self.test_sets * (kernels / 2 + 4.0 * n * k * k + small) / FLOPS

    @property
    def _result_bytes(self) -> float:
        return 600.0 * self.points * self.test_sets * self.label_copies

    @property
    def _common_bytes(self) -> float:
        rows = 8.0 * self.dimension * (self.n_train + 3 * self.n_test)
        return rows + SCRATCH_BYTES + self._result_bytes

    def theory_bytes(self) -> float:
        n, m = self.n_train, self.n_test
        # The error rate needs tables of about 12 × 200 nodes for each test row.
        nodes = 12 * 200 if self.direct_flops() > self.interpolated_flops() else 200
        row = 16 + self._targets * (8 if self.outputs == 1 else 4)
        tables = nodes * m * self.test_sets * row + 8.0 * 200 * self._targets * (4 * n + 3 * m)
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
        tests = self.test_sets * n * m * (3 * n + 300 * self._targets)
        node = (EIGH + 2) * n**3 + 450 * self._targets * n * n + tests
        return 8.0 * node + 2e3 * m * self.points * self.test_sets * self._targets

    def theory_seconds(self) -> float:
        kernels = 2.0 * self.n_train * (self.n_train + 2 * self.n_test) * (self.dimension + 100)
        return (kernels + min(self.direct_flops(), self.interpolated_flops())) / FLOPS

    def kernel_limit_seconds(self) -> float:
        n, m = self.n_train, self.n_test
        # The Laplacian and Cauchy kernels take no help from matrix products.
        kernels = 100.0 * n * (n + m * self.test_sets) * self.dimension
        outputs = self.points * self._targets * (n + m * self.test_sets)
        return (kernels + EIGH * n**3 + 2.0 * n * (m * self.test_sets * n + outputs)) / FLOPS
