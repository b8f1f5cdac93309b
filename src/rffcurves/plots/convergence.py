"""The figure of an experiment of kind `kernel_convergence`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator, ScalarFormatter

from rffcurves.core.describe import number
from rffcurves.core.setups import KernelConvergence
from rffcurves.plots.scales import log_ticks
from rffcurves.plots.style import BLUE, GREEN, RED, one_legend, panels


def kernel_convergence(curves: pd.DataFrame, setup: KernelConvergence) -> Figure:
    figure, ((left, right),) = panels(1, 2, 2.3)
    n = curves["n_train"]
    for axes, name, label, colour, marker in (
        (left, "relative_error", "relative spectral error", BLUE, "o"),
        (left, "largest_entry", "largest entry", GREEN, "^"),
        (right, "kernel_limit_trace_gap", "kernel limit", "black", "s"),
        (right, "theory_trace_gap", "Theorem 1", RED, "D"),
    ):
        axes.plot(n, curves[name], label=label, color=colour, marker=marker, markersize=3.4)
    left.set(title="The Gram matrix against the kernel", ylabel="error of ΣΣᵀ/N")
    right.set_title(f"tr Q/n against its predictions, λ = {number(setup.penalty[0])}")
    right.set_ylabel("relative gap of one run\n(root mean square)")
    for axes in (left, right):
        axes.set(xscale="log", yscale="log")
        axes.set_xlabel(f"training rows n, with N = {number(setup.ratio[0])}n")
        axes.xaxis.set_major_locator(FixedLocator(n.tolist(), nbins=6))
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(NullLocator())
        log_ticks(axes.yaxis)
    one_legend(figure)
    return figure
