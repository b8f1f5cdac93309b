"""From the tables of an experiment to the one table that its figure draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.core.experiment import Member, Plot
from rffcurves.core.model import WIDTHS
from rffcurves.core.quantities import SIMULATION
from rffcurves.core.setups import Curves
from rffcurves.plots.panel import BEST

Tables = Mapping[str, pd.DataFrame]


def rows_to_draw(tables: Tables, members: Sequence[Member], plot: Plot) -> pd.DataFrame:
    """Gather the rows of a figure into one table.

    The predictions come from the dense table, if it has more points along the figure's x axis. The
    rows at the best penalty are added if the plot asks for them. The table also gains the column
    `width`, which `draw_panel` needs to mark the transition.
    """
    setup = members[0].setup
    assert isinstance(setup, Curves)
    rows = curves = tables["curves"]
    keys = [*filter(None, [plot.lines]), *plot.panels]
    dense_axes = ("penalty",) if setup.dense == "penalty" else ("n_frequencies", "ratio")
    if "dense" in tables and (plot.x in dense_axes or plot.style != "lines"):
        rows = pd.concat([tables["dense"], curves[curves["source"] == SIMULATION]])
    if plot.best and plot.style == "lines":
        best = tables["best"]
        for key in {"n_frequencies", "ratio"} & set(keys):  # Without the dense values of N.
            best = best[best[key].isin(curves[key].unique())]
        rows = pd.concat([rows, best.assign(penalty=BEST)])
    if plot.ratios and "ratio" in keys:
        rows = _at_given_ratios(rows, plot.ratios, rounded=SIMULATION in setup.sources)
    width = rows["features"].map(WIDTHS) if "features" in rows else setup.model.width
    return rows.assign(width=width).reset_index(drop=True)


def _at_given_ratios(rows: pd.DataFrame, ratios: Sequence[float], rounded: bool) -> pd.DataFrame:
    """Label rows with the N/n that was asked for.

    N was rounded to a whole number, so the true N/n differs a little from one n to the next.
    """
    parts = []
    for ratio in ratios:
        sizes = (ratio * rows["n_train"]).round(9)
        same = np.isclose(rows["n_frequencies"], sizes.round() if rounded else sizes, rtol=1e-9)
        parts.append(rows[same].assign(ratio=ratio))
    return pd.concat(parts)


def select(table: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows that have the values in `where`. Keys that are not columns are ignored."""
    for key, value in where.items():
        if key in table and pd.api.types.is_float_dtype(table[key]) and not isinstance(value, str):
            table = table[np.isclose(table[key], value, rtol=1e-11, atol=0)]
        elif key in table:
            table = table[table[key] == value]
    return table
