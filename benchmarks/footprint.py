"""The CPU time and peak memory of one library call, in a process of its own. Linux only."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.workloads import Data, Grid
from rffcurves import kernel_curves, simulated_curves, theory_curves
from rffcurves.base.arrays import Array
from rffcurves.library import arguments
from rffcurves.maps.model import Model
from rffcurves.simulation.cost import RunCost
from rffcurves.theory.cost import Workload


@dataclass(frozen=True)
class Footprint:
    seconds: float
    peak: int
    """Resident bytes of the whole process, with Python and the data."""
    added: int
    """The part of the peak that the call added."""
    estimate: float
    """What `rffcurves.theory.cost` expects it to add."""
    test_mse: Array
    """A row for each N, and a column for each λ."""

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, peak {self.peak / 1e6:,.0f} MB, of which the call added "
            f"{self.added / 1e6:,.0f} MB (estimate {self.estimate / 1e6:,.0f} MB)"
        )


def theory_footprint(data: Data, grid: Grid) -> Footprint:
    return _isolated(partial(theory_curves, *data, **grid), _workload(data, grid).theory_bytes())


def kernel_limit_footprint(data: Data, grid: Grid) -> Footprint:
    estimate = _workload(data, grid).kernel_limit_bytes()
    return _isolated(partial(kernel_curves, *data, **grid), estimate)


def simulation_footprint(data: Data, grid: Grid) -> Footprint:
    axes = arguments.grid("theory", {"ratio": None, **grid}, len(data.X))
    estimate = RunCost(len(data.X), len(data.X_test), data.X.shape[1], 1, axes, Model()).bytes()
    return _isolated(partial(simulated_curves, *data, **grid, runs=1), estimate)


def _workload(data: Data, grid: Grid) -> Workload:
    points = len(grid["n_frequencies"]) * len(grid["penalty"])
    return Workload(len(data.X), len(data.X_test), data.X.shape[1], points)


def _isolated(call: partial[pd.DataFrame], estimate: float) -> Footprint:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, peak, added, test_mse = pool.submit(_measure, call).result()
    test_mse = test_mse.reshape(-1, len(call.keywords["penalty"]))
    return Footprint(seconds, peak, added, estimate, test_mse)


def _measure(call: Callable[[], pd.DataFrame]) -> tuple[float, int, int, Array]:
    with threadpool_limits(1):
        before, start = process_bytes("VmRSS"), time.process_time()
        table = call()
        seconds, peak = time.process_time() - start, process_bytes("VmHWM")
    return seconds, peak, peak - before, table["test_mse"].to_numpy()


def process_bytes(field: str) -> int:
    # Not getrusage, whose peak a child inherits from its parent.
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(fields[field].split()[0])
