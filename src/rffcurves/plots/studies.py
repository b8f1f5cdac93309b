"""The figures of the kinds of experiment other than `curves`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.base.grid import KERNEL_LIMIT, SIMULATION, THEORY
from rffcurves.experiments.describe import assignment, label, pretty_number
from rffcurves.experiments.setups import GramSpectrum, KernelConvergence, MarchenkoPastur, Resolvent
from rffcurves.plots.panel import BARS, HISTOGRAM, draw_values, has_bars, look, percent
from rffcurves.plots.rows import Tables
from rffcurves.plots.scales import log_ticks, mark, transition
from rffcurves.plots.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    PURPLE,
    RED,
    one_legend,
    panels,
    spread_over_panels,
    wrapped_panels,
)


def _by_size(curves: pd.DataFrame, p: int) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    """Make a panel for each number of rows n, and pair it with its part of `curves`."""
    sizes = curves["n_train"].unique()[::-1]
    figure = wrapped_panels(len(sizes), 3)
    for axes, n in zip(figure.axes, sizes, strict=True):
        axes.set_title(f"n = {n:,} = {pretty_number(n / p)}p")
    tables = [curves[curves["n_train"] == n] for n in sizes]
    return figure, list(zip(figure.axes, tables, strict=True))


def marchenko_pastur(tables: Tables, setup: MarchenkoPastur) -> Figure:
    """Draw the histogram of a sample covariance's eigenvalues, under their limiting density."""
    figure, shown = _by_size(tables["curves"], setup.dimension)
    for axes, rows in shown:
        bars, law = (rows[rows["source"] == source] for source in (SIMULATION, THEORY))
        step = np.ptp(rows["eigenvalue"]) if len(bars) == 1 else bars["eigenvalue"].diff().mean()
        pale = look(SIMULATION)["color"]
        fill = {"color": pale, "alpha": HISTOGRAM, "edgecolor": "white", "linewidth": 0.4}
        axes.bar(bars["eigenvalue"], bars["density"], step, label="sample eigenvalues", **fill)
        draw_values(axes, law, "eigenvalue", "density", look(THEORY), "Marchenko–Pastur law")
        axes.axvline(1, label="population eigenvalue", **look(KERNEL_LIMIT))
        axes.set(xlabel="eigenvalue of XᵀX/n", ylabel="density")
        axes.set_ylim(0, 1.15 * bars["density"].max())
    one_legend(figure)
    return figure


def resolvent(tables: Tables, setup: Resolvent) -> Figure:
    """Draw aᵀ(XᵀX/n + λI)⁻¹a against λ, as simulated and as predicted in two ways."""
    figure, shown = _by_size(tables["curves"], setup.dimension)
    for axes, rows in shown:
        for source, like, words in (
            (SIMULATION, SIMULATION, SIMULATION + BARS),
            (THEORY, THEORY, THEORY),
            ("classical", KERNEL_LIMIT, "classical, 1/(1 + λ)"),
        ):
            series = rows[rows["source"] == source]
            draw_values(axes, series, "penalty", "quadratic_form", look(like), words)
        axes.set(xlabel=label("penalty"), ylabel="aᵀQa")
    one_legend(figure)
    return figure


ORANGE = COLOURS[4]


