"""The public functions that return error curves, `theory_outputs` and `corrected_kernel`.

Each one checks its arguments, refuses work that does not fit in memory, warns of doubtful data, and
then computes. They hand on their arguments as `locals()`, so that each is read in one place.
Throughout, n is the number of training rows, N that of random frequencies, and λ the ridge penalty.
"""

# Annotations stay text, so that help() shows "ArrayLike", and not its long expansion.
from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.base.arrays import Array
from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.base.grid import KERNEL_LIMIT, QUANTITIES, SIMULATION, THEORY, Grid
from rffcurves.base.keys import SEED, checked, checked_keys
from rffcurves.base.machine import budget_at_hand, require_memory
from rffcurves.experiments.setups import Curves
from rffcurves.iterative.cost import PredictionCost
from rffcurves.library import arguments
from rffcurves.library.arguments import progress_bar
from rffcurves.maps.model import (
    Columns,
    Function,
    Gamma,
    KernelFunction,
    Model,
    Samples,
    Solver,
    resolved,
    stack,
    with_gap,
)
from rffcurves.prediction import finite_points, predict, require_prediction_fits
from rffcurves.simulation.cost import RunCost, joint_kernel_bytes
from rffcurves.simulation.runs import simulate
from rffcurves.theory.check import cautions, check_theory, far_off
from rffcurves.theory.cost import Workload
from rffcurves.theory.problem import as_linear
from rffcurves.theory.solve import corrected_matrix, output_moments

ROW_BYTES = 200
"""The bytes that one row of the returned table takes while the table is put together."""


def theory_curves(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    n_frequencies: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
    method: str = Solver.method,
    tolerance: float = Solver.tolerance,
    seed: int = Curves.seed,
    check: bool = True,
    progress: bool = False,
) -> pd.DataFrame:
    """Predict the errors of ridge regression on random features, without drawing any.

    Parameters
    ----------
    X : array-like of shape (n, columns)
        The training rows, taken as given. The theory is at its best if they are centred.
    y : array-like of shape (n,) or (n, outputs)
        Their targets. Squared errors are summed over the outputs. Text or categorical labels are
        coded as −1 and +1 if there are two classes, and one-hot if there are more.
    X_test : array-like of shape (n_test, columns), optional
        The test rows.
    y_test : array-like of shape (n_test,) or (n_test, outputs), optional
        Their targets, with no class that `y` lacks.
    n_frequencies : float or sequence of floats
        N, the number of random frequencies w. The theory takes any N ≥ 0, whole or not.
    ratio : float or sequence of floats
        N/n, in place of `n_frequencies`.
    penalty : float or sequence of floats
        The ridge penalty λ ≥ 0. The fit is that of `Ridge(alpha=n * λ, fit_intercept=False)` on
        features with no 1/√N factor. At 0 it is the least-squares fit with the smallest weights.
    alpha : float or sequence of floats
        In place of `penalty`: scikit-learn's ridge, on features divided by √N. So α is nλ/N, or
        2nλ/N for "phase". N may then be `inf`, which is kernel ridge regression.
    gamma : float or "scale"
        The entries of w are normal with the variance 2γ. For Fourier features that gives the
        kernel exp(−γ‖x − x′‖²). "scale" is scikit-learn's 1 / (columns × the variance of X).
    kernel : "gaussian" or callable
        A function k(A, B) that returns a matrix, such as a kernel of scikit-learn. The N features
        are then normal with that covariance, and `gamma` and `features` do not apply. Each entry
        must depend on its two rows alone.
    features : str or callable
        "cos_sin" makes the 2N features cos(wᵀx) and sin(wᵀx). "phase" makes N features
        cos(wᵀx + b) with a random phase b, as scikit-learn's `RBFSampler` does. The name of an
        activation f, such as "relu" or "tanh", or any function that acts on each entry of an array
        alone, makes N features f(wᵀx). docs/library.md lists the names.
    method : {"exact", "iterative"}
        The exact method takes time like n³. The iterative one takes time like n², and is for more
        than a few thousand rows.
    tolerance : float
        The relative error that the iterative method must reach on the test MSE, or on the train
        MSE if there is no test set.
    seed : int
        The seed of the iterative method's random vectors.
    check : bool
        Whether to hold the theory against real fits of a small copy of the problem. False asks for
        the formula's value, however far off it is. docs/validity.md describes the check.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    pandas.DataFrame
        A row for each (N, λ) in the order given. The frame's `attrs` hold `n_train`, `features`
        and `source`. The columns are:

        - `n_frequencies`, `ratio`, `alpha` if it was given, and `penalty`.
        - `train_mse`, `coef_norm`, `degrees_of_freedom` and `effective_penalty`.
        - `delta`, which measures how far N features are from acting like the kernel itself, and
          `kernel_rank`. Fourier features have `delta_cos` and `delta_sin` instead.
        - `det_omega_inv`, which nears 0 at the peak of the test error.
        - With a test set, `test_mse`, which is `test_bias_squared` plus `test_variance`. There is
          also `test_error_rate` if the targets are labels, ±1 or one-hot.
        - With a test set, `test_mse_uncertainty`: any clear gap that the check found, together
          with the iterative method's own error. It is absent if neither of them ran.

    Raises
    ------
    InputError
        If an argument is not valid, if the work does not fit in memory, or if the check finds the
        test MSE clearly over 25% off.

    Warns
    -----
    AccuracyWarning
        If the kernel is so narrow that a fit learns nothing, if the exact method will be slow, or
        if the iterative method does not reach `tolerance`.

    Examples
    --------
    The test error peaks where there are as many features as training rows.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 50)) / 7
    >>> y = np.where(X[:, 0] > 0, "yes", "no")
    >>> data = X[:100], y[:100], X[100:], y[100:]
    >>> curves = theory_curves(*data, ratio=[0.1, 0.5, 5], penalty=1e-6)
    >>> int(curves["n_frequencies"][curves["test_mse"].idxmax()])
    50
    """
    return _curves(THEORY, locals())


