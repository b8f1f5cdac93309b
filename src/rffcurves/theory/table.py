"""Interpolating what a few eigendecompositions give, to any r and t.

Let s = log(t + t₀), for a t₀ under the smallest eigenvalue. M is invertible for any complex r or t
off the negative real axis. So every tabulated function is analytic within π of the real axis, both
in log r and in s, and polynomials approximate it quickly.

Values of t are cheap. So the range of s is cut into panels of fixed width, each with enough
Chebyshev points to give eight digits or more. Each value of r, called a node, costs an
eigendecomposition. So the caller adds nodes one at a time, until it finds the results accurate
enough. One kernel needs only one node.
"""

from collections.abc import Sequence
from copy import copy
from itertools import product
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.polynomial import chebyshev

from rffcurves.base.arrays import PANEL_NODES, PANEL_WIDTH, Array, Interpolation, chunks
from rffcurves.maps.model import Columns
from rffcurves.theory.equations import (
    ROUNDING,
    Forms,
    Points,
    Solution,
    Traces,
    close,
    mse_columns,
    settle,
)
from rffcurves.theory.spectrum import Averages, Covariances, ErrorRate, Node, Spectrum, Sums

OFFSET = 0.005
"""t₀ as a share of the smallest eigenvalue. It is this small so that errors which vanish with t, as
they do on training rows, keep their digits."""
CHUNK = 2**14
"""Points are solved in groups, whose columns have about this many values each."""
Fields = TypeVar("Fields", Sums, Forms, Averages, Covariances)


class Weights(NamedTuple):
    """The weights that interpolate a table's values to some points."""

    value: Array
    slope: Array
    """Both have the shape (points, nodes). `value` gives a function, and `slope` its ∂/∂r."""
    panels: list[tuple[slice, Array, Array]]
    """For each panel in use: its slice of the table's t, the positions of the points that lie in
    it, and their weights, of shape (those points, those t)."""


class Functions(Generic[Fields]):
    """Named functions of (r, t), side by side in one array so that one product serves them all."""

    def __init__(self, nodes: Sequence[Fields]):
        self._first: Fields = nodes[0]
        flat = [np.vstack([field.reshape(-1, field.shape[-1]) for field in node]) for node in nodes]
        self._packed = np.ascontiguousarray(np.transpose(flat, (2, 0, 1)))  # t × r × function

    def at(self, weights: Weights) -> tuple[Fields, Fields]:
        """Return the values and their ∂/∂r. Each field has the points on its last axis."""
        in_r = np.stack([weights.value, weights.slope], axis=1)
        result = np.empty((len(in_r), 2, self._packed.shape[-1]))
        for nodes, points, in_t in weights.panels:
            at_t = in_t @ self._packed[nodes].reshape(in_t.shape[1], -1)
            result[points] = in_r[points] @ at_t.reshape(len(at_t), in_r.shape[2], -1)
        return self._unpack(result[:, 0].T), self._unpack(result[:, 1].T)

    def _unpack(self, flat: Array) -> Fields:
        fields, start = [], 0
        for field in self._first:
            stop = start + field.size // field.shape[-1]
            fields.append(flat[start:stop].reshape(*field.shape[:-1], flat.shape[1]))
            start = stop
        return type(self._first)(*fields)


