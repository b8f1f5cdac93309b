"""The theory of features with one kernel, such as those of an activation.

There is no r, so one eigendecomposition gives a table of a single node, which serves all points.
"""

from math import prod

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.schema.model import Model
from rffcurves.numerics.budget import Progress
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.numerics.eigenbasis import Eigenbasis
from rffcurves.numerics.kernels import singular_error
from rffcurves.numerics.samples import Array, Columns, Samples, TestSets
from rffcurves.numerics.theory.equations import Traces, close, newton, settle
from rffcurves.numerics.theory.error_rate import error_rate_for
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.results import Results
from rffcurves.numerics.theory.spectrum import (
    Modes,
    Node,
    one_kernel_forms,
    with_test_rows,
)
from rffcurves.numerics.theory.surrogate import guess
from rffcurves.numerics.theory.table import CHUNK, NodeTable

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
