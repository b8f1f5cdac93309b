"""Peak memory at n = n̂ = 1,000, with very many frequencies or grid points."""

import numpy as np

from benchmarks.footprint import kernel_limit_footprint, simulation_footprint, theory_footprint
from benchmarks.verdicts import verdict
from benchmarks.workloads import FIGURE_1_PENALTIES, Grid, mnist, plane


def main() -> None:
    data = mnist(1000, 1000)
    wide = Grid(n_frequencies=np.array([100_000]), penalty=FIGURE_1_PENALTIES)
    for name, measure, grid, gigabytes in (
        ("simulation, N = 100,000", simulation_footprint, wide, 1),
        ("theory, 1,000 × 1,000 points", theory_footprint, plane(1000, 1000), 2),
        ("kernel limit, 1,000 × 1,000 points", kernel_limit_footprint, plane(1000, 1000), 2),
    ):
        footprint = measure(data, grid)
        met = footprint.peak < gigabytes * 1e9 and footprint.added <= footprint.estimate
        verdict(met, f"{name}: {footprint}", f"under {gigabytes} GB and within the estimate")