class NodeTable:
    """The `Node` at each of a few r, from which it gives traces and columns at any point."""

    def __init__(
        self,
        t_range: tuple[float, float],
        first: Spectrum,
        error_rate: ErrorRate | None,
        panel_nodes: int = PANEL_NODES,
        rounding: float = ROUNDING,
    ):
        values = first.modes.values
        offset = OFFSET * max(values[0], np.finfo(float).eps * values[-1])
        self._t_range, self._offset, self._error_rate = t_range, offset, error_rate
        self._rounding = rounding * float(values @ first.modes.share)
        self._start, stop = np.log(np.add(t_range, offset))
        self._panels = max(1, int(np.ceil((stop - self._start) / PANEL_WIDTH)))
        self._width = max(stop - self._start, 0.1) / self._panels
        self._within = Interpolation.on_panel(panel_nodes)
        position = np.arange(self._panels)[:, None] + (self._within.nodes + 1) / 2
        self.t: Array = np.exp(self._start + self._width * position.ravel()) - offset
        self.interval = (-1.0, 1.0)
        """The range of log r on which accuracy matters."""
        self._use([first.tabulate(self.t)])

    def add(self, spectrum: Spectrum) -> None:
        """Add a node at the r of `spectrum`."""
        self._use([*self.nodes, spectrum.tabulate(self.t)])

    def with_nodes(self, nodes: list[Node]) -> "NodeTable":
        """Return a table of other values at the same t."""
        table = copy(self)
        table._use(nodes)
        return table

    def _use(self, nodes: list[Node]) -> None:
        self.nodes, self.log_r = nodes, [node.log_r for node in nodes]
        self._sums = Functions([node.sums for node in nodes])
        self._forms = Functions([node.forms for node in nodes])
        averages = [node.averages for node in nodes if node.averages]
        self._averages = Functions(averages) if averages else None

    @property
    def has_smooth_rate(self) -> bool:
        """Whether there are two classes, whose error rate is smooth enough to be checked.

        The error rate of more classes is a count over random draws, and so moves in small jumps.
        """
        return bool(self.nodes[0].rows) and self.nodes[0].rows[0].mean.shape[2] == 1

    def next_log_r(self) -> float:
        """Return the best place for a new node: where the product of distances to all is largest.

        Such Leja points keep interpolation stable, and need not move when another one is added.
        """
        candidates = np.linspace(*self.interval, 513)
        return float(candidates[np.abs(candidates[:, None] - self.log_r).prod(axis=1).argmax()])

    def covers(self, points: Points) -> Array:
        """Return which points lie within the table's range, or in log r just beyond it."""
        low, high = self._t_range
        near = np.abs(self._unit(points.log_r)) <= 1.1
        return np.asarray(near & (low <= points.t) & (points.t <= high))

    def _unit(self, log_r: Array) -> Array:
        """Map the `interval` of log r onto −1 to 1."""
        low, high = self.interval
        return np.asarray((2 * log_r - low - high) / (high - low))

    def _weights(self, points: Points, drop: int) -> Weights:
        """Interpolate without the last `drop` Chebyshev coefficients in log r."""
        size = len(self._within.nodes)
        s = np.log(np.clip(points.t, *self._t_range) + self._offset)
        position = (s - self._start) / self._width
        panel_of = np.clip(position.astype(int), 0, self._panels - 1)
        in_t = self._within.weights(2 * (position - panel_of) - 1)
        panels = []
        for panel in np.unique(panel_of):
            at = np.flatnonzero(panel_of == panel)
            panels.append((slice(panel * size, (panel + 1) * size), at, in_t[at]))
        return Weights(*self._in_r(points, drop), panels)

    def _in_r(self, points: Points, drop: int) -> tuple[Array, Array]:
        count = len(self.log_r)
        if count == 1:
            return np.ones((len(points), 1)), np.zeros((len(points), 1))
        fit = np.linalg.inv(chebyshev.chebvander(self._unit(np.array(self.log_r)), count - 1))
        fit = fit[: count - drop]
        basis = chebyshev.chebvander(np.clip(self._unit(points.log_r), -2, 2), len(fit) - 1)
        stretch = 2 / (self.interval[1] - self.interval[0]) / points.r
        return basis @ fit, basis[:, :-1] @ chebyshev.chebder(fit) * stretch[:, None]

    def traces(self, points: Points, drop: int = 0) -> Traces:
        return self._traces(self._weights(points, drop))

    def _traces(self, weights: Weights) -> Traces:
        sums, slopes = self._sums.at(weights)
        return Traces(*sums, cross=-slopes.g_cos)

    def columns(self, points: Points, drop: int = 0, *, rate: bool = True) -> Columns:
        """Return the columns at solved points. The error rate costs more than all the others."""
        weights, r = self._weights(points, drop), points.r
        solution = close(points, self._traces(weights), self._forms.at(weights)[0])
        if self._averages is None:
            return solution.columns
        averages, slopes = self._averages.at(weights)
        v_cos, v_sin = averages.Z - r * slopes.V, slopes.V
        variance = solution.w_cos * averages.Z + (solution.w_sin - r * solution.w_cos) * slopes.V
        # A clearly negative variance is an error of the interpolation. Raising it to 0 would hide
        # that, whereas NaN fails the caller's check.
        variance[variance < -self._rounding * (solution.w_cos + solution.w_sin)] = np.nan
        variance = settle(variance, solution.diverges, self._rounding)
        columns = solution.columns | mse_columns(np.maximum(averages.bias_squared, 0), variance)
        if rate and self._error_rate:
            mix = solution.gain.times(v_cos, v_sin)
            columns["test_error_rate"] = self._rates(self._error_rate, weights, r, solution, mix)
        return columns

    def _rates(
        self,
        error_rate: ErrorRate,
        weights: Weights,
        r: Array,
        solution: Solution,
        mix: tuple[Array, Array],
    ) -> Array:
        """Return the error rates, of shape (copies, test sets, points).

        They need the mean and the variance of every test row, so a few points are done at a time.
        `mix` holds the factors with which the two `Covariances` add up to that of the outputs.
        """
        covariances = Functions([node.covariances for node in self.nodes if node.covariances])
        of_slope = solution.w_sin - r * solution.w_cos
        rates = np.empty((len(solution.w_cos), *mix[0].shape))
        for (nodes, inside, in_t), which in product(weights.panels, range(rates.shape[1])):
            tables = [node.rows[which] for node in self.nodes]
            means = np.concatenate([table.mean[nodes] for table in tables])
            Z_and_V = np.concatenate(
                [*(table.Z[nodes] for table in tables), *(table.V[nodes] for table in tables)]
            )
            for part in chunks(len(inside), max(32, 2**16 // means[0, 0].size)):
                at = inside[part]
                value, slope = (
                    (in_r[at, :, None] * in_t[part, None]).reshape(len(at), -1)
                    for in_r in (weights.value, weights.slope)
                )
                mean = np.tensordot(value.astype(means.dtype), means, axes=1)
                panel = [(nodes, np.arange(len(at)), in_t[part])]
                cos, sin = covariances.at(Weights(weights.value[at], weights.slope[at], panel))[0]
                between = np.moveaxis(cos * mix[0][which, at] + sin * mix[1][which, at], -1, 1)
                for case, (w_cos, w_slope) in enumerate(zip(solution.w_cos, of_slope, strict=True)):
                    both = np.hstack([w_cos[0, at, None] * value, w_slope[0, at, None] * slope])
                    variance = settle(both @ Z_and_V, solution.diverges[at, None], self._rounding)
                    rates[case, which, at] = error_rate(mean[:, case], variance, between[case])
        return rates
