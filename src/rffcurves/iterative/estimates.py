"""The columns that a basis gives, with an estimate of their errors.

The problem is restated in the basis, and the exact method's equations are solved there. The
tolerance binds the test MSE, or the train MSE if there is no test set. The other columns get a
rougher estimate, from the same changes of the problem.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rffcurves.base.arrays import Array, Targets, chunks
from rffcurves.base.linalg import eigendecompose
from rffcurves.iterative.basis import Basis, Convergence, Missing, Stage
from rffcurves.maps.model import Columns, join, stack, take
from rffcurves.theory.equations import Points, newton
from rffcurves.theory.kernel_limit import KernelRidge, scores, train_columns
from rffcurves.theory.problem import Problem
from rffcurves.theory.spectrum import (
    Averages,
    Modes,
    Node,
    RowValues,
    bias_squared,
    error_rate_for,
    one_kernel_forms,
    target_forms,
)
from rffcurves.theory.table import CHUNK, Fields, NodeTable

FOUND = 0.01
"""An eigenvector counts as found once its residual is under this share of its eigenvalue."""
PANEL_NODES = 7
"""This many values of t in each panel of a table interpolate to five digits."""
NEWTON_TOLERANCE = 1e-3
LEAST_MULTIPLE = 0.5
"""At least this share of the change since the earlier basis is taken to be still missing."""
OFF_CENTRE = 0.25
"""The relative error of using a basis at r ≠ r₀ is about this times log²(r/r₀). It is of second
order since xᵀM⁻¹x is the largest value of 2xᵀv − vᵀMv, and the basis holds the best v at r₀."""
UNKNOWN = 0.5
"""The estimates are of first order. From this relative error on, they bound nothing."""
WORST = 1e3
"""The relative error of a point with no usable solution."""
MSE_FLOOR = 1e-6
"""An MSE is measured against at least this share of the mean squared target."""
ROUNDING = 1e-5
"""A variance may fall under 0 by this share of w·k(x, x), through float32."""


class ProjectedTest(NamedTuple):
    targets: Targets
    own: tuple[Array, Array]
    """k_cos(x̂, x̂) and k_sin(x̂, x̂)."""
    kernels: Array
    """K̂₀Φ, and K̂_sinΦ if there is a K_sin."""


class Projection:
    """What the spectra at all r share: K_sin, P, the probes and the test rows, in the basis.

    A trace over all n directions is split in two. The leading eigenvectors P of K₀ that the basis
    has found are counted exactly, and the probes, with P taken out, estimate the rest. P is the
    same at every r, so traces can be differentiated in r.
    """

    def __init__(self, basis: Basis, stage: Stage, sine: Array | None, test: ProjectedTest | None):
        """`sine` is ΦᵀK_sinΦ, or None for one kernel. It and `test` may come from a later stage."""
        k = len(stage.values)
        self.basis, self.stage, self.n, self.r = basis, stage, basis.tiles.n, basis.tiles.r
        self.noise = basis.noise(stage.values)
        self.sine = None if sine is None else np.asfortranarray(sine[:k, :k])
        self.P = stage.vectors[:, k - self._count_found() :]
        rest = stage.Z - self.P @ (self.P.T @ stage.Z)
        lengths = np.linalg.norm(rest, axis=0) + np.finfo(float).tiny
        self.probes = rest / lengths * np.sqrt(self.n - self.P.shape[1])
        if self.sine is not None:
            self.sine_P, self.sine_probes = self.sine @ self.P, self.sine @ self.probes
        self.test = test._replace(kernels=test.kernels[..., :k]) if test else None

    def _count_found(self) -> int:
        """Return how many of the leading eigenvectors go into P."""
        values, vectors, Z = self.stage.values, self.stage.vectors, self.stage.Z
        if self.basis.is_complete and len(values) == self.n:
            return self.n
        found = (self.basis.lanczos.residuals(vectors) < FOUND * values)[::-1]
        # In a tight cluster, one vector of the basis can stand for many eigenvectors. The probes
        # show that, by having more than their expected weight of 1 along it.
        counts = np.arange(1, np.append(found, False).argmin() + 1)
        weights = np.cumsum(np.mean((Z.T @ vectors) ** 2, axis=0)[::-1])[: len(counts)]
        allowed = np.minimum(3 * np.sqrt(2 * counts / Z.shape[1]), (self.n - counts) / 2)
        return int(counts[weights - counts <= allowed].max(initial=0))


class ProjectedSpectrum:
    """The iterative method's `Spectrum` at one r, from a k × k eigendecomposition."""

    def __init__(self, projection: Projection, log_r: float, *, lowered: bool = False):
        """Eigenvalues under the rounding errors are raised to them, or else `lowered` to near 0."""
        self._projection, self._log_r, self._r = projection, log_r, float(np.exp(log_r))
        self._step = self._r - projection.r
        values, U = projection.stage[:2]
        if projection.sine is not None and abs(self._step) > 1e-12 * self._r:
            matrix = projection.basis.lanczos.matrix(len(U))
            matrix += self._step * projection.sine
            values, U = eigendecompose(matrix)
        self._U, self._along_P = U, projection.P.T @ U
        along = projection.probes.T @ U
        # These have a row for each probe.
        self._share = (np.sum(self._along_P**2, axis=0) + along**2) / projection.n
        self._sin = np.zeros(along.shape)
        if projection.sine is not None:
            exact = np.einsum("ij,ij->j", projection.sine_P.T @ U, self._along_P)
            self._sin = (exact + along * (projection.sine_probes.T @ U)) / projection.n
        self._values = _positive(values, projection.noise, lowered=lowered)
        self.modes = self._modes(self._share.mean(axis=0), self._sin.mean(axis=0))
        self.variants: list[Node] = []
        """After `tabulate`: its node without each probe in turn, and with no error rate."""

    def _modes(self, share: Array, sin: Array) -> Modes:
        return Modes(self._values, share, share * self._values - self._r * sin, sin)

    def tabulate(self, t: Array) -> Node:
        projection, test, modes, U = self._projection, self._projection.test, self.modes, self._U
        duals = modes.inverse(t)[:, None, None] * np.tensordot(projection.stage.Y, U, axes=(0, 0))
        has_classes = bool(test and test.targets.classes)
        if (sine := projection.sine) is None:
            both = one_kernel_forms(duals, modes.values, projection.n, between=has_classes)
        else:
            both = target_forms(
                duals, modes.values, U, sine, self._r, projection.n, between=has_classes
            )
        forms, covariances = both
        pairs = zip(_without_each(self._share), _without_each(self._sin), strict=True)
        self.variants = [Node(self._log_r, self._modes(*pair).sums(t), forms) for pair in pairs]
        if test is None:
            return Node(self._log_r, modes.sums(t), forms)

        B = test.kernels[0] + self._step * test.kernels[1] if self._step else test.kernels[0]
        squares = self._mean_squares(B)
        B = B @ U.astype(np.float32)
        size = np.abs(duals).max() + np.finfo(float).tiny  # Brings them into float32's range.
        mean = np.tensordot((duals / size).astype(np.float32), B, axes=(3, 1))
        mean = mean * size
        bias = bias_squared(mean, test.targets)[:, None]

        own = test.own[0] + self._r * test.own[1]
        by_probe = np.moveaxis(own.mean() - modes.explained(t, squares.T), -1, 0)
        self.variants = [
            node._replace(averages=Averages(bias, *averages[:, None]))
            for node, averages in zip(self.variants, _without_each(by_probe), strict=True)
        ]
        averages, rows = by_probe.mean(axis=0), []
        if has_classes:
            each = np.maximum(own - modes.explained(t, np.square(B, out=B).T), np.finfo(float).tiny)
            each *= (averages / each.mean(axis=2))[..., None]
            rows.append(RowValues(mean.astype(np.float32), *each))
        by_set = Averages(bias, *averages[:, None])
        return Node(self._log_r, modes.sums(t), forms, by_set, tuple(rows), covariances)

    def _mean_squares(self, B: Array) -> Array:
        """Estimate the mean over test rows of (bᵀu)² for each eigenvector u, once for each probe.

        The part of b in P is known for every row. The basis misses most of the rest, but it holds
        the sums of the rows over G, so all terms that involve the rest come from those sums.
        """
        P, G = self._projection.P, self._projection.basis.G
        in_P = (B @ P.astype(np.float32)).astype(float)
        exact = np.einsum("ij,ij->j", in_P.T @ in_P @ self._along_P, self._along_P)
        summed = (G.T @ B).astype(float)
        whole, head = summed @ self._U, summed @ P @ self._along_P
        return np.asarray((exact + (whole - head) * (whole + head)) / len(B))


