"""One pair of axes with its curves, for the workflow's figures and for `plot_curves`.

Every table here has a column `source`, and the shape of a curve says which: the theory is a line,
the forecast a broad one, the kernel limit is dashes, and the simulation is markers. That leaves the
colour free to tell curves apart.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from rffcurves.base.arrays import Array
from rffcurves.base.grid import (
    FORECAST,
    KERNEL_LIMIT,
    QUANTITIES,
    RIDGES,
    SIMULATION,
    SOURCES,
    THEORY,
)
from rffcurves.experiments.describe import KEYS, assignment, label, pretty_number
from rffcurves.experiments.experiment import Plot
from rffcurves.plots.scales import (
    AT_RANK,
    Landmark,
    axis_label,
    landmarks,
    log_ticks,
    mark,
    rounding_floor,
    set_x_scale,
    transition,
)
from rffcurves.plots.style import GREY, literal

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
AT_END = "best penalty at an end of its range"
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
        own = {SIMULATION: "C0", FORECAST: "C2", KERNEL_LIMIT: mpl.rcParams["text.color"]}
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
    if source == FORECAST:
        return {"color": colour, "linewidth": 1.5 * width, "alpha": 0.65}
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


BEST = "best"
"""The value of the ridge in the rows that are at the best penalty for each x."""
NEAR = 0.15
"""A curve that diverges at the transition may run off the top of its panel, but only within this
relative distance of the transition."""
LIMIT = "limit at N = ∞"
MOST_NOTES = 6
"""At most this many curves that run off a panel get a note with their height."""
Colours = Mapping[str, Any]
"""The colour of each group of curves."""


@dataclass(frozen=True)
class Curve:
    """One source's values of one quantity, which is a column of `rows`."""

    rows: pd.DataFrame
    """Sorted along x."""
    quantity: str
    source: str
    group: str
    """Curves of one group share a colour, and this is its entry in the legend, such as "λ = 1". If
    it is empty, the curve has the colour of its source."""
    name: str
    """What the legend calls its source."""

    @property
    def key(self) -> str:
        """The label of its artist, by which a program can find it."""
        return " ".join(filter(None, (self.quantity, self.source, self.group)))


def as_typed(cell: Any) -> Any:
    """Drop the apostrophe with which `swept_cell` keeps a spreadsheet from running text."""
    return re.sub(r"^'(?=[=+\-@\t\r])", "", cell) if isinstance(cell, str) else cell


def value_title(key: str, value: Any) -> str:
    is_best = key in RIDGES and value == BEST
    return f"best {KEYS[key].symbol}" if is_best else assignment(key, as_typed(value))


def values_of(column: "pd.Series[Any]") -> list[Any]:
    """Return the distinct values: numbers rising, and then text in the order of the table."""
    return sorted(column.dropna().unique(), key=lambda v: np.inf if isinstance(v, str) else v)


def curves_in(
    rows: pd.DataFrame, x: str, names: Sequence[str], lines: str | None
) -> Iterator[Curve]:
    """Yield a curve for each value of `lines`, each quantity and each source that has it."""
    parts = [("", rows)]
    if lines:
        values = values_of(rows[lines])
        parts = [(literal(value_title(lines, v)), rows[rows[lines] == v]) for v in values]
    for title, part in parts:
        by_source = dict(list(part.sort_values(x, kind="stable").groupby("source")))
        for name, short in zip(names, _short_labels(names), strict=True):
            for source in dict.fromkeys([*SOURCES, *map(str, by_source)]):
                if source in by_source and by_source[source][name].notna().any():
                    group = ", ".join(filter(None, (title, short)))
                    yield Curve(by_source[source], name, source, group, source_title(source))


def source_title(source: str) -> str:
    return literal(source.replace("_", " "))


def _short_labels(names: Sequence[str]) -> list[str]:
    """Return what tells the quantities of a panel apart: "test" and "train", for two MSEs."""
    if len(names) == 1:
        return [""]
    labels = [_label(name).split() for name in names]
    while min(map(len, labels)) > 1 and len({words[-1] for words in labels}) == 1:
        labels = [words[:-1] for words in labels]
    return [" ".join(words) for words in labels]


def _label(column: str) -> str:
    return label(column) if column in QUANTITIES else literal(label(column))


def unit_of(name: str) -> str:
    return (name in QUANTITIES and QUANTITIES[name].unit) or _label(name)


def y_label(names: Sequence[str]) -> str:
    units = dict.fromkeys(map(unit_of, names))
    return _label(names[0]) if len(names) == 1 else ", ".join(units)


