"""The noise of our numbers and of published ones, and the intervals that follow from it.

The points of one curve err together, since they share a run's frequencies or a draw's rows. So we
draw whole curves of plausible errors, from the Student t law that has the covariance of the curves
at hand. A measure is worked out again under each of them, and its interval is read from the spread
of those values. `MeanCurve` does that for a curve of ours, and `Pair` sets one beside a paper's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rffcurves.base.arrays import Array
from rffcurves.base.grid import FORECAST, QUANTITIES, RIDGES, SIMULATION, THEORY, axes_of, ridge_of
from rffcurves.experiments.setups import Curves
from rffcurves.store.results import Result

CONFIDENCE = 0.9
"""As in the usual test of equivalence, each end of an interval is then wrong 5% of the time."""
RESAMPLES = 2000


class Position(Enum):
    """Where an interval lies against its bounds, from the best case to the worst."""

    INSIDE, ACROSS, OUTSIDE = range(3)


@dataclass(frozen=True)
class Interval:
    """A measured value, with the ends of its interval."""

    value: float
    low: float
    high: float

    @classmethod
    def without_noise(cls, value: float) -> "Interval":
        return cls(value, value, value)

    def times(self, factor: float) -> "Interval":
        return Interval(factor * self.value, factor * self.low, factor * self.high)

    def against(self, least: float, most: float) -> Position:
        """Decide only if the whole interval is on one side. A NaN decides nothing."""
        if least <= self.low and self.high <= most:
            return Position.INSIDE
        return Position.OUTSIDE if self.high < least or self.low > most else Position.ACROSS


@dataclass(frozen=True)
class MeanCurve:
    """The mean of some curves, with a sample of the errors that this mean may have."""

    values: Array
    """Shape (points,)."""
    errors: Array
    """Shape (RESAMPLES, points): ways in which the values may be off."""

    @classmethod
    def of(cls, curves: Array, groups: int = 1) -> "MeanCurve":
        """Average `curves`, of shape (count, points), where curve r is in group r mod `groups`.

        Only the spread within the groups counts as error. Three curves in one group have two
        degrees of freedom, and so errors with very heavy tails.
        """
        grouped = curves.reshape(-1, groups, curves.shape[1])
        residuals = (grouped - grouped.mean(axis=0)).reshape(curves.shape)
        rng = np.random.default_rng(0)
        weights = rng.standard_normal((RESAMPLES, len(curves)))
        weights /= np.sqrt(len(curves) * rng.chisquare(len(curves) - groups, (RESAMPLES, 1)))
        return cls(curves.mean(axis=0), weights @ residuals)

    def measure(self, statistic: Callable[[Array], Array]) -> Interval:
        """Interval `statistic`, a function that takes curves with the points on their last axis.

        The errors are applied as factors, so that the values stay positive.
        """
        others = statistic(self.values * np.exp(np.clip(self.errors / self.values, -50, 50)))
        low, high = np.quantile(others, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return Interval(float(statistic(self.values)), float(low), float(high))

    def median_gap(self, reference: Array, scale: Array) -> Interval:
        """Interval the median of |values − reference| / scale.

        Noise inflates such a distance, so resampling it would put the whole interval too high.
        The true gap at a point lies within the size of the error there from the measured gap, so
        that size is taken off for the lower end, and added for the upper. On the twenty or more
        points of a figure's series this errs on the wide side. On a handful it can be too narrow.
        """
        gaps, errors = np.abs(self.values - reference) / scale, np.abs(self.errors) / scale
        if np.isinf(np.median(gaps)):
            return Interval.without_noise(np.inf)
        low = np.quantile(np.median(np.maximum(gaps - errors, 0), axis=1), 1 - CONFIDENCE)
        high = np.quantile(np.median(gaps + errors, axis=1), CONFIDENCE)
        return Interval(float(np.median(gaps)), float(low), float(high))


def spread_of_mean(spread: Array, count: Array | int) -> Array:
    """Return the spread of a mean of `count` log-normal values, each with the given `spread`.

    A spread is the standard deviation of a logarithm. A small one falls like 1/√count. A large one,
    as of single fits at a peak, falls far more slowly, since rare large values carry the mean.
    """
    return np.asarray(np.sqrt(np.log1p(np.expm1(np.minimum(spread, 20) ** 2) / count)))


@dataclass(frozen=True)
class Pair:
    """Our curve and a published one. Each array has a value for each point.

    Noise is given as a spread, which for small noise is the relative standard error.
    """

    ours: Array
    theirs: Array
    our_spread: Array
    their_spread: Array
    solver_spread: Array
    """The error of an iterative prediction, which no number of draws removes."""
    is_redrawn: Array
    """Whether a published point errs by itself, and not together with the others."""
    together: Array
    """Shape (RESAMPLES, points): errors of spread 1, which move together as our points do."""
    freedom: Array
    """The degrees of freedom with which the spreads were measured: infinite if they are assumed."""
    resolution: Array
    """Values below this cannot be told from 0."""

    def median_deviation(self) -> Interval:
        """Interval the median of |ours − theirs| / |theirs|."""
        own = np.where(self.is_redrawn, self.their_spread, 0)
        shared = np.hypot(self.our_spread, self.their_spread - own) + self.solver_spread
        alone = np.random.default_rng(1).standard_normal(self.together.shape)
        size = np.where(np.isfinite(self.ours), self.ours, 0)
        errors = size * (shared * self.together + own * alone)
        return MeanCurve(self.ours, errors).median_gap(self.theirs, np.abs(self.theirs))

    def log_ratios(self) -> Array:
        """Return log(ours / theirs). It is infinite if ours is, or if their signs differ."""
        ours, theirs = np.abs(self.ours) + self.resolution, np.abs(self.theirs) + self.resolution
        return np.where(self.has_wrong_sign(), -np.inf, np.log(ours / theirs))

    def has_wrong_sign(self) -> Array:
        return np.asarray((self.theirs < -self.resolution) & (self.ours >= 0))

    def noise(self, chance: float) -> tuple[Array, Array]:
        """Return the ends between which noise keeps `log_ratios`, but for `chance` on each side."""
        spread = np.hypot(self.our_spread, self.their_spread) + self.solver_spread
        reach = stdtrit(self.freedom, 1 - chance) * spread
        # A mean of skewed values mostly lies below its expectation, the more so the fewer they are.
        centre = (self.their_spread**2 - self.our_spread**2) / 2
        return centre - reach, centre + reach

    def with_endless_draws(self) -> list["Pair"]:
        """Return the nearest and the furthest curve that we might find, with no noise of ours."""
        reach = np.exp(
            np.minimum(stdtrit(self.freedom, (1 + CONFIDENCE) / 2) * self.our_spread, 50)
        )
        low, high = self.ours / reach, self.ours * reach
        ends = np.clip(self.theirs, low, high), np.where(self.ours < self.theirs, low, high)
        # The paper's noise would be measured exactly too, so its errors would be normal.
        exact = replace(
            self,
            our_spread=0 * self.our_spread,
            together=np.random.default_rng(0).standard_normal((RESAMPLES, 1)) + 0 * self.together,
            freedom=self.freedom * np.inf,
        )
        return [replace(exact, ours=end) for end in ends]


ROUNDING = 1e-15
"""An error below this is 0 but for rounding."""


class UnmeasurableError(Exception):
    """The tables lack the points or the runs that a measure needs."""


def rows_at(result: Result, points: pd.DataFrame) -> pd.DataFrame:
    """Return our row of curves.csv for each published point, with the position of its setup.

    Points without a penalty get the row of the best one.
    """
    keys, curves = _keys(result, points), result.curves
    if points[ridge := ridge_of(points.columns)].isna().all():
        keys.remove(ridge)
        curves = _least_test_mse(curves, keys)
    rows = points[keys].merge(curves, how="left")
    members = pd.DataFrame([{**m.swept, "member": at} for at, m in enumerate(result.members)])
    return rows.merge(members, how="left") if result.members[0].swept else rows.assign(member=0)


def each_run(result: Result, rows: pd.DataFrame, name: str) -> Array:
    """Return a column of every simulated run at the points of `rows`, as (runs, points)."""
    return _at(result, result.tables["runs"], rows, name, "run")


def predicted(result: Result, rows: pd.DataFrame, name: str, source: str) -> Array:
    """Return a source's prediction for each data draw at those points, as (draws, points)."""
    draws = result.tables.get("draws", result.curves.assign(data_draw=0))
    return _at(result, draws[draws["source"] == source], rows, name, "data_draw")


