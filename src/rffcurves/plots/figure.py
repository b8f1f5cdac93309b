"""An experiment's figure, from its tables and its `Plot`.

The members of an experiment are the setups of its sweep, or else its one setup.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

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
from rffcurves.plots.rows import Tables, published_to_draw, rows_to_draw
from rffcurves.plots.style import print_style, save, set_title


def save_figure(tables: Tables, members: Sequence[Member], plot: Plot, to: Iterable[str]) -> None:
    with print_style():
        save(draw_figure(tables, members, plot), *to)


def draw_figure(
    tables: Tables, members: Sequence[Member], plot: Plot, published: pd.DataFrame | None = None
) -> Figure:
    """Return the figure. Call this inside `print_style`.

    `published` holds points to be laid over a figure of lines. It has the columns `source`,
    `quantity` and `value`, with any axes and swept keys.
    """
    setups, remark = [member.setup for member in members], ""
    title = figure_title(setups, plot.ratios) if plot.title is None else plot.title
    if not isinstance(setups[0], Curves):
        figure = _study(tables["curves"], setups[0])
    else:
        rows = rows_to_draw(tables, members, plot)
        plot = replace(plot, y=_quantities(plot.y, rows))
        if plot.style == "lines":
            points = None if published is None else published_to_draw(published, rows, plot)
            figure, remark = lines(rows, plot, points)
        else:
            draw = {"phase_diagram": phase_diagram, "phase_transition": phase_transition}
            figure = draw.get(plot.style, maps)(rows, plot)
    set_title(figure, f"{title}, {remark}" if remark and plot.title is None else title)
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


def _study(curves: pd.DataFrame, setup: Study) -> Figure:
    if isinstance(setup, KernelConvergence):
        return kernel_convergence(curves, setup)
    if isinstance(setup, MarchenkoPastur):
        return marchenko_pastur(curves, setup)
    return resolvent(curves, setup)
