"""The columns that a basis gives, with an estimate of their errors.

The tolerance binds the test MSE, or the train MSE if there is no test set. The other columns get a
rougher estimate, from the same changes of the problem.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rffcurves.core.blocks import chunks
from rffcurves.core.targets import Targets
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.iterative.basis import Basis, Stage
from rffcurves.numerics.iterative.forecast import Forecast, Missing
from rffcurves.numerics.iterative.projection import (
    ProjectedSpectrum,
    ProjectedTest,
    Projection,
    positive,
)
from rffcurves.numerics.kernel_limit import scores, train_columns
from rffcurves.numerics.kernel_ridge import KernelRidge
from rffcurves.numerics.samples import Array, Columns, join, stack, take
from rffcurves.numerics.theory.equations import newton
from rffcurves.numerics.theory.error_rate import error_rate_for
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.spectrum import Node
from rffcurves.numerics.theory.table import CHUNK, Fields, NodeTable

PANEL_NODES = 7
"""This many values of t in each panel of a table interpolate to five digits."""
NEWTON_TOLERANCE = 1e-3
LEAST_MULTIPLE = 0.5
"""At least this share of the change since the earlier basis is taken to be still missing."""
OFF_CENTRE = 0.25
"""The relative error of using a basis at r ≠ r₀ is about this times log²(r/r₀)."""
UNKNOWN = 0.5
"""The estimates are of first order. From this relative error on, they bound nothing."""
WORST = 1e3
"""The relative error of a point with no usable solution."""
NEGLIGIBLE = 1e-6
"""An MSE is measured against at least this share of the mean squared target."""
ROUNDING = 1e-5
"""A variance may fall under 0 by this share of w·k(x, x), through float32."""


class Approximation(NamedTuple):
    """Columns, with errors as shares of their size. All broadcast to copies × 1 × points."""

    columns: Columns
    others: Columns
    """The error of each column that the tolerance does not bind."""
    scale: Array
    """The size of the MSE that it binds. The next three make up the error of that MSE."""
    shrinking: Array
    """The part that falls quickly with more steps."""
    slow: Array
    """The part that falls slowly."""
    rounding: Array
    """The part that does not fall."""

    @property
    def error(self) -> Array:
        return np.asarray(np.sqrt(self.shrinking**2 + self.slow**2 + self.rounding**2))

    def shortfall(self, tolerance: float) -> float:
        """Return the factor by which the shrinking error must still fall. It may be infinite.

        Where rounding rules the tolerance out, it need only fall under the rounding, if at all.
        """
        room = np.sqrt(np.maximum(tolerance**2 - self.slow**2 - self.rounding**2, 0))
        room = np.where(self.rounding > 0.8 * tolerance, self.rounding, room)
        room[self.rounding >= UNKNOWN] = np.inf
        needed = np.divide(self.shrinking, room, np.full(room.shape, np.inf), where=room > 0)
        return float(needed.max(initial=0))

    def at(self, points: Array) -> "Approximation":
        named = take(self.columns, points), take(self.others, points)
        return Approximation(*named, *(part[..., points] for part in self[2:]))

    def with_uncertainty(self) -> Columns:
        if "test_mse" not in self.columns:
            return self.columns
        uncertainty = np.where(self.error < UNKNOWN, self.error * self.scale, np.inf)
        return self.columns | {"test_mse_uncertainty": uncertainty}


class _Changes:
    """Measures how far other values lie from `columns`, as shares of each column's size."""

    def __init__(self, columns: Columns, mean_square: Array):
        self._columns, self.sizes = columns, {}
        for name, values in columns.items():
            least = NEGLIGIBLE * mean_square if name.startswith(("train", "test")) else 0
            size = np.abs(np.where(np.isfinite(values), values, 0))
            self.sizes[name] = np.maximum(size, least + np.finfo(float).tiny)

    def __call__(self, other: Columns) -> Columns:
        found = {}
        with np.errstate(all="ignore"):
            for name, values in other.items():
                gap = np.where(values == self._columns[name], 0, values - self._columns[name])
                found[name] = np.nan_to_num(gap / self.sizes[name], nan=WORST).clip(-WORST, WORST)
        return found