def kernel_curves(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    n_frequencies: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
    method: str = Solver.method,
    tolerance: float = Solver.tolerance,
    seed: int = Curves.seed,
    progress: bool = False,
) -> pd.DataFrame:
    """Return the errors of kernel ridge regression, which random features reach as N grows.

    This is the classical prediction of their errors. Unlike `theory_curves`, it is right only if
    N is much larger than the number of training rows n.

    Parameters
    ----------
    X, y, X_test, y_test, n_frequencies, ratio, penalty, alpha, gamma, features
        As in `theory_curves`. With `alpha`, N makes no difference, and is `inf` unless it is given.
    kernel : {"gaussian", "laplacian", "cauchy"} or callable
        The kernel that Fourier features approximate, or a function as in `theory_curves`.
    method, tolerance, seed, progress
        As in `theory_curves`.

    Returns
    -------
    pandas.DataFrame
        A row for each (N, λ), with the errors and the `coef_norm` of `theory_curves`. Training
        targets with classes add `train_error_rate`.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0]], ["a", "b", "c"]
    >>> kernel_curves(X, y, ratio=10, penalty=0)["train_error_rate"].tolist()
    [0.0]
    """
    return _curves(KERNEL_LIMIT, locals())


def simulated_curves(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    n_frequencies: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    runs: int = Curves.runs,
    seed: int = Curves.seed,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
    progress: bool = False,
) -> pd.DataFrame:
    """Measure the errors of ridge regression on random features, by real fits.

    The fits of a kernel function use normal features with that covariance.

    Parameters
    ----------
    X, y, X_test, y_test, penalty, alpha, gamma, kernel, features, progress
        As in `kernel_curves`.
    n_frequencies : int or sequence of ints
        N, the number of frequencies.
    ratio : float or sequence of floats
        N/n, in place of `n_frequencies`. N is then rounded to a whole number.
    runs : int
        How many times to draw the frequencies.
    seed : int
        The seed of those draws.

    Returns
    -------
    pandas.DataFrame
        A row for each (run, N, λ), with `run` and the columns of `kernel_curves`. Up to rounding,
        a row depends only on the data and on (seed, run, N, λ).

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0]], [1.0, -2.0, 0.5]
    >>> simulated_curves(X, y, n_frequencies=[1, 4], penalty=0.1, runs=2)["run"].tolist()
    [0, 0, 1, 1]
    """
    return _curves(SIMULATION, locals())


