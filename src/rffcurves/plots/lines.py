"""Curves against one axis of the grid, with a panel for each value of the others."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.core.experiment import MOST_PANELS
from rffcurves.plots.scales import set_x_scale
from rffcurves.plots.series import LOOKS, SOURCES, ZERO, draw_published, draw_series
from rffcurves.plots.style import (
    LABELS,
    assignment,
    log_ticks,
    mark,
    mark_transition,
    number,
    one_legend,
    panels,
)

Plot = dict[str, Any]
UNITS = {
    "mean squared error": ("train_mse", "test_mse", "test_bias_squared", "test_variance"),
    "δ": ("delta_cos", "delta_sin"),
    "λδ": ("penalty_delta_cos", "penalty_delta_sin"),
}
"""Quantities of one unit share a panel, unless each of them has all three sources."""
COLUMNS = 4


def lines(
    curves: pd.DataFrame, plot: Plot, n: int, width: int, published: pd.DataFrame | None
) -> tuple[Figure, str]:
    """Return the figure, and a remark for its title if it leaves panels out."""
    x: str = plot["x"]
    keys: list[str] = plot["panels"]
    every = list(product(*(curves[key].unique() for key in keys)))
    picks = np.linspace(0, len(every) - 1, min(len(every), MOST_PANELS)).round().astype(int)
    units: dict[str, list[str]] = {}
    crowded = curves["source"].nunique() == len(SOURCES)
    for name in plot["y"]:
        shared = [unit for unit in UNITS if name in UNITS[unit] and not crowded]
        units.setdefault(shared[0] if shared else name, []).append(name)
    # Quantities need looks of their own only if some of them share a panel.
    apart = len(units) == len(plot["y"])
    looks = {} if apart else {name: at for at, name in enumerate(plot["y"])}

    lines_per_unit = -(-len(picks) // COLUMNS)
    columns = -(-len(picks) // lines_per_unit)
    height = 1.85 if columns > 2 else 2.3
    figure, grid = panels(len(units) * lines_per_unit, columns, height)
    transition = n / width if x == "n_frequencies" else 1 / width
    for (unit, names), block in zip(units.items(), np.split(grid, len(units)), strict=True):
        used = block.ravel()[: len(picks)]
        for axes, pick in zip(used, picks, strict=True):
            where = dict(zip(keys, every[pick], strict=True))
            rows = _select(curves, where)
            positive = any(rows[name].max() > ZERO for name in names)
            axes.set_yscale(plot["y_scale"] if positive else "linear")
            remark = set_x_scale(axes, plot["x_scale"], curves[x].unique(), 2 * transition)
            _draw_panel(axes, rows, x, names, looks)
            if published is not None:
                _overlay(axes, _select(published, where), x, names)
            if x in ("ratio", "n_frequencies") and rows[x].min() <= transition <= rows[x].max():
                mark_transition(axes, transition, width)
            if x == "noise_variance" and rows[x].min() <= rows["penalty"].max() <= rows[x].max():
                mark(axes, rows["penalty"].max(), "σ² = λ")
            axes.set_title(", ".join(assignment(key, value) for key, value in where.items()))
            _finish_y(axes, rows, plot, names, looks)
        for axes in block[:, 0]:
            axes.set_ylabel(unit if len(names) > 1 else LABELS[names[0]])
        for axes in block.ravel()[len(picks) :]:
            axes.remove()
    for axes in grid.ravel()[: len(grid.ravel()) - block.size + len(picks)][-columns:]:
        axes.set_xlabel(LABELS[x] + remark)
    one_legend(figure, figure.axes)
    return figure, f"{len(picks)} of {len(every)} panels" * (len(picks) < len(every))


def _select(table: pd.DataFrame, where: dict[str, float]) -> pd.DataFrame:
    for key, value in where.items():
        table = table[np.isclose(table[key], value, rtol=1e-11, atol=0)]
    return table


def _draw_panel(
    axes: Axes, rows: pd.DataFrame, x: str, names: list[str], looks: dict[str, int]
) -> None:
    alone = rows["source"].nunique() == 1
    for name, source in product(names, SOURCES):
        series, index = rows[rows["source"] == source], looks.get(name)
        if series[name].notna().any():
            parts = [LABELS[name]] * (index is not None)
            parts += [SOURCES[source]] * (not alone or not parts or source != "theory")
            draw_series(axes, series, x, name, source, index or 0, ", ".join(parts))
    axes.grid()


def _overlay(axes: Axes, published: pd.DataFrame, x: str, names: list[str]) -> None:
    published = published[published["quantity"].isin(names)]
    if published.empty:
        axes.text(0.5, 0.03, "no published points", transform=axes.transAxes, ha="center")
    for source, rows in published.groupby("source"):
        draw_published(axes, rows, x, str(source), f"published {SOURCES[str(source)]}")


def _finish_y(
    axes: Axes, rows: pd.DataFrame, plot: Plot, names: list[str], looks: dict[str, int]
) -> None:
    """Set the limits and ticks, and label what leaves the panel at its top."""
    low, high = plot.get("y_limits", axes.get_ylim())
    if axes.get_yscale() == "log":
        axes.set_ylim(low, high)
        log_ticks(axes.yaxis)
    elif "y_limits" in plot:
        axes.set_ylim(low, high + 0.03 * (high - low))  # Room for a marker at the limit.
    peaks = [
        (source, name, series.iloc[int(series[name].argmax())])
        for name, source in product(names, SOURCES)
        if (series := rows[rows["source"] == source])[name].max() > axes.get_ylim()[1]
    ]
    for line, (source, name, peak) in enumerate(peaks):
        at = (axes.transData + axes.transAxes.inverted()).transform((peak[plot["x"]], high))[0]
        axes.annotate(  # In the top corner that is further from the peak.
            f"peak {number(peak[name])}",
            (1 if at < 0.7 else 0, 1),
            (-2 if at < 0.7 else 3, -3 - 8.5 * line),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="right" if at < 0.7 else "left",
            va="top",
            fontsize=7,
            color=LOOKS[source][looks.get(name, 0)]["color"],
        )
