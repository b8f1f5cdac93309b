"""Reading the values back from a figure."""

import numpy as np

from rffcurves.plots.figure import draw_figure
from rffcurves.plots.style import print_style


def drawn(result, plot, *overlay):
    with print_style():
        return draw_figure(result.tables, result.members, plot, *overlay)


def line(axes, name):
    """Return the x and y of a line, named by its quantity, its source and its colour's label."""
    (found,) = [each for each in axes.lines if each.get_label() == f"_{name}"]
    return np.array(found.get_data(), float)


def markers(axes, name):
    """Return the x and y of a simulation's markers, and the half-lengths of any bars."""
    (found,) = [each for each in axes.containers if each.get_label() == f"_{name}"]
    halves = [np.ptp(bar[:, 1]) / 2 for bars in found[2] for bar in bars.get_segments()]
    return *np.array(found[0].get_data(), float), np.array(halves)


def marks(axes):
    return [each.get_xdata()[0] for each in axes.lines if each.get_label() == "_mark"]


def legend(holder):
    (box,) = getattr(holder, "legends", None) or [holder.get_legend()]
    return [text.get_text() for text in box.get_texts()]
