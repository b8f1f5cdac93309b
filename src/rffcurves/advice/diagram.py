"""What the theory predicted or the search measured on a user's data, with the advice marked."""

from dataclasses import replace
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from rffcurves.advice.findings import AdviceFields, ModelName
from rffcurves.experiments.describe import pretty_number
from rffcurves.plots.maps import draw_plane
from rffcurves.plots.scales import log_ticks
from rffcurves.plots.style import BLUE, GREEN, GREY, PURPLE, RED, one_legend, panels

HEADROOM = 4
"""The colour scale ends at this many times the error of guessing the mean."""
OTHERS: dict[ModelName, tuple[str, str, str]] = {
    "guessing": (GREY, "-.", "guessing the mean"),
    "linear": ("black", ":", "a linear model"),
    "boosting": (GREEN, "--", "gradient boosting"),
}
"""The colour, dashes and label of each model that is drawn as a level."""
STAR: dict[str, Any] = {
    "marker": "*",
    "markersize": 12,
    "color": "#F0E442",
    "markeredgecolor": "black",
    "markeredgewidth": 0.7,
    "linestyle": "none",
    "clip_on": False,
    "zorder": 5,
}


def advice_diagram(advice: AdviceFields) -> Figure:
    if "gamma" in advice.plane:  # The theory's map is at one gamma, and has no such column.
        return _search_diagram(*_in_short_numbers(advice, typical=advice.simulated_mse))
    return _phase_diagram(*_in_short_numbers(advice, typical=advice.baseline_mse))


