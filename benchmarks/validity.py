"""Where the theory holds: its test MSE against real fits, and whether the library warns."""

import warnings
from collections.abc import Iterator

import numpy as np

from benchmarks.verdicts import note
from benchmarks.workloads import Data, mnist
from rffcurves import load_images, simulated_curves, theory_curves
from rffcurves.core.errors import AccuracyWarning

N_ROWS, RUNS = 400, 30
RATIOS, PENALTIES = [0.1, 0.25, 1], [1e-3, 0.1]


def main() -> None:
    note("data | median gap | largest gap | standard error there | warned")
    for name, data in _cases():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AccuracyWarning)
            theory = theory_curves(*data, ratio=RATIOS, penalty=PENALTIES)["test_mse"].to_numpy()
        fits = simulated_curves(*data, ratio=RATIOS, penalty=PENALTIES, runs=RUNS)
        runs = fits["test_mse"].to_numpy().reshape(RUNS, -1)
        gaps = np.abs(theory / runs.mean(axis=0) - 1)
        error = (runs.std(axis=0, ddof=1) / np.sqrt(RUNS) / runs.mean(axis=0))[gaps.argmax()]
        warned = "yes" if caught else "no"
        note(f"{name} | {np.median(gaps):.1%} | {gaps.max():.1%} | {error:.1%} | {warned}")


def _cases() -> Iterator[tuple[str, Data]]:
    yield "MNIST 3 v 7", mnist(N_ROWS, N_ROWS)
    yield "MNIST, ten classes", Data(*load_images("mnist", classes="all", n_train=N_ROWS))
    X, y, X_test, y_test = mnist(N_ROWS, N_ROWS, 0.09)
    for distance in (0, 0.5, 1.2, 3.3):
        shift = 0.3 * distance / np.sqrt(X.shape[1])
        name = f"MNIST 3 v 7 at ‖x‖² = 0.09, shifted by {distance:g} times its spread"
        yield name, Data(X + shift, y, X_test + shift, y_test)
    for columns in (8, 16, 30, 100):
        yield f"Gaussian rows, {columns} columns", _gaussian(columns)
    for columns, offset in ((100, 1.5), (100, 3), (100, 100), (30, 100), (8, 100)):
        X, y, X_test, y_test = _gaussian(columns)
        name = f"{columns} columns, with {offset:g} standard deviations added to the target"
        yield name, Data(X, y + offset, X_test, y_test + offset)


def _gaussian(columns: int) -> Data:
    """Rows of about unit norm, and a smooth target with mean 0 and variance 1."""
    X = np.random.default_rng(0).normal(size=(2 * N_ROWS, columns))
    y = np.sin(X.sum(axis=1) / np.sqrt(columns))
    X, y = X / np.sqrt(columns), (y - y.mean()) / y.std()
    return Data(X[:N_ROWS], y[:N_ROWS], X[N_ROWS:], y[N_ROWS:])
