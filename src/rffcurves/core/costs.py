"""What a computation costs, from its sizes alone.

The library refuses work by these memory estimates, and the workflow sizes its jobs by them.
Bytes count what a call allocates beyond its arguments. Seconds are for one current core.
"""

from dataclasses import dataclass

FLOPS = 4e10
EIGH = 6
"""A symmetric eigendecomposition takes the time of this many n³ matrix-product flops."""
CACHE_BYTES = 2**28
"""A simulation keeps its training features, instead of making them twice, up to this size."""
BLOCK_BYTES = 2**26
SCRATCH_BYTES = 2**26


def block_size(n_train: int, n_test: int, dimension: int) -> int:
    """How many frequencies a simulation handles at a time."""
    return max(256, BLOCK_BYTES // (8 * (3 * max(n_train, n_test) + dimension)))


def svd_route_bytes(n_train: int, test_rows: int, dimension: int) -> float:
    """What the rare, ill-conditioned N of a simulation needs on top of the rest."""
    columns = n_train + (2 * block_size(n_train, 0, dimension) if dimension else 0)
    return 8.0 * (5 * n_train**2 + (2 * n_train + 3 * test_rows) * min(columns, 5 * n_train))


@dataclass(frozen=True)
class Workload:
    n_train: int
    n_test: int
    dimension: int
    points: int
    test_sets: int = 1

    @property
    def _common_bytes(self) -> float:
        rows = 8.0 * self.dimension * (self.n_train + 3 * self.n_test)
        return rows + SCRATCH_BYTES + 600.0 * self.points * self.test_sets

    def theory_bytes(self) -> float:
        n, m = self.n_train, self.n_test
        tables = 8 * 3 * 12 * 200 * m  # Three tables of about 12 × 200 nodes, for each test row.
        return 8.0 * (5.3 * n * n + 5 * n * m) + tables + self._common_bytes

    def kernel_limit_bytes(self) -> float:
        n, m = self.n_train, self.n_test
        return 8.0 * (3.3 * n * n + 3 * n * m) + self._common_bytes

    def simulation_bytes(self, largest: int, runs: int) -> float:
        """For `runs` runs of up to `largest` frequencies."""
        n, m, p = self.n_train, self.n_test, self.dimension
        side = min(n, 2 * largest)
        kept = min(CACHE_BYTES, 8.0 * largest * (2 * n + p))
        block = 8.0 * min(largest, block_size(n, m, p)) * (5 * n + 8 * m + 2 * p)
        solutions = 8.0 * self.points * (n + 4 * m * self.test_sets)
        weights = 16.0 * self.points * min(largest, block_size(n, m, p))
        table = 200.0 * runs * self.points * self.test_sets
        matrices = 8.0 * (3 * side * side + n * side)
        return matrices + kept + block + solutions + weights + table + self._common_bytes

    def direct_flops(self) -> float:
        """The theory by Newton's method at each point."""
        n, m = self.n_train, self.n_test
        return self.points * (18.0 * n**3 + self.test_sets * 4.5 * n * n * m)

    def interpolated_flops(self) -> float:
        """The theory by interpolation."""
        n, m = self.n_train, self.n_test
        return self.test_sets * (8.0 * ((EIGH + 2) * n**3 + 3 * n * n * m) + 2e3 * m * self.points)

    def theory_seconds(self) -> float:
        kernels = 2.0 * self.n_train * (self.n_train + 2 * self.n_test) * (self.dimension + 100)
        return (kernels + min(self.direct_flops(), self.interpolated_flops())) / FLOPS

    def kernel_limit_seconds(self) -> float:
        n, m = self.n_train, self.n_test
        # The Laplacian and Cauchy kernels take no help from matrix products.
        kernels = 100.0 * n * (n + m * self.test_sets) * self.dimension
        return (kernels + EIGH * n**3 + 2.0 * self.test_sets * n * m * (n + self.points)) / FLOPS

    def run_seconds(self, sizes: list[int]) -> float:
        """One simulated run over the distinct numbers of frequencies `sizes`."""
        n, m, largest = self.n_train, self.n_test, max(sizes)
        features = largest * (2.0 * (n + m) * self.dimension + 300 * (n + m * self.test_sets))
        gram = 2.0 * largest * n * min(n, 2 * largest)
        solves = min(2.0, 0.5 * self.points / len(sizes)) * sum(min(n, 2 * N) ** 3 for N in sizes)
        outputs = 4.0 * (n + m * self.test_sets) * sum(sizes) * self.points / len(sizes)
        return (features + gram + solves + outputs) / FLOPS
