"""One run of Figure 1, with its test errors, beside scikit-learn's routes for many alphas.

Those get nested features too, made once for the largest N.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeCV

from benchmarks.timing import race
from benchmarks.verdicts import note, require_equal, verdict
from benchmarks.workloads import Data, Grid, figure_1, mnist
from rffcurves import simulated_curves
from rffcurves.base.arrays import Array
from rffcurves.maps.model import Model
from rffcurves.simulation.features import draw_frequencies

Route = Callable[[Array, Array, Array], Array]
"""From features, targets and alphas to weights, a column for each alpha."""


def ridge(solver: str, features: Array, y: Array, alphas: Array) -> Array:
    targets = np.tile(y[:, None], len(alphas))
    return np.asarray(
        Ridge(alphas, fit_intercept=False, solver=solver).fit(features, targets).coef_.T
    )


def kernel_ridge(features: Array, y: Array, alphas: Array) -> Array:
    fit = KernelRidge(alphas, kernel="linear").fit(features, np.tile(y[:, None], len(alphas)))
    return np.asarray(features.T @ fit.dual_coef_)


def ridge_cv(features: Array, y: Array, alphas: Array) -> Array:
    """It factors once, but keeps one alpha for each target. So the scorer deals them out."""
    turns = iter(np.eye(len(alphas)).ravel())
    search = RidgeCV(
        alphas, fit_intercept=False, alpha_per_target=True, scoring=lambda *_: next(turns)
    )
    return np.asarray(search.fit(features, np.tile(y[:, None], len(alphas))).coef_.T)


ROUTES: dict[str, Route] = {
    "Ridge(solver='svd')": partial(ridge, "svd"),
    "Ridge(solver='cholesky')": partial(ridge, "cholesky"),
    "KernelRidge": kernel_ridge,
    "RidgeCV": ridge_cv,
}


def scikit_learn(route: Route, data: Data, grid: Grid) -> Array:
    sizes, n = grid["n_frequencies"], len(data.y)
    W = next(draw_frequencies(Model(), data.X.shape[1], [sizes.max()], seed=0, run=0)).W
    waves = [(np.cos(angles), np.sin(angles)) for angles in (data.X @ W.T, data.X_test @ W.T)]
    errors = []
    for N in sizes:
        train, test = (np.hstack([cos[:, :N], sin[:, :N]]) for cos, sin in waves)
        with config_context(assume_finite=True):
            weights = route(train, data.y, n * grid["penalty"])
        pairs = (train, data.y), (test, data.y_test)
        errors.append([np.mean((rows @ weights - y[:, None]) ** 2, axis=0) for rows, y in pairs])
    return np.hstack(errors).T


def main() -> None:
    data, grid = mnist(1000, 1000), figure_1(1000)
    rivals = [partial(scikit_learn, route, data, grid) for route in ROUTES.values()]
    ours, *others = race(partial(simulated_curves, *data, **grid, runs=1), *rivals)
    for name, other in zip(ROUTES, others, strict=True):
        gap = require_equal(name, ours.result[["train_mse", "test_mse"]], other.result, 1e-8)
        note(f"{name}: {other.seconds:.2f} s, largest gap {gap:.0e}")
    ratio = min(other.seconds for other in others) / ours.seconds
    verdict(ratio >= 3, f"ours: {ours.seconds:.2f} s, {ratio:.1f} times the fastest", "3 times")
