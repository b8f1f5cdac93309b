"""Our curves against the points plotted in the paper. README.md says where those come from."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from rffcurves.core.quantities import GRID
from rffcurves.report.audit.shipped import Shipped

COLUMNS = (
    *("experiment", "figure", "panel", "n_frequencies", "penalty", "quantity", "source"),
    *("points", "median_deviation", "p90_deviation", "verdict"),
)
REPLICATED, NOT_REPLICATED = "replicated", "not replicated"
TOLERANCE = 0.1
SMALLEST = 1e-5
"""The authors rounded to six decimals, so smaller values have at most one digit."""


@cache
def _published() -> pd.DataFrame:
    points = pd.read_csv(Path(__file__).with_name("published_points.csv"))
    # The peaks at 2N = n, λ = 1e-7 lie off the paper's own plots.
    peaks = (points["ratio"] == 0.5) & np.isclose(points["penalty"], 1e-7, atol=0)
    return points[(points["value"] >= SMALLEST) & ~peaks]


def matched_points(curves: pd.DataFrame, figure: int | None, dataset: str | None) -> pd.DataFrame:
    """Return the published points on our grid: our axes, their `value`, and `ours` beside it."""
    points = _published()
    points = points[(points["figure"] == figure) & (points["dataset"] == dataset)]
    if points.empty:
        return points
    axes = [axis for axis in GRID if points[axis].notna().any()]
    close = np.isclose(points[axes].to_numpy()[:, None], curves[axes].to_numpy(), 1e-4, 0)
    same = close.all(axis=2) & (points["source"].to_numpy()[:, None] == curves["source"].to_numpy())
    theirs, ours = np.nonzero(same)
    points, rows = points.iloc[theirs], curves.iloc[ours]
    return rows[["source", *GRID]].assign(
        quantity=points["quantity"].to_numpy(),
        value=points["value"].to_numpy(),
        ours=[curves[name].iloc[row] for name, row in zip(points["quantity"], ours, strict=True)],
    )


def least_deviation(values: pd.Series) -> float:
    """Return the least median deviation from `values` that any one number has."""
    candidates = np.geomspace(values.min(), values.max(), 2001)
    return float(np.median(np.abs(candidates[:, None] / values.to_numpy() - 1), axis=1).min())


def compare(name: str, entry: Shipped, points: pd.DataFrame) -> list[dict[str, object]]:
    """Return a row of COLUMNS for each panel and series. Deviations are relative to the paper."""
    if entry.panel is None:
        return []
    rows: list[dict[str, object]] = []
    for (panel, quantity, source), series in points.groupby([entry.panel, "quantity", "source"]):
        deviations = np.abs(series["ours"] / series["value"] - 1)
        median, p90 = np.quantile(deviations, [0.5, 0.9])
        rows.append(
            {
                **{"experiment": name, "figure": entry.figure},
                **{"panel": f"{entry.panel}={panel:g}", entry.panel: panel},
                **{"quantity": quantity, "source": source, "points": len(series)},
                **{"median_deviation": median, "p90_deviation": p90},
                "verdict": REPLICATED if median <= TOLERANCE else NOT_REPLICATED,
            }
        )
    return rows
