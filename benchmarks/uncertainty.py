"""The iterative method against the exact one: is each value near, or else warned of?

The exact method is not let finish for it, as it would on so few rows.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.gaussian_process.kernels import Matern

from benchmarks.verdicts import note, verdict
from benchmarks.workloads import Data
from rffcurves import kernel_curves, load_images, theory_curves
from rffcurves.base.errors import AccuracyWarning
from rffcurves.iterative import solve
from rffcurves.maps.model import Model, Solver

N_TRAIN, N_TEST = 1500, 1000
FEATURES_TO_ROWS = np.array([0.02, 0.2, 0.6, 0.9, 0.98, 1.1, 2, 10])
PENALTIES = [0, 1e-6, 1e-4, 1e-2, 1]


def main() -> None:
    warnings.simplefilter("ignore", AccuracyWarning)
    rows = pd.concat([_compare(*case, seed) for seed, case in enumerate(_cases())])
    for source, part in rows.groupby("source"):
        share = part["covered"].mean()
        verdict(share >= 0.95, f"{source}: {share:.1%} of {len(part)} points are covered", "95%")
    note("the largest error of each column, in the tables whose warning does not name it:")
    for name, values in rows.drop(columns=["source", "covered", "met"]).items():
        note(f"    {name}: {values.max():.1%}")


def _cases() -> Iterator[tuple[str, Data, dict[str, Any]]]:
    def images(dataset: str, classes: Any, **scale: Any) -> Data:
        sizes: dict[str, Any] = {"n_train": N_TRAIN, "n_test": N_TEST, "seed": 3}
        return Data(*load_images(dataset, classes=classes, **sizes, **scale))

    digits = images("mnist", "all", divide_by=255)
    for features in ("cos_sin", "relu", "tanh"):
        yield f"MNIST, ten classes, {features}", digits, {"gamma": 0.02, "features": features}
    for features in ("phase", "sign", "gelu"):
        yield f"Fashion 8 v 9, {features}", images("fashion-mnist", (8, 9)), {"features": features}
    yield "MNIST 4 v 9, ‖x‖² = 0.09", images("mnist", (4, 9), squared_norm=0.09), {}
    rng = np.random.default_rng(3)
    X = rng.normal(size=(N_TRAIN + N_TEST, 12))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=len(X))
    yield "12 normal columns, cos_sin", _split(X, y), {"gamma": 0.04}
    yield "12 normal columns, a Matérn kernel", _split(X, y), {"kernel": Matern(3, nu=1.5)}
    X = X.copy()
    X[:20] = X[20:40] + np.geomspace(1e-3, 0.1, 20)[:, None] * rng.normal(size=(20, 12))
    yield "the same with 20 near copies, relu", _split(X, y), {"gamma": 0.04, "features": "relu"}


def _split(X: Any, y: Any) -> Data:
    return Data(X[:N_TRAIN], y[:N_TRAIN], X[N_TRAIN:], y[N_TRAIN:])


def _compare(name: str, data: Data, options: dict[str, Any], seed: int) -> pd.DataFrame:
    """Return a row for each source and point, with the errors that no warning names."""
    ratios = FEATURES_TO_ROWS / Model(**options).per_frequency
    grid: dict[str, Any] = options | {"ratio": ratios, "penalty": PENALTIES}
    parts = []
    for curves in (partial(theory_curves, check=False), kernel_curves):
        exact = curves(*data, **grid).drop(columns="kernel_rank", errors="ignore").iloc[:, 3:]
        never = patch.object(solve, "exact_seconds", return_value=np.inf)
        with never, warnings.catch_warnings(record=True, action="always") as caught:
            table = curves(*data, **grid, method="iterative", seed=seed)
        gaps, uncertainty = (table[list(exact)] - exact).abs(), table["test_mse_uncertainty"]
        errors = gaps / exact.clip(lower=1e-6)
        rates = [column for column in exact.columns if column.endswith("rate")]
        errors[rates] = gaps[rates]  # A rate's error is in points.
        met = uncertainty <= Solver.tolerance * table["test_mse"]
        covered = ~(gaps["test_mse"] > 2 * uncertainty)  # An empty value claims nothing.
        said = " ".join(str(each.message) for each in caught).partition("not settled")[2]
        named = [column for column in exact.columns if f" {column}," in said]
        errors = errors.drop(columns=named).assign(test_mse=errors["test_mse"][met])
        note(
            f"{name}, {table.attrs['source']}: {covered.mean():.0%} covered, {met.mean():.0%} meet "
            f"the tolerance, within {errors['test_mse'].max():.1%}; not settled: {named}"
        )
        parts.append(errors.assign(source=table.attrs["source"], covered=covered, met=met))
    return pd.concat(parts)
