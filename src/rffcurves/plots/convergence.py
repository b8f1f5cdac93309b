"""The figure of an experiment of kind `kernel_convergence`."""

import numpy as np
from matplotlib.figure import Figure

from rffcurves.core.describe import number
from rffcurves.core.schema.setups import KernelConvergence
from rffcurves.plots.panel import percent
from rffcurves.plots.rows import Tables
from rffcurves.plots.scales import log_ticks
from rffcurves.plots.style import BLUE, COLOURS, GREEN, GREY, PURPLE, RED, panels

ORANGE = COLOURS[4]


def kernel_convergence(tables: Tables, setup: KernelConvergence) -> Figure:
    figure, ((left, middle, right),) = panels(1, 3, 2.6)
    curves = tables["curves"]
    if "trace" in curves:
        curves = curves.assign(noise=curves["trace_sem"] * np.sqrt(setup.runs) / curves["trace"])
    fixed = f"normal rows, p = {min(setup.n_train):,}"
    for axes, name, label, colour, shape in (
        (left, "relative_error", "relative spectral error", BLUE, "o-"),
        (left, "largest_entry", "largest entry", GREEN, "^-"),
        (middle, "kernel_limit_trace_gap", "from the kernel limit", "black", "s-"),
        (middle, "theory_trace_gap", "from Theorem 1", RED, "D-"),
        (middle, "noise", "from the mean of the runs", GREY, ".:"),
        (right, "theory_trace_gap", "the data", RED, "D-"),
        (right, "fixed_columns_trace_gap", fixed, PURPLE, "v-"),
        (right, "growing_columns_trace_gap", "normal rows, p = n", ORANGE, "P-"),
    ):
        if name in curves:
            axes.plot(curves["n_train"], curves[name], shape, label=label, color=colour, ms=3.4)
    left.set(title="ΣΣᵀ/N against the kernel", ylabel="error")
    middle.set_title(f"tr Q/n at λ = {number(setup.penalty[0])}")
    middle.set_ylabel("gap of one run (root mean square)")
    right.set(title="Theorem 1 on p columns", ylabel=middle.get_ylabel())
    for axes in figure.axes:
        axes.set(xscale="log", yscale="log")
        axes.set_xlabel(f"rows n, with N = {number(setup.ratio[0])}n")
        log_ticks(axes.xaxis)
        log_ticks(axes.yaxis)
        if axes is not left:
            axes.yaxis.set_major_formatter(percent)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22))
    return figure
