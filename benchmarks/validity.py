"""Where the theory holds: its test MSE against real fits, and whether the library refuses.

The tables join the other data if RFFCURVES_TABLES_DIR is set.
"""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.tables import TABLES, load_table
from benchmarks.timing import race
from benchmarks.verdicts import note, verdict
from benchmarks.workloads import Data, figure_1, mnist
from rffcurves import load_images, simulated_curves, theory_curves
from rffcurves.base.errors import InputError
from rffcurves.library import arguments
from rffcurves.maps.model import Model
from rffcurves.theory.check import check_theory

N_ROWS, RUNS = 400, 40
SEED = 2028
"""The check's constants were chosen on other draws."""
GRID: dict[str, Any] = {"ratio": [0.1, 0.25, 1.5], "penalty": [1e-3, 0.1]}
MAPS = ("cos_sin", "relu", "tanh")


class Case(NamedTuple):
    median: float
    worst: float
    is_refused: bool
    uncovered: int
    """The returned points that are off by over 10%, and by over twice their uncertainty."""


def main() -> None:
    note(f"data | the median and the worst gap for {', '.join(MAPS)}, with * where it is refused")
    found = []
    for name, data in _cases():
        cases = [_case(data, features) for features in MAPS]
        cells = (f"{each.median:.0%}, {each.worst:.0%}{'*' * each.is_refused}" for each in cases)
        note(" | ".join([name, *cells]))
        found += cases
    table = pd.DataFrame(found)
    refused, returned = table["is_refused"], table[~table["is_refused"]]
    wide, close = refused[table["median"] > 0.3], refused[table["worst"] <= 0.1]
    verdict(bool(wide.all()), f"{wide.sum()} of {len(wide)} with a median over 30% refused", "all")
    verdict(not close.any(), f"{close.sum()} of {len(close)} all within 10% refused", "none")
    note(
        f"The {len(returned)} returned cases are off by {returned['worst'].max():.0%} at worst. "
        f"{returned['uncovered'].sum()} of their points are off by over 10% and twice their "
        "uncertainty."
    )
    _cost()


def _case(data: Data, features: str) -> Case:
    options: dict[str, Any] = GRID | {"features": features}
    theory = theory_curves(*data, **options, check=False)["test_mse"].to_numpy()
    runs = simulated_curves(*data, **options, runs=RUNS)["test_mse"].to_numpy()
    fits = runs.reshape(RUNS, -1).mean(axis=0)
    gaps = np.abs(theory / fits - 1)
    try:
        uncertainty = theory_curves(*data, **options)["test_mse_uncertainty"].to_numpy()
    except InputError:
        return Case(np.median(gaps), gaps.max(), True, 0)
    uncovered = (gaps > 0.1) & (np.abs(theory - fits) > 2 * uncertainty)
    return Case(np.median(gaps), gaps.max(), False, uncovered.sum())


def _cost() -> None:
    data, grid = mnist(1024, 1024), figure_1(1024)
    samples = arguments.samples(*data)
    axes = arguments.grid("theory", {"ratio": None, **grid}, len(data.X))
    check, call = race(
        lambda: check_theory(samples, Model(), axes), lambda: theory_curves(*data, **grid), rounds=2
    )
    share = check.seconds / call.seconds
    verdict(share < 0.05, f"the check is {share:.1%} of the call, for Figure 1's grid", "5%")


def _cases() -> Iterator[tuple[str, Data]]:
    sizes: dict[str, Any] = {"n_train": N_ROWS, "n_test": N_ROWS, "seed": SEED}
    yield "MNIST 4 v 9", Data(*load_images("mnist", classes=(4, 9), **sizes))
    yield "MNIST, ten classes", Data(*load_images("mnist", classes="all", **sizes))
    yield "Fashion 5 v 6", Data(*load_images("fashion-mnist", classes=(5, 6), **sizes))
    X, y, X_test, y_test = load_images("mnist", classes=(3, 7), squared_norm=0.09, **sizes)
    yield "MNIST 3 v 7 at ‖x‖² = 0.09", Data(X, y, X_test, y_test)
    yield "the same, far from the origin", Data(X + 1 / 28, y, X_test + 1 / 28, y_test)
    rng = np.random.default_rng(SEED)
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
        table = load_table(name)
        rows = rng.permutation(len(table.X))[: 2 * N_ROWS]
        X, y = (values[rows].astype(float) for values in table[:2])
        yield f"the table {name}", _halves(X / np.sqrt(X.shape[1]), y - y.mean(axis=0))


def _halves(X: np.ndarray, y: np.ndarray) -> Data:
    return Data(X[:N_ROWS], y[:N_ROWS], X[N_ROWS:], y[N_ROWS:])