def theory_outputs(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    n_frequencies: float | None = None,
    ratio: float | None = None,
    penalty: float | None = None,
    alpha: float | None = None,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
    check: bool = True,
) -> tuple[Array, Array]:
    """Predict the mean and the variance of the output on each test row, over the random features.

    Parameters
    ----------
    X, y, X_test, n_frequencies, ratio, penalty, alpha, gamma, kernel, features, check
        As in `theory_curves`, with one number for N and one for λ.

    Returns
    -------
    mean, variance : ndarray of shape (n_test,) or (n_test, outputs)
        They have a column for each output if `y` is a matrix, or has more than two classes. The
        average of K independent fits has the same mean, and 1/K of the variance.

    Examples
    --------
    >>> X, y = np.eye(40), np.cos(np.arange(40))
    >>> mean, variance = theory_outputs(X, y, X[:5], ratio=2, penalty=0.1, features="relu")
    >>> mean.shape, variance.shape
    ((5,), (5,))
    """
    samples = arguments.samples(X, y, None, None)
    test, Y = arguments.test_rows(X, X_test, samples.X.shape[1]), samples.targets[0].values
    grid, model = _at_one_point(locals(), samples.X)
    work = Workload(len(Y), len(test), test.shape[1], 1, outputs=Y.shape[1])
    require_memory(work.theory_bytes(), "This prediction")
    if check:
        _gaps(samples, model, grid)
    warn(cautions(samples, model))
    [N], [ridge] = finite_points(grid, len(Y), model)
    mean, variance = output_moments(samples.X, Y, test, N, ridge, model)
    variance *= np.isfinite(grid.n_frequencies[0])
    return (mean[:, 0], variance[:, 0]) if np.ndim(y) == Y.shape[1] == 1 else (mean, variance)


def corrected_kernel(
    X: ArrayLike,
    *,
    n_frequencies: float | None = None,
    ratio: float | None = None,
    penalty: float | None = None,
    alpha: float | None = None,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
) -> Array:
    """Return the matrix that the theory puts in the place of the features' Gram matrix.

    Let Σ hold the features of the n rows. Ridge regression depends on them through (ΣΣᵀ/n + λI)⁻¹.
    The mean of that inverse, over the random frequencies, is close to (this matrix + λI)⁻¹.

    Parameters
    ----------
    X : array-like of shape (n, columns)
        The training rows.
    n_frequencies, ratio, penalty, alpha, gamma, kernel, features
        As in `theory_curves`, with one number for N and one for λ.

    Returns
    -------
    ndarray of shape (n, n)
        The kernel times (N/n) / (1 + δ), with the `delta` of `theory_curves`. Fourier features
        weigh the kernel's cosine and sine parts separately, as in Theorem 1 of Liao, Couillet
        and Mahoney.

    Examples
    --------
    >>> corrected_kernel(np.eye(3), n_frequencies=2, penalty=0.1).shape
    (3, 3)
    """
    X = arguments.rows("X", X)
    grid, model = _at_one_point(locals(), X)
    if np.isinf(grid.n_frequencies[0]):
        raise InputError("The corrected kernel grows with N, so n_frequencies must be finite.")
    require_memory(Workload(len(X), 0, X.shape[1], 1).theory_bytes(), "This corrected kernel")
    [N], [ridge] = finite_points(grid, len(X), model)
    return corrected_matrix(X, N, ridge, model)


