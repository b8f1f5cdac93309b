"""Drawing one source's values of one quantity. The paper's colours are kept."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rffcurves.plots.style import BLUE, GREEN, RED

SOURCES = {"simulation": "simulation", "theory": "theory", "kernel_limit": "kernel limit"}
# A source has a family of colours, and a quantity has a shape too, so that grey print works.
LOOKS: dict[str, list[dict[str, Any]]] = {
    "simulation": [
        {"color": colour, "marker": marker}
        for colour, marker in ((BLUE, "o"), (GREEN, "^"), ("#332288", "s"), ("#56B4E9", "D"))
    ],
    "theory": [
        {"color": RED},
        {"color": "#882255", "linestyle": (0, (5, 1, 1, 1))},
        {"color": "#E69F00"},
        {"color": "#CC79A7", "linestyle": (0, (1, 1))},
    ],
    "kernel_limit": [
        {"color": colour, "linestyle": (0, dashes), "linewidth": 1}
        for colour, dashes in (
            *(("black", (4, 2)), ("#888888", (2, 2))),
            *(("black", (7, 2)), ("#888888", (1, 2))),
        )
    ],
}
MOST_MARKERS = 40
ZERO = 1e-12
"""Errors under this are rounding, and have no place on a log axis."""


def draw_series(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, source: str, index: int, label: str
) -> None:
    """`index` counts the figure's quantities. Simulated points get bars of two standard errors."""
    values = rows[y].to_numpy(dtype=float)
    shown = np.isfinite(values) & (values > ZERO if axes.get_yscale() == "log" else True)
    values, look = np.where(shown, values, np.nan), LOOKS[source][index]
    if source != "simulation":
        lone: dict[str, Any] = {"marker": "_", "markersize": 14} if shown.sum() == 1 else {}
        axes.plot(rows[x], values, label=label, zorder=2, **look, **lone)
        return
    errors = 2 * rows[f"{y}_sem"]
    axes.errorbar(
        rows[x],
        values,
        errors if errors.notna().any() else None,
        label=label + " ± 2 s.e." * bool(errors.notna().any()),
        linestyle="none",
        markersize=3.4 if len(rows) <= MOST_MARKERS else 2.2,
        markerfacecolor="none",
        markeredgewidth=0.8 if len(rows) <= MOST_MARKERS else 0.6,
        elinewidth=0.7,
        zorder=3,
        **look,
    )


def draw_published(axes: Axes, rows: pd.DataFrame, x: str, source: str, label: str) -> None:
    marker = {"simulation": "x", "theory": "+", "kernel_limit": "1"}[source]
    look: dict[str, Any] = {"marker": marker, "markersize": 4.2, "markeredgewidth": 0.6}
    axes.plot(rows[x], rows["value"], color="black", linestyle="", label=label, zorder=4, **look)