def estimate_theory(
    first: ProjectedSpectrum,
    now: Projection,
    earlier: Projection,
    points: Points,
    forecast: Forecast,
) -> tuple[Points, Approximation]:
    """Solve `points`, which hold a guess, and estimate their errors.

    `now` is the problem in the whole basis, and `first` is its spectrum at r₀. `earlier` is the
    problem in about three quarters of the basis.
    """
    table, variants = _tables(first, now, points)
    solved, converged = newton(table.traces, points, NEWTON_TOLERANCE)
    usable = converged & table.covers(solved)
    solved.log_r[~converged], solved.t[~converged] = points.log_r[~converged], points.t[~converged]
    columns = _columns(table, solved, rate=True)
    bound, centre = "test_mse" if now.test else "train_mse", table.nodes[0].log_r
    changes = _Changes(columns, np.sum(now.stage.Y**2, axis=(0, 2))[:, None, None] / now.n)

    def change(other: NodeTable) -> Columns:
        again = newton(other.traces, solved, NEWTON_TOLERANCE)[0]
        return changes(_columns(other, again, rate=False))

    # The jackknife's standard error over the probes. From so few it is itself uncertain, so it is
    # widened until twice it spans Student's 98% interval.
    by_probe = stack([change(variant) for variant in variants])
    widening = np.sqrt(len(variants) - 1) * stdtrit(len(variants) - 1, 0.99) / 2
    probing = {name: widening * values.std(axis=0) for name, values in by_probe.items()}
    moved = lowered = dict.fromkeys(probing, np.zeros(columns[bound].shape))
    if earlier is not now:
        moved = change(_scaled_table(table, ProjectedSpectrum(earlier, centre)))
    if forecast.is_unresolved:
        lowered = change(_scaled_table(table, ProjectedSpectrum(now, centre, lowered=True)))

    missing, scale = forecast.in_theory(solved), changes.sizes[bound]
    parts = ("test_bias_squared", "test_variance") if now.test else (bound,)
    in_mse = sum(np.abs(moved[name]) * changes.sizes[name] for name in parts) / scale
    shrinking = np.maximum(missing.share, in_mse * np.maximum(missing.multiple, LEAST_MULTIPLE))
    slow = np.hypot(probing[bound], OFF_CENTRE * (solved.log_r - centre) ** 2)
    rounding = np.maximum(forecast.rounding(solved.t), np.abs(lowered[bound]))

    failed, finite = ~usable | np.isnan(columns[bound]), ~np.isinf(columns[bound])
    shrinking, slow = (np.where(failed, WORST, part * finite) for part in (shrinking, slow))
    others = _other_errors(moved, lowered, missing, forecast, solved.t, changes)
    others = {name: np.hypot(error, probing[name]) for name, error in others.items()}
    errors = shrinking, slow, np.where(failed | finite, rounding, 0)
    return solved, Approximation(_without_nan(columns), others, scale * finite, *errors)


def _other_errors(
    moved: Columns,
    lowered: Columns,
    missing: Missing,
    forecast: Forecast,
    t: Array,
    changes: _Changes,
) -> Columns:
    """Return each column's error, from how it `moved` as the basis grew, and when `lowered`."""
    found, rounding = {}, forecast.rounding(t)
    for name in moved:
        follows_mse = name.startswith(("test", "coef"))
        multiple = missing.multiple if follows_mse else missing.slowest
        # A form's error is the square of the solution's, so other columns may fall like its root.
        multiple = np.maximum(multiple, np.clip(2 * np.sqrt(multiple), 0.1, 1))
        found[name] = np.hypot(moved[name] * multiple, np.abs(lowered[name]) + rounding)
    hidden = np.minimum(forecast.hidden_train_mse(t), WORST * changes.sizes["train_mse"])
    found["train_mse"] = np.maximum(found["train_mse"], hidden / changes.sizes["train_mse"])
    return found