def kernel_convergence(tables: Tables, setup: KernelConvergence) -> Figure:
    figure, ((left, middle, right),) = panels(1, 3, 2.6)
    curves = tables["curves"]
    if "trace" in curves:
        curves = curves.assign(noise=curves["trace_sem"] * np.sqrt(setup.runs) / curves["trace"])
    fixed = f"normal rows, p = {min(setup.n_train):,}"
    for axes, name, words, colour, shape in (
        (left, "relative_error", "relative spectral error", BLUE, "o-"),
        (left, "largest_entry", "largest entry", GREEN, "^-"),
        (middle, "kernel_limit_trace_gap", "from the kernel limit", "black", "s-"),
        (middle, "theory_trace_gap", "from Theorem 1", RED, "D-"),
        (middle, "noise", "from the mean of the runs", GREY, ".:"),
        (right, "theory_trace_gap", "the data", RED, "D-"),
        (right, "fixed_columns_trace_gap", fixed, PURPLE, "v-"),
        (right, "growing_columns_trace_gap", "normal rows, p = n", ORANGE, "P-"),
    ):
        if name in curves:
            axes.plot(curves["n_train"], curves[name], shape, label=words, color=colour, ms=3.4)
    left.set(title="ΣΣᵀ/N against the kernel", ylabel="error")
    middle.set_title(f"tr Q/n at λ = {pretty_number(setup.penalty[0])}")
    middle.set_ylabel("gap of one run (root mean square)")
    right.set(title="Theorem 1 on p columns", ylabel=middle.get_ylabel())
    for axes in figure.axes:
        axes.set(xscale="log", yscale="log")
        axes.set_xlabel(f"rows n, with N = {pretty_number(setup.ratio[0])}n")
        log_ticks(axes.xaxis)
        log_ticks(axes.yaxis)
        if axes is not left:
            axes.yaxis.set_major_formatter(percent)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22))
    return figure


def gram_spectrum(tables: Tables, setup: GramSpectrum) -> Figure:
    """Draw a histogram under the predicted density for each N, then the lower edge along N/n."""
    curves, edges = tables["curves"], tables["edges"]
    edges = edges.assign(features=setup.model.map_class.name)
    found = transition(edges, "ratio")
    assert found
    sizes = spread_over_panels(setup.n_frequencies, beside=1)
    figure = wrapped_panels(len(sizes) + 1, 2 if len(sizes) == 3 else 3)
    for axes, N in zip(figure.axes, sizes, strict=False):
        _draw_density(axes, curves[curves["n_frequencies"] == N])
        axes.set_xlim(curves["bar_start"].min() / 1.5, curves["bar_end"].max() * 1.5)
        side = np.sign(round(N - found[0] * setup.n_train[0], 3))
        where = {-1: "below", 0: "at", 1: "above"}[side]
        axes.set_title(f"{assignment('n_frequencies', N)}, {where} {found[1]}")
    _draw_edge(figure.axes[-1], edges)
    mark(figure.axes[-1], *found)
    one_legend(figure)
    return figure


def _draw_density(axes: Axes, rows: pd.DataFrame) -> None:
    """On a logarithmic axis, it is the share in each decade whose areas can be compared."""
    bars, law = (rows[rows["source"] == source] for source in (SIMULATION, THEORY))
    ends = np.r_[bars["bar_start"], bars["bar_end"].iloc[-1]]
    heights = bars["density"].to_numpy() * np.diff(ends) / np.diff(np.log10(ends))
    axes.stairs(heights, ends, fill=True, label="real features", color="C0", alpha=HISTOGRAM)
    law = law[law["eigenvalue"] > 0]
    per_decade = np.log(10) * law["eigenvalue"] * law["density"]
    axes.plot(law["eigenvalue"], per_decade, label=THEORY, linewidth=0.9, **look(THEORY))
    axes.set(xscale="log", ylim=(0, 1.2 * max(heights)))
    axes.set(xlabel="eigenvalue of ΣΣᵀ/n", ylabel="share per decade")
    log_ticks(axes.xaxis, 6)


def _draw_edge(axes: Axes, edges: pd.DataFrame) -> None:
    axes.set(xscale="log", yscale="log", title="The lower edge")
    axes.set(xlabel=label("ratio"), ylabel="least eigenvalue above 0")
    law, fits = (edges[edges["source"] == source] for source in (THEORY, SIMULATION))
    words = "real features" + BARS * has_bars(fits, "lower_edge")
    draw_values(axes, law, "ratio", "lower_edge", look(THEORY), THEORY)
    draw_values(axes, fits, "ratio", "lower_edge", look(SIMULATION), words)
    for axis in (axes.xaxis, axes.yaxis):
        log_ticks(axis, 6)
