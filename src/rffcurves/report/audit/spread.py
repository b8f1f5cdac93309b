"""The values behind an experiment's mean curves, run by run or data draw by data draw.

Their spread tells how far the means would move with other frequencies or with other rows.
"""

import numpy as np
import pandas as pd

from rffcurves.core.grid import AXES
from rffcurves.core.quantities import QUANTITIES, SIMULATION
from rffcurves.core.setups import Curves
from rffcurves.core.targets import Array
from rffcurves.report.audit.intervals import MeanCurve
from rffcurves.store.results import Result


def each_run(result: Result, rows: pd.DataFrame, name: str) -> Array:
    """Return a column of every simulated run at the points of `rows`, as (runs, points)."""
    return _at(result, result.tables["runs"], rows, name, "run")


def predicted(result: Result, rows: pd.DataFrame, name: str, source: str) -> Array:
    """Return a source's prediction for each data draw at those points, as (draws, points)."""
    draws = result.tables["draws"]
    return _at(result, draws[draws["source"] == source], rows, name, "data_draw")


def over_runs(result: Result, curves: Array) -> MeanCurve:
    """Average curves of shape (runs, points), with the error that the frequencies cause.

    The theory is computed on the same data draws, so differences between draws are not an error.
    """
    return MeanCurve.of(curves, result.tables["runs"]["data_draw"].nunique())


def over_draws(result: Result, rows: pd.DataFrame, name: str, source: str) -> MeanCurve:
    """Return a column of `rows`, which are of one source, with its error over data draws."""
    setup = result.setups[0]
    assert isinstance(setup, Curves)
    if setup.data_draws == 1:
        return MeanCurve.assumed(rows[name].to_numpy(), _one_draw_errors(setup, rows, name))
    if source != SIMULATION:
        return MeanCurve.of(predicted(result, rows, name, source))
    by_draw = each_run(result, rows, name).reshape(-1, setup.data_draws, len(rows))
    return MeanCurve.of(by_draw.mean(axis=0))


def _one_draw_errors(setup: Curves, rows: pd.DataFrame, name: str) -> Array:
    """Return standard errors for an experiment with one data draw, which shows no spread.

    Each value is taken as an average over its rows. Its standard error is then binomial for an
    error rate, and otherwise that of a mean of squared normal errors. The iterative method's
    relative uncertainty in the test MSE is added, whatever the column.
    """
    values, n = rows[name].to_numpy(), min(setup.n_train, setup.n_test)
    is_rate = QUANTITIES[name].needs_classes
    errors = np.sqrt(values * (1 - values) / n) if is_rate else values * np.sqrt(2 / n)
    if "test_mse_uncertainty" in rows:
        errors += values * (rows["test_mse_uncertainty"] / rows["test_mse"]).fillna(0).to_numpy()
    return np.asarray(errors)


def _at(result: Result, table: pd.DataFrame, rows: pd.DataFrame, name: str, counter: str) -> Array:
    """Return a column of `table` at the points of `rows`, with a row for each run or draw."""
    named = dict.fromkeys(("n_train", *result.members[0].swept, *AXES))
    keys = [key for key in named if key in table]
    found = rows[keys].assign(point=np.arange(len(rows))).merge(table[[*keys, counter, name]])
    return found.sort_values([counter, "point"])[name].to_numpy(float).reshape(-1, len(rows))
