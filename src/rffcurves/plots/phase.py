"""The phase diagram, and the phase transition up close."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.core.describe import assignment, label
from rffcurves.core.schema.experiment import Plot
from rffcurves.core.schema.quantities import THEORY
from rffcurves.plots.landmarks import AT_RANK, Landmark, mark, transition
from rffcurves.plots.maps import MARK, draw_best_penalty, draw_plane
from rffcurves.plots.scales import log_ticks
from rffcurves.plots.style import GREY, one_legend, panels
from rffcurves.plots.text import wrapped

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
        for penalty, look in looks.items():
            if len(line := theory[theory["penalty"] == penalty]):
                axes.plot(line["ratio"], line[name], label=assignment("penalty", penalty), **look)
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
