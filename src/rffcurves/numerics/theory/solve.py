"""The theory over a list of grid points: edge cases, and the choice of solver."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import numpy as np

from rffcurves.core.costs import Workload
from rffcurves.core.model import Model
from rffcurves.numerics.distinct import Distinct, merge_repeats
from rffcurves.numerics.kernels import (
    SINGULAR,
    shifted_cholesky,
    singular_error,
    split_diagonal,
    split_kernel,
)
from rffcurves.numerics.samples import Array, Columns, HeldOut, Progress, silent
from rffcurves.numerics.theory.direct import DirectPoint
from rffcurves.numerics.theory.equations import mse_columns
from rffcurves.numerics.theory.interpolated import interpolate
from rffcurves.numerics.theory.problem import Points, Problem, TestKernels

TOLERANCE = 1e-6


def theory(
    X: Array,
    y: Array,
    test: HeldOut | None,
    n_frequencies: Array,
    penalty: Array,
    model: Model,
    progress: Progress = silent,
    *,
    solver: Literal["cheaper", "direct", "interpolated"] = "cheaper",
    tolerance: float = TOLERANCE,
) -> Columns:
    """Return columns of shape (test sets, points) for the points (n_frequencies[i], penalty[i])."""
    train = merge_repeats(X, y)
    sets = len(test.scales) if test else 1
    result: Columns = defaultdict(lambda: np.empty((sets, len(penalty))))
    empty, where = n_frequencies == 0, np.flatnonzero(n_frequencies)
    for name, values in _without_features(X, y, test, penalty[empty], model).items():
        result[name][:, empty] = values
    if not len(where):
        progress(1.0)
        return dict(result)

    problem = Problem(train, model.gamma)
    points = _starting_points(train, n_frequencies[where], penalty[where], model)
    if (points.penalty == 0).any():
        _require_invertible(problem, 0.0, 0.0)
    if solver == "cheaper":
        work = Workload(problem.n, len(test.y) if test else 0, 0, len(points), sets)
        solver = "direct" if work.direct_flops() < work.interpolated_flops() else "interpolated"

    t = np.empty(len(points))
    direct: dict[int, DirectPoint] = {}
    tests: Iterable[TestKernels | None] = problem.test_kernels(test) if test else [None]

    def store(row: int, at: Array, solved: Points, columns: Columns) -> None:
        t[at] = solved.t
        for name, values in _unmerge(columns, train).items():
            result[name][row, where[at]] = values

    for row, kernels in enumerate(tests):
        left = np.ones(len(points), dtype=bool)
        if solver == "interpolated":
            found = interpolate(problem, points, kernels, tolerance, lambda x: progress(x / sets))
            for at, solved, columns in found:
                store(row, at, solved, columns)
                left[at] = False
        for i in np.flatnonzero(left).tolist():
            if i not in direct:
                direct[i] = DirectPoint(problem, points[i : i + 1], tolerance)
            columns = direct[i].solution.columns | (direct[i].test(kernels) if kernels else {})
            store(row, np.array([i]), direct[i].point, columns)
            progress(1 / len(points) / sets if solver == "direct" else 0)
    if t.min() > 0:
        _require_invertible(problem, t.min(), penalty[where[t.argmin()]])
    return dict(result)


def corrected_matrix(X: Array, n_frequencies: float, penalty: float, gamma: float) -> Array:
    """Return Theorem 1's a_cos K_cos + a_sin K_sin."""
    grid = np.array([n_frequencies]), np.array([penalty])
    columns = theory(X, np.zeros(len(X)), None, *grid, Model(gamma))
    c = n_frequencies / len(X)
    a_cos, a_sin = c / (1 + columns["delta_cos"].item()), c / (1 + columns["delta_sin"].item())
    cos, sin = split_kernel(X, X, gamma)
    K = a_cos * cos + a_sin * sin
    return np.asarray((K + K.T) / 2)


def _starting_points(train: Distinct, n_frequencies: Array, penalty: Array, model: Model) -> Points:
    n = len(train.y)
    c, excess = n_frequencies / n, (model.width * n_frequencies - n) / n
    penalty = penalty / train.share
    t = np.where((penalty == 0) & (excess >= 0), 0, (penalty + (excess < 0) * 0.1) / c)
    return Points(model.width, c, excess, penalty, np.zeros(len(c)), t)


def _require_invertible(problem: Problem, t: float, penalty: float) -> None:
    margin = t - SINGULAR * (np.trace(problem.cos) + np.trace(problem.sin))
    if margin < 0 and shifted_cholesky(problem.combine(1.0, 1.0), margin) is None:
        raise singular_error(penalty)


def _unmerge(columns: Columns, train: Distinct) -> Columns:
    restored = {"train_mse": train.train_mse(columns["train_mse"])}
    for name in ("penalty_delta_cos", "penalty_delta_sin"):
        restored[name] = columns[name] * train.share
    return columns | restored


def _without_features(
    X: Array, y: Array, test: HeldOut | None, penalty: Array, model: Model
) -> dict[str, Array | float]:
    """The columns at N = 0, where the output is 0 and Q̄ = I/λ."""
    columns: dict[str, Array | float] = {"train_mse": np.mean(y**2), "det_omega_inv": 1.0}
    for name, diagonal in zip(("cos", "sin"), split_diagonal(X, model.gamma), strict=True):
        infinite = np.full(len(penalty), np.inf)
        columns[f"delta_{name}"] = np.divide(diagonal.mean(), penalty, infinite, where=penalty > 0)
        columns[f"penalty_delta_{name}"] = diagonal.mean()
    if test:
        columns |= mse_columns(np.mean(test.y**2), np.zeros(1))
        if test.has_labels:
            columns["test_error_rate"] = 0.5
    return columns
