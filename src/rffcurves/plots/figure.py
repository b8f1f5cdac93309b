"""An experiment's figure, from its tables and its `Plot`.

The members of an experiment are the setups of its sweep, or else its one setup.
"""

from collections.abc import Iterable, Sequence

import pandas as pd
from matplotlib.figure import Figure

from rffcurves.core.describe import figure_title
from rffcurves.core.errors import InputError
from rffcurves.core.experiment import Member, Plot
from rffcurves.core.setups import Curves, KernelConvergence, MarchenkoPastur, Study
from rffcurves.plots.convergence import kernel_convergence
from rffcurves.plots.covariance import marchenko_pastur, resolvent
from rffcurves.plots.lines import lines
from rffcurves.plots.maps import maps
from rffcurves.plots.phase import phase_diagram, phase_transition
from rffcurves.plots.rows import Tables, rows_to_draw
from rffcurves.plots.style import print_style, save, set_title
from rffcurves.plots.text import fonts_for


def save_figure(tables: Tables, members: Sequence[Member], plot: Plot, to: Iterable[str]) -> None:
    with print_style():
        save(draw_figure(tables, members, plot), *to)


def draw_figure(
    tables: Tables, members: Sequence[Member], plot: Plot, published: pd.DataFrame | None = None
) -> Figure:
    """Return the figure. Call this inside `print_style`.

    `published` holds a paper's points, to be laid over a figure of lines. It has the grid's
    columns, with `source`, `quantity` and `value`.
    """
    setups, remark = [member.setup for member in members], ""
    title = figure_title(setups, plot.ratios) if plot.title is None else plot.title
    with fonts_for([title, *(value for member in members for value in member.swept.values())]):
        if not isinstance(setups[0], Curves):
            figure = _study(tables["curves"], setups[0])
        elif absent := [name for name in plot.y if name not in tables["curves"]]:
            raise InputError(f"plot.y: {absent[0]} needs a target of classes. Plot test_mse.")
        elif plot.style == "lines":
            figure, remark = lines(rows_to_draw(tables, members, plot), plot, published)
        else:
            draw = {"phase_diagram": phase_diagram, "phase_transition": phase_transition}
            figure = draw.get(plot.style, maps)(rows_to_draw(tables, members, plot), plot)
        set_title(figure, f"{title}, {remark}" if remark and plot.title is None else title)
    return figure


def _study(curves: pd.DataFrame, setup: Study) -> Figure:
    if isinstance(setup, KernelConvergence):
        return kernel_convergence(curves, setup)
    if isinstance(setup, MarchenkoPastur):
        return marchenko_pastur(curves, setup)
    return resolvent(curves, setup)
