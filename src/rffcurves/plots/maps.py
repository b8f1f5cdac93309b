"""Figures over two axes of the grid, and the phase transition up close."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from rffcurves.base.grid import FORECAST, GRID_COLUMNS, SIMULATION, SOURCES, THEORY, ridge_of
from rffcurves.experiments.describe import KEYS, assignment, label, pretty_number
from rffcurves.experiments.experiment import Plot
from rffcurves.plots.panel import AT_END, CROWDED, END, is_rate, look, percent, source_title
from rffcurves.plots.scales import (
    AT_RANK,
    Landmark,
    axis_label,
    landmarks,
    log_ticks,
    mark,
    per_frequency,
    rounding_floor,
    transition,
)
from rffcurves.plots.style import GREY, one_legend, panels, wrapped

LEVELS = 40
COLOUR_MAP = "magma"
MARK = "#A6A6A6"
"""The colour of the line at the transition: a grey that shows on the whole colour map."""
ColourRange = tuple[float, float]


def draw_plane(
    axes: Axes,
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    value: str,
    colours: str = COLOUR_MAP,
    span: ColourRange | None = None,
    linear: bool = False,
) -> Colorbar:
    """Fill log-log axes with contours of the column `value`, and add a colour bar.

    The colour scale is logarithmic over `span`. By default that leaves out the top 1% of the
    values, which are the tip of the peak. With `linear`, the scale runs evenly from 0 to 1.
    """
    table = _positive(table, x, y)
    span = (0, 1) if linear else span or _span(table, value)
    filled = _fill(axes, table, x, y, value, colours, (Normalize if linear else LogNorm)(*span))
    return _colour_bar(axes, filled)


def _positive(table: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    return table[table[x].between(0, np.inf, "neither") & table[y].between(0, np.inf, "neither")]


def _span(table: pd.DataFrame, name: str) -> ColourRange:
    values = table[name].to_numpy()
    usable = values[np.isfinite(values) & (values > rounding_floor(table, name))]
    low, high = np.quantile(usable, [0, 0.99]) if usable.size else (0.1, 1)
    return low, max(high, 1.01 * low)


def _fill(
    axes: Axes, table: pd.DataFrame, x: str, y: str, value: str, colours: str, norm: Any
) -> ScalarMappable:
    plane = table.pivot(index=y, columns=x, values=value)
    values, low = plane.to_numpy(), norm.vmin
    norm.vmax = high = max(norm.vmax, 1.01 * low)
    below, above = bool((values < low).any()), bool((values > high).any())
    filled = axes.contourf(
        plane.columns,
        plane.index,
        np.clip(values, low / 2, high * 2),
        levels=(np.geomspace if isinstance(norm, LogNorm) else np.linspace)(low, high, LEVELS + 1),
        norm=norm,
        cmap=colours,
        extend=("neither", "min", "max", "both")[below + 2 * above],
    )
    filled.set(edgecolor="face", linewidth=0.5)  # No hairlines between the bands in a PDF.
    axes.set(xscale="log", yscale="log")
    axes.spines[:].set_visible(False)
    axes.grid(False)
    log_ticks(axes.xaxis, 6)
    log_ticks(axes.yaxis, 9)
    return filled


def _colour_bar(axes: Axes, filled: Any) -> Colorbar:
    bar = axes.figure.colorbar(filled, ax=axes, pad=0.02, aspect=28)
    bar.ax.spines[:].set_visible(False)
    for bands in bar.ax.collections:
        bands.set(edgecolor="face", linewidth=0.5)
    if isinstance(filled.norm, LogNorm):
        log_ticks(bar.ax.yaxis, 6)
    else:
        bar.set_ticks([0, 0.2, 0.4, 0.6, 0.8, 1])
    return bar


def maps(rows: pd.DataFrame, plot: Plot) -> Figure:
    """Draw a map for each quantity and source. The maps of one quantity share a colour scale.

    A simulation may cover only the smaller N, or a few of a forecast's cells. It then gets no map
    of its own, and its panel plots the fits against the first map's values. Empty cells stay blank.
    """
    x, y = sorted([plot.x, *plot.panels], key=("n_train", *GRID_COLUMNS).index)
    rows = _positive(rows, x, y)
    parts = {source: part for source in SOURCES if len(part := rows[rows["source"] == source])}
    fits = parts.get(SIMULATION, rows[:0])
    is_short = fits["n_frequencies"].max() < rows["n_frequencies"].max()
    is_partial = is_short or (x == "n_train" and 0 < fits[x].nunique() < rows[x].nunique())
    sources = sorted(parts, key=lambda source: is_partial and source == SIMULATION)
    widths = [1.5 if is_partial and source == sources[0] else 1 for source in sources]
    height = 2.7 if x == "n_train" else 2.1
    figure, grid = panels(len(plot.y), len(sources), height, plot.size, width_ratios=widths)
    for name, row in zip(plot.y, grid, strict=True):
        norm = LogNorm(*_span(rows, name))
        drawn: list[tuple[Axes, str, ScalarMappable]] = []
        for source, axes in zip(sources, row, strict=True):
            part = parts[source].dropna(subset=name)
            if source == SIMULATION and is_partial and drawn and len(part):
                _compare(axes, part, parts[drawn[0][1]], [x, y], name)
            elif min(part[x].nunique(), part[y].nunique()) > 1:
                filled = _fill(axes, parts[source], x, y, name, COLOUR_MAP, norm)
                drawn.append((axes, source, filled))
                axes.set(title=source_title(source), xlabel=axis_label(rows, x))
                axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
                for found in landmarks(rows, x):
                    mark(axes, *found, MARK)
                if len(part) < len(parts[source]):
                    blank = "blank: out of the pilot's reach" if source == FORECAST else "no value"
                    axes.plot([], [], "s", color="white", markeredgecolor=GREY, label=blank)
                if x == "n_train":
                    _draw_levels(
                        axes, parts[source], fits if is_partial else fits[:0], y, name, norm
                    )
                if len(drawn) == 1 and y == plot.best:
                    draw_best_penalty(axes, parts[source], x)
                if is_partial and len(drawn) == 1 and x in ("n_frequencies", "ratio"):
                    _mark_reach(axes, fits, x)
            else:
                axes.remove()
        if drawn:
            drawn[0][0].set_ylabel(axis_label(rows, y))
            for axes, *_ in drawn[1:]:
                axes.tick_params(labelleft=False)
            bar = _colour_bar(drawn[-1][0], drawn[0][2])
            bar.set_label(label(name))
            if is_rate(name):
                bar.ax.yaxis.set_major_formatter(percent)
    one_legend(figure)
    return figure


def _draw_levels(
    axes: Axes, rows: pd.DataFrame, fits: pd.DataFrame, y: str, name: str, norm: LogNorm
) -> None:
    """Over n and N, add contours of equal error, the transition, and a dot for each real fit."""
    plane = rows.pivot(index=y, columns="n_train", values=name)
    assert norm.vmin and norm.vmax
    levels = np.unique([float(f"{v:.2g}") for v in np.geomspace(norm.vmin, norm.vmax, 11)[1:-2]])
    lines = axes.contour(plane.columns, plane.index, plane, levels, colors="white", linewidths=0.5)
    axes.clabel(lines, fmt=percent if is_rate(name) else pretty_number, fontsize="x-small")
    n, features = plane.columns.to_numpy(float), per_frequency(rows).iloc[0]
    if not (rows["features"] == "linear").any():  # Their transition is at the kernel's rank.
        dashes: Any = {"color": MARK, "linewidth": 0.9, "linestyle": (0, (2.5, 1.5))}
        at = n / features / (n if y == "ratio" else 1)
        axes.plot(n, at, label="2" * int(features == 2) + "N = n", **dashes)
    if len(fits):
        dots: Any = {"cmap": COLOUR_MAP, "norm": norm, "edgecolors": MARK, "clip_on": False}
        axes.scatter(fits["n_train"], fits[y], 22, fits[name], zorder=4, **dots)
        axes.plot([], [], "o", color=MARK, fillstyle="none", label="real fit, in the same colours")


def _mark_reach(axes: Axes, fits: pd.DataFrame, x: str) -> None:
    """Show where the real fits end, since they say nothing about the map beyond."""
    words = f"real fits end at {assignment('n_frequencies', fits['n_frequencies'].max())}"
    dashes: Any = {"linewidth": 0.9, "linestyle": (0, (4, 2))}
    axes.axvline(fits[x].max(), color="white", label="_reach", **dashes)
    axes.plot([], [], color=GREY, label=words, **dashes)


def _compare(
    axes: Axes, fits: pd.DataFrame, predicted: pd.DataFrame, keys: list[str], name: str
) -> None:
    """Plot each real fit against its prediction, with the diagonal on which they would agree."""
    pairs = predicted.merge(fits, on=keys, suffixes=("", "_fit"))
    pairs = pairs[pairs[name] > rounding_floor(predicted, name)]
    source = source_title(predicted["source"].iloc[0])
    gap = (pairs[name] / pairs[f"{name}_fit"] - 1).abs().median()
    dots: dict[str, Any] = look(SIMULATION) | ({"markersize": 2} if len(pairs) > CROWDED else {})
    axes.plot(pairs[name], pairs[f"{name}_fit"], **dots)
    ends = pairs[name].min(), pairs[name].max()
    axes.plot(ends, ends, color=look(THEORY)["color"], linewidth=0.8)
    runs, reach = int(fits["runs"].max()), pretty_number(fits["ratio"].max())
    where = f"{len(pairs)} real fits" if "n_train" in keys else f"N/n ≤ {reach} only"
    axes.set(title=f"{where}:\nmedian gap {gap:.1%}", xlabel=source)
    axes.set_ylabel("real fits, " + ("one run" if runs == 1 else f"mean of {runs:,} runs"))
    if len(pairs):
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            log_ticks(axis, 4)
            if is_rate(name):
                axis.set_major_formatter(percent)


def draw_best_penalty(axes: Axes, rows: pd.DataFrame, x: str) -> None:
    """Draw the λ that has the least test MSE at each x."""
    ridge = ridge_of(rows.columns)
    rows = rows[rows["test_mse"].notna().groupby(rows[x]).transform("all")].sort_values(ridge)
    if rows.empty:
        return
    best = rows.groupby(x)[[ridge, "test_mse"]].apply(_best_penalty)
    # If the best λ is on an edge of the grid, the true one may lie beyond. So the line stops there.
    inside = best.between(1.001 * rows[ridge].min(), 0.999 * rows[ridge].max())
    shown = best.where(inside.rolling(3, min_periods=1, center=True).max() > 0)
    style: Any = {
        "color": "#7FE3F5",
        "path_effects": [withStroke(linewidth=2.4, foreground="#1b1035")],
    }
    axes.plot(shown, label=f"{KEYS[ridge].symbol} of least test MSE", **style)
    if not inside.all():
        axes.plot(best[~inside], label=AT_END, clip_on=False, in_layout=False, **style, **END)


def _best_penalty(rows: pd.DataFrame) -> float:
    """Return the λ of least test MSE, refined by a parabola through the three nearest points."""
    x, y = np.log(rows.iloc[:, 0].to_numpy()), rows["test_mse"].to_numpy()
    at = int(y.argmin())
    if at in (0, len(y) - 1):
        return float(np.exp(x[at]))
    a, b, _ = np.polyfit(x[at - 1 : at + 2] - x[at], y[at - 1 : at + 2] - y[at], 2)
    return float(np.exp(x[at] - (b / (2 * a) if a > 0 else 0)))


MOST_PENALTIES = 8
"""The close-up of the transition draws a line for at most this many positive penalties."""


def phase_diagram(rows: pd.DataFrame, plot: Plot) -> Figure:
    """Map the theory's test MSE over N/n and λ, beside det Ω⁻¹, which nears 0 where it peaks."""
    theory = rows[(rows["source"] == THEORY) & (rows["penalty"] > 0) & (rows["ratio"] > 0)]
    at, words = _transition(theory)
    figure, ((left, right),) = panels(1, 2, 3.2, plot.size, width_ratios=[1.4, 1])
    plane: dict[str, Any] = {"table": theory, "x": "ratio", "y": "penalty"}
    draw_plane(left, **plane, value="test_mse").set_label(label("test_mse"))
    bar = draw_plane(right, **plane, value="det_omega_inv", colours="YlGnBu_r", linear=True)
    bar.set_label(label("det_omega_inv"))
    _set_title(left, "Test MSE" + " peaks at the phase transition" * (words != AT_RANK))
    _set_title(right, "det Ω⁻¹ vanishes at the transition")
    draw_best_penalty(left, theory, "ratio")
    for axes in (left, right):
        axes.set(xlabel=label("ratio"), ylabel=label("penalty"), xlim=axes.get_xlim())
        mark(axes, at, words, MARK)
    one_legend(figure)
    return figure


