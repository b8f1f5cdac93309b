"""The figures of the two studies on Gaussian data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rffcurves.core.setups import MarchenkoPastur, Resolvent
from rffcurves.plots.series import LOOKS, draw_series
from rffcurves.plots.style import BLUE, LABELS, number, one_legend, panels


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


def marchenko_pastur(curves: pd.DataFrame, setup: MarchenkoPastur) -> Figure:
    figure, shown = _by_size(curves, setup.dimension)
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


def resolvent(curves: pd.DataFrame, setup: Resolvent) -> Figure:
    figure, shown = _by_size(curves, setup.dimension)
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