def _tables(
    first: ProjectedSpectrum, now: Projection, points: Points
) -> tuple[NodeTable, list[NodeTable]]:
    """Return the table over r₀ and any node on each side, and the same without each probe."""
    centre = float(np.log(now.r))
    reach = max(0.87 * np.abs(points.log_r - centre).max(), 0.05)
    rate = error_rate_for(now.test.targets) if now.test else None
    table = NodeTable((points.t.min() / 5, points.t.max() * 5), first, rate, PANEL_NODES, ROUNDING)
    table.interval, variants = (centre - reach - 0.2, centre + reach + 0.2), [first.variants]
    for log_r in () if now.sine is None else (centre - reach, centre + reach):
        spectrum = ProjectedSpectrum(now, log_r)
        table.add(spectrum)
        variants.append(spectrum.variants)
        del spectrum
    return table, [table.with_nodes(list(nodes)) for nodes in zip(*variants, strict=True)]


def _scaled_table(table: NodeTable, other: ProjectedSpectrum) -> NodeTable:
    """Return what another spectrum at r₀ gives. The nodes on the sides are scaled to match."""
    centre, then = table.nodes[0], other.tabulate(table.t)

    def scaled(side: Fields, now: Fields, before: Fields) -> Fields:
        ratios = (
            np.divide(b, a, np.ones(a.shape), where=a != 0)
            for a, b in zip(now, before, strict=True)
        )
        return type(side)(*(field * ratio for field, ratio in zip(side, ratios, strict=True)))

    nodes = []
    for node in table.nodes:
        sums, forms = (
            scaled(node.sums, centre.sums, then.sums),
            scaled(node.forms, centre.forms, then.forms),
        )
        averages = None
        if node.averages and centre.averages and then.averages:
            averages = scaled(node.averages, centre.averages, then.averages)
        nodes.append(Node(node.log_r, sums, forms, averages))
    return table.with_nodes(nodes)


def _columns(table: NodeTable, points: Points, *, rate: bool) -> Columns:
    with np.errstate(all="ignore"):  # What is not a number marks its point as failed.
        return join([table.columns(points[at], rate=rate) for at in chunks(len(points), CHUNK)])


def _without_nan(columns: Columns) -> Columns:
    """Count a variance that came out negative as 0. Its point is reported as failed."""
    columns = {name: np.where(np.isnan(values), 0, values) for name, values in columns.items()}
    if "test_mse" in columns:
        columns["test_mse"] = columns["test_bias_squared"] + columns["test_variance"]
    return columns


def estimate_limit(
    basis: Basis,
    stages: tuple[Stage, Stage],
    shifts: Array,
    train: Distinct,
    targets: tuple[Targets, ...],
    test: ProjectedTest | None,
    forecast: Forecast,
) -> Approximation:
    """Return the kernel limit at `shifts`, from the earlier and the present stage at r₀ = 1."""

    def solve(stage: Stage, targets: tuple[Targets, ...], *, lowered: bool = False) -> Columns:
        k, values = len(stage.values), positive(stage.values, forecast.noise, lowered=lowered)
        ridge = KernelRidge(values, stage.vectors, np.tensordot(stage.Y, stage.vectors, (0, 0)))
        vectors = basis.lanczos.basis()[:k].T
        found = train_columns(
            ridge, shifts, train, targets, lambda small: vectors @ small.astype(np.float32)
        )
        if test:
            found |= scores(ridge, shifts, test.kernels[0, :, :k].astype(float), test.targets)
        return found

    columns, bound = solve(stages[1], targets), "test_mse" if test else "train_mse"
    changes = _Changes(columns, np.sum(train.Y**2, axis=(0, 2))[:, None, None] / len(train.X))
    # Without classes, the other solutions are spared their costly training error rate.
    plain = tuple(Targets(copy.values) for copy in targets)
    moved = changes(solve(stages[0], plain))
    lowered = dict.fromkeys(moved, np.zeros(columns[bound].shape))
    if forecast.is_unresolved:
        lowered = changes(solve(stages[1], plain, lowered=True))
    missing = forecast.in_limit(shifts)
    in_mse = np.abs(moved[bound]) * np.maximum(missing.multiple, LEAST_MULTIPLE)
    rounding = np.maximum(forecast.rounding(shifts), np.abs(lowered[bound]))
    others = _other_errors(moved, lowered, missing, forecast, shifts, changes)
    others.pop("test_error_rate", None)  # A count over the rows moves in jumps.
    errors = np.maximum(missing.share, in_mse), np.zeros(rounding.shape), rounding
    return Approximation(columns, others, changes.sizes[bound], *errors)
