"""The figure of an experiment of kind `kernel_convergence`."""

from matplotlib.figure import Figure

from rffcurves.core.describe import number
from rffcurves.core.schema.setups import KernelConvergence
from rffcurves.plots.rows import Tables
from rffcurves.plots.scales import log_ticks
from rffcurves.plots.style import BLUE, GREEN, RED, one_legend, panels


def kernel_convergence(tables: Tables, setup: KernelConvergence) -> Figure:
    figure, ((left, right),) = panels(1, 2, 2.3)
    curves = tables["curves"]
    for axes, name, label, colour, marker in (
        (left, "relative_error", "relative spectral error", BLUE, "o"),
        (left, "largest_entry", "largest entry", GREEN, "^"),
        (right, "kernel_limit_trace_gap", "kernel limit", "black", "s"),
        (right, "theory_trace_gap", "Theorem 1", RED, "D"),
    ):
        axes.plot(curves["n_train"], curves[name], marker + "-", label=label, color=colour, ms=3.4)
    left.set(title="The Gram matrix against the kernel", ylabel="error of ΣΣᵀ/N")
    right.set_title(f"tr Q/n against its predictions, λ = {number(setup.penalty[0])}")
    right.set_ylabel("relative gap of one run\n(root mean square)")
    for axes in (left, right):
        axes.set(xscale="log", yscale="log")
        axes.set_xlabel(f"training rows n, with N = {number(setup.ratio[0])}n")
        log_ticks(axes.xaxis)
        log_ticks(axes.yaxis)
    one_legend(figure)
    return figure
