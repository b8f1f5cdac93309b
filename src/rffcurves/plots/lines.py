"""Curves against one axis, with a line or a panel for each value of the others."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.core.experiment import MOST_PANELS, Plot
from rffcurves.core.quantities import SOURCES
from rffcurves.plots.panel import (
    Colours,
    Curve,
    add_keys,
    choose_colours,
    curves_in,
    diverges_at,
    draw_panel,
    unit_of,
    value_title,
    values_of,
    y_label,
)
from rffcurves.plots.rows import select
from rffcurves.plots.series import published_look
from rffcurves.plots.style import WIDTH, chosen_size, one_legend, panels
from rffcurves.plots.text import literal, wrapped

NARROWEST = 1.6
"""The least width of a panel with its ticks, in inches."""
PUBLISHED_DIGITS = 1e-4
"""A published setting, which was rounded, belongs to a panel within this relative distance."""


def lines(rows: pd.DataFrame, plot: Plot, published: pd.DataFrame | None) -> tuple[Figure, str]:
    """Return the figure, and a remark for its title if it leaves panels out."""
    every = [
        dict(zip(plot.panels, values, strict=True))
        for values in product(*(values_of(rows[key]) for key in plot.panels))
    ]
    if len(plot.panels) > 1:
        found = set(rows[list(plot.panels)].itertuples(index=False, name=None))
        every = [where for where in every if tuple(where.values()) in found]
    picks = np.linspace(0, len(every) - 1, min(len(every), MOST_PANELS)).round().astype(int)
    units = _units(rows, plot)
    figure, blocks = _layout(len(units), len(picks), plot)
    cells = [
        (axes, names, every[pick])
        for names, block in zip(units, blocks, strict=True)
        for axes, pick in zip(block, picks, strict=True)
    ]
    curves = [
        list(curves_in(select(rows, at), plot.x, names, plot.lines)) for _, names, at in cells
    ]
    together = [curve for own in curves for curve in own]
    colours = choose_colours(together)
    add_keys(figure.axes[0], together, colours)

    columns = figure.axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    room = figure.get_figwidth() / columns
    x_labels = []
    for (axes, names, where), own in zip(cells, curves, strict=True):
        x_label = draw_panel(
            axes,
            own,
            colours,
            x=plot.x,
            x_scale=plot.x_scale,
            y_scale=plot.y_scale,
            y_limits=plot.y_limits,
            ticks=4 if room < 3 else 6,
        )
        title = ", ".join(value_title(key, value) for key, value in where.items())
        axes.set_title(literal(wrapped(title, mpl.rcParams["axes.titlesize"], room - 0.5)))
        axes.grid(mpl.rcParams["axes.grid"])
        if len(picks) == 1 or axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(y_label(names))
        x_labels.append(wrapped(x_label, mpl.rcParams["axes.labelsize"], room - 0.2))
        if published is not None:
            theirs = select(published, where, PUBLISHED_DIGITS)
            by = plot.lines if plot.lines in theirs else None
            _overlay(axes, list(curves_in(theirs, plot.x, names, by)), own, colours, plot)
    lowest = min(columns, len(cells) if len(picks) == 1 else len(picks))
    for at in range(len(cells) - lowest if len(set(x_labels)) == 1 else 0, len(cells)):
        cells[at][0].set_xlabel(x_labels[at])
    if plot.lines:
        for block in blocks:
            _share_log_scale(block)
    one_legend(figure, figure.axes)
    return figure, f"{len(picks)} of {len(every)} panels" * (len(picks) < len(every))


def _units(rows: pd.DataFrame, plot: Plot) -> list[list[str]]:
    """Group the quantities that share a panel: those of one unit, unless that would crowd it."""
    crowded = plot.lines or (plot.panels and rows["source"].nunique() == len(SOURCES))
    units: dict[str, list[str]] = {}
    for name in plot.y:
        units.setdefault(name if crowded else unit_of(name), []).append(name)
    return list(units.values())


def _layout(units: int, count: int, plot: Plot) -> tuple[Figure, list[Sequence[Axes]]]:
    """Return the figure, and for each of the `units` groups of quantities its `count` axes.

    Each group starts a new row of panels. If each has only one panel, they sit side by side.
    """
    width = (chosen_size(plot.size) or (WIDTH,))[0]
    blocks, each = (1, units) if count == 1 else (units, count)
    most = max(1, int(width / (NARROWEST if count > 1 else 1.3 * NARROWEST)))
    rows = -(-each // most)
    columns = -(-each // rows)
    height = 1.85 if columns > 3 or blocks * rows > 2 else 2.3
    figure, grid = panels(blocks * rows, columns, height, plot.size)
    cells: Any = grid.reshape(blocks, -1)
    for axes in cells[:, each:].ravel():
        axes.remove()
    return figure, list(cells[:, :each].reshape(units, count))


def _share_log_scale(block: Sequence[Axes]) -> None:
    """Give log axes the same limits, so that a line can be compared from panel to panel."""
    if all(axes.get_yscale() == "log" for axes in block):
        lows, highs = zip(*(axes.get_ylim() for axes in block), strict=True)
        for axes in block:
            axes.set_ylim(min(lows), max(highs))


def _overlay(
    axes: Axes, points: Sequence[Curve], curves: Sequence[Curve], colours: Colours, plot: Plot
) -> None:
    """Draw the published `points` over our `curves`."""
    if not points:
        axes.text(0.5, 0.03, "no published points", transform=axes.transAxes, ha="center")
    at = None if plot.y_limits or not curves else diverges_at(curves[0], plot.x)
    for each in points:
        x, y = each.rows.dropna(subset=each.quantity)[[plot.x, each.quantity]].to_numpy(float).T
        look = published_look(each.source, colours.get(each.group))
        axes.plot(x, y, label=f"_published {each.key}", **look)
        axes.plot([], [], label=f"published {each.name}", **published_look(each.source))
        # The axis was fitted to our curves. Raise its top for all points but one at the transition.
        if at and 1.06 * (highest := y[~np.isclose(x, at)].max(initial=0)) > axes.get_ylim()[1]:
            axes.set_ylim(top=1.15 * highest)
