"""Curves against one axis, from the tables of an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.base.grid import AXES, QUANTITIES, SIMULATION, THEORY
from rffcurves.experiments.describe import label
from rffcurves.experiments.experiment import Member, Plot
from rffcurves.experiments.setups import Curves, settings_of
from rffcurves.plots.panel import (
    BARS,
    BEST,
    FRAME,
    OUTCOMES,
    Colours,
    Curve,
    Look,
    add_keys,
    as_typed,
    choose_colours,
    curves_in,
    draw_panel,
    draw_values,
    look,
    note_peaks,
    percent,
    published_look,
    unit_of,
    value_title,
    values_of,
    y_label,
)
from rffcurves.plots.scales import axis_label, log_ticks, rounding_floor, set_x_scale
from rffcurves.plots.style import (
    GREY,
    MARKS,
    WIDTH,
    chosen_size,
    literal,
    one_legend,
    panels,
    spread_over_panels,
    wrapped,
    wrapped_panels,
)

# From the tables of an experiment to the one table that its figure draws.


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
    dense_axes = ("penalty",) if setup.dense == "penalty" else ("n_frequencies", "ratio")
    if "dense" in tables and (plot.x in dense_axes or plot.style != "lines"):
        rows = pd.concat([tables["dense"], curves[curves["source"] == SIMULATION]])
    if plot.best and plot.style == "lines":
        best = _with_paired_errors(tables["best"], tables, members)
        for key in {"n_frequencies", "ratio"} & set(keys):  # Without the dense values of N.
            best = best[best[key].isin(curves[key].unique())]
        rows = pd.concat([rows if "penalty" in keys else None, best.assign(penalty=BEST)])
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
    if not (curves["source"] == SIMULATION).any():
        return curves
    point, gaps = _theory_less_fits(tables, members)
    names = [name for name in gaps if f"{name}_sem" in curves]
    errors = gaps.groupby(point, dropna=False)[names].sem().add_suffix("_sem")
    paired = curves.loc[curves["source"] == SIMULATION, point].join(errors, on=point)
    return curves.assign(**{k: paired[k].combine_first(curves[k]) for k in errors.columns})


def _theory_less_fits(tables: Tables, members: Sequence[Member]) -> tuple[list[str], pd.DataFrame]:
    """Return the columns that give a point, and each run's distance from its own draw's theory."""
    runs, draws = tables["runs"], tables.get("draws", tables["curves"].assign(data_draw=0))
    point = list(dict.fromkeys([*members[0].swept, *(name for name in AXES if name in runs)]))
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
    if "penalty" in points:  # Beside "best", a file's numbers are read as text.
        points["penalty"] = [each if each == BEST else float(each) for each in points["penalty"]]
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
    sizes, given = rows["n_frequencies"], [(ratio * rows["n_train"]).round(9) for ratio in ratios]
    if (sizes == sizes.round()).all():
        given = [each.round() for each in given]
    return pd.concat(
        rows[np.isclose(sizes, each, rtol=1e-9)].assign(ratio=ratio)
        for ratio, each in zip(ratios, given, strict=True)
    )


def select(table: pd.DataFrame, where: Mapping[str, Any], rtol: float = 1e-11) -> pd.DataFrame:
    """Return the rows that have the values in `where`. Keys that are not columns are ignored."""
    for key, value in where.items():
        if key in table and not isinstance(value, str):
            numbers = pd.to_numeric(table[key], errors="coerce")
            table = table[np.isclose(numbers, value, rtol=rtol, atol=0)]
        elif key in table:
            table = table[table[key].map(as_typed) == as_typed(value)]
    return table


# Curves against one axis, with a line or a panel for each value of the others.


NARROWEST = 1.6
"""The least width of a panel with its ticks, in inches."""
ROUNDED = 1e-4
"""A published setting, which was rounded, belongs to a panel within this relative distance."""


def lines(
    rows: pd.DataFrame, plot: Plot, published: pd.DataFrame | None, paper: str
) -> tuple[Figure, list[str]]:
    """Return the figure, and remarks for its title on what it leaves out."""
    values = product(*(values_of(rows[key]) for key in plot.panels))
    every = [dict(zip(plot.panels, each, strict=True)) for each in values]
    every = [where for where in every if len(select(rows, where))]
    overlaid = [at for at in every if published is not None and len(select(published, at, ROUNDED))]
    picks, units = spread_over_panels(overlaid or every), _units(rows, plot)
    figure, blocks = _layout(len(units), len(picks), plot)
    cells = [
        (axes, names, where, list(curves_in(select(rows, where), plot.x, names, plot.lines)))
        for names, block in zip(units, blocks, strict=True)
        for axes, where in zip(block, picks, strict=True)
    ]
    together = [curve for *_, curves in cells for curve in curves]
    colours = choose_colours(together)
    add_keys(figure.axes[0], together, colours)

    columns = figure.axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    room = figure.get_figwidth() / columns
    for axes, names, where, curves in cells:
        draw_panel(axes, curves, colours, plot, ticks=4 if room < 3 else 6)
        title = ", ".join(value_title(key, value) for key, value in where.items())
        axes.set_title(literal(wrapped(title, mpl.rcParams["axes.titlesize"], room - 0.5)))
        axes.set_xlabel(wrapped(axes.get_xlabel(), mpl.rcParams["axes.labelsize"], room - 0.2))
        if len(picks) == 1 or axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(y_label(names))
        if published is not None:
            by = plot.lines if plot.lines in published else None
            theirs = curves_in(select(published, where, ROUNDED), plot.x, names, by)
            _overlay(axes, list(theirs), colours, plot, paper)
    if len({axes.get_xlabel() for axes in figure.axes}) == 1:
        for axes in figure.axes[:-columns]:
            axes.set_xlabel("")
    if plot.lines:
        for block in blocks:
            _share_log_scale(block)
    one_legend(figure)
    remarks = ["at the best λ"] * bool(plot.best and "penalty" not in (plot.lines, *plot.panels))
    return figure, remarks + [f"{len(picks)} of {len(every)} panels"] * (len(picks) < len(every))


def _units(rows: pd.DataFrame, plot: Plot) -> list[list[str]]:
    """Group the quantities that share a panel: those of one unit, unless that would crowd it."""
    crowded = plot.lines or (plot.panels and rows["source"].nunique() > 2)
    units: dict[str, list[str]] = {}
    for name in plot.y:
        units.setdefault(name if crowded else unit_of(name), []).append(name)
    return list(units.values())


def _layout(units: int, count: int, plot: Plot) -> tuple[Figure, list[list[Axes]]]:
    """Return the figure, and for each of the `units` groups of quantities its `count` axes.

    Each group starts a new row of panels. If each has only one panel, they sit side by side.
    """
    width = (chosen_size(plot.size) or (WIDTH,))[0]
    blocks, each, least = (1, units, 1.3 * NARROWEST) if count == 1 else (units, count, NARROWEST)
    figure = wrapped_panels(each, max(1, int(width / least)), blocks, plot.size)
    return figure, [figure.axes[unit * count : (unit + 1) * count] for unit in range(units)]


def _share_log_scale(block: Sequence[Axes]) -> None:
    """Give log axes the same limits, so that a line can be compared from panel to panel."""
    if all(axes.get_yscale() == "log" for axes in block):
        lows, highs = zip(*(axes.get_ylim() for axes in block), strict=True)
        for axes in block:
            axes.set_ylim(min(lows), max(highs))


def _overlay(axes: Axes, points: Sequence[Curve], colours: Colours, plot: Plot, paper: str) -> None:
    for each in points:
        x, y = each.rows.dropna(subset=each.quantity)[[plot.x, each.quantity]].to_numpy(float).T
        look = published_look(each.source, colours.get(each.group))
        axes.plot(x, y, label=f"_published {each.key}", **look)
        axes.plot([], [], label=f"{literal(paper)}: {each.name}", **published_look(each.source))
        # An axis that cuts off our infinite peak must still show all points but their own peak.
        if not plot.y_limits and len(y) > 1 and (second := np.sort(y)[-2]) > axes.get_ylim()[1]:
            axes.set_ylim(top=1.15 * second)
    if points and "outcome" in points[0].rows:
        # A point that was skipped may be no true value, so its height is not quoted.
        judged = [replace(c, rows=c.rows[c.rows["outcome"].fillna("") != ""]) for c in points]
        note_peaks(axes, judged, colours, plot.x, whose="their ")
        rows = pd.concat(each.rows.dropna(subset=each.quantity) for each in points)
        _mark_outcomes(axes, rows, plot.x)


def _mark_outcomes(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    """Frame the points that do not pass. The frame of one outside the panel is on its edge."""
    for outcome, (words, mark) in OUTCOMES.items():
        if len(chosen := rows[rows["outcome"] == outcome]):
            at = chosen[x], chosen["value"].clip(*axes.get_ylim())
            style: Look = {**FRAME, **mark, "zorder": MARKS}
            axes.plot([], [], label=words, **style, scaley=False)
            style |= {"zorder": 5, "clip_on": False, "in_layout": False}
            axes.plot(*at, label=f"_{outcome}", **style, scaley=False)


# The theory's distance from the real fits, which two curves of errors are too close to show.


def gap(rows: pd.DataFrame, plot: Plot) -> tuple[Figure, list[str]]:
    """Draw the gap of one fit above that of the mean fit, and return remarks for the title.

    `rows` come from `gaps_to_draw`. Each value of `plot.lines` and `plot.panels` gets a line.
    """
    keys = [*filter(None, [plot.lines]), *plot.panels]
    every = list(rows.sort_values(plot.x).groupby(keys or (lambda _: ())))
    curves = [
        Curve(part, "", SIMULATION, literal(", ".join(map(value_title, keys, values))), "")
        for values, part in spread_over_panels(every)
    ]
    colours, x = choose_colours(curves), np.unique(rows[plot.x].to_numpy(float))
    figure, grid = panels(2, len(plot.y), size=plot.size, sharex=True)
    for name, (single, mean) in zip(plot.y, grid.T, strict=True):
        if (rows[f"{name}_rms"] > 0).any():
            single.set_yscale("log")
            log_ticks(single.yaxis)
        for index, curve in enumerate(curves):
            style = look(SIMULATION, colours[curve.group], index)
            style |= {"linestyle": "-", "linewidth": style["markeredgewidth"]}
            single.plot([], [], label=curve.group, **style)
            for axes, column in ((single, f"{name}_rms"), (mean, name)):
                draw_values(axes, curve.rows, plot.x, column, style, f"_{column} {curve.group}")
        if plot.x == "n_train":
            start = rows.loc[rows["n_train"] == x[0], f"{name}_rms"].median()
            single.plot(x, start * np.sqrt(x[0] / x), ":", color=GREY, label="∝ 1/√n", zorder=1.75)
        mean.axhline(0, color=GREY, linewidth=0.8)
        single.set_title(label(name))
        scale = "linear" if plot.x_scale == "compressed" else plot.x_scale
        set_x_scale(mean, scale, x, knee=1, most=6)
        mean.set_xlabel(literal(axis_label(rows, plot.x)))
        for axes in (single, mean):
            axes.yaxis.set_major_formatter(percent)
    grid[0, 0].set_ylabel("gap of one fit\n(root mean square)")
    grid[1, 0].set_ylabel(f"(theory − mean fit)\n/ mean fit{BARS}")
    one_legend(figure)
    return figure, [f"{len(curves)} of {len(every)} lines"] * (len(curves) < len(every))
