"""The two exact solvers for Fourier features: point by point, and by interpolation.

The direct one runs Newton's method on the full matrices. The other needs a few eigendecompositions
for a whole grid. Each serves every t at one value of r, which is called a node, and a `NodeTable`
interpolates between nodes with a polynomial in log r. So that no function changes by orders of
magnitude within one polynomial, the points are taken in bands of similar log r. A band's first
node is its anchor.

A band gains nodes until the estimated error of every column is within the tolerance on a sample of
its points. Then all its points are solved and checked. A point may fail, usually because the first
guess put it in the wrong band. It is then tried in a later band, and after that it is left to the
direct solver.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rffcurves.base.arrays import PANEL_NODES, Array, chunks
from rffcurves.base.budget import Progress, portion
from rffcurves.base.linalg import (
    cholesky_inverse,
    lower_inverse,
    lower_times,
    quadratic_forms,
    shifted_cholesky,
)
from rffcurves.maps.model import Columns, stack, take
from rffcurves.theory.cost import Workload
from rffcurves.theory.equations import (
    Forms,
    Points,
    Results,
    Traces,
    close,
    mse_columns,
    newton,
    settle,
)
from rffcurves.theory.matrices import FULL, Accuracy, CrossKernels, DenseSpectrum, Matrices, Moments
from rffcurves.theory.problem import singular_error
from rffcurves.theory.spectrum import Modes, bias_squared, guess
from rffcurves.theory.table import CHUNK, NodeTable

TINY_RATIO = 1e-7
"""Under this N/n, writing K_cos as M − r K_sin − tI loses too many digits."""
REACH = 1.0
"""A band takes the points whose log r is this near to its first node."""
MAX_BANDS, MAX_NODES = 24, 18
MAX_TRIES = 2
"""A point that has failed in this many bands is left to the direct solver."""
FEW_POINTS = 2
"""So few points are cheaper to solve directly than in a band of their own."""
SAMPLE_SIZE = 256
"""The most points on which a band's error is watched while it gains nodes."""
ZERO = 1e-12
"""Errors this small, relative to the mean squared target, count as zero."""


def solve_fourier(matrices: Matrices, results: Results, progress: Progress) -> None:
    """Fill in `results` by the cheaper solver."""
    points = results.points
    if (points.penalty == 0).any():
        matrices.require_invertible(0.0, 0.0)
    t = np.full(len(points), np.nan)  # It stays NaN until the point is solved.
    is_direct = _direct_is_cheaper(matrices, len(points))
    for at, solved, columns in () if is_direct else _interpolate(matrices, points, progress):
        t[at] = solved.t
        results.store(at, columns)
    for at in np.argwhere(np.isnan(t)):
        direct = DirectPoint(matrices, points[at])
        t[at] = direct.point.t
        results.store(at, direct.columns)
        del direct  # Free its Cholesky factor before the next point.
        progress(is_direct / len(points))
    if t.min() > 0:
        matrices.require_invertible(t.min(), points.penalty[t.argmin()])


def _direct_is_cheaper(matrices: Matrices, points: int) -> bool:
    test, (_, copies, outputs) = matrices.test, matrices.Y.shape
    n_test, sets = (len(test.targets), test.evaluations) if test else (0, 1)
    rough = matrices.accuracy is not FULL
    work = Workload(matrices.n, n_test, 0, points, sets, outputs, copies, rough=rough)
    return work.direct_flops() < work.interpolated_flops()


