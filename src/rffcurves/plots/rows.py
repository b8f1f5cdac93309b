"""From the tables of an experiment to the one table that its figure draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.base.grid import FORECAST, QUANTITIES, RIDGES, SIMULATION, THEORY, axes_of, ridge_of
from rffcurves.experiments.experiment import LINE_STYLES, Member, Plot
from rffcurves.experiments.setups import Curves, settings_of
from rffcurves.plots.panel import BEST, as_typed
from rffcurves.plots.scales import rounding_floor

Tables = Mapping[str, pd.DataFrame]


def rows_to_draw(tables: Tables, members: Sequence[Member], plot: Plot) -> pd.DataFrame:
    """Gather the rows of a figure into one table.

    The predictions come from the dense table, if it has more points along the figure's x axis. The
    rows at the best penalty are added if the plot asks for them. The table also gains the settings
    that `landmarks` reads.
    """
    setup = members[0].setup
    assert isinstance(setup, Curves)
    rows = curves = _with_paired_errors(tables["curves"], tables, members)
    keys = [*filter(None, [plot.lines]), *plot.panels]
    sizes, is_plane = ("n_frequencies", "ratio"), plot.style not in LINE_STYLES
    along: Sequence[str] = RIDGES if setup.dense in RIDGES else sizes
    if setup.dense == "n_train":
        along = ("n_train", *sizes * (plot.style == "both_ways"))
    if "dense" in tables and (plot.x in along or is_plane):
        rows = pd.concat([tables["dense"], curves[curves["source"] == SIMULATION]])
    if plot.best and is_plane and plot.best not in (plot.x, *keys):
        rows = tables["best"]
    elif plot.best and not is_plane:
        best = _with_paired_errors(tables["best"], tables, members).assign(**{plot.best: BEST})
        rows = pd.concat([rows if plot.best in keys else None, best])
    for key in () if is_plane else {"n_train", "n_frequencies"} & set(keys):
        rows = rows[rows[key].isin(curves[key].unique())]  # A dense value gets no line of its own.
    if not is_plane and "ratio" in keys and not plot.ratios:
        rows = rows[rows["ratio"].isin(curves["ratio"].unique())]
    for name in ("delta", "penalty_delta"):  # In a sweep of maps, one δ stands for both parts.
        if name in rows and f"{name}_cos" in rows:
            parts = [f"{name}_cos", f"{name}_sin"]
            rows = rows.assign(**{part: np.fmax(rows[part], rows[name]) for part in parts})
            del rows[name]
    if plot.ratios and "ratio" in keys:
        rows = _at_given_ratios(rows, plot.ratios)
    settings = settings_of(setup)
    fixed = [key for key in ("features", "n_train", "dimension") if key not in rows]
    rows = rows.assign(**{key: settings[key] for key in fixed if key in settings})
    return rows.reset_index(drop=True)


def _with_paired_errors(
    curves: pd.DataFrame, tables: Tables, members: Sequence[Member]
) -> pd.DataFrame:
    """Return the curves, with errors that say how near the fits should be to the theory.

    With one run for each data draw, the table's errors hold the spread between draws. That moves
    the theory alike, and would hide a real gap. So each run is set against its own draw's theory.
    """
    setups = [member.setup for member in members if isinstance(member.setup, Curves)]
    if "draws" not in tables or any(setup.runs > setup.data_draws for setup in setups):
        return curves
    if FORECAST in setups[0].sources or not (curves["source"] == SIMULATION).any():
        return curves
    point, gaps = _theory_less_fits(tables, members)
    names = [name for name in gaps if f"{name}_sem" in curves]
    errors = gaps.groupby(point, dropna=False)[names].sem().add_suffix("_sem")
    paired = curves.loc[curves["source"] == SIMULATION, point].join(errors, on=point)
    return curves.assign(**{k: paired[k].combine_first(curves[k]) for k in errors.columns})


def _theory_less_fits(tables: Tables, members: Sequence[Member]) -> tuple[list[str], pd.DataFrame]:
    """Return the columns that give a point, and each run's distance from its own draw's theory."""
    runs, draws = tables["runs"], tables.get("draws", tables["curves"].assign(data_draw=0))
    point = list(dict.fromkeys([*members[0].swept, *axes_of(runs.columns)]))
    theory = draws[draws["source"] == THEORY]
    fits, predicted = (each.set_index([*point, "data_draw"]) for each in (runs, theory))
    names = [name for name in QUANTITIES if name in fits and name in predicted]
    return point, (predicted[names].reindex(fits.index) - fits[names]).reset_index()


def gaps_to_draw(tables: Tables, members: Sequence[Member], plot: Plot) -> pd.DataFrame:
    """Return the simulation's rows, with the theory's gap from them in the columns of `plot.y`.

    A gap is relative to the simulated mean. The column itself holds the mean gap over the runs,
    with its `_sem`, and `_rms` holds the root mean square. The gap of a mean of 0 is left empty.
    """
    rows = rows_to_draw(tables, members, replace(plot, best=None))
    point, gaps = _theory_less_fits(tables, members)
    rows = rows[rows["source"] == SIMULATION]
    for name in plot.y:
        by_point = gaps.assign(square=gaps[name] ** 2).groupby(point, dropna=False)
        found = {name: by_point[name].mean(), f"{name}_sem": by_point[name].sem()}
        found[f"{name}_rms"] = by_point["square"].mean() ** 0.5
        mean = rows[name].where(rows[name] > rounding_floor(rows, name))
        at_rows = rows[point].join(pd.DataFrame(found), on=point)
        rows = rows.assign(**{column: at_rows[column] / mean for column in found})
    return rows


def published_to_draw(published: pd.DataFrame, rows: pd.DataFrame, plot: Plot) -> pd.DataFrame:
    """Give published points the form of our `rows`: a column for each quantity, and N with N/n."""
    points = published.reset_index(drop=True)
    if (ridge := ridge_of(points.columns)) in points:  # Beside "best", numbers are read as text.
        points[ridge] = [each if each == BEST else float(each) for each in points[ridge]]
    fixed = [key for key in (plot.x, "n_train") if key not in points and rows[key].nunique() == 1]
    points = points.assign(**{key: rows[key].iloc[0] for key in fixed})
    if "n_train" in points:
        if "n_frequencies" in points:
            points["ratio"] = points["n_frequencies"] / points["n_train"]
            if plot.ratios and "ratio" in (plot.lines, *plot.panels):
                points = _at_given_ratios(points, plot.ratios)
        elif "ratio" in points:
            points["n_frequencies"] = points["ratio"] * points["n_train"]
    return points.assign(**{y: points["value"].where(points["quantity"] == y) for y in plot.y})


def _at_given_ratios(rows: pd.DataFrame, ratios: Sequence[float]) -> pd.DataFrame:
    """Label rows with the N/n that was asked for.

    For a simulation N was rounded, so the true N/n differs a little from one n to the next.
    """
    sizes, parts = rows["n_frequencies"], []
    for ratio in ratios:
        given = (ratio * rows["n_train"]).round(9)
        is_exact = pd.Series(np.isclose(sizes, given, rtol=1e-9), rows.index)
        was_rounded = ~is_exact.groupby(rows["n_train"].to_numpy()).transform("any").to_numpy()
        parts.append(rows[is_exact | (was_rounded & (sizes == given.round()))].assign(ratio=ratio))
    return pd.concat(parts)


def select(table: pd.DataFrame, where: Mapping[str, Any], rtol: float = 1e-11) -> pd.DataFrame:
    """Return the rows that have the values in `where`. Keys that are not columns are ignored."""
    for key, value in where.items():
        if key in table and not isinstance(value, str):
            numbers = pd.to_numeric(table[key], errors="coerce")
            table = table[np.isclose(numbers, value, rtol=rtol, atol=0)]
        elif key in table:
            table = table[table[key].map(as_typed) == as_typed(value)]
    return table