def _positive(values: Array, noise: float, *, lowered: bool) -> Array:
    """Return one of two guesses at the eigenvalues that cannot be told from 0."""
    return np.where(values < 2 * noise, noise / 100, values) if lowered else values.clip(min=noise)


def _without_each(by_probe: Array) -> Array:
    """Return the mean over the first axis, with each of its entries left out in turn."""
    return np.asarray((by_probe.sum(axis=0) - by_probe) / (len(by_probe) - 1))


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
    convergence: Convergence,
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
    if convergence.is_unresolved:
        lowered = change(_scaled_table(table, ProjectedSpectrum(now, centre, lowered=True)))

    missing, scale = convergence.in_theory(solved), changes.sizes[bound]
    parts = ("test_bias_squared", "test_variance") if now.test else (bound,)
    in_mse = sum(np.abs(moved[name]) * changes.sizes[name] for name in parts) / scale
    shrinking = np.maximum(missing.share, in_mse * np.maximum(missing.multiple, LEAST_MULTIPLE))
    slow = np.hypot(probing[bound], OFF_CENTRE * (solved.log_r - centre) ** 2)
    rounding = np.maximum(convergence.rounding(solved.t), np.abs(lowered[bound]))

    failed, finite = ~usable | np.isnan(columns[bound]), ~np.isinf(columns[bound])
    shrinking, slow = (np.where(failed, WORST, part * finite) for part in (shrinking, slow))
    others = _other_errors(moved, lowered, missing, convergence, solved.t, changes)
    others = {name: np.hypot(error, probing[name]) for name, error in others.items()}
    errors = shrinking, slow, np.where(failed | finite, rounding, 0)
    return solved, Approximation(_without_nan(columns), others, scale * finite, *errors)