def _curves(source: str, given: dict[str, Any]) -> pd.DataFrame:
    """Return the table of one source, for the arguments of its public function."""
    samples = arguments.samples(given["X"], given["y"], given["X_test"], given["y_test"])
    grid, model = arguments.settings(source, given, len(samples.X))
    seed = checked("seed", given["seed"], SEED)
    compute = _simulated if source == SIMULATION else _predicted
    model, columns = compute(source, samples, grid, model, seed, given)
    points = grid.points(len(samples.X), grid.n_frequencies, model.map.scale)
    if source == SIMULATION:
        runs = len(columns["train_mse"])
        points = {name: np.tile(values, runs) for name, values in points.items()}
        points["run"] = np.repeat(np.arange(runs), grid.size)
    return table(points, columns, n_train=len(samples.X), features=model.map.name, source=source)


def _predicted(
    source: str, samples: Samples, grid: Grid, model: Model, seed: int, given: dict[str, Any]
) -> tuple[Model, Columns]:
    solver = Solver(**checked_keys(Solver, given))
    work, budget = PredictionCost.of(samples.sizes, grid, model, solver), budget_at_hand()
    require_prediction_fits(work, solver.method, [source], budget)
    model = samples.resolve(model)
    shares = _gaps(samples, model, grid) if source == THEORY and solver.check else None
    warn(cautions(samples, model) + work.slowness(solver.method, [source]), depth=3)
    with progress_bar(source.replace("_", " "), shown=given["progress"]) as advance:
        budget = replace(budget, progress=advance)
        columns = predict(samples, grid, model, [source], solver, seed, budget)[source]
    return model, columns if shares is None else with_gap(columns, shares)


def _simulated(
    source: str, samples: Samples, grid: Grid, model: Model, seed: int, given: dict[str, Any]
) -> tuple[Model, Columns]:
    runs = checked_keys(Curves, given)["runs"]
    cost = RunCost(*samples.sizes, grid, model)
    if callable(model.kernel):
        cost = replace(cost, columns=cost.n_train + cost.n_test)
        require_memory(joint_kernel_bytes(cost.columns), "The kernel of all the rows")
    budget, table = budget_at_hand(), ROW_BYTES * runs * grid.size
    budget.require(cost.bytes() + table, "This simulation")
    model = samples.resolve(model)
    warn(cautions(samples, model), depth=3)
    with progress_bar(source, shown=given["progress"], total=runs) as advance:
        budget = replace(budget, memory=budget.memory - table, progress=advance)
        rows, drawn = as_linear(samples, model, grid)
        parts = [simulate(rows, grid, drawn, seed, run, budget, keep=False) for run in range(runs)]
    return model, stack(parts)


def _at_one_point(given: dict[str, Any], X: Array) -> tuple[Grid, Model]:
    """Return a grid of one point, and the theory's model for the rows X."""
    grid, model = arguments.settings(THEORY, given, len(X))
    if grid.size > 1:
        sizes = "n_frequencies" if given["ratio"] is None else "ratio"
        name = sizes if len(grid.n_frequencies) > 1 else grid.ridge
        raise InputError(f"{name} must be a single number here.")
    return grid, resolved(model, X)


def _gaps(samples: Samples, model: Model, grid: Grid) -> Array:
    """Refuse a theory that is far off, or return its clear gaps as shares of the test MSE."""
    found = check_theory(samples, model, grid)
    if found and found.gaps.is_far_off:
        raise InputError(
            f"{far_off(found, samples, grid)} Use a simulation, with simulated_curves, or pass "
            "check=False for the formula's value all the same."
        )
    return found.shares(grid) if found else np.zeros(grid.shape)


def warn(messages: list[str], depth: int = 1) -> None:
    """Warn at the user's line, which is `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message, AccuracyWarning, stacklevel=depth + 2)


def table(points: Columns, columns: Columns, **attrs: object) -> pd.DataFrame:
    """Return a row for each of the `points`. Sizes that are all whole become integers."""
    for name in points.keys() & {"n_train", "n_frequencies"}:
        if points[name].max() < 2**53 and (points[name] == points[name].round()).all():
            points[name] = points[name].astype(np.int64)
    shown = [name for name in QUANTITIES if name in columns and QUANTITIES[name].in_library]
    frame = pd.DataFrame(points | {name: columns[name].ravel() for name in shown})
    frame.attrs = dict(attrs.items())
    return frame
