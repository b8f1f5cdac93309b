"""The values behind an experiment's mean curves, run by run or data draw by data draw.

Their spread tells how far the means would move with other frequencies or with other rows.
"""

import numpy as np
import pandas as pd

from rffcurves.core.schema.grid import AXES
from rffcurves.core.schema.quantities import QUANTITIES, SIMULATION, THEORY
from rffcurves.core.schema.setups import Curves
from rffcurves.core.targets import Array
from rffcurves.report.audit.intervals import RESAMPLES, MeanCurve, Pair, spread_of_mean
from rffcurves.store.results import Result

ROUNDING = 1e-15
"""An error below this is 0 but for rounding."""


class UnmeasurableError(Exception):
    """The tables lack the points or the runs that a measure needs."""


def rows_at(result: Result, points: pd.DataFrame) -> pd.DataFrame:
    """Return our row of curves.csv for each published point, with the position of its setup.

    Points without a penalty get the row of the best one.
    """
    keys, curves = _keys(result, points), result.curves
    if points["penalty"].isna().all():
        keys.remove("penalty")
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
    if source != SIMULATION:
        ours = values[np.newaxis] if is_fixed else predicted(result, rows, name, source)
    elif is_fixed or count == 1 or len(runs) == 1:
        ours = runs
    else:
        ours = runs.reshape(-1, count, len(rows)).mean(axis=0)
    of_average = _spread_of_average(name, values + resolution, n)
    of_rows = of_average * (not is_fixed and min(count, len(ours)) == 1)

    has_runs = ~np.isnan(runs[0]) & (len(runs) > 1)
    of_fit = spread(runs)
    our_spread = np.hypot(spread_of_mean(spread(ours), len(ours)), of_rows)
    if not has_runs.all():
        of_features = np.hypot(of_average, _spread_of_features(result, rows, name, setups))
        of_fit = np.where(has_runs, of_fit, np.hypot(spread(ours), of_features))
        if source == SIMULATION:
            our_spread = np.hypot(our_spread, spread_of_mean(of_features, setups[0].runs))
    one_of_theirs = np.hypot(np.where(is_fit, of_fit, spread(ours)), of_rows)

    shown = runs if is_fixed and has_runs.all() else ours
    freedom = np.where(is_fit & has_runs, len(runs) - 1, np.inf)
    return Pair(
        ours=values if points["penalty"].notna().all() else _at_best(result, rows, name),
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
    may_be = source == THEORY and SIMULATION in QUANTITIES[name].sources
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
    det = theory["det_omega_inv"].fillna(pd.Series(np.abs(n - p) / np.maximum(n, p)))
    share = (theory["test_variance"] / theory["test_mse"]).fillna(1)
    weight = np.where((name == "train_mse") & (p >= n), 2, share)
    return np.asarray(weight * np.sqrt(2 / np.maximum(p * det.to_numpy(), 1e-3)))


def _solver_spread(rows: pd.DataFrame, setups: list[Curves]) -> Array:
    """Return the iterative method's relative error in the test MSE. It stands for every column."""
    found = rows.reindex(columns=["test_mse_uncertainty", "test_mse"])
    relative = (found["test_mse_uncertainty"] / found["test_mse"]).fillna(0).to_numpy()
    return np.where([setup.solver.method == "iterative" for setup in setups], relative, 0)


def _at_best(result: Result, rows: pd.DataFrame, name: str) -> Array:
    """Return the curve that `plot.best` draws, which chooses among the dense penalties too."""
    is_dense = getattr(result.setups[0], "dense", None) == "penalty"
    table = result.tables.get("dense", result.curves) if is_dense else result.curves
    keys = [key for key in _keys(result, rows) if key != "penalty" and key in table]
    return rows[keys].merge(_least_test_mse(table, keys), how="left")[name].to_numpy(float)


def _least_test_mse(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return table.sort_values("test_mse", kind="stable").drop_duplicates(keys)


def _keys(result: Result, points: pd.DataFrame) -> list[str]:
    return ["source", *result.members[0].swept, *(axis for axis in AXES if axis in points)]


def _at(result: Result, table: pd.DataFrame, rows: pd.DataFrame, name: str, counter: str) -> Array:
    """Return a column of `table` at the points of `rows`, with a row for each run or draw.

    A point that the table lacks is NaN.
    """
    if rows.empty:
        raise UnmeasurableError
    named = dict.fromkeys(("n_train", *result.members[0].swept, *AXES))
    keys = [key for key in named if key in table]
    found = rows[keys].assign(point=np.arange(len(rows))).merge(table[[*keys, counter, name]])
    counts, row = np.unique(found[counter], return_inverse=True)
    values = np.full((max(len(counts), 1), len(rows)), np.nan)
    values[row, found["point"]] = found[name]
    return values