def _transition(theory: pd.DataFrame) -> Landmark:
    """Where the kernel's rank is not known, the transition is read from det Ω⁻¹."""
    closest = theory["ratio"].to_numpy()[theory["det_omega_inv"].argmin()]
    return transition(theory, "ratio") or (closest, AT_RANK)


def _set_title(axes: Axes, title: str) -> None:
    """Wrap a title to fit a panel of either figure, since both have two columns of panels."""
    room = 0.42 * axes.figure.bbox.width / axes.figure.dpi
    axes.set_title(wrapped(title, mpl.rcParams["axes.titlesize"], room))


def phase_transition(rows: pd.DataFrame, plot: Plot) -> Figure:
    """Draw three quantities across the transition, and the peak's height against 1/λ."""
    theory = rows[rows["source"] == THEORY]
    at, words = _transition(theory)
    figure, grid = panels(2, 2, 2.05, plot.size)
    *sweeps, growth = grid.ravel()
    penalties = np.sort(theory.loc[theory["penalty"] > 0, "penalty"].unique())[::-1]
    shown = penalties[:: -(-len(penalties) // MOST_PENALTIES)]
    colours = mpl.colormaps["viridis"](np.linspace(0.9, 0.15, len(shown)))
    looks = {value: {"color": colour} for value, colour in zip(shown, colours, strict=True)}
    looks[0.0] = {"color": "black", "linestyle": (0, (4, 2)), "linewidth": 1}
    delta = "penalty_delta_cos" if "penalty_delta_cos" in theory else "penalty_delta"
    peaked = "coef_norm" if words == AT_RANK else "test_mse"
    titles = {
        delta: "δ is of order 1/λ below the transition only",
        "det_omega_inv": "det Ω⁻¹ closes at the transition",
        peaked: f"So the {label(peaked)} diverges there",
    }
    for axes, (name, title) in zip(sweeps, titles.items(), strict=True):
        for penalty, pen in looks.items():
            if len(line := theory[theory["penalty"] == penalty]):
                axes.plot(line["ratio"], line[name], label=assignment("penalty", penalty), **pen)
        _set_title(axes, title)
        axes.set(xlabel=label("ratio"), ylabel=label(name))
        mark(axes, at, words)
    sweeps[2].set_yscale("log")

    nearest = theory["ratio"].to_numpy()[(theory["ratio"] - at).abs().argmin()]
    peak = theory[(theory["ratio"] == nearest) & (theory["penalty"] > 0)].sort_values("penalty")
    x, y = 1 / peak["penalty"].to_numpy(), peak[peaked].to_numpy()
    power, law = (1 / 4, "∝ 1/∜λ") if words == AT_RANK else (1 / 2, "∝ 1/√λ")
    growth.plot(x, y[0] * (x / x[0]) ** power, color=GREY, linewidth=0.9, label=law, zorder=1)
    tones = [looks.get(penalty, {"color": GREY})["color"] for penalty in peak["penalty"]]
    growth.scatter(x, y, s=16, c=tones, zorder=3)
    growth.set(xscale="log", yscale="log", xlabel="1/λ")
    _set_title(growth, "The peak's growth as λ → 0")
    growth.set_ylabel(f"{label(peaked)} at {assignment('ratio', nearest)}")
    for axis in (sweeps[2].yaxis, growth.xaxis, growth.yaxis):
        log_ticks(axis)
    one_legend(figure)
    return figure
