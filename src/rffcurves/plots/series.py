"""Drawing one source's values of one quantity.

The shape says where values come from: the theory is a line, the kernel limit is dashes, and the
simulation is markers. That leaves the colour free to tell curves apart.
"""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from rffcurves.core.schema.quantities import KERNEL_LIMIT, SIMULATION
from rffcurves.core.targets import Array
from rffcurves.plots.scales import rounding_floor

Look = dict[str, Any]
"""The keywords of `Axes.plot`."""
MARKERS = "o^sDvPX<>ph*"
CROWDED = 40
"""More markers than this merge into a band, so they are drawn pale and under the lines."""
HISTOGRAM = 0.45
"""The opacity of a histogram's bars."""
BARS = " ± 2 s.e."
BAND = 0.18
"""The opacity of the band around a prediction."""
DOUBTS = {"sem": "data draws", "uncertainty": "estimated error"}
"""The suffixes of the columns that widen that band, and the legend's words for them. Each holds a
standard error, or an estimate that is like one."""
THINNEST = 0.002
"""A band that stays within this share of its line's value cannot be seen, and is left out."""
AT_END = "best λ at an end of its range"
END: Look = {"linestyle": "", "marker": "d", "markersize": 4.5, "markeredgewidth": 0, "zorder": 3.5}
OUTCOMES: dict[str, tuple[str, Look]] = {
    "fails": ("point that fails", {"marker": "o", "color": "#D7001E", "markeredgewidth": 0.9}),
    "unchecked": ("point too noisy to check", {"marker": "s", "color": "#555555"}),
}
"""The legend's words and the frame for a published point that does not pass."""
FRAME: Look = {"linestyle": "", "markersize": 7, "markeredgewidth": 0.6, "fillstyle": "none"}


def cycle() -> Sequence[Any]:
    """Return the colours of the current style."""
    colours: Sequence[Any] = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
    return colours


def look(source: str, colour: Any = None, index: int = 0) -> Look:
    """Return how to draw a source. With no `colour`, it has the one that the paper gives it.

    Each `index` has its own marker, so that a figure can be read in grey.
    """
    if colour is None:
        own = {SIMULATION: "C0", KERNEL_LIMIT: mpl.rcParams["text.color"]}
        colour = to_rgb(own.get(source, "C1"))
    width = mpl.rcParams["lines.linewidth"]
    if source == SIMULATION:
        return {
            **{"color": colour, "linestyle": "none", "marker": MARKERS[index % len(MARKERS)]},
            **{"markersize": 0.8 * mpl.rcParams["lines.markersize"], "markerfacecolor": "none"},
            "markeredgewidth": 0.6 * width,
        }
    if source == KERNEL_LIMIT:
        return {"color": colour, "linestyle": (0, (4, 2)), "linewidth": 0.75 * width}
    return {"color": colour}


def draw_values(axes: Axes, rows: pd.DataFrame, x: str, y: str, style: Look, label: str) -> None:
    """Draw a line in its band, or markers with bars if `style` has a marker."""
    values = rows[y].to_numpy(float)
    shown = np.isfinite(values)
    if axes.get_yscale() == "log":
        shown &= values > rounding_floor(rows, y)
    at, values = rows[x].to_numpy(float), np.where(shown, values, np.nan)
    if (ends := at_range_end(rows)).any():
        axes.plot(at[ends], values[ends], label=f"{label} at an end", color=style["color"], **END)
    if "marker" not in style:
        if doubts(rows, y):
            _draw_band(axes, at, values, 2 * standard_error(rows, y), style["color"], label)
        # A point between two gaps has no line through it, so it needs a dot to be seen.
        dotted = shown & ~np.r_[False, shown[:-1]] & ~np.r_[shown[1:], False]
        if dotted.any():
            style = style | {"marker": ".", "markevery": list(dotted)}
        axes.plot(at, values, label=label, **style)
        return
    errors = 2 * rows[f"{y}_sem"].to_numpy(float) if has_bars(rows, y) else None
    style = style | {"zorder": 3, "elinewidth": style["markeredgewidth"]}
    if len(at) > CROWDED and np.allclose(values, values[0], rtol=1e-9, atol=0):
        # The value does not depend on x, so a few markers are enough.
        style |= dict.fromkeys(("markevery", "errorevery"), (len(at) // 12, len(at) // 6))
    elif len(at) > CROWDED:
        style |= {"color": tuple(0.6 * np.array(to_rgb(style["color"])) + 0.4), "zorder": 1.8}
    axes.errorbar(at, values, errors, label=label, **style)


def _draw_band(axes: Axes, x: Array, y: Array, half: Array, colour: Any, label: str) -> None:
    """Shade y ± half. The axis makes room for at most a factor of 2, since half may be infinite."""
    limits, size = axes.dataLim.frozen(), np.abs(y)
    half = np.minimum(half, 1e30 * np.nanmax(size, initial=0))
    low = np.where(y < 0, y - half, np.maximum(y - half, 0))
    axes.fill_between(x, low, y + half, color=colour, alpha=BAND, linewidth=0, label=label)
    axes.dataLim = limits
    for edge in (y - np.minimum(half, size / 2), y + np.minimum(half, size)):
        axes.update_datalim(np.c_[x, edge])


def doubts(rows: pd.DataFrame, y: str) -> list[str]:
    """Return what a prediction's band is made of, in the legend's words."""
    return [
        words
        for suffix, words in DOUBTS.items()
        if f"{y}_{suffix}" in rows and (2 * rows[f"{y}_{suffix}"] > THINNEST * rows[y].abs()).any()
    ]


def standard_error(rows: pd.DataFrame, y: str) -> Array:
    """Add the doubts about the column `y` in quadrature. Rows that have none get 0."""
    errors = rows.reindex(columns=[f"{y}_{suffix}" for suffix in DOUBTS]).to_numpy(float)
    return np.asarray(np.hypot.reduce(np.where(np.isnan(errors), 0, errors), axis=1))


def at_range_end(rows: pd.DataFrame) -> Array:
    """Return which rows are at a best penalty that is the first or the last of those tried."""
    return rows.reindex(columns=["at_range_end"]).eq(True).to_numpy().ravel()


def has_bars(rows: pd.DataFrame, y: str) -> bool:
    """Whether the rows have standard errors for the column `y`."""
    return f"{y}_sem" in rows and bool(rows[f"{y}_sem"].notna().any())


def published_look(source: str, colour: Any = None) -> Look:
    """Return how to draw published points: in black, or a dark shade of their curve's `colour`."""
    shade = "black" if colour is None else tuple(0.6 * np.array(to_rgb(colour)))
    marker = {SIMULATION: "x", KERNEL_LIMIT: "1"}.get(source, "+")
    size = {"markersize": 6.5 if source == KERNEL_LIMIT else 4.2, "markeredgewidth": 0.6}
    return {"color": shade, "linestyle": "", "marker": marker, "zorder": 4, **size}
