"""The figures of the kinds of experiment other than `curves`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator, ScalarFormatter

from rffcurves.plots.series import LOOKS, draw_series
from rffcurves.plots.style import BLUE, GREY, LABELS, log_ticks, number, one_legend, panels


def _by_size(curves: pd.DataFrame, p: int) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    sizes = curves["n_train"].unique()[::-1]
    rows = -(-len(sizes) // 3)
    figure, grid = panels(rows, -(-len(sizes) // rows), 2.3)
    for axes in grid.ravel()[len(sizes) :]:
        axes.remove()
    for axes, n in zip(figure.axes, sizes, strict=True):
        axes.set_title(f"n = {n:,} = {number(n / p)}p")
    tables = [curves[curves["n_train"] == n] for n in sizes]
    return figure, list(zip(figure.axes, tables, strict=True))


def marchenko_pastur(curves: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    figure, shown = _by_size(curves, settings["dimension"])
    for axes, rows in shown:
        bars, law = (rows[rows["source"] == source] for source in ("simulation", "theory"))
        step = np.ptp(rows["eigenvalue"]) if len(bars) == 1 else bars["eigenvalue"].diff().mean()
        look = {"color": BLUE, "alpha": 0.45, "edgecolor": "white", "linewidth": 0.4}
        axes.bar(bars["eigenvalue"], bars["density"], step, label="sample eigenvalues", **look)
        draw_series(axes, law, "eigenvalue", "density", "theory", 0, "Marchenko–Pastur law")
        axes.axvline(1, label="population eigenvalue", **LOOKS["kernel_limit"][0])
        axes.set(xlabel="eigenvalue of XᵀX/n", ylabel="density")
        axes.set_ylim(0, 1.15 * bars["density"].max())
    one_legend(figure, figure.axes)
    return figure


def resolvent(curves: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    figure, shown = _by_size(curves, settings["dimension"])
    for axes, rows in shown:
        for source, look, label in (
            ("simulation", "simulation", "simulation"),
            ("theory", "theory", "theory"),
            ("classical", "kernel_limit", "classical, 1/(1 + λ)"),
        ):
            series = rows[rows["source"] == source]
            draw_series(axes, series, "penalty", "quadratic_form", look, 0, label)
        axes.set(xlabel=LABELS["penalty"], ylabel="aᵀQa")
        axes.grid()
    one_legend(figure, figure.axes)
    return figure


def kernel_convergence(curves: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    figure, ((left, right),) = panels(1, 2, 2.3)
    n = curves["n_train"]
    for index, name in enumerate(("spectral_norm", "largest_entry")):
        draw_series(left, curves, "n_train", name, "simulation", index, name.replace("_", " "))
        left.plot(n, curves[name], color=LOOKS["simulation"][index]["color"], linewidth=0.7)
    left.set(title="The Gram matrix minus the kernel", ylabel="size of ΣΣᵀ/N − K")
    for name, label, look in (
        ("kernel_limit_error", "kernel limit", LOOKS["kernel_limit"][0]),
        ("theory_error", "Theorem 1", LOOKS["theory"][0]),
        ("monte_carlo_floor", "Monte Carlo floor", {"color": GREY, "linestyle": ":"}),
    ):
        right.plot(n, curves[name], label=label, marker=".", markersize=4, **look)
    right.set_title(f"The mean resolvent at λ = {number(settings['penalty'][0])}")
    right.set_ylabel("‖mean Q − prediction‖")
    for axes in (left, right):
        axes.set(xscale="log", yscale="log")
        axes.set_xlabel(f"training samples n, with N = {number(settings['ratio'][0])}n")
        axes.xaxis.set_major_locator(FixedLocator(n.tolist(), nbins=6))
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
        log_ticks(axes.yaxis)
        axes.grid()
    one_legend(figure, figure.axes)
    return figure


STUDIES: dict[str, Callable[[pd.DataFrame, dict[str, Any]], Figure]] = {
    study.__name__: study for study in (marchenko_pastur, resolvent, kernel_convergence)
}