def over_runs(result: Result, curves: Array, theory: Array | None = None) -> MeanCurve:
    """Average curves of shape (runs, points), with the error that the frequencies cause.

    The theory is computed on the same data draws, so differences between draws are not an error.
    With one run to a draw they cannot be seen apart, and the `theory` of each draw takes them out.
    """
    draws = result.tables["runs"]["data_draw"].nunique()
    if len(curves) < 2:
        raise UnmeasurableError
    if len(curves) > draws:
        return MeanCurve.of(curves, draws)
    return MeanCurve.of(curves if theory is None else curves - theory + theory.mean(axis=0))


def against_published(result: Result, points: pd.DataFrame) -> Pair:
    """Set our values beside the `points` of one series, with the noise of both.

    A published point is a mean of `draws` draws like ours, or else one draw. Noise is measured on
    our own runs and data draws, and assumed where we have too few to show it.
    """
    rows, name, source = rows_at(result, points), *points.iloc[0][["quantity", "source"]]
    setups = [s for at in rows["member"] if isinstance(s := result.setups[at], Curves)]
    is_fixed = all(_has_fixed_rows(result, at) for at in rows["member"].unique())
    count, values = setups[0].data_draws, rows[name].to_numpy(float)
    n = np.array([min(setup.n_train, setup.n_test) for setup in setups])
    resolution = 1 / n if QUANTITIES[name].needs_classes else np.full(len(n), ROUNDING)

    def spread(curves: Array) -> Array:
        logs = np.log(np.nan_to_num(np.abs(curves), posinf=1e300) + resolution)
        return np.asarray(logs.std(axis=0, ddof=int(len(curves) > 1)))

    # Our independent curves: one for each data draw or, if the rows never change, for each run.
    is_fit, runs = _may_be_fits(points, is_fixed), _runs_if_any(result, rows, name)
    is_rowless = is_fixed or source == FORECAST  # A forecast's own error is its uncertainty.
    if source != SIMULATION:
        ours = values[np.newaxis] if is_rowless else predicted(result, rows, name, source)
    elif is_fixed or count == 1 or len(runs) == 1:
        ours = runs
    else:
        ours = runs.reshape(-1, count, len(rows)).mean(axis=0)
    of_average = _spread_of_average(name, values + resolution, n)
    of_rows = of_average * (not is_rowless and min(count, len(ours)) == 1)

    has_runs = ~np.isnan(runs[0]) & (len(runs) > 1)
    of_fit = spread(runs)
    our_spread = np.hypot(spread_of_mean(spread(ours), len(ours)), of_rows)
    if not has_runs.all():
        of_features = np.hypot(of_average, _spread_of_features(result, rows, name, setups))
        of_fit = np.where(has_runs, of_fit, np.hypot(spread(ours), of_features))
        if source == SIMULATION:
            our_spread = np.hypot(our_spread, spread_of_mean(of_features, setups[0].runs))
    if source == FORECAST and count == 1:  # Our runs, if any, share one set of rows.
        of_fit = np.hypot(of_fit, of_average * has_runs)
    one_of_theirs = np.hypot(np.where(is_fit, of_fit, spread(ours)), of_rows)

    shown = runs if is_fixed and has_runs.all() else ours
    freedom = np.where(is_fit & has_runs, len(runs) - 1, np.inf)
    return Pair(
        ours=values
        if points[ridge_of(points.columns)].notna().all()
        else _at_best(result, rows, name),
        theirs=points["value"].to_numpy(float),
        our_spread=our_spread,
        their_spread=spread_of_mean(
            one_of_theirs, points["draws"].astype(float).fillna(1).to_numpy()
        ),
        solver_spread=_solver_spread(rows, setups),
        is_redrawn=points["redrawn"].to_numpy(bool),
        together=_errors_like(shown[:1] if of_rows.any() else shown),
        freedom=np.minimum(freedom, len(ours) - 1 or np.inf),
        resolution=resolution,
    )


