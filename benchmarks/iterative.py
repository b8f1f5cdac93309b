"""The iterative method on ten-class MNIST: beside the exact one, and up to all 60,000 images.

It needs 12 GB of memory, and takes over an hour on two cores.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.footprint import process_bytes
from benchmarks.timing import race
from benchmarks.verdicts import note, verdict
from benchmarks.workloads import Data
from rffcurves import load_images, simulated_curves, theory_curves
from rffcurves.iterative.cost import TILE, PredictionCost
from rffcurves.iterative.tiles import Tiles
from rffcurves.maps.model import Model
from rffcurves.theory.problem import merge_repeats

GAMMA = 0.02
N_TEST = 10_000
NEAR = np.geomspace(0.002, 0.3, 10)
RATIOS = np.sort(np.r_[np.geomspace(0.01, 3, 80), 0.5 * (1 - NEAR), 0.5 * (1 + NEAR)])
"""100 values of N/n, of which 20 close in on the transition."""
FROM_ZERO, POSITIVE = np.r_[0, np.geomspace(1e-6, 10, 19)], np.geomspace(1e-4, 10, 20)
SIZES = (10_000, 20_000, 60_000)


class Run(NamedTuple):
    table: pd.DataFrame
    cpu: float
    wall: float
    peak: int
    """Resident bytes of the whole process, with Python and the data."""

    def __str__(self) -> str:
        text = f"{self.wall:,.0f} s ({self.cpu:,.0f} CPU s), {self.peak / 1e9:.1f} GB"
        if "test_mse_uncertainty" in self.table:
            shares = self.table["test_mse_uncertainty"] / self.table["test_mse"]
            text += f", uncertainty up to {shares.max():.1%}"
        return text


def main() -> None:
    products()
    side_by_side(*(isolated(SIZES[0], FROM_ZERO, method) for method in ("iterative", "exact")))
    all_images()


def products() -> None:
    """Time the products with the kernel beside one large square product in float32."""
    data, rng = _mnist(11 * TILE), np.random.default_rng(0)
    n, dimension = data.X.shape
    tiles = Tiles(merge_repeats(data.X, data.y[:, 0]), Model(GAMMA).map, threads=1, compact=False)
    tiles.keep_within(np.inf)
    width = PredictionCost(SIZES[-1], N_TEST, dimension, 1, outputs=10).block_columns
    square, block, basis = (
        rng.random(shape, np.float32) for shape in ((3000, 3000), (n, width), (1000, n))
    )
    flops = {
        f"a step of {width} columns, from kept tiles": 2 * n * n * width,
        "the projection of K_sin, with the making of its tiles": (
            n * (n + TILE) * (len(basis) + dimension) + 2 * n * len(basis) ** 2
        ),
    }
    peak, *ours = race(
        lambda: square @ square,
        lambda: tiles.times(block),
        lambda: tiles.project_sine(basis),
        rounds=3,
    )
    best = 2 * len(square) ** 3 / peak.seconds
    note(f"the BLAS's peak in float32: {best / 1e9:.0f} GFLOP/s on one core")
    for (name, count), timed in zip(flops.items(), ours, strict=True):
        note(f"{name}: {count / timed.seconds / best:.0%} of it")


def side_by_side(ours: Run, exact: Run) -> None:
    note(f"exact: {exact}")
    speed = exact.cpu / ours.cpu
    text = f"iterative: {ours}, {speed:.0f} times the exact method's speed"
    verdict(speed >= 30 and ours.peak < 2e9, text, "30 times, under 2 GB")
    gaps = (ours.table - exact.table).abs()
    covered = (gaps["test_mse"] <= 2 * ours.table["test_mse_uncertainty"]).mean()
    verdict(covered >= 0.95, f"within twice the uncertainty at {covered:.1%} of the points", "95%")
    for name in ("test_mse", "train_mse", "coef_norm", "test_error_rate"):
        note(f"{name}: largest gap {(gaps[name] / exact.table[name]).max():.2%} of the exact value")


def all_images() -> None:
    runs = [isolated(n, POSITIVE, threads=2, cap=12e9) for n in SIZES]
    for n, run in zip(SIZES[:-1], runs, strict=False):
        note(f"n = {n:,}: {run}")
    verdict(runs[-1].wall <= 600, f"all of MNIST on two cores, in 12 GB: {runs[-1]}", "10 minutes")
    power = np.log(runs[-1].cpu / runs[0].cpu) / np.log(SIZES[-1] / SIZES[0])
    verdict(power <= 2.3, f"time grows like n^{power:.2f}", "n^2.3")
    capped = isolated(SIZES[-1], POSITIVE, threads=2, cap=4e9)
    verdict(capped.table.equals(runs[-1].table), f"under 4 GB: {capped}", "the same table")
    activations(runs[-1])


def activations(fourier: Run) -> None:
    """Hold `relu` against Fourier features and a real fit, and `tanh` against `relu`."""
    relu, tanh = (isolated(SIZES[-1], POSITIVE, "iterative", 2, 12e9, f) for f in ("relu", "tanh"))
    cpu, memory = relu.cpu / fourier.cpu, relu.peak / fourier.peak
    text = f"relu: {relu}, which is {cpu:.2f} and {memory:.2f} of those of Fourier features"
    verdict(max(cpu, memory) <= 1, text, "1")
    verdict(tanh.cpu <= 2 * relu.cpu, f"tanh: {tanh.cpu / relu.cpu:.2f} of relu's time", "2")
    compact(relu)
    point = relu.table.iloc[(relu.table["n_frequencies"] - 6000).abs().argmin()]
    size, penalty = round(point["n_frequencies"]), point["penalty"]
    fit = simulated_curves(
        *_mnist(SIZES[-1]),
        n_frequencies=size,
        penalty=penalty,
        gamma=GAMMA,
        features="relu",
        runs=1,
    )
    gap = abs(point["test_mse"] / fit["test_mse"][0] - 1)
    verdict(gap <= 0.03, f"a real fit of {size:,} features is within {gap:.1%}", "3%")


def compact(roomy: Run, threads: int = 2) -> None:
    """Under 6 GB the kernel is kept in 16 bits. That should cost neither time nor accuracy."""
    tight = isolated(SIZES[-1], POSITIVE, "iterative", threads, 6e9, "relu")
    gap = (tight.table["test_mse"] / roomy.table["test_mse"] - 1).abs().max()
    text = f"relu under 6 GB: {tight}, {tight.cpu / roomy.cpu:.2f} of the time, off by {gap:.2%}"
    verdict(tight.cpu <= 1.1 * roomy.cpu, text, "as fast as under 12 GB")


def isolated(
    n: int,
    penalties: np.ndarray,
    method: str = "iterative",
    threads: int = 1,
    cap: float = 0,
    features: str = "cos_sin",
) -> Run:
    """Run one grid in a process of its own. `cap` limits its address space, in bytes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, n, penalties, method, threads, cap, features).result()


def _measure(
    n: int, penalties: np.ndarray, method: str, threads: int, cap: float, features: str
) -> Run:
    if cap:
        resource.setrlimit(resource.RLIMIT_AS, (int(cap), int(cap)))
    data = _mnist(n)
    with threadpool_limits(threads):
        cpu, wall = time.process_time(), time.perf_counter()
        ratios = RATIOS * 2 / Model(features=features).per_frequency
        table = theory_curves(
            *data, ratio=ratios, penalty=penalties, gamma=GAMMA, features=features, method=method
        )
        return Run(
            table, time.process_time() - cpu, time.perf_counter() - wall, process_bytes("VmHWM")
        )


def _mnist(n: int) -> Data:
    """The setting of Belkin et al. (2019), with n training images."""
    rows = load_images(
        "mnist",
        classes="all",
        n_train=n,
        n_test=N_TEST,
        test_split="test",
        divide_by=255,
    )
    return Data(*rows)
