"""The values behind an experiment's mean curves, run by run or data draw by data draw.

Their spread tells how far the means would move with other frequencies or with other rows.
"""

import numpy as np
import pandas as pd

from rffcurves.core.schema.grid import AXES
from rffcurves.core.schema.quantities import QUANTITIES, SIMULATION
from rffcurves.core.schema.setups import Curves
from rffcurves.core.targets import Array
from rffcurves.report.audit.intervals import MeanCurve
from rffcurves.store.results import Result


class UnmeasurableError(Exception):
    """The tables lack the points or the runs that a measure needs."""


def rows_at(result: Result, points: pd.DataFrame) -> pd.DataFrame:
    """Return our row of curves.csv for each published point, with the position of its setup."""
    keys = ["source", *result.members[0].swept, *(axis for axis in AXES if axis in points)]
    rows = points[keys].merge(result.curves, how="left")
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


def against_published(result: Result, points: pd.DataFrame) -> MeanCurve:
    """Return our values at the `points` of one series, with the error of their distance to those.

    That error is our own, and that of a published mean over `draws` draws like ours. A point with
    no `draws` is exact. The published points err together, unless each was `redrawn`.
    """
    rows, name = rows_at(result, points), points["quantity"].iloc[0]
    values, share = rows[name].to_numpy(float), np.nan_to_num(1 / points["draws"].to_numpy(float))
    setups = [s for at in rows["member"] if isinstance(s := result.setups[at], Curves)]
    is_simulated = rows["source"].iloc[0] == SIMULATION
    is_fixed = all(_has_fixed_rows(result, at) for at in rows["member"].unique())
    count = setups[0].data_draws
    if is_simulated and name in result.tables["runs"]:
        single = each_run(result, rows, name)
        means = single if is_fixed else single.reshape(-1, count, len(rows)).mean(axis=0)
    elif not is_simulated and count > 1:
        single = means = predicted(result, rows, name, rows["source"].iloc[0])
    else:
        single = means = values[np.newaxis]

    if len(means) > 1:
        single, means = (np.where(np.isfinite(values), each, 0) for each in (single, means))
        ours, theirs = means.var(axis=0, ddof=1) / len(means), single.var(axis=0, ddof=1) * share
        own = theirs * points["redrawn"].to_numpy(bool)
        shared = np.divide(theirs - own, ours, out=np.zeros(len(rows)), where=ours > 0)
        errors = MeanCurve.of(means).errors * np.sqrt(1 + shared)
        errors += np.sqrt(own) * np.random.default_rng(1).standard_normal(errors.shape)
    else:
        assumed = _assumed_errors(rows, name, setups) * (is_simulated or not is_fixed)
        of_runs = rows.get(f"{name}_sem", pd.Series(0.0, rows.index)).fillna(0).to_numpy()
        errors = MeanCurve.assumed(values, np.hypot(assumed * np.sqrt(1 + share), of_runs)).errors
    if "test_mse_uncertainty" in rows:  # The iterative method's, which stands for every column.
        solver = (rows[name] * rows["test_mse_uncertainty"] / rows["test_mse"]).fillna(0)
        errors = np.abs(errors) + np.abs(MeanCurve.assumed(values, solver.to_numpy()).errors)
    return MeanCurve(values, np.where(np.isfinite(values), errors, 0))


def _has_fixed_rows(result: Result, member: int) -> bool:
    """Whether every data draw is the same: all of the training rows and of a given test set."""
    setup, record = result.setups[member], result.provenance
    assert isinstance(setup, Curves)
    origin = record["members"][member]["data"] if "members" in record else record["data"]
    takes_all = origin.get("rows") == dict(zip(("train", "test"), setup.rows_needed, strict=True))
    return takes_all and not any(setup.grid.label_noise) and not setup.grid.noise_variance


def _assumed_errors(rows: pd.DataFrame, name: str, setups: list[Curves]) -> Array:
    """Return standard errors for an experiment with one data draw, which shows no spread.

    Each value is taken as an average over its rows. Its standard error is then binomial for an
    error rate, and otherwise that of a mean of squared normal errors.
    """
    values = np.nan_to_num(rows[name].to_numpy(float), posinf=0)
    n = np.array([min(setup.n_train, setup.n_test) for setup in setups])
    is_rate = QUANTITIES[name].needs_classes
    return np.asarray(np.sqrt(values * (1 - values) / n) if is_rate else values * np.sqrt(2 / n))


def _at(result: Result, table: pd.DataFrame, rows: pd.DataFrame, name: str, counter: str) -> Array:
    """Return a column of `table` at the points of `rows`, with a row for each run or draw."""
    if rows.empty:
        raise UnmeasurableError
    named = dict.fromkeys(("n_train", *result.members[0].swept, *AXES))
    keys = [key for key in named if key in table]
    found = rows[keys].assign(point=np.arange(len(rows))).merge(table[[*keys, counter, name]])
    return found.sort_values([counter, "point"])[name].to_numpy(float).reshape(-1, len(rows))
