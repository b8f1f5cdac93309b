"""The columns that a basis gives, with an estimate of their error.

The error is that of the test MSE, or of the train MSE if there is no test set.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rffcurves.core.targets import Targets
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.iterative.basis import Basis, Stage
from rffcurves.numerics.iterative.forecast import Forecast
from rffcurves.numerics.iterative.projection import ProjectedSpectrum, ProjectedTest, Projection
from rffcurves.numerics.kernel_limit import scores, train_columns
from rffcurves.numerics.kernel_ridge import KernelRidge
from rffcurves.numerics.samples import Array, Columns, chunks, join, take
from rffcurves.numerics.theory.equations import newton
from rffcurves.numerics.theory.error_rate import error_rate_for
from rffcurves.numerics.theory.interpolated import CHUNK
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.spectrum import Node
from rffcurves.numerics.theory.table import Fields, Table

PANEL_NODES = 7
"""This many values of t in each panel of a table interpolate to five digits."""
NEWTON_TOLERANCE = 1e-3
LEAST_MULTIPLE = 0.5
"""At least this share of the change since the earlier basis is taken to be still missing."""
OFF_CENTRE = 0.25
"""The relative error of using a basis at r ≠ r₀ is about this times log²(r/r₀)."""
WORST = 10.0
"""The relative error that is reported for a point with no usable solution."""
NEGLIGIBLE = 1e-6
"""An MSE is measured against at least this share of the mean squared target."""


class Estimate(NamedTuple):
    columns: Columns
    scale: Array
    """The MSE against which the errors are measured. All three are copies × 1 × points."""
    shrinking: Array
    """The relative error that falls quickly with more steps."""
    lasting: Array
    """The relative error that does not."""

    @property
    def error(self) -> Array:
        return np.asarray(np.minimum(np.hypot(self.shrinking, self.lasting), WORST))

    def at(self, points: Array) -> "Estimate":
        return Estimate(take(self.columns, points), *(part[..., points] for part in self[1:]))

    def with_uncertainty(self) -> Columns:
        if "test_mse" not in self.columns:
            return self.columns
        return self.columns | {"test_mse_uncertainty": self.error * self.scale}


def estimate_theory(
    first: ProjectedSpectrum,
    now: Projection,
    earlier: Projection,
    points: Points,
    forecast: Forecast,
) -> tuple[Points, Estimate]:
    """Solve `points`, which hold a guess, and estimate the error of their MSE.

    `now` is the problem in the whole basis, and `first` is its spectrum at r₀. `earlier` is the
    problem in about three quarters of the basis.
    """
    table, variants = _tables(first, now, points)
    solved, converged = newton(table.traces, points, NEWTON_TOLERANCE)
    usable = converged & table.covers(solved)
    solved.log_r[~converged], solved.t[~converged] = points.log_r[~converged], points.t[~converged]
    columns = _columns(table, solved, rate=True)
    name = "test_mse" if now.test else "train_mse"
    value = columns[name]
    finite = ~np.isinf(value)
    mean_square = np.sum(now.stage.Y**2, axis=(0, 2))[:, None, None] / now.n
    scale = np.fmax(np.where(finite, value, 0), NEGLIGIBLE * mean_square + np.finfo(float).tiny)

    def change(other: Table, names: tuple[str, ...]) -> Array:
        """Return how far these columns move when `other` is used, as shares of the MSE."""
        again = _columns(other, newton(other.traces, solved, NEWTON_TOLERANCE)[0], rate=False)
        with np.errstate(all="ignore"):
            gaps = [np.where(again[n] == columns[n], 0, again[n] - columns[n]) for n in names]
            shares = np.nan_to_num(np.array(gaps) / scale, nan=WORST)
        return np.asarray(np.clip(shares, -WORST, WORST))

    # The jackknife's standard error over the probes. From so few it is itself uncertain, so it is
    # widened until twice it spans Student's 98% interval.
    probing = np.sqrt(len(variants) - 1) * np.std([change(v, (name,))[0] for v in variants], axis=0)
    probing *= stdtrit(len(variants) - 1, 0.99) / 2
    share, multiple = forecast.in_theory(solved)
    shrinking = np.broadcast_to(share, value.shape)
    if earlier is not now:
        coarse = _earlier_table(table, earlier)
        parts = ("test_bias_squared", "test_variance") if now.test else (name,)
        moved = np.abs(change(coarse, parts)).sum(axis=0)
        shrinking = np.maximum(share, moved * np.maximum(multiple, LEAST_MULTIPLE))
    off_centre = OFF_CENTRE * (solved.log_r - np.log(now.r)) ** 2
    lasting = np.sqrt(probing**2 + off_centre**2 + forecast.rounding(solved.t) ** 2)

    failed = ~usable | np.isnan(value)
    scale = np.where(failed, np.maximum(scale, mean_square), scale * finite)
    errors = (np.where(failed, WORST, part * finite) for part in (shrinking, lasting))
    return solved, Estimate(_without_nan(columns), scale, *errors)


def _tables(first: ProjectedSpectrum, now: Projection, points: Points) -> tuple[Table, list[Table]]:
    """Return the table over r₀ and a node on each side, and the same without each probe."""
    centre = float(np.log(now.r))
    reach = max(0.87 * np.abs(points.log_r - centre).max(), 0.05)
    rate = error_rate_for(now.test.targets) if now.test else None
    table = Table((points.t.min() / 5, points.t.max() * 5), first, rate, PANEL_NODES)
    table.interval, variants = (centre - reach - 0.2, centre + reach + 0.2), [first.variants]
    for log_r in (centre - reach, centre + reach):
        spectrum = ProjectedSpectrum(now, log_r)
        table.add(spectrum)
        variants.append(spectrum.variants)
        del spectrum
    return table, [table.with_nodes(list(nodes)) for nodes in zip(*variants, strict=True)]


def _earlier_table(table: Table, earlier: Projection) -> Table:
    """Return what the earlier basis gives. It is tabulated at r₀ only, and scaled to the sides."""
    centre = table.nodes[0]
    then = ProjectedSpectrum(earlier, centre.log_r).tabulate(table.t)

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


def _columns(table: Table, points: Points, *, rate: bool) -> Columns:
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
) -> Estimate:
    """Return the kernel limit at `shifts`, from the earlier and the present stage at r₀ = 1."""

    def solve(stage: Stage, targets: tuple[Targets, ...]) -> Columns:
        k, values = len(stage.values), np.maximum(stage.values, forecast.noise)
        ridge = KernelRidge(values, stage.vectors, np.tensordot(stage.Y, stage.vectors, (0, 0)))
        vectors = basis.lanczos.basis()[:k].T
        found = train_columns(
            ridge, shifts, train, targets, lambda small: vectors @ small.astype(np.float32)
        )
        if test:
            found |= scores(ridge, shifts, test.kernels[0, :, :k].astype(float), test.targets)
        return found

    # Without classes, the earlier stage is spared its costly training error rate.
    earlier = solve(stages[0], tuple(Targets(copy.values) for copy in targets))
    columns, name = solve(stages[1], targets), "test_mse" if test else "train_mse"
    mean_square = np.sum(train.Y**2, axis=(0, 2))[:, None, None] / len(train.X)
    scale = np.maximum(columns[name], NEGLIGIBLE * mean_square + np.finfo(float).tiny)
    share, multiple = forecast.in_limit(shifts)
    moved = np.abs(columns[name] - earlier[name]) / scale
    shrinking = np.maximum(share, moved * np.maximum(multiple, LEAST_MULTIPLE))
    return Estimate(
        columns, scale, shrinking, np.broadcast_to(forecast.rounding(shifts), scale.shape)
    )
