"""Maps of the (N, λ) plane, and the phase transition up close."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from rffcurves.plots.series import SOURCES, ZERO
from rffcurves.plots.style import (
    GREY,
    LABELS,
    log_ticks,
    mark_transition,
    number,
    one_legend,
    panels,
)

LEVELS = 28
MOST_LINES = 8


def draw_plane(
    axes: Axes,
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    value: str,
    label: str,
    colours: str = "magma",
    span: tuple[float, float] | None = None,
) -> None:
    """Fill log-log axes with contours of `value`, and add a colour bar.

    `span` is the range of the colours. By default it leaves out the top 1%, the tip of the peak.
    """
    plane = table[(table[x] > 0) & (table[y] > 0)].pivot(index=y, columns=x, values=value)
    values = plane.to_numpy()
    low, high = span or _span(values)
    high = max(high, 1.01 * low)
    below, above = bool(values.min() < low), bool(values.max() > high)
    filled = axes.contourf(
        plane.columns,
        plane.index,
        np.clip(values, low / 2, high * 2),
        levels=np.geomspace(low, high, LEVELS + 1),
        norm=LogNorm(low, high),
        cmap=colours,
        extend=("neither", "min", "max", "both")[below + 2 * above],
    )
    filled.set_edgecolor("face")  # No hairlines between the bands in a PDF.
    filled.set_linewidth(0.2)
    axes.set(xscale="log", yscale="log")
    axes.spines[:].set_visible(False)
    bar = axes.figure.colorbar(filled, ax=axes, label=label, pad=0.02, aspect=28)
    bar.ax.spines[:].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis, bar.ax.yaxis):
        log_ticks(axis, 6)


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
            draw_plane(axes, rows, x=x, y=y, value=name, label="", span=span)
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


def phase_diagram(curves: pd.DataFrame, width: int) -> Figure:
    theory = curves[
        (curves["source"] == "theory") & (curves["penalty"] > 0) & (curves["ratio"] > 0)
    ]
    figure, ((left, right),) = panels(1, 2, 3.1, sharey=True, width_ratios=[1.45, 1])
    plane: dict[str, Any] = {"table": theory, "x": "ratio", "y": "penalty"}
    draw_plane(left, **plane, value="test_mse", label="")
    draw_plane(right, **plane, value="det_omega_inv", label="", colours="YlGnBu_r", span=None)
    left.set(title="Test MSE: the peak of double descent", ylabel=LABELS["penalty"])
    right.set(title="det Ω⁻¹: it vanishes at the peak")

    best = theory.groupby("ratio").apply(_best_penalty)
    outline = [withStroke(linewidth=2.8, foreground="#222222")]
    left.plot(best, color="white", linewidth=1.5, path_effects=outline, label="best λ for each N")
    for axes in (left, right):
        axes.set(xlabel="frequencies for each training sample, N/n", xlim=axes.get_xlim())
        mark_transition(axes, 1 / width, width)
    left.lines[-1].set_color("#bbbbbb")
    one_legend(figure, [left, right])
    return figure


def _best_penalty(rows: pd.DataFrame) -> float:
    """The λ of least test MSE, between grid points by a parabola through the nearest three."""
    x, y = np.log(rows["penalty"].to_numpy()), rows["test_mse"].to_numpy()
    at = int(y.argmin())
    if at in (0, len(y) - 1):
        return float(np.exp(x[at]))
    a, b, _ = np.polyfit(x[at - 1 : at + 2] - x[at], y[at - 1 : at + 2] - y[at], 2)
    return float(np.exp(x[at] - (b / (2 * a) if a > 0 else 0)))


def phase_transition(curves: pd.DataFrame, width: int) -> Figure:
    theory = curves[curves["source"] == "theory"]
    figure, grid = panels(2, 2, 2.05)
    *sweeps, growth = grid.ravel()
    penalties = np.sort(theory.loc[theory["penalty"] > 0, "penalty"].unique())[::-1]
    shown = penalties[:: -(-len(penalties) // MOST_LINES)]
    colours = colormaps["viridis"](np.linspace(0.9, 0.15, len(shown)))
    looks = {value: {"color": colour} for value, colour in zip(shown, colours, strict=True)}
    looks[0.0] = {"color": "black", "linestyle": (0, (4, 2)), "linewidth": 1}
    titles = {
        "penalty_delta_cos": "δ is of order 1/λ below the transition only",
        "det_omega_inv": "det Ω⁻¹ closes at the transition",
        "test_mse": "So the test error diverges there",
    }
    for axes, (name, title) in zip(sweeps, titles.items(), strict=True):
        for penalty, look in looks.items():
            if len(rows := theory[theory["penalty"] == penalty]):
                label = f"λ = {number(penalty)}" + ("" if penalty else ", exact")
                axes.plot(rows["ratio"], rows[name], label=label, **look)
        axes.set(title=title, xlabel=LABELS["ratio"], ylabel=LABELS[name])
        mark_transition(axes, 1 / width, width)
    sweeps[2].set_yscale("log")

    nearest = theory["ratio"].to_numpy()[(theory["ratio"] - 1 / width).abs().argmin()]
    peak = theory[(theory["ratio"] == nearest) & (theory["penalty"] > 0)].sort_values("penalty")
    x, y = 1 / peak["penalty"].to_numpy(), peak["test_mse"].to_numpy()
    growth.plot(x, y[0] * np.sqrt(x / x[0]), color=GREY, linewidth=0.9, label="∝ 1/√λ", zorder=1)
    tones = [looks.get(penalty, {"color": GREY})["color"] for penalty in peak["penalty"]]
    growth.scatter(x, y, s=16, c=tones, zorder=3)
    growth.set(xscale="log", yscale="log", xlabel="1/λ", title="The peak's growth as λ → 0")
    growth.set_ylabel(f"test MSE at N/n = {number(nearest)}")
    for axis in (sweeps[2].yaxis, growth.xaxis, growth.yaxis):
        log_ticks(axis)
    for axes in grid.ravel():
        axes.grid()
    one_legend(figure, grid.ravel())
    return figure