def _other_errors(
    moved: Columns,
    lowered: Columns,
    missing: Missing,
    convergence: Convergence,
    t: Array,
    changes: _Changes,
) -> Columns:
    """Return each column's error, from how it `moved` as the basis grew, and when `lowered`."""
    found, rounding = {}, convergence.rounding(t)
    for name in moved:
        follows_mse = name.startswith(("test", "coef"))
        multiple = missing.multiple if follows_mse else missing.slowest
        # A form's error is the square of the solution's, so other columns may fall like its root.
        multiple = np.maximum(multiple, np.clip(2 * np.sqrt(multiple), 0.1, 1))
        found[name] = np.hypot(moved[name] * multiple, np.abs(lowered[name]) + rounding)
    hidden = np.minimum(convergence.hidden_train_mse(t), WORST * changes.sizes["train_mse"])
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
        sums = scaled(node.sums, centre.sums, then.sums)
        forms = scaled(node.forms, centre.forms, then.forms)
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
    problem: Problem,
    convergence: Convergence,
    stages: tuple[Stage, Stage],
    shifts: Array,
    test: ProjectedTest | None,
) -> Approximation:
    """Return the kernel limit at `shifts`, from the earlier and the present stage at r₀ = 1."""
    basis, train, targets = convergence.basis, problem.train, problem.samples.targets

    def solve(stage: Stage, targets: tuple[Targets, ...], *, lowered: bool = False) -> Columns:
        k, values = len(stage.values), _positive(stage.values, convergence.noise, lowered=lowered)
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
    if convergence.is_unresolved:
        lowered = changes(solve(stages[1], plain, lowered=True))
    missing = convergence.in_limit(shifts)
    in_mse = np.abs(moved[bound]) * np.maximum(missing.multiple, LEAST_MULTIPLE)
    rounding = np.maximum(convergence.rounding(shifts), np.abs(lowered[bound]))
    others = _other_errors(moved, lowered, missing, convergence, shifts, changes)
    others.pop("test_error_rate", None)  # A count over the rows moves in jumps.
    errors = np.maximum(missing.share, in_mse), np.zeros(rounding.shape), rounding
    return Approximation(columns, others, changes.sizes[bound], *errors)
