"""Interpolation of the spectra's tables, in log r and in log t.

Every tabulated function is analytic within π of the real axis of log r, and of s = log(t + t₀) as
long as t₀ is under the smallest eigenvalue. In s, fixed panels therefore give ten digits. In log r
each node costs an eigendecomposition, so nodes are added one at a time, as the caller sees need.
"""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial import chebyshev

from rffcurves.numerics.samples import Array, Columns, chunks
from rffcurves.numerics.theory.equations import (
    ROUNDING,
    Forms,
    Solution,
    Traces,
    close,
    error_rate,
    mse_columns,
    settle,
)
from rffcurves.numerics.theory.problem import Points, TestKernels
from rffcurves.numerics.theory.spectrum import Node, Spectrum

OFFSET = 0.005
"""t₀ as a share of the smallest eigenvalue. It is this small so that errors which vanish with t, as
they do on training rows, keep their digits."""
PANEL_WIDTH = 2.0
PANEL_NODES = chebyshev.chebpts1(14)
PANEL_FIT = np.linalg.inv(chebyshev.chebvander(PANEL_NODES, len(PANEL_NODES) - 1))


class Table:
    def __init__(self, t_range: tuple[float, float], first: Spectrum, test: TestKernels | None):
        offset = OFFSET * max(first.values[0], np.finfo(float).eps * first.values[-1])
        self._t_range, self._offset, self._test = t_range, offset, test
        self._start, stop = np.log(np.add(t_range, offset))
        self._panels = max(1, int(np.ceil((stop - self._start) / PANEL_WIDTH)))
        self._width = max(stop - self._start, 0.1) / self._panels
        position = np.arange(self._panels)[:, None] + (PANEL_NODES + 1) / 2
        self._t = np.exp(self._start + self._width * position.ravel()) - offset
        self._nodes: list[Node] = []
        self.log_r: list[float] = []
        self.interval = (-1.0, 1.0)
        """The range of log r on which accuracy matters."""
        self.add(first)

    def add(self, spectrum: Spectrum) -> None:
        self._nodes.append(spectrum.tabulate(self._t, self._test))
        self.log_r.append(spectrum.log_r)
        # (panel, t node, r node, function)
        self._scalars = np.stack([node.scalars for node in self._nodes], axis=1).reshape(
            self._panels, len(PANEL_NODES), len(self._nodes), -1
        )

    def next_log_r(self) -> float:
        """Return the Leja point: the one whose product of distances to the nodes is largest."""
        candidates = np.linspace(*self.interval, 513)
        return float(candidates[np.abs(candidates[:, None] - self.log_r).prod(axis=1).argmax()])

    def covers(self, points: Points) -> Array:
        low, high = self._t_range
        near = np.abs(self._unit(points.log_r)) <= 1.1
        return np.asarray(near & (low <= points.t) & (points.t <= high))

    def _unit(self, log_r: Array) -> Array:
        low, high = self.interval
        return np.asarray((2 * log_r - low - high) / (high - low))

    def _r_weights(self, points: Points, drop: int) -> tuple[Array, Array]:
        """Weights of the nodes for a value and for ∂/∂r, without the last `drop` coefficients."""
        count = len(self.log_r)
        fit = np.linalg.inv(chebyshev.chebvander(self._unit(np.array(self.log_r)), count - 1))
        fit = fit[: count - drop]
        basis = chebyshev.chebvander(np.clip(self._unit(points.log_r), -2, 2), len(fit) - 1)
        stretch = 2 / (self.interval[1] - self.interval[0]) / np.exp(points.log_r)
        return basis @ fit, basis[:, :-1] @ chebyshev.chebder(fit) * stretch[:, None]

    def _t_weights(self, points: Points) -> Iterator[tuple[int, Array, Array]]:
        """Yield each panel in use, its points, and their weights of its nodes."""
        s = np.log(np.clip(points.t, *self._t_range) + self._offset)
        position = (s - self._start) / self._width
        panels = np.clip(position.astype(int), 0, self._panels - 1)
        basis = chebyshev.chebvander(2 * (position - panels) - 1, len(PANEL_NODES) - 1)
        for panel in np.unique(panels):
            at = np.flatnonzero(panels == panel)
            yield panel, at, basis[at] @ PANEL_FIT

    def _interpolate(self, points: Points, drop: int) -> tuple[Array, Array]:
        """Return every scalar and its ∂/∂r, each as (function, point)."""
        r_weights = np.stack(self._r_weights(points, drop), axis=1)
        result = np.empty((len(points), 2, self._scalars.shape[-1]))
        for panel, at, weights in self._t_weights(points):
            result[at] = r_weights[at] @ np.tensordot(weights, self._scalars[panel], axes=1)
        return result[:, 0].T, result[:, 1].T

    def traces(self, points: Points, drop: int = 0) -> Traces:
        values, slopes = self._interpolate(points, drop)
        return Traces._make([*values[:5], -slopes[0]])

    def columns(self, points: Points, drop: int = 0, *, rate: bool = True) -> Columns:
        """Return the columns at solved points. The error rate costs more than all the others."""
        values, slopes = self._interpolate(points, drop)
        solution = close(points, Traces._make([*values[:5], -slopes[0]]), Forms(*values[5:8]))
        if self._test is None:
            return solution.columns
        of_slope = solution.w_sin - np.exp(points.log_r) * solution.w_cos
        variance = solution.w_cos * values[9] + of_slope * slopes[10]
        # Clipping a truly negative value would hide its error from the caller's check.
        variance[variance < -ROUNDING * (solution.w_cos + solution.w_sin)] = np.nan
        variance = settle(variance, solution.diverges)
        columns = solution.columns | mse_columns(np.maximum(values[8], 0), variance)
        if rate and self._test.has_labels:
            columns["test_error_rate"] = self._error_rate(points, drop, solution, of_slope)
        return columns

    def _error_rate(self, points: Points, drop: int, solution: Solution, of_slope: Array) -> Array:
        value, slope = self._r_weights(points, drop)
        r_weights = np.hstack([value, solution.w_cos[:, None] * value, of_slope[:, None] * slope])
        tables = [node.rows for node in self._nodes if node.rows is not None]
        size, rates = len(PANEL_NODES), np.empty(len(points))
        for panel, inside, t_weights in self._t_weights(points):
            rows = np.stack([table[:, panel * size : (panel + 1) * size] for table in tables], 1)
            rows = rows.reshape(-1, rows.shape[-1])
            split = len(rows) // 3
            for part in chunks(len(inside), max(64, 2**17 // rows.shape[1])):
                at = inside[part]
                weights = (r_weights[at, :, None] * t_weights[part, None]).reshape(len(at), -1)
                variance = settle(weights[:, split:] @ rows[split:], solution.diverges[at])
                rates[at] = error_rate(weights[:, :split] @ rows[:split], variance)
        return rates
