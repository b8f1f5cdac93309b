"""An experiment's figure, from its table, its settings and its completed `plot`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rffcurves.core.describe import data_title
from rffcurves.core.errors import InputError
from rffcurves.core.experiment import Member, Plot
from rffcurves.core.model import WIDTHS
from rffcurves.core.setups import KernelConvergence, MarchenkoPastur, Resolvent, settings_of
from rffcurves.plots.convergence import kernel_convergence
from rffcurves.plots.lines import lines
from rffcurves.plots.maps import maps
from rffcurves.plots.phase import phase_diagram, phase_transition
from rffcurves.plots.studies import marchenko_pastur, resolvent
from rffcurves.plots.style import assignment, literal, print_style, save

Tables = Mapping[str, pd.DataFrame]


def save_figure(tables: Tables, members: Sequence[Member], plot: Plot, to: Iterable[str]) -> None:
    with print_style():
        save(draw_figure(tables, members, plot), *to)


def draw_figure(
    tables: Tables, members: Sequence[Member], keys: Plot, published: pd.DataFrame | None = None
) -> Figure:
    """Call this inside `print_style`. `published` points are laid over a figure of lines."""
    curves, settings = tables["curves"], settings_of(members[0].setup)
    plot = {name: value for name, value in asdict(keys).items() if value is not None}
    title = [literal(data_title(members[0].setup))]
    setup = members[0].setup
    if isinstance(setup, MarchenkoPastur):
        figure = marchenko_pastur(curves, setup)
    elif isinstance(setup, Resolvent):
        figure = resolvent(curves, setup)
    elif isinstance(setup, KernelConvergence):
        figure = kernel_convergence(curves, setup)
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


def _fixed(settings: dict[str, Any]) -> list[str]:
    """Name the axes that have one value, and a model that is not the paper's."""
    axes = ("n_frequencies", "penalty", "noise_variance")
    words = [assignment(key, settings[key][0]) for key in axes if len(settings.get(key, ())) == 1]
    words += [f"{settings['kernel'].capitalize()} kernel"] * (settings["kernel"] != "gaussian")
    return words + ["phase features"] * (settings["features"] == "phase")
