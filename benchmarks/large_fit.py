"""One real fit on all of MNIST, ten classes and 6,000 features, in a process of its own."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.footprint import process_bytes
from benchmarks.verdicts import note, verdict
from rffcurves import load_images, simulated_curves


def _fit() -> tuple[float, int, pd.DataFrame]:
    data = load_images(
        "mnist",
        classes="all",
        n_train=60_000,
        n_test=10_000,
        test_split="test",
        divide_by=255,
    )
    with threadpool_limits(1):
        start = time.process_time()
        table = simulated_curves(*data, n_frequencies=3000, penalty=[0, 1e-4], gamma=0.02, runs=1)
        return time.process_time() - start, process_bytes("VmHWM"), table


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, peak, table = pool.submit(_fit).result()
    for row in table.itertuples():
        note(f"λ = {row.penalty}: test MSE {row.test_mse:.4f}, {row.test_error_rate:.2%} wrong")
    text = f"{seconds:.0f} s, peak {peak / 1e6:,.0f} MB with Python and the data"
    verdict(peak < 2e9, text, "under 2 GB")