def _search_diagram(advice: AdviceFields, unit: str) -> Figure:
    """Draw the measured error against each of the three settings."""
    figure, (axes,) = panels(1, 3, 2.6)
    figure.suptitle(f"RBFSampler + Ridge: real fits on {advice.training_rows:,} training rows")
    (by_size, by_gamma, by_alpha), plane = axes, advice.plane
    best = plane.groupby(["n_components", "gamma"])["predicted_mse"].min()
    path = best.groupby("n_components").min()
    by_size.plot(path, color=BLUE, linewidth=1)
    shades = colormaps["Blues"](np.linspace(0.4, 1, len(path)))
    for size, error, shade in zip(path.index.tolist(), path, shades, strict=True):
        style: dict[str, Any] = {"color": shade, "marker": "o", "markersize": 3}
        by_size.plot(size, error, **style)
        by_gamma.plot(best.loc[size], label=f"{size:,} features", **style)
        gamma = advice.gamma if size == advice.n_components else best.loc[size].idxmin()
        trial = plane[(plane["n_components"] == size) & (plane["gamma"] == gamma)]
        by_alpha.plot(trial["alpha"], trial["predicted_mse"], **style)

    shown = list(path)
    if advice.n_components:
        shown += filter(None, [advice.simulated_mse, advice.nystroem_mse])
    low, high = min(*shown, *(each.mse for each in advice.comparison.values())), max(shown)
    # The worst settings are cut off, so that the differences among the good ones can be seen.
    top = high * max((high / min(shown)) ** 0.4, 1.1)
    _mark_others(by_size, advice, top)
    titles = ("At the best gamma and alpha", "At the best alpha", "At the best gamma")
    chosen = {"n_components": advice.n_components, "gamma": advice.gamma, "alpha": advice.alpha}
    for panel, name, title in zip(axes, chosen, titles, strict=True):
        if advice.n_components:
            panel.plot(chosen[name], advice.simulated_mse, label="the best settings", **STAR)
        panel.set(xscale="log", yscale="log", xlabel=name, title=title)
        panel.set_ylim(max(low / (top / low) ** 0.06, 1e-300), top)
        log_ticks(panel.xaxis, 5)
        log_ticks(panel.yaxis, 6)
        panel.tick_params(labelleft=panel is by_size)
    labelled = path.index[:: 1 + len(path) // 7]
    by_size.set_xticks(labelled, [f"{size:,}" for size in labelled])
    by_size.set(ylabel=f"validation MSE{unit}")
    one_legend(figure, [by_gamma, by_size])
    return figure


def _mark_others(axes: Axes, advice: AdviceFields, top: float) -> None:
    """Mark the other models whose errors are under `top`."""
    for name, (colour, dashes, label) in OTHERS.items():
        if (errors := advice.comparison.get(name)) and errors.mse < top:
            axes.axhline(errors.mse, color=colour, linestyle=dashes, linewidth=0.9, label=label)
    if advice.nystroem_mse is not None:
        point = advice.n_components, advice.nystroem_mse
        axes.plot(*point, "D", color=PURPLE, markersize=4, zorder=6, label="Nystroem")


def _phase_diagram(advice: AdviceFields, unit: str) -> Figure:
    """Draw the predicted error over sizes and penalties, and two paths across it."""
    figure, ((left, right),) = panels(1, 2, 3.3, width_ratios=[1.15, 1])
    rows, gamma = advice.training_rows, pretty_number(advice.gamma)
    figure.suptitle(f"RBFSampler + Ridge on {rows:,} training rows, at gamma = {gamma}")
    errors = advice.plane.pivot(index="n_components", columns="alpha", values="predicted_mse")
    _map(left, errors, advice)
    _paths(right, errors, advice)
    left.set(title=f"Predicted validation MSE{unit}", ylabel="alpha")
    right.set(title="At the best alpha, and at a small one", ylabel=f"validation MSE{unit}")
    for axes in (left, right):
        axes.set(xlabel="n_components", xlim=(1, errors.index[-1]))
        log_ticks(axes.xaxis, 7)
        peak = advice.distinct_training_rows
        label = f"{peak:,} distinct training rows"
        axes.axvline(peak, color="#999999", linewidth=0.9, linestyle=":", label=label)
    _mark_advice(left, right, advice)
    _mark_range(left, right, advice, errors.index[-1])
    one_legend(figure, [right, left])
    return figure


def _in_short_numbers(advice: AdviceFields, typical: float) -> tuple[AdviceFields, str]:
    """Divide very large or small errors by a power of ten, so that the ticks stay short.

    Returns the new advice, and the words that an axis label must add.
    """
    if 0.01 <= typical < 1e5 or not typical:
        return advice, ""
    unit = 10.0 ** floor(log10(typical))
    scaled = replace(
        advice,
        predicted_mse=advice.predicted_mse / unit,
        simulated_mse=advice.simulated_mse / unit,
        baseline_mse=advice.baseline_mse / unit,
        nystroem_mse=advice.nystroem_mse and advice.nystroem_mse / unit,
        comparison={k: replace(each, mse=each.mse / unit) for k, each in advice.comparison.items()},
        plane=advice.plane.assign(predicted_mse=advice.plane["predicted_mse"] / unit),
    )
    return scaled, f", in units of {pretty_number(unit)}"


def _map(axes: Axes, errors: pd.DataFrame, advice: AdviceFields) -> None:
    """Colour the plane by its error, and draw the best alpha at each size over it."""
    plane, values = advice.plane, advice.plane["predicted_mse"]
    span = values[values > 0].min(), min(values.max(), HEADROOM * advice.baseline_mse)
    draw_plane(axes, plane, x="n_components", y="alpha", value="predicted_mse", span=span)
    outline = [withStroke(linewidth=2.6, foreground="white")]
    axes.plot(errors.idxmin(axis=1), color=BLUE, path_effects=outline)
    axes.set(ylim=errors.columns[[0, -1]])


def _paths(axes: Axes, errors: pd.DataFrame, advice: AdviceFields) -> None:
    """Draw the error against the size, once at the best alpha and once at the smallest."""
    best, unpenalised = errors.min(axis=1), errors.iloc[:, 0]
    axes.plot(best, color=BLUE, label="the best alpha for each size", zorder=3)
    axes.plot(unpenalised, color=RED, label=f"a small alpha, {pretty_number(advice.avoid_alpha)}")
    axes.set(xscale="log", yscale="log")
    shown = [best.min(), unpenalised.max(), *(each.mse for each in advice.comparison.values())]
    low, high = min(shown), max(shown)
    _mark_others(axes, advice, np.inf)
    margin = max((high / low) ** 0.06, 1.05)
    axes.set_ylim(low / margin, high * margin)
    log_ticks(axes.yaxis, 6)


def _mark_advice(left: Axes, right: Axes, advice: AdviceFields) -> None:
    if not (size := advice.n_components) or advice.alpha is None:
        right.plot([], [], " ", label="no clear gain over guessing")
        return
    label = f"chosen: {size:,} at alpha = {pretty_number(advice.alpha)}"
    left.plot(size, advice.alpha, **STAR)
    right.plot(size, advice.predicted_mse, label=label, **STAR)
    right.plot(size, advice.simulated_mse, "k.", markersize=4, zorder=7, label="real fits")


def _mark_range(left: Axes, right: Axes, advice: AdviceFields, edge: int) -> None:
    """Mark the sizes to avoid on both panels, up to the `edge` of the axis."""
    if not advice.avoid:
        return
    low, high = advice.avoid
    sizes = f"{low:,} to {high:,}" if high else f"{low:,} or more"
    ends = low, min(high or edge, edge)
    right.axvspan(
        *ends, color=RED, alpha=0.13, linewidth=0, label=f"avoid at the small alpha: {sizes}"
    )
    outline = [withStroke(linewidth=5, foreground="white")]
    bar: dict[str, Any] = {"linewidth": 3, "clip_on": False, "path_effects": outline}
    left.plot(ends, [advice.avoid_alpha] * 2, color=RED, zorder=4, solid_capstyle="butt", **bar)
