"""Where the theory holds: its test MSE against real fits, and whether the library warns.

The tables join the other data if RFFCURVES_TABLES_DIR is set.
"""

import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import TABLES, load_table
from benchmarks.timing import race
from benchmarks.verdicts import note, verdict
from benchmarks.workloads import Data, figure_1, mnist
from rffcurves import load_images, simulated_curves, theory_curves
from rffcurves.core.errors import AccuracyWarning
from rffcurves.core.schema.model import Model
from rffcurves.library import arguments
from rffcurves.numerics.validity import measure_gap

N_ROWS, RUNS = 400, 30
GRID: dict[str, Any] = {"ratio": [0.1, 0.25, 1.5], "penalty": [1e-3, 0.1]}
MAPS = ("cos_sin", "relu", "tanh")


def main() -> None:
    note(f"data | the median gap for {', '.join(MAPS)}, with * where the library warns")
    found = []
    for name, data in _cases():
        cells = [_gap(data, features) for features in MAPS]
        note(" | ".join([name, *(f"{gap:.0%}{'*' * warned}" for gap, warned in cells)]))
        found += cells
    table = pd.DataFrame(found, columns=["gap", "warned"])
    wide, close = table["warned"][table["gap"] > 0.25], table["warned"][table["gap"] < 0.05]
    verdict(bool(wide.all()), f"{wide.sum()} of {len(wide)} gaps over 25% are warned of", "all")
    verdict(close.mean() <= 0.05, f"{close.sum()} of {len(close)} gaps under 5% are", "5% of them")
    _cost()


def _gap(data: Data, features: str) -> tuple[float, bool]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AccuracyWarning)
        theory = theory_curves(*data, **GRID, features=features)["test_mse"].to_numpy()
        fits = simulated_curves(*data, **GRID, features=features, runs=RUNS)["test_mse"].to_numpy()
    gap = np.median(np.abs(theory / fits.reshape(RUNS, -1).mean(axis=0) - 1))
    return float(gap), any("missed real fits" in str(each.message) for each in caught)


def _cost() -> None:
    data, grid = mnist(1024, 1024), figure_1(1024)
    samples = arguments.samples(*data)
    axes = arguments.grid(grid["n_frequencies"], None, grid["penalty"], len(data.X))
    check, call = race(
        lambda: measure_gap(samples, Model(), axes), lambda: theory_curves(*data, **grid), rounds=2
    )
    share = check.seconds / call.seconds
    verdict(share < 0.1, f"the check is {share:.0%} of the call, for Figure 1's grid", "10%")


def _cases() -> Iterator[tuple[str, Data]]:
    sizes: dict[str, Any] = {"n_train": N_ROWS, "n_test": N_ROWS, "seed": 5}
    yield "MNIST 4 v 9", Data(*load_images("mnist", classes=(4, 9), **sizes))
    yield "MNIST, ten classes", Data(*load_images("mnist", classes="all", **sizes))
    yield "Fashion 5 v 6", Data(*load_images("fashion-mnist", classes=(5, 6), **sizes))
    X, y, X_test, y_test = mnist(N_ROWS, N_ROWS, 0.09)
    yield "MNIST 3 v 7 at ‖x‖² = 0.09", Data(X, y, X_test, y_test)
    yield "the same, far from the origin", Data(X + 1 / 28, y, X_test + 1 / 28, y_test)
    rng = np.random.default_rng(5)
    for columns in (100, 16, 6, 2):
        X = rng.normal(size=(2 * N_ROWS, columns)) / np.sqrt(columns)
        y = np.sin(X.sum(axis=1))
        yield f"{columns} normal columns, a smooth target", _halves(X, y)
        if columns in (16, 6):
            yield "the same, with 100 added to the target", _halves(X, y + 100)
    yield "the same, rotated into 256", _halves(X @ np.linalg.qr(rng.normal(size=(256, 2)))[0].T, y)
    for classes, noise in ((2, 0.1), (2, 1), (10, 0.1)):
        label, centres = rng.integers(classes, size=2 * N_ROWS), rng.normal(size=(classes, 256))
        X = (centres - centres.mean(axis=0))[label] + noise * rng.normal(size=(2 * N_ROWS, 256))
        name = f"{classes} clusters in 256 columns, of width {noise:g}"
        yield name, _halves(X / 16, np.eye(classes)[label] - 1 / classes)
    for name in TABLES if "RFFCURVES_TABLES_DIR" in os.environ else ():
        X, y = (values[: 2 * N_ROWS].astype(float) for values in load_table(name)[:2])
        yield f"the table {name}", _halves(X / np.sqrt(X.shape[1]), y - y.mean(axis=0))


def _halves(X: np.ndarray, y: np.ndarray) -> Data:
    return Data(X[:N_ROWS], y[:N_ROWS], X[N_ROWS:], y[N_ROWS:])