def _may_be_fits(points: pd.DataFrame, is_fixed: bool) -> Array:
    """Whether each point has the noise of random features, which a prediction lacks.

    People hold real fits against our theory without saying so in `published_as`, so such a point
    is allowed that noise. On fixed rows it is a prediction, and exact, unless it counts `draws`.
    """
    name, source = points.iloc[0][["quantity", "source"]]
    may_be = source in (THEORY, FORECAST) and SIMULATION in QUANTITIES[name].sources
    unsaid = (source == SIMULATION) | (may_be & (points["draws"].notna() | (not is_fixed)))
    said = points["published_as"]
    return np.where(said.isna(), unsaid, said == SIMULATION)


def _runs_if_any(result: Result, rows: pd.DataFrame, name: str) -> Array:
    """Return `each_run`, with NaN at the points that were not simulated."""
    runs = result.tables["runs"]
    if name not in runs or runs.empty:
        return np.full((1, len(rows)), np.nan)
    return each_run(result, rows, name)


def _errors_like(curves: Array) -> Array:
    """Sample errors of spread 1 that move together as `curves` do, or else all as one."""
    as_one = np.random.default_rng(0).standard_normal((RESAMPLES, 1))
    if len(curves) == 1:
        return np.asarray(np.broadcast_to(as_one, (RESAMPLES, curves.shape[1])))
    curves = np.nan_to_num(curves, posinf=0)
    sem = curves.std(axis=0, ddof=1) / len(curves) ** 0.5
    return np.where(sem > 0, MeanCurve.of(curves / np.where(sem > 0, sem, 1)).errors, as_one)


