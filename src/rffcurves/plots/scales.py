"""Setting up an axis from the values that it must show."""

from collections.abc import Sequence
from math import floor, log10

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    FixedLocator,
    Formatter,
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
)

from rffcurves.core.describe import number, power_of_ten
from rffcurves.core.schema.quantities import QUANTITIES
from rffcurves.core.targets import Array


def rounding_floor(rows: pd.DataFrame, column: str) -> float:
    """Return the size under which values of `column` are only rounding error.

    Such values would stretch a log axis, so they are left off it. The floor is relative to all the
    columns of the same unit, so the target's scale does not matter.
    """
    unit = column in QUANTITIES and QUANTITIES[column].unit
    alike = [name for name, each in QUANTITIES.items() if each.unit == unit and name in rows]
    values = np.concatenate([rows[name].to_numpy(float) for name in alike or [column]])
    values = values[np.isfinite(values) & (values > 0)]
    return 1e-12 * float(np.quantile(values, 0.8)) if values.size else 0


class _FewTicks(LogLocator):
    """Places about `most` round ticks on a log axis."""

    def __init__(self, most: int):
        super().__init__()
        self.most = most

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        low, high = sorted((vmin, vmax))
        decades = log10(high) - log10(low)
        if decades < 0.6:
            return MaxNLocator(self.most, steps=[1, 2, 5, 10]).tick_values(low, high)
        stride = floor(decades / self.most) + 1
        powers = [p for p in range(floor(log10(low)), floor(log10(high)) + 1) if p % stride == 0]
        choices = ((1, (1, 2, 3, 5)), (1.4, (1, 2, 5)), (2.3, (1, 3)))
        digits = next((each for limit, each in choices if decades < limit), (1,))
        ticks = [float(f"{digit}e{power}") for power in powers for digit in digits]
        return [tick for tick in ticks if 0.999 * low <= tick <= 1.001 * high]


class _PlainText(Formatter):
    """Matplotlib's own labels for a log axis are formulas, which are slow to typeset."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.3g}" if 0.00099 < x < 1 else number(x)

    def format_ticks(self, values: list[float]) -> list[str]:
        powers = [log10(value) for value in values if value > 0]
        whole = all(abs(power - round(power)) < 1e-9 for power in powers)
        if powers and whole and not -3.5 < min(powers) <= max(powers) < 4.5:
            return [power_of_ten(round(log10(value))) if value else "0" for value in values]
        return [self(value) for value in values]


def log_ticks(axis: Axis, most: int = 5) -> None:
    """Label a log axis with few ticks, in plain text. They follow later changes of its limits."""
    axis.set_major_locator(_FewTicks(most))
    axis.set_major_formatter(_PlainText())
    axis.set_minor_locator(NullLocator())


def set_x_scale(axes: Axes, scale: str, values: Array, knee: float, most: int) -> str:
    """Scale the x axis for `values`, with about `most` ticks. Return what its label must add.

    The scale "compressed" is linear up to `knee`, and logarithmic above it.
    """
    positive, last = values[values > 0], values.max()
    if scale == "log" and positive.size == values.size:
        axes.set_xscale("log")
        log_ticks(axes.xaxis, most)
    elif scale == "log" and positive.size:
        _log_with_zero(axes, positive.min(), last, most)
    elif scale == "compressed" and values.min() < knee < last / 1.5:
        _compress(axes, knee, last)
        return f" (log scale above {number(knee)})"
    else:
        whole = bool((values == values.round()).all() and np.ptp(values) > 1)
        axes.xaxis.set_major_locator(MaxNLocator(most + 1, steps=[1, 2, 5, 10], integer=whole))
    return ""


def _log_with_zero(axes: Axes, low: float, high: float, most: int) -> None:
    """A log axis with 0 at its left end."""
    gap = max(np.log10(high / low) / 4, 0.3)
    axes.set_xscale("symlog", linthresh=low, linscale=gap)
    pad = max((high / low) ** 0.04, 1.05)
    log_ticks(axes.xaxis)
    ticks = _FewTicks(most).tick_values(low / pad, high * pad)
    axes.xaxis.set_major_locator(FixedLocator([0, *ticks]))
    axes.set_xlim(-0.2 * low, high * pad)


def _compress(axes: Axes, knee: float, last: float) -> None:
    """A linear axis that turns logarithmic at `knee`.

    The two parts have the same slope there. Otherwise every curve would get a false corner.
    """

    def forward(x: Array) -> Array:
        return np.minimum(x, knee) + knee * np.log(np.maximum(x / knee, 1))

    def inverse(x: Array) -> Array:
        return np.minimum(x, knee) * np.exp(np.maximum(x / knee - 1, 0))

    axes.set_xscale("function", functions=(forward, inverse))
    end = float(forward(np.array(last)))
    axes.set_xlim(-0.04 * end, float(inverse(np.array(1.04 * end))))
    above = [tick for tick in _FewTicks(3).tick_values(knee, 1.05 * last) if tick > 1.5 * knee]
    axes.xaxis.set_major_locator(FixedLocator([0, knee / 2, knee, *above]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axes.xaxis.set_minor_locator(NullLocator())
