"""The exact theory over a list of points, for a map with one kernel or with two."""

from math import prod
from typing import Literal

import numpy as np

from rffcurves.base.arrays import Array, Targets, chunks
from rffcurves.base.budget import Progress, silent
from rffcurves.base.linalg import safe_threads, shifted_cholesky
from rffcurves.maps.fourier import split_kernel
from rffcurves.maps.model import Columns, Model, Samples, TestSets
from rffcurves.theory import problem as prepared
from rffcurves.theory.cost import Workload
from rffcurves.theory.equations import Points, Results, Traces, close, newton, settle
from rffcurves.theory.fourier import DirectPoint, interpolate
from rffcurves.theory.matrices import FULL, Accuracy, Problem
from rffcurves.theory.problem import (
    SINGULAR,
    Eigenbasis,
    kernel_between,
    merge_repeats,
    require_exact_size,
    singular_error,
)
from rffcurves.theory.spectrum import (
    Modes,
    Node,
    error_rate_for,
    guess,
    one_kernel_forms,
    with_test_rows,
)
from rffcurves.theory.table import CHUNK, NodeTable

# The theory of features with one kernel, such as those of an activation.
#
# There is no r, so one eigendecomposition gives a table of a single node, which serves all points.


NEWTON_TOLERANCE = 1e-7
GUESS_MARGIN = 8
"""The guess moves no eigenvalue by this factor, so its t is within this factor too."""


class KernelSpectrum:
    """The `Spectrum` of one kernel."""

    def __init__(self, samples: Samples, model: Model):
        self.basis = Eigenbasis(merge_repeats(samples.X, samples.Y), model.map)
        self._test, rank = samples.test, len(self.basis.values)
        self.modes = Modes.of_one_kernel(self.basis.values, np.full(rank, 1 / rank))

    def tabulate(self, t: Array) -> Node:
        duals, test = self.duals(t), self._test
        has_classes = bool(test and test.targets.classes)
        forms, covariances = one_kernel_forms(
            duals, self.modes.values, len(self.modes.values), between=has_classes
        )
        node = Node(0.0, self.modes.sums(t), forms, covariances=covariances)
        if test is None:
            return node
        return with_test_rows(node, (self.moments(t, duals, X) for X in test.rows()), test.targets)

    def duals(self, t: Array) -> Array:
        """Return q along the eigenvectors, as t × copies × outputs × modes."""
        return self.modes.inverse(t)[:, None, None] * np.moveaxis(self.basis.train.Y, 0, -1)

    def moments(self, t: Array, duals: Array, X: Array) -> tuple[Array, Array, Array]:
        """Return the mean, Z and V on the rows `X`.

        Z and V are sums of positive terms here, so they keep their digits as they vanish.
        """
        K, own = self.basis.cross(X)
        B = K @ self.basis.vectors
        mean = (duals.reshape(-1, B.shape[1]) @ B.T).reshape(*duals.shape[:3], -1)
        squares, shrunk = np.square(B, out=B), t[:, None] * self.modes.inverse(t)
        weights = np.vstack([shrunk**2, shrunk]) / self.modes.values
        Z, V = np.split(self.basis.outside(squares, own) + weights @ squares.T, 2)
        return mean, Z, V

    def require_solved(self, points: Points, converged: Array) -> None:
        penalty = points.penalty * self.basis.train.share
        if not converged.all():
            raise singular_error(penalty[~converged].max())
        self.basis.require_invertible(points.t.min(), penalty[points.t.argmin()])


def one_kernel_theory(
    samples: Samples, n_frequencies: Array, penalty: Array, model: Model, progress: Progress
) -> Columns:
    """Return the columns at the points (n_frequencies[i], penalty[i]), as `theory` does."""
    spectrum = KernelSpectrum(samples, model)
    results = Results(samples, spectrum.basis.train, n_frequencies, penalty, model)
    results.columns["kernel_rank"][:] = results.points.n
    if not len(results.points):
        progress(1.0)
        return dict(results.columns)
    progress(0.5)
    points = guess(spectrum.modes, results.points)
    t_range = points.t.min() / GUESS_MARGIN, points.t.max() * GUESS_MARGIN
    table = NodeTable(
        t_range, spectrum, error_rate_for(samples.test.targets) if samples.test else None
    )
    for part in chunks(len(points), CHUNK // prod(samples.shape)):
        solved, converged = newton(table.traces, points[part], NEWTON_TOLERANCE)
        spectrum.require_solved(solved, converged & table.covers(solved))
        columns = table.columns(solved)
        if samples.test:
            spectrum.require_solved(solved, ~np.isnan(columns["test_mse"].sum(axis=(0, 1))))
        results.store(np.arange(len(points))[part], columns)
        progress(0.5 * len(solved) / len(points))
    return dict(results.columns)


def one_kernel_outputs(
    samples: Samples, test: TestSets, n_frequencies: Array, penalty: Array, model: Model
) -> tuple[Array, Array]:
    """Return one point's mean (copies × outputs × rows) and variance (copies × rows)."""
    spectrum = KernelSpectrum(samples, model)
    modes = spectrum.modes
    start = Points.start(spectrum.basis.train, n_frequencies, penalty, model.map)

    def traces(at: Points) -> Traces:
        return Traces(*modes.sums(at.t), cross=np.zeros(1))

    point, converged = newton(traces, guess(modes, start), NEWTON_TOLERANCE)
    duals = spectrum.duals(point.t)
    mean, Z, _ = spectrum.moments(point.t, duals, test.X)
    spectrum.require_solved(point, converged)
    forms, _ = one_kernel_forms(duals, modes.values, point.n, between=False)
    solution = close(point, traces(point), forms)
    return mean[0], settle(solution.w_cos[:, 0] * Z, solution.diverges, rounding=0)


# The exact theory over a list of points: by `one_kernel`, or by the cheaper Fourier solver.


def exact_theory(problem: prepared.Problem, n_frequencies: Array, penalty: Array) -> Columns:
    return theory(problem.samples, n_frequencies, penalty, problem.model)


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
