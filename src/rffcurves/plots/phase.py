"""The phase diagram, and the phase transition up close."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from rffcurves.plots.maps import draw_plane
from rffcurves.plots.style import (
    GREY,
    LABELS,
    log_ticks,
    mark_transition,
    number,
    one_legend,
    panels,
)

MOST_LINES = 8


def phase_diagram(curves: pd.DataFrame, width: int) -> Figure:
    theory = curves[
        (curves["source"] == "theory") & (curves["penalty"] > 0) & (curves["ratio"] > 0)
    ]
    figure, ((left, right),) = panels(1, 2, 3.2, sharey=True, width_ratios=[1.5, 1])
    plane: dict[str, Any] = {"table": theory, "x": "ratio", "y": "penalty"}
    draw_plane(left, **plane, value="test_mse")
    draw_plane(right, **plane, value="det_omega_inv", colours="YlGnBu_r", linear=True)
    left.set(title="Test MSE peaks at the phase transition", ylabel=LABELS["penalty"])
    right.set(title="where det Ω⁻¹ vanishes")

    best = theory.groupby("ratio").apply(_best_penalty)
    # Along an edge of the grid the best λ is unknown, so the line only runs up to it.
    inside = best.between(1.001 * theory["penalty"].min(), 0.999 * theory["penalty"].max())
    best = best.where(inside.rolling(3, min_periods=1, center=True).max() > 0)
    outline = [withStroke(linewidth=2.4, foreground="#1b1035")]
    left.plot(best, color="#7FE3F5", path_effects=outline, label="best λ for each N")
    for axes in (left, right):
        axes.set(xlabel="frequencies per training sample, N/n", xlim=axes.get_xlim())
        mark_transition(axes, 1 / width, width)
        axes.lines[-1].set_ydata([0.55, 1])  # Lower down, it would hide the peak.
    left.lines[-1].set_color("white")
    _name_regimes(left, 1 / width)
    one_legend(figure, [left, right])
    return figure


def _name_regimes(axes: Axes, transition: float) -> None:
    low, high = axes.get_xlim()
    at = np.log(transition / low) / np.log(high / low)
    if 0.35 < at < 0.65:
        look: dict[str, Any] = {"color": "white", "ha": "center", "fontsize": 7.5}
        for x, text in ((at / 2 - 0.02, "fewer"), ((1 + at) / 2, "more")):
            words = f"{text} features\nthan samples"
            axes.text(x, 0.05, words, transform=axes.transAxes, **look)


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
