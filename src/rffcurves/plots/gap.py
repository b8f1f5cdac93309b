"""The theory's distance from the real fits, which two curves of errors are too close to show."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rffcurves.core.describe import label
from rffcurves.core.schema.experiment import Plot
from rffcurves.core.schema.quantities import SIMULATION
from rffcurves.plots.landmarks import axis_label
from rffcurves.plots.panel import Curve, choose_colours, percent, value_title
from rffcurves.plots.scales import log_ticks, set_x_scale
from rffcurves.plots.series import BARS, draw_values, look
from rffcurves.plots.style import GREY, one_legend, panels, spread_over_panels
from rffcurves.plots.text import literal


def gap(rows: pd.DataFrame, plot: Plot) -> tuple[Figure, list[str]]:
    """Draw the gap of one fit above that of the mean fit, and return remarks for the title.

    `rows` come from `gaps_to_draw`. Each value of `plot.lines` and `plot.panels` gets a line.
    """
    keys = [*filter(None, [plot.lines]), *plot.panels]
    every = list(rows.sort_values(plot.x).groupby(keys or (lambda _: ())))
    curves = [
        Curve(part, "", SIMULATION, literal(", ".join(map(value_title, keys, values))), "")
        for values, part in spread_over_panels(every)
    ]
    colours, x = choose_colours(curves), np.unique(rows[plot.x].to_numpy(float))
    figure, grid = panels(2, len(plot.y), size=plot.size, sharex=True)
    for name, (single, mean) in zip(plot.y, grid.T, strict=True):
        if (rows[f"{name}_rms"] > 0).any():
            single.set_yscale("log")
            log_ticks(single.yaxis)
        for index, curve in enumerate(curves):
            style = look(SIMULATION, colours[curve.group], index)
            style |= {"linestyle": "-", "linewidth": style["markeredgewidth"]}
            single.plot([], [], label=curve.group, **style)
            for axes, column in ((single, f"{name}_rms"), (mean, name)):
                draw_values(axes, curve.rows, plot.x, column, style, f"_{column} {curve.group}")
        if plot.x == "n_train":
            start = rows.loc[rows["n_train"] == x[0], f"{name}_rms"].median()
            single.plot(x, start * np.sqrt(x[0] / x), ":", color=GREY, label="∝ 1/√n", zorder=1.75)
        mean.axhline(0, color=GREY, linewidth=0.8)
        single.set_title(label(name))
        scale = "linear" if plot.x_scale == "compressed" else plot.x_scale
        set_x_scale(mean, scale, x, knee=1, most=6)
        mean.set_xlabel(literal(axis_label(rows, plot.x)))
        for axes in (single, mean):
            axes.yaxis.set_major_formatter(percent)
    grid[0, 0].set_ylabel("gap of one fit\n(root mean square)")
    grid[1, 0].set_ylabel(f"(theory − mean fit)\n/ mean fit{BARS}")
    one_legend(figure)
    return figure, [f"{len(curves)} of {len(every)} lines"] * (len(curves) < len(every))