def choose_colours(curves: Sequence[Curve], taken: Sequence[Any] = ()) -> Colours:
    """Give each group a colour that is not `taken`.

    They are the style's colours, or shades of one colour map if the style has too few. The curve of
    the best penalty has the colour of text. With no groups, None lets each source keep its own.
    """
    groups = list(dict.fromkeys(curve.group for curve in curves))
    free = [colour for colour in cycle() if to_rgb(colour) not in map(to_rgb, taken)]
    own = [look(curve.source)["color"] for curve in curves]
    if groups == [""] and not set(own) & set(map(to_rgb, taken)):
        return {"": None}
    best = [group for group in groups if group in (value_title(r, BEST) for r in RIDGES)]
    others = sorted((group for group in groups if group not in best), key=lambda group: not group)
    if len(others) > len(free):
        free = list(map(tuple, mpl.colormaps["viridis"](np.linspace(0, 0.92, len(others)))))
    return dict(zip(others, free, strict=False)) | dict.fromkeys(best, mpl.rcParams["text.color"])


def _look(curve: Curve, colours: Colours) -> Look:
    index = list(colours).index(curve.group) if curve.group else 0
    return look(curve.source, colours[curve.group], index)


def add_keys(axes: Axes, curves: Sequence[Curve], colours: Colours) -> None:
    """Add the legend's entries for `curves`, one for each colour and one for each source.

    They are empty lines on `axes`. Sources are left out where the colours already tell them apart.
    """
    entries: dict[str, Look] = {}
    barred = {c.name for c in curves if c.source == SIMULATION and has_bars(c.rows, c.quantity)}
    names = {curve.name for curve in curves}
    mixed = len({(curve.group, curve.name) for curve in curves}) > len(colours)
    for group in filter(None, colours):
        own = [curve for curve in curves if curve.group == group]
        style, words = _look(own[0], colours), group
        if fits := [curve for curve in own if curve.source == SIMULATION]:
            joined = "-" if len({curve.name for curve in own}) > 1 else "none"
            style = _look(fits[0], colours) | {"linestyle": joined}
            words += BARS * (not mixed and fits[0].name in barred)
        entries[words] = style
    if mixed or "" in colours or (len(names) == 1 and curves[0].source in (KERNEL_LIMIT, FORECAST)):
        for curve in curves:
            colour = colours[""] if list(colours) == [""] else GREY
            words = curve.name + BARS * (curve.name in barred)
            entries[words] = look(curve.source, colour)
    if any(at_range_end(curve.rows).any() for curve in curves):
        entries[AT_END] = END | {"color": GREY}
    banded = [doubts(c.rows, c.quantity) for c in curves if c.source != SIMULATION]
    if causes := " and ".join(sorted({cause for each in banded for cause in each})):
        band = {"color": GREY, "alpha": 1.5 * BAND, "linewidth": 6, "solid_capstyle": "butt"}
        if (words := f"{BARS.strip()} from {causes}") not in axes.get_legend_handles_labels()[1]:
            entries[words] = band
    for words, style in entries.items():
        axes.plot([], [], label=words, **style)


def draw_panel(
    axes: Axes, curves: Sequence[Curve], colours: Colours, plot: Plot, ticks: int
) -> None:
    """Draw the curves on the scales of `plot`, with landmarks, notes on peaks and the x label."""
    x = plot.x
    if not curves:
        axes.text(0.5, 0.5, "no values", transform=axes.transAxes, ha="center", color=GREY)
        return
    if plot.y_scale == "log" and any(map(_is_positive, curves)):
        axes.set_yscale("log")
        log_ticks(axes.yaxis)
    elif axes.get_yscale() == "linear":
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    rows = pd.concat(curve.rows for curve in curves)
    values = np.unique(rows[x].to_numpy(float))
    values = values[np.isfinite(values)] if np.isfinite(values[0]) else np.ones(1)
    owners = _landmark_owners(curves, x)
    knee = 2 * max((at for at, _ in owners), default=0.5)
    remark = set_x_scale(axes, plot.x_scale, values, knee, ticks)
    axes.set_xlabel(literal(axis_label(rows, x)) + remark if x not in QUANTITIES else label(x))
    predicted = {(c.quantity, c.group) for c in curves if c.source in (THEORY, FORECAST)}
    for curve in curves:
        style = _look(curve, colours)
        if (curve.quantity, curve.group) not in predicted and curve.source == SIMULATION:
            style |= {"linestyle": "-", "linewidth": style["markeredgewidth"] / 2}
        own = _with_gap(curve, x)
        draw_values(axes, own[own[x] < np.inf], x, curve.quantity, style, f"_{curve.key}")
        _mark_limit(axes, own.loc[own[x] == np.inf, curve.quantity], style["color"])

    for (at, words), groups in owners.items():
        if values[0] <= at <= values[-1]:
            is_own = len(groups) == 1 < len({curve.group for curve in curves})
            mark(axes, at, words, (is_own and colours[groups[0]]) or GREY)
    _set_y_limits(axes, curves, x, plot.y_limits)
    if all(is_rate(curve.quantity) for curve in curves):
        axes.yaxis.set_major_formatter(percent)
    note_peaks(axes, curves, colours, x)


