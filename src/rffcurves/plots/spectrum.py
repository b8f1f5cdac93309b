"""The figure of an experiment of kind `gram_spectrum`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffcurves.core.describe import assignment, label
from rffcurves.core.schema.quantities import SIMULATION, THEORY
from rffcurves.core.schema.setups import GramSpectrum
from rffcurves.plots.landmarks import mark, transition
from rffcurves.plots.rows import Tables
from rffcurves.plots.scales import log_ticks
from rffcurves.plots.series import BARS, HISTOGRAM, draw_values, has_bars, look
from rffcurves.plots.style import one_legend, spread_over_panels, wrapped_panels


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
