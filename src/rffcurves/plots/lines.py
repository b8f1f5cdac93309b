"""Curves against one axis, with a line or a panel for each value of the others."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.base.grid import SIMULATION, suitable_scale
from rffcurves.experiments.describe import label
from rffcurves.experiments.experiment import Member, Plot
from rffcurves.plots.panel import (
    BARS,
    FRAME,
    OUTCOMES,
    Colours,
    Curve,
    Look,
    add_keys,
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
from rffcurves.plots.rows import Tables, rows_to_draw, select
from rffcurves.plots.scales import axis_label, log_ticks, set_x_scale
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
    return figure, [f"{len(picks)} of {len(every)} panels"] * (len(picks) < len(every))


def both_ways(tables: Tables, members: Sequence[Member], plot: Plot) -> Figure:
    """Draw the lines of `plot` beside the same with x and the lines exchanged."""
    assert plot.lines
    figure, grid = panels(len(plot.y), 2, 3, plot.size, sharey="row")
    scale = suitable_scale(values_of(tables["curves"][plot.lines]))
    ways = plot, replace(plot, x=plot.lines, lines=plot.x, x_scale=scale)
    for way, column, side in zip(ways, grid.T, ("left", "right"), strict=True):
        rows = rows_to_draw(tables, members, way)
        for name, axes in zip(plot.y, column, strict=True):
            curves = list(curves_in(rows, way.x, [name], way.lines))
            colours = choose_colours(curves)
            add_keys(axes, curves, colours)
            draw_panel(axes, curves, colours, way, ticks=5)
            axes.set_ylabel(y_label([name]) if way is plot else "")
        place: Any = f"outside lower {side}"
        figure.legend(*column[0].get_legend_handles_labels(), loc=place, ncols=2)
    return figure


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
