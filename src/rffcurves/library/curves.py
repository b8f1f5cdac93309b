"""The library's front: check the arguments, call the numerics, return a table."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from rffcurves.core.costs import Workload
from rffcurves.core.memory import require_memory
from rffcurves.core.quantities import ERRORS, THEORY_ONLY
from rffcurves.library import arguments
from rffcurves.numerics.kernel_limit import kernel_limit
from rffcurves.numerics.samples import Array, Columns, HeldOut, Progress, join
from rffcurves.numerics.simulation import simulate_run
from rffcurves.numerics.theory.solve import corrected_matrix, theory


def theory_curves(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    n_frequencies: ArrayLike,
    penalty: ArrayLike,
    gamma: float = 0.5,
    features: str = "cos_sin",
    progress: bool = False,
) -> pd.DataFrame:
    """Predict the errors of ridge regression on random Fourier features, without drawing any.

    Args:
        X, y: The training rows, taken as given, and their targets.
        X_test, y_test: An optional test set.
        n_frequencies: N, a number or a sequence. Any real N ≥ 0 will do.
        penalty: λ ≥ 0, a number or a sequence. 0 is the minimum-norm fit.
        gamma: The bandwidth of the Gaussian kernel exp(−γ‖x − x′‖²).
        features: "cos_sin", or "phase" for scikit-learn's cos(wᵀx + b).
        progress: Show a progress bar.

    Returns:
        A row for each (N, λ), with `n_frequencies`, `ratio`, `penalty`, `train_mse`, `delta_cos`,
        `delta_sin` and `det_omega_inv`. A test set adds `test_mse`, `test_bias_squared`,
        `test_variance` and, if its labels are ±1, `test_error_rate`.
    """
    X, y, test = arguments.samples(X, y, X_test, y_test)
    model = arguments.model(gamma, "gaussian", features)
    axes = arguments.axis("n_frequencies", n_frequencies), arguments.axis("penalty", penalty)
    require_memory(_workload(X, test, axes).theory_bytes(), "This theory grid")
    with _bar("theory", progress) as advance:
        return _frame(X, axes, theory(X, y, test, *_points(axes), model, advance))


def kernel_curves(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    n_frequencies: ArrayLike,
    penalty: ArrayLike,
    gamma: float = 0.5,
    kernel: str = "gaussian",
    features: str = "cos_sin",
    progress: bool = False,
) -> pd.DataFrame:
    """Return the classical prediction, kernel ridge regression, which is right only for N ≫ n.

    The arguments are those of `theory_curves`. `kernel` is "gaussian", "laplacian" or "cauchy".
    """
    X, y, test = arguments.samples(X, y, X_test, y_test)
    model = arguments.model(gamma, kernel, features)
    axes = arguments.axis("n_frequencies", n_frequencies), arguments.axis("penalty", penalty)
    require_memory(_workload(X, test, axes).kernel_limit_bytes(), "This kernel limit")
    with _bar("kernel limit", progress) as advance:
        return _frame(X, axes, kernel_limit(X, y, test, *_points(axes), model, advance))


def simulated_curves(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    n_frequencies: ArrayLike,
    penalty: ArrayLike,
    runs: int = 30,
    seed: int = 0,
    gamma: float = 0.5,
    kernel: str = "gaussian",
    features: str = "cos_sin",
    progress: bool = False,
) -> pd.DataFrame:
    """Draw the features `runs` times, fit, and return a row for each (run, N, λ).

    The other arguments are those of `kernel_curves`, with whole N. Up to rounding, a row depends
    only on the data and on (seed, run, N, λ).
    """
    X, y, test = arguments.samples(X, y, X_test, y_test)
    model = arguments.model(gamma, kernel, features)
    sizes = arguments.axis("n_frequencies", n_frequencies, whole=True)
    axes = sizes, arguments.axis("penalty", penalty)
    runs, seed = arguments.integer("runs", runs, 1), arguments.integer("seed", seed, 0)
    needed = _workload(X, test, axes).simulation_bytes(int(sizes.max()), runs)
    require_memory(needed, "This simulation")
    points = _points(axes)
    with _bar("simulation", progress, runs) as advance:
        parts = [
            simulate_run(X, y, test, *points, model, seed, run, advance)[0] for run in range(runs)
        ]
    frame = _frame(X, axes, join(parts))
    frame.insert(3, "run", np.repeat(np.arange(runs), len(points[0])))
    return frame


def corrected_kernel(
    X: ArrayLike, *, n_frequencies: float, penalty: float, gamma: float = 0.5
) -> Array:
    """Return Theorem 1's n × n matrix a_cos K_cos + a_sin K_sin.

    With Σ the cos/sin features, E[(ΣΣᵀ/n + λI)⁻¹] is close to (this matrix + λI)⁻¹.
    """
    X = arguments.rows("X", X)
    point = arguments.scalar("n_frequencies", n_frequencies), arguments.scalar("penalty", penalty)
    gamma = arguments.model(gamma, "gaussian", "cos_sin").gamma
    require_memory(Workload(len(X), 0, X.shape[1], 1).theory_bytes(), "This corrected kernel")
    return corrected_matrix(X, *point, gamma)


def _workload(X: Array, test: HeldOut | None, axes: tuple[Array, Array]) -> Workload:
    return Workload(len(X), len(test.y) if test else 0, X.shape[1], len(axes[0]) * len(axes[1]))


def _points(axes: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.repeat(axes[0], len(axes[1])), np.tile(axes[1], len(axes[0]))


def _frame(X: Array, axes: tuple[Array, Array], columns: Columns) -> pd.DataFrame:
    sizes, penalties = (np.resize(values, columns["train_mse"].size) for values in _points(axes))
    if sizes.max() < 2**53 and (sizes == np.round(sizes)).all():
        sizes = sizes.astype(np.int64)
    values = {name: columns[name][0] for name in (*ERRORS, *THEORY_ONLY) if name in columns}
    grid = {"n_frequencies": sizes, "ratio": sizes / len(X), "penalty": penalties}
    return pd.DataFrame(grid | values)


@contextmanager
def _bar(label: str, shown: bool, total: int = 1) -> Iterator[Progress]:
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=label, total=total, disable=not shown, bar_format=layout) as bar:
        # Rounding must not carry the sum of the shares past the total.
        yield lambda share: bar.update(min(share, total - bar.n))
