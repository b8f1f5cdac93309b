"""What the feature map decides in a figure: where the transition is, and what N counts.

That is read from the columns `features`, `kernel_rank` and `dimension`. A table that lacks them
gets fewer marks, or none.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rffcurves.core.describe import label
from rffcurves.core.maps import MAPS
from rffcurves.plots.style import GREY, MARKS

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
    rows = rows[rows["ratio"] > 0]
    N = rows["n_frequencies"]
    n, rank = (N / rows["ratio"]).round(), _column(rows, "kernel_rank").max()
    if np.isnan(rank) and _has(rows, "linear"):
        rank = _column(rows, "dimension").max()
        if np.isnan(rank):
            return None
    features, two = N * _per_frequency(rows), "2" * _has(rows, "cos_sin")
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
        elif (_per_frequency(rows) * _column(rows, "n_frequencies") > at).any():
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


def _per_frequency(rows: pd.DataFrame) -> "pd.Series[float]":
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
