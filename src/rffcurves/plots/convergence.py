"""The figure of an experiment of kind `kernel_convergence`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator, ScalarFormatter

from rffcurves.core.setups import KernelConvergence
from rffcurves.plots.series import LOOKS, draw_series
from rffcurves.plots.style import GREY, log_ticks, number, one_legend, panels


def kernel_convergence(curves: pd.DataFrame, setup: KernelConvergence) -> Figure:
    figure, ((left, right),) = panels(1, 2, 2.3)
    n = curves["n_train"]
    for index, name in enumerate(("spectral_norm", "largest_entry")):
        draw_series(left, curves, "n_train", name, "simulation", index, name.replace("_", " "))
        left.plot(n, curves[name], color=LOOKS["simulation"][index]["color"], linewidth=0.7)
    left.set(title="The Gram matrix minus the kernel", ylabel="size of ΣΣᵀ/N − K")
    for name, label, look in (
        ("kernel_limit_error", "kernel limit", LOOKS["kernel_limit"][0]),
        ("theory_error", "Theorem 1", LOOKS["theory"][0]),
        ("monte_carlo_floor", "Monte Carlo floor", {"color": GREY, "linestyle": ":"}),
    ):
        right.plot(n, curves[name], label=label, marker=".", markersize=4, **look)
    right.set_title(f"The mean resolvent at λ = {number(setup.penalty[0])}")
    right.set_ylabel("‖mean Q − prediction‖")
    for axes in (left, right):
        axes.set(xscale="log", yscale="log")
        axes.set_xlabel(f"training samples n, with N = {number(setup.ratio[0])}n")
        axes.xaxis.set_major_locator(FixedLocator(n.tolist(), nbins=6))
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
        log_ticks(axes.yaxis)
        axes.grid()
    one_legend(figure, figure.axes)
    return figure
