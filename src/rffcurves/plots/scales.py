"""Setting up an axis from the values that it must show."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from rffcurves.plots.style import log_ticks, number

Array = np.typing.NDArray[Any]


def set_x_scale(axes: Axes, scale: str, values: Array, knee: float) -> str:
    """Scale the x axis, and return what its label must add.

    A compressed axis gives what lies above `knee` a third of its length.
    """
    positive, last = values[values > 0], values.max()
    if scale == "log" and positive.size:
        if positive.size == values.size:
            axes.set_xscale("log")
            axes.set_xlim(_padded_log(positive.min(), last))
            log_ticks(axes.xaxis, 4)
        else:
            _log_with_zero(axes, positive.min(), last)
        return ""
    if scale == "compressed" and values.min() < knee < last / 1.5:
        _compress(axes, knee, last)
        return f" (compressed above {number(knee)})"
    pad = 0.05 * (np.ptp(values) or last or 1)
    axes.set_xlim(values.min() - pad, last + pad)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return ""


def _padded_log(low: float, high: float) -> tuple[float, float]:
    pad = max((high / low) ** 0.04, 1.05)
    return low / pad, high * pad


def _log_with_zero(axes: Axes, low: float, high: float) -> None:
    """A log axis with 0 at its left end."""
    gap = max(np.log10(high / low) / 4, 0.3)
    axes.set_xscale("symlog", linthresh=low, linscale=gap)
    low_pad, high_pad = _padded_log(low, high)
    axes.set_xlim(low_pad, high_pad)
    log_ticks(axes.xaxis, 4)
    ticks = [tick for tick in axes.get_xticks() if low_pad <= tick <= high_pad]
    axes.xaxis.set_major_locator(FixedLocator([0, *ticks]))
    axes.set_xlim(-0.2 * low, high_pad)


def _compress(axes: Axes, knee: float, last: float) -> None:
    slope = 0.5 * knee / (last - knee)

    def bend(factor: float) -> Any:
        return lambda x: np.where(x <= knee, x, knee + (x - knee) * factor)

    axes.set_xscale("function", functions=(bend(slope), bend(1 / slope)))
    end = last + 0.05 * knee / slope
    axes.set_xlim(-0.05 * knee, end)
    axes.axvspan(knee, end, color="#f3f3f3", linewidth=0, zorder=0)
    axes.xaxis.set_major_locator(FixedLocator([0, knee / 2, knee, (knee + last) / 2, last]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axes.xaxis.set_minor_locator(NullLocator())
