"""How often the exact test MSE lies within twice the iterative method's `test_mse_uncertainty`.

The method's constants were chosen on data like the first three cases, so the verdict is on the
others. No constant was chosen on these draws of the data, or on these seeds.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from benchmarks.verdicts import note, verdict
from benchmarks.workloads import Data
from rffcurves import kernel_curves, load_images, theory_curves
from rffcurves.core.errors import AccuracyWarning
from rffcurves.core.model import Model, Solver

N_TRAIN, N_TEST = 1500, 1000
FEATURES_TO_ROWS = np.array([0.02, 0.2, 0.6, 0.9, 0.98, 1.1, 2, 10])
PENALTIES = [0, 1e-6, 1e-4, 1e-2, 1]
SEEDS = range(9, 12)
CHOSEN_ON = 3
OTHER_COLUMNS = ["train_mse", "coef_norm", "delta_cos", "det_omega_inv"]


def main() -> None:
    warnings.simplefilter("ignore", AccuracyWarning)
    cases = [_compare(*case) for case in _cases()]
    for source, rows in pd.concat(cases[CHOSEN_ON:]).groupby("source"):
        share = rows["covered"].mean()
        verdict(share >= 0.95, f"{source}: {share:.1%} of {len(rows)} points are covered", "95%")
        met = rows[rows["uncertainty"] <= Solver.tolerance]
        errors = met[["test_mse", *OTHER_COLUMNS, "test_error_rate"]].dropna(axis=1, how="all")
        note(f"{len(met)} meet the tolerance; their median and largest errors:")
        for name, values in errors.items():
            note(f"    {name}: {values.median():.2%}, {values.max():.2%}")


def _cases() -> Iterator[tuple[str, Data, dict[str, Any]]]:
    def images(dataset: str, classes: Any, **scale: Any) -> Data:
        sizes: dict[str, Any] = {"n_train": N_TRAIN, "n_test": N_TEST, "seed": 3}
        return Data(*load_images(dataset, classes=classes, **sizes, **scale))

    yield "MNIST, ten classes", images("mnist", "all", divide_by=255), {"gamma": 0.02}
    yield "MNIST 3 v 7", images("mnist", (3, 7)), {}
    yield "MNIST 3 v 7, ‖x‖² = 0.09", images("mnist", (3, 7), squared_norm=0.09), {}

    yield "Fashion, four classes", images("fashion-mnist", (5, 6, 8, 9)), {"gamma": "scale"}
    yield "Fashion 8 v 9, phase", images("fashion-mnist", (8, 9)), {"features": "phase"}
    yield "MNIST 5 v 6, ‖x‖² = 8", images("mnist", (5, 6), squared_norm=8), {}
    yield "MNIST 4 v 9, ‖x‖² = 0.09", images("mnist", (4, 9), squared_norm=0.09), {}
    rng = np.random.default_rng(3)
    X, digit = load_digits(return_X_y=True)
    order = rng.permutation(len(X))
    X, y = (X - X.mean(axis=0))[order], (digit - digit.mean())[order]
    yield "8 × 8 digits, phase", _split(X, y, 1200), {"gamma": "scale", "features": "phase"}
    X = rng.normal(size=(N_TRAIN + N_TEST, 12))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=len(X))
    yield "12 Gaussian columns", _split(X, y, N_TRAIN), {"gamma": 0.04}


def _split(X: Any, y: Any, n: int) -> Data:
    return Data(X[:n], y[:n], X[n:], y[n:])


def _compare(name: str, data: Data, options: dict[str, Any]) -> pd.DataFrame:
    """Return a row for each source, seed and point, with errors as shares of the exact values."""
    width = Model(features=options.get("features", Model.features)).per_frequency
    grid: dict[str, Any] = options | {"ratio": FEATURES_TO_ROWS / width, "penalty": PENALTIES}
    parts = []
    for curves in (theory_curves, kernel_curves):
        exact = curves(*data, **grid)
        for seed in SEEDS:
            table = curves(*data, **grid, method="iterative", seed=seed)
            errors = (table / exact - 1).abs()
            if "test_error_rate" in exact:  # A rate's error is in points.
                errors["test_error_rate"] = (table - exact)["test_error_rate"].abs()
            errors["uncertainty"] = table["test_mse_uncertainty"] / exact["test_mse"]
            errors["covered"] = errors["test_mse"] <= 2 * errors["uncertainty"]
            parts.append(errors.assign(source=table.attrs["source"]))
    rows = pd.concat(parts)
    for source, part in rows.groupby("source"):
        note(
            f"{name}, {source}: {part['covered'].mean():.0%} covered, largest error "
            f"{part['test_mse'].max():.2%}, largest uncertainty {part['uncertainty'].max():.2%}"
        )
    return rows
