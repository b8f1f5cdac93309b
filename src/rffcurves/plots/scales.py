"""An axis: its scale, and the landmarks that the feature map puts on it.

Landmarks are read from the columns `features`, `kernel_rank` and `dimension`. A table that lacks
them gets fewer marks, or none.
"""

from collections.abc import Sequence
from math import floor, log10
from typing import Any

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

from rffcurves.base.arrays import Array
from rffcurves.base.grid import QUANTITIES
from rffcurves.experiments.describe import label, power_of_ten, pretty_number
from rffcurves.maps.model import MAPS
from rffcurves.plots.style import GREY, MARKS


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
        return f"{x:.3g}" if 0.00099 < x < 1 else pretty_number(x)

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
        return f" (log scale above {pretty_number(knee)})"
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
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: pretty_number(value)))
    axes.xaxis.set_minor_locator(NullLocator())


Landmark = tuple[float, str]
"""A place on the x axis, and its entry in the legend."""
NEEDED = {"features", "n_frequencies", "ratio"}
AT_RANK = "N = rank K"
DASHES = {"N = n": (0, (2.5, 1.5)), "2N = n": ":", "σ² = λ": ":"}
"""Other marks have dots and dashes."""


def transition(rows: pd.DataFrame, x: str) -> Landmark | None:
    """Return where along N, N/n or n the features are just enough to span the kernel.

    That is where there are as many as training rows, unless the kernel is singular.
    """
    if x not in ("n_frequencies", "ratio", "n_train") or not set(rows) >= NEEDED:
        return None
    rows = rows[rows["ratio"].between(0, np.inf, "neither")]
    N = rows["n_frequencies"]
    n, rank = (N / rows["ratio"]).round(), _column(rows, "kernel_rank").max()
    if np.isnan(rank) and _has(rows, "linear"):
        rank = _column(rows, "dimension").max()
        if np.isnan(rank):
            return None
    features, two = N * per_frequency(rows), "2" * _has(rows, "cos_sin")
    if x != "n_train" and (rank < n).all():
        at, words = _one(rows[x] * rank / features), two + AT_RANK
    elif x == "n_train" and (rank < features).all() and rank < 0.9 * n.max():  # Not a few copies.
        at, words = rank, "n = p" if _has(rows, "linear") else "n = rank K"
    else:
        at, words = _one(features if x == "n_train" else rows[x] * n / features), two + "N = n"
    return (at, words) if at else None


def landmarks(rows: pd.DataFrame, x: str) -> list[Landmark]:
    """Return the transition, and the other places at which the errors change their behaviour.

    The linear part of any feature map has a peak of its own at n = p, if p is under N.
    """
    found = [transition(rows, x)]
    other = {"noise_variance": "penalty", "n_train": "dimension", "dimension": "n_train"}.get(x)
    if other and (at := _one(_column(rows, other))):
        if other == "penalty":
            found.append((at, "σ² = λ"))
        elif (per_frequency(rows) * _column(rows, "n_frequencies") > at).any():
            found.append((at, "n = p"))
    return list(dict.fromkeys(filter(None, found)))


def mark(axes: Axes, at: float, words: str, colour: Any = GREY) -> None:
    """Draw a landmark. Its entry in the legend is grey, since it may stand for several colours."""
    look: Any = {"linewidth": 0.8, "linestyle": DASHES.get(words, (0, (5, 1.5, 1, 1.5)))}
    axes.axvline(at, color=colour, label="_mark", zorder=MARKS, **look)
    if words not in axes.get_legend_handles_labels()[1]:
        axes.plot([], [], color=GREY, label=words, zorder=MARKS, **look)


def axis_label(rows: pd.DataFrame, column: str) -> str:
    """Name an axis. N counts the frequencies of Fourier features, and else the features."""
    maps = set(rows["features"].dropna()) if "features" in rows else set()
    if column != "n_frequencies" or maps <= {"cos_sin", "phase"}:
        return label(column)
    return "N (features, or frequencies of cos_sin)" if "cos_sin" in maps else "features N"


def per_frequency(rows: pd.DataFrame) -> "pd.Series[float]":
    """A user's function or kernel gives one feature for each of the N."""
    counts = {name: each.per_frequency for name, each in MAPS.items()}
    return rows.get("features", pd.Series("", rows.index)).map(counts).fillna(1).astype(float)


def _has(rows: pd.DataFrame, features: str) -> bool:
    return "features" in rows and bool((rows["features"] == features).all())


def _column(rows: pd.DataFrame, name: str) -> "pd.Series[float]":
    return pd.to_numeric(rows.get(name, pd.Series(np.nan, rows.index)), errors="coerce")


def _one(values: "pd.Series[float]") -> float | None:
    """Return the value on which the rows agree, if there is one."""
    agree = len(values) and np.allclose(values, values.iloc[0], rtol=1e-9, atol=0)
    return float(f"{values.iloc[0]:.9g}") if agree else None