def _has_fixed_rows(result: Result, member: int) -> bool:
    """Whether every data draw is the same: all of the training rows and of a given test set."""
    setup, record = result.setups[member], result.provenance
    assert isinstance(setup, Curves)
    origin = record["members"][member]["data"] if "members" in record else record["data"]
    takes_all = origin.get("rows") == dict(zip(("train", "test"), setup.rows_needed, strict=True))
    return takes_all and not any(setup.grid.label_noise) and not setup.grid.noise_variance


def _spread_of_average(name: str, values: Array, n: Array) -> Array:
    """Assume the spread of an average over n rows: of mistakes, or of squared normal errors."""
    if QUANTITIES[name].needs_classes:
        return np.asarray(np.sqrt(np.maximum(1 / values - 1, 0) / n))
    return np.asarray(np.sqrt(2 / n))


def _spread_of_features(
    result: Result, rows: pd.DataFrame, name: str, setups: list[Curves]
) -> Array:
    """Assume what p random features add to that, where we have no runs to measure it on.

    The variance in a test error is taken as an inverse χ² with p·det Ω⁻¹ degrees of freedom, which
    run out at the peak. An interpolating fit's train MSE has twice its spread. `python -m
    benchmarks judge` tries this on experiments without a simulation.
    """
    theory = rows_at(result, rows.assign(source=THEORY)).reindex(
        columns=["det_omega_inv", "test_variance", "test_mse"]
    )
    p = rows["n_frequencies"].to_numpy(float) * [setup.model.per_frequency for setup in setups]
    n = np.array([setup.n_train for setup in setups])
    det = theory["det_omega_inv"].fillna(pd.Series(1 - np.minimum(n, p) / np.maximum(n, p)))
    share = (theory["test_variance"] / theory["test_mse"]).fillna(1)
    weight = np.where((name == "train_mse") & (p >= n), 2, share)
    return np.asarray(weight * np.sqrt(2 / np.maximum(p * det.to_numpy(), 1e-3)))


def _solver_spread(rows: pd.DataFrame, setups: list[Curves]) -> Array:
    """Return the relative error of an iterative or forecast test MSE. It stands for any column."""
    found = rows.reindex(columns=["test_mse_uncertainty", "test_mse"])
    relative = (found["test_mse_uncertainty"] / found["test_mse"]).fillna(0).to_numpy()
    is_iterative = np.array([setup.solver.method == "iterative" for setup in setups])
    return np.where(is_iterative | (rows["source"] == FORECAST), relative, 0)


def _at_best(result: Result, rows: pd.DataFrame, name: str) -> Array:
    """Return the curve that `plot.best` draws, which chooses among the dense penalties too."""
    is_dense = getattr(result.setups[0], "dense", None) in RIDGES
    table = result.tables.get("dense", result.curves) if is_dense else result.curves
    keys = [key for key in _keys(result, rows) if key not in RIDGES and key in table]
    return rows[keys].merge(_least_test_mse(table, keys), how="left")[name].to_numpy(float)


def _least_test_mse(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.sort_values("test_mse", kind="stable").drop_duplicates(keys)


def _keys(result: Result, points: pd.DataFrame) -> list[str]:
    return ["source", *result.members[0].swept, *axes_of(points.columns)]


def _at(result: Result, table: pd.DataFrame, rows: pd.DataFrame, name: str, counter: str) -> Array:
    """Return a column of `table` at the points of `rows`, with a row for each run or draw.

    A point that the table lacks is NaN.
    """
    if rows.empty:
        raise UnmeasurableError
    named = dict.fromkeys(("n_train", *result.members[0].swept, *axes_of(table.columns)))
    keys = [key for key in named if key in table]
    found = rows[keys].assign(point=np.arange(len(rows))).merge(table[[*keys, counter, name]])
    counts, row = np.unique(found[counter], return_inverse=True)
    values = np.full((max(len(counts), 1), len(rows)), np.nan)
    values[row, found["point"]] = found[name]
    return values