class DirectPoint:
    """One solved point, with its columns for every copy of the targets and every test set."""

    def __init__(self, matrices: Matrices, start: Points):
        self._matrices, n = matrices, matrices.n
        cos, sin = matrices.cos.diagonal(), matrices.sin.diagonal()
        start = guess(Modes(cos + sin, np.full(n, 1 / n), cos / n, sin / n), start)
        self.point, converged = newton(self._evaluate, start, matrices.accuracy.newton)
        if not converged[0]:
            raise singular_error(start.penalty[0])

        # Products with the inverse of a triangle are faster than solves with the triangle.
        self._root = lower_inverse(self._cholesky(self.point))
        flat = self._solve(np.array(matrices.Y.reshape(n, -1), order="F")).T
        self._q = q = flat.reshape(*matrices.Y.shape[1:], n)
        self._applied = [(flat @ K).reshape(q.shape) for K in (matrices.cos, matrices.sin)]
        forms = (np.sum(q * other, axis=(1, 2))[:, None] / n for other in (q, *self._applied))
        self._solution = close(self.point, self._traces, Forms(*forms))
        self.columns = self._solution.columns | (self._test(matrices.test) if matrices.test else {})

    def _cholesky(self, point: Points) -> Array:
        factor = shifted_cholesky(self._matrices.matrix(point.r[0]), point.t[0], overwrite=True)
        if factor is None:
            raise singular_error(point.penalty[0])
        return factor

    def _solve(self, columns: Array) -> Array:
        """Return M⁻¹ times `columns`, which are overwritten."""
        half = lower_times(self._root, columns, overwrite=True)
        return lower_times(self._root, half, transpose=True, overwrite=True)

    def _evaluate(self, point: Points) -> Traces:
        """Return the traces at one (r, t), and keep them for when Newton's method has ended."""
        matrices, r, t = self._matrices, point.r[0], point.t[0]
        inverse = cholesky_inverse(self._cholesky(point))
        P = (matrices.sin @ inverse).T

        def trace(A: Array, B: Array) -> float:
            return float(np.einsum("ij,ji->", A, B)) / matrices.n

        g_cos, g_sin = trace(inverse, matrices.cos), np.trace(P) / matrices.n
        m, m_sin = np.trace(inverse) / matrices.n, trace(inverse, P)
        if point.c[0] > TINY_RATIO:  # K_cos = M − r K_sin − tI saves a second product.
            m_cos = m - r * m_sin - t * trace(inverse, inverse.T)
            cross = g_sin - r * trace(P, P) - t * m_sin
        else:
            C = inverse @ matrices.cos
            m_cos, cross = trace(inverse, C), trace(C, P)
        self._traces = Traces(*np.array([g_cos, g_sin, m, m_cos, m_sin, cross])[:, None])
        return self._traces

    def outputs(self) -> tuple[Array, Array]:
        """Return the test rows' mean (copies × outputs × rows) and variance (copies × rows)."""
        self._matrices.require_invertible(self.point.t[0], self.point.penalty[0])
        test, solution = self._matrices.test, self._solution
        assert test
        mean, explained = next(test.moments(self._moments))
        v_cos, v_sin = test.own[0] - explained
        variance = solution.w_cos[:, 0] * v_cos + solution.w_sin[:, 0] * v_sin
        return mean, settle(variance, solution.diverges)

    def _test(self, test: CrossKernels) -> Columns:
        """Return the columns that need the test sets."""
        solution, q, parts = self._solution, self._q, []
        w_cos, w_sin = solution.w_cos[:, 0], solution.w_sin[:, 0]
        for (mean, explained), own in zip(test.moments(self._moments), test.own, strict=True):
            v_cos, v_sin = own - explained
            variance = settle(w_cos * v_cos + w_sin * v_sin, solution.diverges)
            columns = mse_columns(bias_squared(mean[None], test.targets)[:, 0], variance.mean(1))
            if test.error_rate:
                of_cos, of_sin = solution.gain.times(v_cos.mean(), v_sin.mean())
                mixed = of_cos * self._applied[0] + of_sin * self._applied[1]
                covariance = q @ mixed.swapaxes(1, 2)
                columns["test_error_rate"] = test.error_rate(mean, variance, covariance)
            parts.append(columns)
        return {name: values.T[..., None] for name, values in stack(parts).items()}

    def _moments(self, scale: float) -> Moments:
        """Return each test row's mean output, and what the training rows take off its variance.

        With h = M⁻¹b, the latter is 2hᵀk̂_σ − hᵀK_σh for each σ.
        """
        assert self._matrices.test
        r, t, (cos, sin) = self.point.r[0], self.point.t[0], self._matrices.test.kernels(scale)
        B = r * sin
        B += cos
        mean = np.tensordot(self._q, B, axes=(2, 1))
        H = self._solve(B.T)
        with_cos, with_sin, with_self = (np.einsum("ij,ij->i", H.T, A) for A in (cos, sin, H.T))
        form_sin = quadratic_forms(self._matrices.sin, H)
        # Since hᵀMh = hᵀb, hᵀK_cos h follows from the other terms, with no product of its own.
        form_cos = with_cos + r * (with_sin - form_sin) - t * with_self
        return mean, np.array([2 * with_cos - form_cos, 2 * with_sin - form_sin])


