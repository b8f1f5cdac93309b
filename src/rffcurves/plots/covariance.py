"""The figures of the kinds `marchenko_pastur` and `resolvent`, on a sample covariance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rffcurves.core.describe import label, number
from rffcurves.core.schema.quantities import KERNEL_LIMIT, SIMULATION, THEORY
from rffcurves.core.schema.setups import MarchenkoPastur, Resolvent
from rffcurves.plots.rows import Tables
from rffcurves.plots.series import BARS, HISTOGRAM, draw_values, look
from rffcurves.plots.style import one_legend, wrapped_panels


def _by_size(curves: pd.DataFrame, p: int) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    """Make a panel for each number of rows n, and pair it with its part of `curves`."""
    sizes = curves["n_train"].unique()[::-1]
    figure = wrapped_panels(len(sizes), 3)
    for axes, n in zip(figure.axes, sizes, strict=True):
        axes.set_title(f"n = {n:,} = {number(n / p)}p")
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
