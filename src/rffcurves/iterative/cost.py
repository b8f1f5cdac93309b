"""What the iterative method costs, from the sizes alone, and how that compares with the exact one.

These are leading terms, with a margin. The planner imports this file, so it needs no SciPy.
"""

from bisect import bisect_right
from collections.abc import Collection
from math import ceil, inf, sqrt

from rffcurves.theory.cost import EIGH, FLOPS, PREDICTIONS, SCRATCH_BYTES, Workload

TILE = 768
"""The side of the square pieces in which a kernel matrix is handled."""
MOST_STEPS = 100
MOST_COLUMNS = 8000
"""The method gives up when its basis has taken this many steps, or has this size."""
LEAST_STEPS = 8
"""It is refused if the memory does not hold a basis of this many steps."""
MOST_TILE_BYTES = 7.5e9
"""It can also make its kernel again, so no job asks for more than this to keep it."""
PATIENCE = 60
"""The exact method may take so many seconds to mend an MSE that missed the tolerance."""
SLOW_SECONDS = 300


class PredictionCost(Workload):
    """The costs of the theory and the kernel limit, by either method."""

    def prediction_bytes(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The least memory that the predictions need."""
        if method == "exact":
            return self.exact_bytes(sources)
        return self.basis_bytes(min(self.n_train, LEAST_STEPS * self.block_columns))

    def ample_bytes(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The memory that is worth asking for.

        In it the iterative method keeps its kernel in float32 beside a usual basis, and on few rows
        the exact one can finish for it.
        """
        if method == "exact":
            return self.exact_bytes(sources)
        ample = self.basis_bytes(self.usual_columns) + min(self.tile_bytes, MOST_TILE_BYTES)
        return max(ample, (self.exact_seconds(sources) < PATIENCE) * self.exact_bytes(sources))

    def prediction_seconds(self, method: str, sources: Collection[str] = PREDICTIONS) -> float:
        """The time of the predictions, if the iterative method can keep its tiles."""
        if method == "exact":
            return self.exact_seconds(sources)
        return self.test_sets * self.basis_seconds(self.usual_columns)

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
        """The random vectors that estimate traces. Their error falls like 1/√(rows × probes)."""
        rows = min(self.n_train, self.n_test or self.n_train)
        # An activation's test variance is a smaller difference of what they estimate.
        fewest = 8 if self.parts == 2 else 16
        return min(max(fewest, ceil(8 / (max(rows, 500) * self.tolerance**2))), 128)

    @property
    def block_columns(self) -> int:
        """The vectors that each step adds: the targets, and some sets of probes."""
        return self._targets + (1 + self.parts) * self.probes

    @property
    def usual_columns(self) -> int:
        """The size at which a basis has usually converged. Its steps grow like √n."""
        steps = max(LEAST_STEPS, ceil(0.35 * sqrt(self.n_train)))
        return min(self.most_columns(), steps * self.block_columns)

    def most_columns(self, memory: float = inf) -> int:
        """The most vectors that a basis may have: all there are, or else whole blocks."""
        block = self.block_columns
        steps = range(1, min(MOST_STEPS, max(MOST_COLUMNS // block, 12)) + 1)
        sizes = [min(step * block, self.n_train) for step in steps]
        return sizes[max(bisect_right(sizes, memory, key=self.basis_bytes) - 1, 0)]

    @property
    def tile_bytes(self) -> float:
        """The memory that keeps one triangle of the kernel in float32."""
        panels = ceil(self.n_train / TILE)
        return 2.0 * panels * (panels + 1) * min(self.n_train, TILE) ** 2

    def growing_bytes(self, k: int) -> float:
        """The memory beside any kept tiles, while a basis grows to k vectors."""
        n, m = self.n_train, self.n_test
        rows = 4.0 * (n + m * (1 if self.test_sets == 1 else 3)) * (self.dimension + 2)
        basis = 4.0 * n * (k + 10 * self.block_columns) + 32.0 * k * k
        return rows + basis + SCRATCH_BYTES + 3 * self._result_bytes

    def basis_bytes(self, k: int) -> float:
        """The same while the problem is solved in that basis, which takes more."""
        m, tables = self.n_test, 400 * (self.n_test + k) * (4.0 * self._targets + 16)
        solving = (20.0 * self.parts - 8) * k * k + (4.0 + 8 * self.parts) * m * k
        return self.growing_bytes(k) + solving + tables

    def basis_seconds(self, k: float) -> float:
        """The time to build a basis and to solve in it. Products in float32 are twice as fast."""
        n, m = self.n_train, self.n_test
        kernels = self.parts * (n * (n + 2 * m) * (self.dimension + 400) + 2.0 * n * (n + m) * k)
        small = (1 + 2 * self.parts) * k * k * ((EIGH + 4) * k + m)
        rates = 2e3 * m * self.points * sqrt(self.outputs)
        jackknife = 2e-3 * self.parts * self.probes
        return (kernels / 2 + 4.0 * n * k * k + small + rates) / FLOPS + jackknife
