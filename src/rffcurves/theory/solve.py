"""The exact theory: its columns at a list of points, its outputs, and its corrected kernel."""

from math import prod

import numpy as np

from rffcurves.base.arrays import Array, Targets, chunks
from rffcurves.base.budget import Progress, silent
from rffcurves.base.linalg import safe_threads
from rffcurves.maps.fourier import split_kernel
from rffcurves.maps.model import Columns, Model, Samples, TestSets
from rffcurves.theory.equations import Points, Results, Traces, close, newton, settle
from rffcurves.theory.fourier import DirectPoint, solve_fourier
from rffcurves.theory.matrices import FULL, Accuracy, Matrices
from rffcurves.theory.problem import Problem, singular_error
from rffcurves.theory.spectrum import (
    Modes,
    Node,
    error_rate_for,
    guess,
    one_kernel_forms,
    with_test_rows,
)
from rffcurves.theory.table import CHUNK, NodeTable

NEWTON_TOLERANCE = 1e-7
GUESS_MARGIN = 8
"""With one kernel, the guess moves no eigenvalue by this factor, and so neither its t."""


def exact_theory(
    problem: Problem,
    n_frequencies: Array,
    penalty: Array,
    progress: Progress = silent,
    accuracy: Accuracy = FULL,
) -> Columns:
    """Return the columns at the points (n_frequencies[i], penalty[i]), which need not be a grid.

    Each has the shape copies of the targets × test sets × points.
    """
    has_one_kernel = problem.model.map.parts == 1
    train = problem.basis.train if has_one_kernel else problem.train
    results = Results(problem.samples, train, n_frequencies, penalty, problem.model)
    if has_one_kernel:
        results.columns["kernel_rank"][:] = results.points.n
    if not len(results.points):
        progress(1.0)
    elif has_one_kernel:
        _OneKernel(problem).solve(results, progress)
    else:
        solve_fourier(Matrices(problem, accuracy), results, progress)
    return dict(results.columns)


def output_moments(
    X: Array, Y: Array, X_test: Array, n_frequencies: float, penalty: float, model: Model
) -> tuple[Array, Array]:
    """Return the mean and the variance of each output on each test row, as rows × outputs."""
    if not n_frequencies:
        return np.zeros((len(X_test), Y.shape[1])), np.zeros((len(X_test), Y.shape[1]))
    # As copies of the targets, the outputs get a variance each.
    test = TestSets(X_test, Targets(np.zeros((len(X_test), 1))))
    problem = Problem(Samples(X, tuple(Targets(column[:, None]) for column in Y.T), test), model)
    point = np.array([n_frequencies]), np.array([penalty]), model.map
    if model.map.parts == 1:
        start = Points.start(problem.basis.train, *point)
        mean, variance = _OneKernel(problem).outputs(start, X_test)
    else:
        mean, variance = DirectPoint(
            Matrices(problem), Points.start(problem.train, *point)
        ).outputs()
    return mean[:, 0].T, variance.T


def corrected_matrix(X: Array, n_frequencies: float, penalty: float, model: Model) -> Array:
    """Return Theorem 1's a_cos K_cos + a_sin K_sin, or aK for one kernel."""
    samples = Samples(X, (Targets(np.zeros((len(X), 1))),))
    columns = exact_theory(Problem(samples, model), np.array([n_frequencies]), np.array([penalty]))
    c = n_frequencies / len(X)
    if model.map.parts == 1:
        K = c / (1 + columns["delta"].item()) * model.map.between(X, X)
    else:
        A = 1 + np.array([columns["delta_cos"].item(), columns["delta_sin"].item()])
        a_cos, a_sin = c / (A if model.per_frequency == 2 else A + np.sqrt(A.prod()))
        with safe_threads(len(X)):
            cos, sin = split_kernel(X, X, model.bandwidth)
        K = a_cos * cos + a_sin * sin
    return np.asarray((K + K.T) / 2)


class _OneKernel:
    """The `Spectrum` of a map with one kernel. There is no r, so it serves all points."""

    def __init__(self, problem: Problem):
        self.basis, self._samples = problem.basis, problem.samples
        rank = len(self.basis.values)
        self.modes = Modes.of_one_kernel(self.basis.values, np.full(rank, 1 / rank))

    def solve(self, results: Results, progress: Progress) -> None:
        progress(0.5)
        points, test = guess(self.modes, results.points), self._samples.test
        t_range = points.t.min() / GUESS_MARGIN, points.t.max() * GUESS_MARGIN
        table = NodeTable(t_range, self, error_rate_for(test.targets) if test else None)
        for part in chunks(len(points), CHUNK // prod(self._samples.shape)):
            solved, converged = newton(table.traces, points[part], NEWTON_TOLERANCE)
            self._require_solved(solved, converged & table.covers(solved))
            columns = table.columns(solved)
            if test:
                self._require_solved(solved, ~np.isnan(columns["test_mse"].sum(axis=(0, 1))))
            results.store(np.arange(len(points))[part], columns)
            progress(0.5 * len(solved) / len(points))

    def outputs(self, start: Points, X: Array) -> tuple[Array, Array]:
        """Return one point's mean (copies × outputs × rows) and variance (copies × rows)."""

        def traces(at: Points) -> Traces:
            return Traces(*self.modes.sums(at.t), cross=np.zeros(1))

        point, converged = newton(traces, guess(self.modes, start), NEWTON_TOLERANCE)
        duals = self._duals(point.t)
        mean, Z, _ = self._moments(point.t, duals, X)
        self._require_solved(point, converged)
        forms, _ = one_kernel_forms(duals, self.modes.values, point.n, between=False)
        solution = close(point, traces(point), forms)
        return mean[0], settle(solution.w_cos[:, 0] * Z, solution.diverges, rounding=0)

    def tabulate(self, t: Array) -> Node:
        duals, test = self._duals(t), self._samples.test
        has_classes = bool(test and test.targets.classes)
        forms, covariances = one_kernel_forms(
            duals, self.modes.values, len(self.modes.values), between=has_classes
        )
        node = Node(0.0, self.modes.sums(t), forms, covariances=covariances)
        if test is None:
            return node
        return with_test_rows(node, (self._moments(t, duals, X) for X in test.rows()), test.targets)

    def _duals(self, t: Array) -> Array:
        """Return q along the eigenvectors, as t × copies × outputs × modes."""
        return self.modes.inverse(t)[:, None, None] * np.moveaxis(self.basis.train.Y, 0, -1)

    def _moments(self, t: Array, duals: Array, X: Array) -> tuple[Array, Array, Array]:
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

    def _require_solved(self, points: Points, converged: Array) -> None:
        penalty = points.penalty * self.basis.train.share
        if not converged.all():
            raise singular_error(penalty[~converged].max())
        self.basis.require_invertible(points.t.min(), penalty[points.t.argmin()])
