"""The estimators beside scikit-learn's `RBFSampler` and `Ridge`: tuning, seeds and many rows."""

import time
import tracemalloc
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from benchmarks.tables import TABLES, load_table
from benchmarks.timing import race
from benchmarks.verdicts import note, verdict
from benchmarks.workloads import Data
from rffcurves import RFFRidge, RFFRidgeClassifierCV, RFFRidgeCV
from rffcurves.base.arrays import Array, Targets

COMPONENTS, SEEDS = 1024, 5
GRID = {"rbfsampler__gamma": [0.01, 0.03, 0.1, 0.3, 1], "ridge__alpha": [1e-3, 1e-2, 0.1, 1, 10]}


class Tuned(NamedTuple):
    seconds: float
    mse: float
    error_rate: float | None
    choice: str

    def __str__(self) -> str:
        rate = "" if self.error_rate is None else f", {self.error_rate:.2%} wrong"
        return f"{self.seconds:.2f} s, test MSE {self.mse:.5g}{rate}, {self.choice}"


def _tuned(seconds: float, data: Data, outputs: Array, choice: str) -> Tuned:
    truth = Targets.from_numbers(data.y_test)
    outputs = outputs.reshape(truth.values.shape)
    rate = float(truth.error_rate(outputs)) if truth.classes else None
    return Tuned(seconds, float(truth.mse(outputs)), rate, choice)


def _timed_fit(model: Any, X: Array, y: Array) -> float:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        start = time.process_time()
        model.fit(X, y)
        return time.process_time() - start


def grid_search(data: Data) -> Tuned:
    pipeline = make_pipeline(RBFSampler(n_components=COMPONENTS, random_state=0), Ridge())
    search = GridSearchCV(pipeline, GRID, scoring="neg_mean_squared_error", cv=KFold(3))
    seconds = _timed_fit(search, data.X, data.y.astype(np.float32))
    choice = "gamma {rbfsampler__gamma:g}, alpha {ridge__alpha:g}".format(**search.best_params_)
    return _tuned(seconds, data, search.predict(data.X_test), choice)


def our_search(data: Data, seed: int, max_components: int = COMPONENTS) -> Tuned:
    targets = Targets.from_numbers(data.y)
    kind = RFFRidgeClassifierCV if targets.classes else RFFRidgeCV
    model: Any = kind(max_components, random_state=seed)
    seconds = _timed_fit(model, data.X, targets.class_index if targets.classes else data.y)
    outputs = (
        model.decision_function(data.X_test) if targets.classes else model.predict(data.X_test)
    )
    if len(targets.classes) > 2:
        outputs = (outputs + 1) / 2
    choice = f"gamma {model.gamma_:g}, alpha {model.alpha_:g}, {model.n_components_} features"
    return _tuned(seconds, data, outputs, choice)


def compare(name: str, theirs: Tuned, ours: list[Tuned]) -> None:
    note(f"{name}, GridSearchCV: {theirs}")
    for seed, run in enumerate(ours):
        note(f"{name}, seed {seed}: {run}")
    share = np.mean([run.seconds for run in ours]) / theirs.seconds
    verdict(bool(share <= 0.1), f"{name}: {share:.3f} of its CPU time", "0.1")
    excess = ours[0].mse / theirs.mse - 1
    verdict(excess <= 0.02, f"{name}: test MSE {excess:+.1%} at the same seed", "at most +2%")
    errors = np.array([run.mse for run in ours])
    spread = np.abs(errors / errors.mean() - 1).max()
    verdict(spread <= 0.03, f"{name}: {SEEDS} seeds within {spread:.1%} of their mean", "3%")


def larger_limits() -> None:
    data = load_table("diamonds")
    for limit in (2048, 4096):
        note(f"diamonds, max_components={limit}: {our_search(data, 0, limit)}")


def many_rows() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 20))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=len(X))
    n, width, gamma, alpha = 200_000, 2048, 0.05, 1.0
    ours = RFFRidge(width, alpha * width / (2 * n), gamma, "gaussian", "phase", 0, True)
    # Without copy_X=False, Ridge would hold the 3.3 GB of float64 features twice.
    sampler = RBFSampler(gamma=gamma, n_components=width, random_state=0)
    theirs = make_pipeline(sampler, Ridge(alpha, copy_X=False))
    for dtype in ("float32", "float64"):
        rows = X[:n].astype(dtype), y[:n].astype(dtype)
        fits = race(partial(ours.fit, *rows), partial(theirs.fit, *rows), rounds=1)
        scores = [f"{fit.result.score(X[-10_000:], y[-10_000:]):.3f}" for fit in fits]
        times = f"{fits[0].seconds:.1f} s against {fits[1].seconds:.1f} s"
        text = f"{n:,} rows in {dtype}: {times}, R² {' and '.join(scores)}"
        verdict(fits[0].seconds <= fits[1].seconds, text, "no slower")

    tracemalloc.start()
    seconds = _timed_fit(ours, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    text = f"{len(X):,} rows in float64: {seconds:.0f} s, {peak / 1e6:.0f} MB beyond the data"
    verdict(peak < 5e8, text, "under 500 MB")


def main() -> None:
    for name in TABLES:
        data = load_table(name)
        compare(name, grid_search(data), [our_search(data, seed) for seed in range(SEEDS)])
    larger_limits()
    many_rows()