def _interpolate(
    matrices: Matrices, points: Points, progress: Progress
) -> Iterator[tuple[Array, Points, Columns]]:
    """Yield the positions, solutions and columns of the points that are accurate enough."""
    pending, anchor, total = np.arange(len(points)), 0.0, len(points)
    tries = np.zeros(total, dtype=int)
    for _ in range(MAX_BANDS):
        spectrum = DenseSpectrum(matrices, anchor)
        points = guess(spectrum.modes, points)
        near = np.flatnonzero(np.abs(points.log_r - anchor) <= REACH)
        left = np.ones(len(points), dtype=bool)
        if len(near):
            t_range = (points.t[near].min() / np.e, points.t[near].max() * np.e)
            rate = matrices.test.error_rate if matrices.test else None
            vanishes = matrices.has_tiny_errors and t_range[0] < 1e-3 * spectrum.modes.values[0]
            in_t = PANEL_NODES if vanishes else matrices.accuracy.panel_nodes
            table = NodeTable(t_range, spectrum, rate, in_t)
            del spectrum  # Free its eigenvectors before the next decomposition.
            mean_square = float(np.sum(matrices.Y**2, axis=2).mean())
            band = _Band(table, matrices.accuracy, mean_square)
            share = np.count_nonzero(tries[pending[near]] == 0) / total
            trusted = band.refine(matrices, points[near], portion(progress, 0.8 * share))
            for part in chunks(len(near), CHUNK // matrices.cases):
                at = near[part]
                solved, columns, good = band.solve(points[at], check_rate=not trusted)
                yield pending[at[good]], solved[good], take(columns, good)
                tries[pending[at]] += 1
                left[at] = ~good & (tries[pending[at]] < MAX_TRIES)
                progress(0.2 * share * len(at) / len(near))
            del table, band
        pending, points = pending[left], points[left]
        if len(points) <= FEW_POINTS:
            break
        anchor = next_anchor(anchor, points.log_r[tries[pending] == tries[pending].min()], REACH)
    progress(np.count_nonzero(tries == 0) / total)


def next_anchor(anchor: float, log_r: Array, reach: float) -> float:
    """Return the anchor of the next band, given the `log_r` of the points that are left.

    The band covers the point nearest to the last `anchor`, and extends from it towards the others.
    """
    nearest = log_r[np.abs(log_r - anchor).argmin()]
    side = np.sign(nearest - anchor)
    farthest = side * np.max(side * log_r)
    return float(nearest + side * min(0.8 * reach, abs(farthest - nearest) / 2))


@dataclass(frozen=True)
class _Band:
    """A table for points of similar log r, with the means to refine it and to check it."""

    table: NodeTable
    accuracy: Accuracy
    mean_square: float
    """The mean squared target, which sets the scale of a negligible error."""

    def refine(self, matrices: Matrices, points: Points, progress: Progress) -> bool:
        """Add nodes until a sample of `points` is within tolerance, and return whether it is.

        It gives up when three more nodes have not cut the error to a third. Rounding then limits
        it.
        """
        table, sample = self.table, _sample(points)
        table.interval = _interval(sample.log_r, table.log_r)
        history: list[float] = []
        left = 1.0
        while len(table.log_r) < MAX_NODES:
            table.add(DenseSpectrum(matrices, table.next_log_r()))
            progress(left / 5)
            left *= 0.8
            if len(table.log_r) < self.accuracy.least_nodes:
                continue
            solved, converged = newton(table.traces, sample, self.accuracy.newton)
            # A point that ends far from its guess belongs to another band.
            solved = solved[converged & (np.abs(solved.log_r - table.log_r[0]) <= 1.5 * REACH)]
            if not len(solved):
                break
            table.interval = _interval(solved.log_r, table.log_r)
            # The error rate is costly, so check it only once the other columns are accurate.
            for rate in (False, True) if table.has_smooth_rate else (False,):
                with np.errstate(all="ignore"):
                    worst = self._error(solved, table.columns(solved, rate=rate), rate).max()
                if worst > 1:
                    break
            history.append(worst)
            if worst <= 1 or (len(history) > 3 and worst > history[-4] / 3):
                break
        progress(left)
        return bool(history and history[-1] <= 1)

    def solve(self, points: Points, *, check_rate: bool) -> tuple[Points, Columns, Array]:
        """Return the solutions, their columns, and which of them can be trusted."""
        solved, converged = newton(self.table.traces, points, self.accuracy.newton)
        with np.errstate(all="ignore"):  # What is not a number fails the comparison below.
            columns = self.table.columns(solved)
            accurate = self._error(solved, columns, check_rate and self.table.has_smooth_rate) <= 1
        return solved, columns, converged & self.table.covers(solved) & accurate

    def _error(self, points: Points, columns: Columns, rate: bool) -> Array:
        """Estimate each point's largest error, as a multiple of what is allowed.

        The points are solved again without the polynomial's last Chebyshev coefficient, and without
        its last two. The changes tell how much the missing coefficients would have added.
        """
        low, high = self.table.interval
        # Each Chebyshev coefficient is about `decay` times smaller than the one before, because the
        # functions are analytic within π of the real axis.
        distance = 2 * np.pi / (high - low)
        decay = distance + np.hypot(distance, 1)
        error = np.zeros(len(points))
        for drop in (1, 2) if len(self.table.log_r) > 3 else (1,):  # A slope needs two terms.
            traces = partial(self.table.traces, drop=drop)
            coarse, _ = newton(traces, points, 10 * self.accuracy.newton)
            # The missing terms add about 1/decay of the last one. The factor 8 is a safety margin.
            tail = min(1, 8 / decay) / decay ** (drop - 1)
            for name, other in self.table.columns(coarse, drop, rate=rate).items():
                change = np.where(other == columns[name], 0, np.abs(other - columns[name]))
                excess = tail * change / self._allowed(name, columns[name])
                error = np.maximum(error, excess.reshape(-1, len(points)).max(axis=0))
        return np.nan_to_num(error, nan=np.inf)

    def _allowed(self, name: str, values: Array) -> Array:
        """Return the absolute error that is allowed in each value of a column."""
        size, tolerance = np.where(np.isinf(values), 1, np.abs(values)), self.accuracy.tolerance
        if name == "test_error_rate":
            return np.asarray(tolerance * (10 * size + tolerance))
        floor = ZERO * self.mean_square if name.startswith(("train", "test")) else 0
        return np.asarray(tolerance * size + floor + np.finfo(float).tiny)


def _sample(points: Points) -> Points:
    """Pick points that spread evenly over log r, t, N and λ, with the extremes of each."""
    if len(points) <= SAMPLE_SIZE:
        return points
    ranks = np.linspace(0, len(points) - 1, SAMPLE_SIZE // 4).astype(int)
    keys = (points.log_r, points.t, points.c, points.penalty)
    return points[np.unique([np.argsort(key, kind="stable")[ranks] for key in keys])]


def _interval(log_r: Array, nodes: list[float]) -> tuple[float, float]:
    """Return the range of `log_r` with a margin, widened to hold the nodes.

    The estimate of the error assumes that every node lies inside this range.
    """
    margin = 0.02 + 0.02 * np.ptp(log_r)
    return min(log_r.min() - margin, *nodes), max(log_r.max() + margin, *nodes)
