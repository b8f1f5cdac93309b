"""Filled contours over two axes of the grid."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from rffcurves.plots.series import SOURCES, ZERO
from rffcurves.plots.style import (
    LABELS,
    log_ticks,
    mark_transition,
    one_legend,
    panels,
)

LEVELS = 40


def draw_plane(
    axes: Axes,
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    value: str,
    colours: str = "magma",
    span: tuple[float, float] | None = None,
    linear: bool = False,
) -> None:
    """Fill log-log axes with contours of `value`, and add a colour bar.

    `span` is the range of the colours. By default it leaves out the top 1%, the tip of the peak.
    `linear` colours run from 0 to 1 instead.
    """
    plane = table[(table[x] > 0) & (table[y] > 0)].pivot(index=y, columns=x, values=value)
    values = plane.to_numpy()
    low, high = (0, 1) if linear else span or _span(values)
    high = max(high, 1.01 * low)
    below, above = bool(values.min() < low), bool(values.max() > high)
    filled = axes.contourf(
        plane.columns,
        plane.index,
        np.clip(values, low / 2, high * 2),
        levels=(np.linspace if linear else np.geomspace)(low, high, LEVELS + 1),
        norm=(Normalize if linear else LogNorm)(low, high),
        cmap=colours,
        extend=("neither", "min", "max", "both")[below + 2 * above],
    )
    axes.set(xscale="log", yscale="log")
    axes.spines[:].set_visible(False)
    bar = axes.figure.colorbar(filled, ax=axes, pad=0.02, aspect=28)
    bar.ax.spines[:].set_visible(False)
    for bands in (filled, *bar.ax.collections):
        bands.set(edgecolor="face", linewidth=0.5)  # No hairlines between them in a PDF.
    log_ticks(axes.xaxis, 6)
    log_ticks(axes.yaxis, 9)
    if linear:
        bar.set_ticks([0, 0.2, 0.4, 0.6, 0.8, 1])
    else:
        log_ticks(bar.ax.yaxis, 6)


def maps(curves: pd.DataFrame, plot: dict[str, Any], n: int, width: int) -> Figure:
    """A map of two axes for each quantity and source, on one colour scale for each quantity."""
    x, y = sorted([plot["x"], *plot["panels"]], key=list(LABELS).index)
    sources = [source for source in SOURCES if (curves["source"] == source).any()]
    figure, grid = panels(len(plot["y"]), len(sources), 2.1)
    for name, row in zip(plot["y"], grid, strict=True):
        span = _span(curves.loc[(curves[x] > 0) & (curves[y] > 0), name].to_numpy())
        for source, axes in zip(sources, row, strict=True):
            rows = curves[curves["source"] == source]
            if rows[name].isna().all():
                axes.remove()
                continue
            draw_plane(axes, rows, x=x, y=y, value=name, span=span)
            axes.set(title=f"{LABELS[name]}, {SOURCES[source]}", xlabel=LABELS[x], ylabel=LABELS[y])
            if x in ("n_frequencies", "ratio"):
                axes.set_xlim(axes.get_xlim())
                mark_transition(axes, (n if x == "n_frequencies" else 1) / width, width)
    one_legend(figure, figure.axes)
    return figure


def _span(values: Any) -> tuple[float, float]:
    usable = values[np.isfinite(values) & (values > ZERO)]
    low, high = np.quantile(usable, [0, 0.99]) if usable.size else (0.1, 1)
    return low, high
