"""An experiment's figure, from its tables and its `Plot`.

The members of an experiment are the setups of its sweep, or else its one setup.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rffcurves.base.errors import InputError
from rffcurves.experiments.describe import figure_title
from rffcurves.experiments.experiment import Member, Plot
from rffcurves.experiments.setups import Curves
from rffcurves.plots.lines import both_ways, gap, lines
from rffcurves.plots.maps import maps, phase_diagram, phase_transition
from rffcurves.plots.panel import BEST, value_title
from rffcurves.plots.rows import Tables, gaps_to_draw, published_to_draw, rows_to_draw
from rffcurves.plots.studies import gram_spectrum, kernel_convergence, marchenko_pastur, resolvent
from rffcurves.plots.style import print_style, save, set_title

STUDIES: dict[str, Callable[[Tables, Any], Figure]] = {
    each.__name__: each for each in (marchenko_pastur, resolvent, kernel_convergence, gram_spectrum)
}
"""The figure of each kind of experiment other than `curves`."""


def save_figure(
    tables: Tables,
    members: Sequence[Member],
    plot: Plot,
    to: Iterable[str],
    note: str | None = None,
) -> None:
    with print_style():
        save(draw_figure(tables, members, plot, note=note), *to)


def draw_figure(
    tables: Tables,
    members: Sequence[Member],
    plot: Plot,
    published: pd.DataFrame | None = None,
    paper: str = "published",
    note: str | None = None,
) -> Figure:
    """Return the figure. Call this inside `print_style`.

    `published` holds points to lay over it, which the legend credits to `paper`. It has the columns
    `source`, `quantity` and `value`, with any axes and swept keys. A `penalty` of "best" puts a
    point on the curve of `plot.best`, and an `outcome` of "fails" or "unchecked" marks it. A figure
    with points is always one of lines, with every quantity that they have, and only the panels that
    they fall in.

    `note` is a warning to the reader. It stands under the title, even if that is empty.
    """
    setups, remarks = [member.setup for member in members], list[str]()
    if not isinstance(setups[0], Curves):
        figure = STUDIES[setups[0].kind](tables, setups[0])
    else:
        if published is not None:
            plot = replace(plot, style="lines", y=(*plot.y, *published["quantity"].unique()))
            at_best = plot.best in published and (published[plot.best] == BEST).all()
            if plot.best and not at_best and plot.best not in (plot.lines, *plot.panels):
                plot = replace(plot, panels=(*plot.panels, plot.best))
        rows = rows_to_draw(tables, members, plot)
        plot = replace(plot, y=_quantities(plot.y, rows))
        if plot.style == "lines":
            points = None if published is None else published_to_draw(published, rows, plot)
            figure, remarks = lines(rows, plot, points, paper)
        elif plot.style == "both_ways":
            figure = both_ways(tables, members, plot)
        elif plot.style == "gap":
            figure, remarks = gap(gaps_to_draw(tables, members, plot), plot)
        else:
            draw = {"phase_diagram": phase_diagram, "phase_transition": phase_transition}
            figure = draw.get(plot.style, maps)(rows, plot)
        if (
            plot.best
            and plot.style != "gap"
            and plot.best not in (plot.x, plot.lines, *plot.panels)
        ):
            remarks.insert(0, f"at the {value_title(plot.best, BEST)}")
    title = ", ".join([figure_title(setups, plot.ratios), *remarks])
    title = title if plot.title is None else plot.title
    set_title(figure, "\n".join(filter(None, (title, note))))
    return figure


def _quantities(names: Sequence[str], rows: pd.DataFrame) -> tuple[str, ...]:
    """Return the columns to plot. One kernel has one δ, which stands for those of cos and sin."""
    found: list[str] = []
    for name in names:
        alike = [name, name.removesuffix("_cos").removesuffix("_sin")]
        alike += [f"{name}_cos", f"{name}_sin"]
        if not (present := [each for each in alike if each in rows]):
            raise InputError(f"plot.y: {name} needs a target of classes. Plot test_mse.")
        found += present
    return tuple(dict.fromkeys(found))