def _mark_limit(axes: Axes, values: "pd.Series[float]", colour: Any) -> None:
    """Show the value at N = ∞ on the panel's right edge."""
    style: Look = {"linestyle": "", "marker": ">", "clip_on": False, "in_layout": False}
    for value in values.dropna():
        axes.plot(1, value, transform=axes.get_yaxis_transform(), color=colour, **style)
        if LIMIT not in axes.get_legend_handles_labels()[1]:
            axes.plot([], [], label=LIMIT, color=GREY, **style)


def is_rate(name: str) -> bool:
    """Whether a column is an error rate, which is shown in percent."""
    return name in QUANTITIES and QUANTITIES[name].needs_classes


def percent(value: float, _: object = None) -> str:
    return f"{100 * value:.3g}%"


def _is_positive(curve: Curve) -> bool:
    values = curve.rows[curve.quantity]
    return bool(values.between(rounding_floor(curve.rows, curve.quantity), np.inf, "neither").any())


def _diverges_at(curve: Curve, x: str) -> float | None:
    """Return the x of the transition if the curve has no penalty, and so may be infinite there.

    At the rank of a singular kernel, only the weights are.
    """
    is_penalised = "penalty" not in curve.rows or (curve.rows["penalty"] != 0).any()
    if is_penalised or not (found := transition(curve.rows, x)):
        return None
    return found[0] if AT_RANK not in found[1] or curve.quantity == "coef_norm" else None


def _with_gap(curve: Curve, x: str) -> pd.DataFrame:
    """Return the curve's rows, with an empty one that breaks the line where the theory diverges."""
    rows, at = curve.rows, _diverges_at(curve, x)
    if curve.source not in (THEORY, FORECAST) or not at or np.isclose(rows[x], at).any():
        return rows
    parts = rows[rows[x] < at], pd.DataFrame({x: [at]}), rows[rows[x] > at]
    return pd.concat(parts) if all(map(len, parts)) else rows


def _landmark_owners(curves: Sequence[Curve], x: str) -> dict[Landmark, list[str]]:
    """Return the groups that have each landmark. That of a single group is drawn in its colour."""
    owners: dict[Landmark, list[str]] = {}
    for group in dict.fromkeys(curve.group for curve in curves):
        for found in landmarks(pd.concat(c.rows for c in curves if c.group == group), x):
            owners.setdefault(found, []).append(group)
    return owners


def _set_y_limits(
    axes: Axes, curves: Sequence[Curve], x: str, limits: Sequence[float] | None
) -> None:
    is_log = axes.get_yscale() == "log"
    if limits:
        low, high = limits
        axes.set_ylim(low, high + (0 if is_log else 0.03 * (high - low)))  # Room for a marker.
        return
    if is_log or not any(_diverges_at(curve, x) for curve in curves):
        return
    # The height of an infinite peak is an accident of the grid, and would flatten all the rest.
    far = pd.concat(
        curve.rows.loc[(curve.rows[x] / at - 1).abs() > NEAR, curve.quantity]
        if (at := _diverges_at(curve, x))
        else curve.rows[curve.quantity]
        for curve in curves
    )
    if (top := far[np.isfinite(far)].max()) > 0 and 1.25 * top < axes.get_ylim()[1]:
        axes.set_ylim(-0.03 * top, 1.15 * top)


def note_peaks(
    axes: Axes, curves: Sequence[Curve], colours: Colours, x: str, whose: str = ""
) -> None:
    """Write the height of each curve that leaves the panel at its top, ± 2 standard errors.

    The notes stand under any earlier ones, in the corner that is further from the first peak.
    """
    top = axes.get_ylim()[1]
    tall = [curve for curve in curves if curve.rows[curve.quantity].max() > top]
    for curve in tall[: max(0, MOST_NOTES - len(axes.texts))]:
        rows, name = curve.rows, curve.quantity
        at, write = int(rows[name].argmax()), percent if is_rate(name) else pretty_number
        peak, error = rows[name].iloc[at], 2 * standard_error(rows, name)[at]
        words = f"{whose}{'fits' if curve.source == SIMULATION else 'peak'} {write(peak)}"
        if error > THINNEST * peak:
            words += f" ± {write(float(f'{error:.2g}'))}"
        place = (axes.transScale + axes.transLimits).transform((rows[x].iloc[at], top))[0]
        is_left = axes.texts[0].get_position()[0] < 0.5 if axes.texts else place > 0.6
        colour = mpl.rcParams["text.color"] if whose else _look(curve, colours)["color"]
        style: Look = {"ha": "left" if is_left else "right", "va": "top", "color": colour}
        style |= {"transform": axes.transAxes, "fontsize": "small", "in_layout": False}
        axes.text(0.03 if is_left else 1, 0.99, "\n" * len(axes.texts) + words, **style)
