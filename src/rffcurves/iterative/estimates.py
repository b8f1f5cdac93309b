"""The columns that a basis gives, and how far they are from converged."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rffcurves.base.arrays import Array, Targets, chunks
from rffcurves.iterative.basis import (
    Basis,
    ProjectedSpectrum,
    ProjectedTest,
    Projection,
    Stage,
    positive,
)
from rffcurves.maps.model import Columns, join, stack, take
from rffcurves.theory.equations import Points, newton
from rffcurves.theory.kernel_limit import KernelRidge, scores, train_columns
from rffcurves.theory.problem import Distinct
from rffcurves.theory.spectrum import Modes, Node, error_rate_for
from rffcurves.theory.table import CHUNK, Fields, NodeTable

# How far the basis is from convergence, judged from K₀ alone and so with no further product.
#
# For a part S of the start block, the form tr SᵀM⁻¹S only rises as the basis grows. Its last rises,
# continued as a geometric series, estimate what is still missing. Three forms bear on the MSE: that
# of the targets Y on the outputs, that of the probes Z on the fixed point, and that of the summed
# test rows K̂₀ᵀG on the variance.
#
# The rises say nothing of an eigenvalue that the basis has not met. So the residuals of Y and Z are
# also measured along the eigenvectors of `close_rows`, which tells directly what those would add.


LEAST_ERROR = 2e-5
"""What float32 and the tables cost even on a well-conditioned kernel."""
IN_MSE = 0.5
"""An MSE is off by about this times the share of the forms that is missing."""
SLOWEST = 0.95
"""The ratio of the geometric series is capped at this, so that its sum stays finite."""
HIDDEN = 2
"""The kernel among a few rows overstates an eigenvalue, so what it shows counts so many times."""


class _Record(NamedTuple):
    size: int
    values: Array
    squares: Array
    """The squared coordinates along each eigenvector: a row for each copy of Y, for Z and for the
    test rows. The last two are means over the probes, and over their rows."""

    def forms(self, t: Array) -> Array:
        parts = chunks(len(t), 512)
        forms = [self.squares @ (1 / (self.values[:, None] + t[part])) for part in parts]
        return np.hstack([np.empty((len(self.squares), 0)), *forms])


class Missing(NamedTuple):
    """What more steps would still change, at each point."""

    share: Array
    """As a share of the MSE."""
    multiple: Array
    """As a multiple of the change since the basis had its `earlier_size`."""
    slowest: Array
    """The same multiple for the slowest form, whatever its weight in the MSE."""


class Forecast:
    """Keeps the last three stages of a basis, and extrapolates from them."""

    def __init__(self, basis: Basis):
        self._basis = basis
        self._records: list[_Record] = []

    def record(self, stage: Stage) -> None:
        self.noise = self._basis.noise(stage.values)
        self.is_unresolved = bool(stage.values[0] < 2 * self.noise)
        """Whether some eigenvalues cannot be told from 0."""
        values = np.maximum(stage.values, self.noise)
        Y, Z, sine_Z, tests = (np.tensordot(stage.vectors, part, (0, 0)) for part in stage[2:])
        total = np.sum(Z**2)
        share = np.sum(Z**2, axis=1) / total
        of_tests = np.sum(tests**2, axis=1) / max(self._basis.G.size, 1)
        squares = np.vstack([np.sum(Y**2, axis=2).T, share, of_tests])
        self._records = [*self._records[-2:], _Record(len(values), values, squares)]
        rest = self._basis.lanczos.rest
        self._leaks = self._basis.close_rows.along(rest), stage.vectors[-rest.shape[1] :]
        self._start = Y, Z[:, :8] / np.linalg.norm(Z[:, :8])
        sin = np.sum(Z * sine_Z, axis=1) / total if sine_Z.size else np.zeros(len(values))
        self.modes = Modes(values, share, share * values - self._basis.tiles.r * sin, sin)
        """A spectrum from the probes alone, which is only good for a first guess of r and t."""

    @property
    def is_ready(self) -> bool:
        return len(self._records) == 3 or self._basis.lanczos.is_full

    @property
    def earlier_size(self) -> int:
        """The size of the basis two stages ago."""
        return self._records[0].size

    def in_theory(self, points: Points) -> Missing:
        """Weigh each form by its part in the theory's MSE."""
        last = self._records[-1].forms(points.t)
        m, tiny = last[-2], np.finfo(float).tiny
        # The fixed point sees m only as t·m, beside a(1 + r). So well past the transition the MSE
        # hardly depends on m, which is the slowest of the forms to converge.
        of_m = points.t * m / (points.t * m + points.a * (1 + points.r) + tiny)
        # The variance's share of the MSE is at most about the degrees of freedom per feature.
        freedom = np.maximum(1 - points.t * m, 1e-12)
        of_variance = np.minimum(freedom / (points.per_frequency * points.c), 1)
        # The test rows' form enters V, so its rises count against V, which is about 1/m − t.
        sizes = np.vstack([last[:-1], freedom / m])
        return self._missing(points.t, last, sizes, of_m, of_variance)

    def in_limit(self, shifts: Array) -> Missing:
        """The kernel limit has no fixed point and no variance, so only the targets count."""
        last = self._records[-1].forms(shifts)
        return self._missing(shifts, last, last, 0, 0)

    def _missing(
        self, t: Array, last: Array, sizes: Array, of_m: Array | float, of_variance: Array | float
    ) -> Missing:
        """Measure the forms' rises up to their `last` values against `sizes`. The worst counts."""
        if self._basis.is_complete:
            return Missing(*np.zeros((3, len(t))))
        n_test, weights = len(self._basis.G), np.ones(sizes.shape)
        if n_test:  # Otherwise the tolerance is on the train MSE, which converges as slowly as m.
            weights[-2], weights[-1] = of_m, of_variance
        first, second = (each.forms(t) for each in self._records[:-1])
        # Rises near the rounding of the products say nothing about the rate.
        floor = 1e-5 * sizes + np.finfo(float).tiny
        before, now = np.abs(second - first) + floor, np.abs(last - second)
        # The two rises span different numbers of vectors, so compare them for each vector.
        a, b = np.diff([each.size for each in self._records])
        ratio = np.minimum((now * a / (before * b)) ** (2 * b / (a + b)), SLOWEST)
        rises = now * ratio / (1 - ratio)
        tail = weights * rises
        tail[:-1] = np.maximum(tail[:-1], weights[:-1] * HIDDEN * self._hidden(t)[0])
        share = IN_MSE * np.max(tail / (sizes + floor), axis=0)
        if n_test:
            # The outputs are off by the root of that share, with signs that cancel over the rows.
            share = np.hypot(share, 2 * np.sqrt(share / n_test))
        multiples = (np.max(each / (before + now), axis=0) for each in (weights * rises, rises))
        return Missing(share, *multiples)

    def hidden_train_mse(self, t: Array) -> Array:
        """Return what the close rows may still add to the train MSE, as copies × 1 × t."""
        return np.asarray(self._hidden(t)[1, :-1, None] / self._basis.tiles.n)

    def _hidden(self, t: Array) -> Array:
        """Return what the close rows would add to each SᵀM⁻¹S, and to each t²SᵀM⁻²S.

        Along an eigenvector, the solution lacks its residual divided by the eigenvalue of M. The
        result has a row for each copy of Y and one for Z. t is rounded down, to few values.
        """
        (Y, Z), (leaks, last_rows), small = self._start, self._leaks, self._basis.close_rows.values
        with np.errstate(divide="ignore"):
            levels, level_of = np.unique(np.exp(np.floor(2 * np.log(t)) / 2), return_inverse=True)
        found = np.zeros((2, Y.shape[1] + 1, len(levels)))
        if len(small) and not self._basis.is_complete:
            for at in np.flatnonzero(np.isfinite(levels)):
                solving = last_rows / (self._records[-1].values + levels[at])
                of_Y, of_Z = (np.tensordot(leaks, np.tensordot(solving, S, 1), 1) for S in (Y, Z))
                squares = np.c_[np.sum(of_Y**2, axis=2), np.sum(of_Z**2, axis=1)]
                inverse = 1 / (small + levels[at])
                found[..., at] = np.array([inverse, (levels[at] * inverse) ** 2]) @ squares
        return found[..., level_of]

    def rounding(self, t: Array) -> Array:
        """Return the relative error that float32 may cause at each t.

        Errors of the entries have random signs, so their first-order effect mostly cancels. The
        part that is left was measured on ill-conditioned kernels.
        """
        size = self.noise / (self._records[-1].values[0] + t)
        return np.asarray(size**2 + size / 8 + LEAST_ERROR)


# The columns that a basis gives, with an estimate of their errors.
#
# The tolerance binds the test MSE, or the train MSE if there is no test set. The other columns get
# a rougher estimate, from the same changes of the problem.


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
MSE_FLOOR = 1e-6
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
            least = MSE_FLOOR * mean_square if name.startswith(("train", "test")) else 0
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
