"""An experiment's figure, from its table, its settings and its completed `plot`."""

from collections.abc import Iterable

import pandas as pd
from matplotlib.figure import Figure

from rffcurves.config.describe import data_title
from rffcurves.config.experiment import Settings
from rffcurves.core.errors import InputError
from rffcurves.core.model import WIDTHS
from rffcurves.plots.lines import lines
from rffcurves.plots.maps import maps
from rffcurves.plots.phase import phase_diagram, phase_transition
from rffcurves.plots.studies import STUDIES
from rffcurves.plots.style import assignment, literal, print_style, save


def save_figure(
    curves: pd.DataFrame, settings: Settings, plot: Settings, to: Iterable[str]
) -> None:
    with print_style():
        save(draw_figure(curves, settings, plot), *to)


def draw_figure(
    curves: pd.DataFrame, settings: Settings, plot: Settings, published: pd.DataFrame | None = None
) -> Figure:
    """Call this inside `print_style`. `published` points are laid over a figure of lines."""
    title = [literal(data_title(settings))]
    if settings["kind"] != "curves":
        figure = STUDIES[settings["kind"]](curves, settings)
    else:
        for name in plot["y"]:
            if name not in curves:
                raise InputError(
                    f"plot.y: {name} needs a target of two classes. Plot test_mse instead."
                )
        width, remark = WIDTHS[settings["features"]], ""
        if plot["style"] == "lines":
            figure, remark = lines(curves, plot, settings["n_train"], width, published)
        elif plot["style"] == "map":
            figure = maps(curves, plot, settings["n_train"], width)
        else:
            styles = {"phase_diagram": phase_diagram, "phase_transition": phase_transition}
            figure = styles[plot["style"]](curves, width)
        title += [f"n = {settings['n_train']:,}", *_fixed(settings), remark]
    figure.suptitle(", ".join(filter(None, title)))
    return figure


def _fixed(settings: Settings) -> list[str]:
    """Name the axes that have one value, and a model that is not the paper's."""
    axes = ("n_frequencies", "penalty", "noise_variance")
    words = [assignment(key, settings[key][0]) for key in axes if len(settings.get(key, ())) == 1]
    words += [f"{settings['kernel'].capitalize()} kernel"] * (settings["kernel"] != "gaussian")
    return words + ["phase features"] * (settings["features"] == "phase")
