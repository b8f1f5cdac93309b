"""The exact theory over a list of points: by `one_kernel`, or by the cheaper Fourier solver."""

from typing import Literal

import numpy as np

from rffcurves.core.costs import Workload
from rffcurves.core.maps.fourier import split_kernel
from rffcurves.core.schema.model import Model
from rffcurves.core.targets import Targets
from rffcurves.numerics.budget import Progress, silent
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.numerics.kernels import SINGULAR, kernel_between, require_exact_size, singular_error
from rffcurves.numerics.linalg import shifted_cholesky
from rffcurves.numerics.samples import Array, Columns, Samples, TestSets
from rffcurves.numerics.theory.accuracy import FULL, Accuracy
from rffcurves.numerics.theory.direct import DirectPoint
from rffcurves.numerics.theory.interpolated import interpolate
from rffcurves.numerics.theory.one_kernel import one_kernel_outputs, one_kernel_theory
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.problem import Problem
from rffcurves.numerics.theory.results import Results
from rffcurves.numerics.threads import safe_threads


def theory(
    samples: Samples,
    n_frequencies: Array,
    penalty: Array,
    model: Model,
    progress: Progress = silent,
    *,
    solver: Literal["cheaper", "direct", "interpolated"] = "cheaper",
    accuracy: Accuracy = FULL,
) -> Columns:
    """Return the columns at the points (n_frequencies[i], penalty[i]), which need not be a grid.

    Each has the shape copies of the targets × test sets × points.
    """
    if model.map.parts == 1:
        return one_kernel_theory(samples, n_frequencies, penalty, model, progress)
    train = merge_repeats(samples.X, samples.Y)
    require_exact_size(len(train.X))
    results = Results(samples, train, n_frequencies, penalty, model)
    points = results.points
    if not len(points):
        progress(1.0)
        return dict(results.columns)

    problem = Problem(train, samples.test, model.bandwidth, accuracy)
    if (points.penalty == 0).any():
        _require_invertible(problem, 0.0, 0.0)
    if solver == "cheaper":
        solver = "direct" if _direct_is_cheaper(problem, len(points)) else "interpolated"

    t = np.full(len(points), np.nan)  # It stays NaN until the point is solved.
    if solver == "interpolated":
        for at, solved, columns in interpolate(problem, points, progress):
            t[at] = solved.t
            results.store(at, columns)
    for at in np.argwhere(np.isnan(t)):
        direct = DirectPoint(problem, points[at])
        t[at] = direct.point.t
        results.store(at, direct.columns)
        del direct  # Free its Cholesky factor before the next point.
        progress(1 / len(points) if solver == "direct" else 0)
    if t.min() > 0:
        _require_invertible(problem, t.min(), points.penalty[t.argmin()] * train.share)
    return dict(results.columns)


def output_moments(
    X: Array, Y: Array, X_test: Array, n_frequencies: float, penalty: float, model: Model
) -> tuple[Array, Array]:
    """Return the mean and the variance of each output on each test row, as rows × outputs."""
    if not n_frequencies:
        return np.zeros((len(X_test), Y.shape[1])), np.zeros((len(X_test), Y.shape[1]))
    # As copies of the targets, the outputs get a variance each.
    test = TestSets(X_test, Targets(np.zeros((len(X_test), 1))))
    samples = Samples(X, tuple(Targets(column[:, None]) for column in Y.T), test)
    point = np.array([n_frequencies]), np.array([penalty])
    if model.map.parts == 1:
        mean, variance = one_kernel_outputs(samples, test, *point, model)
        return mean[:, 0].T, variance.T
    train = merge_repeats(X, samples.Y)
    require_exact_size(len(train.X))
    problem = Problem(train, test, model.bandwidth)
    if not penalty:
        _require_invertible(problem, 0.0, 0.0)
    direct = DirectPoint(problem, Points.start(train, *point, model.map))
    _require_invertible(problem, direct.point.t[0], penalty)
    mean, variance = direct.outputs()
    return mean[:, 0].T, variance.T


def corrected_matrix(X: Array, n_frequencies: float, penalty: float, model: Model) -> Array:
    """Return Theorem 1's a_cos K_cos + a_sin K_sin, or aK for one kernel."""
    samples = Samples(X, (Targets(np.zeros((len(X), 1))),))
    columns = theory(samples, np.array([n_frequencies]), np.array([penalty]), model)
    c = n_frequencies / len(X)
    if model.map.parts == 1:
        K = c / (1 + columns["delta"].item()) * kernel_between(model.map, X, X)
    else:
        A = 1 + np.array([columns["delta_cos"].item(), columns["delta_sin"].item()])
        a_cos, a_sin = c / (A if model.per_frequency == 2 else A + np.sqrt(A.prod()))
        with safe_threads(len(X)):
            cos, sin = split_kernel(X, X, model.bandwidth)
        K = a_cos * cos + a_sin * sin
    return np.asarray((K + K.T) / 2)


def _direct_is_cheaper(problem: Problem, points: int) -> bool:
    n_test, sets = (len(problem.test.targets), problem.test.evaluations) if problem.test else (0, 1)
    _, copies, outputs = problem.Y.shape
    rough = problem.accuracy is not FULL
    work = Workload(problem.n, n_test, 0, points, sets, outputs, copies, rough=rough)
    return work.direct_flops() < work.interpolated_flops()


def _require_invertible(problem: Problem, t: float, penalty: float) -> None:
    """Refuse `penalty` if K + tI, for the Gaussian kernel K, is numerically singular."""
    margin = t - SINGULAR * (np.trace(problem.cos) + np.trace(problem.sin))
    if margin < 0 and shifted_cholesky(problem.matrix(1.0), margin) is None:
        raise singular_error(penalty)
