"""Our curves against the published points, one series at a time."""

from math import inf

import numpy as np
import pandas as pd

from rffcurves.core.schema.experiment import swept_cell
from rffcurves.report.audit.spread import against_published
from rffcurves.store.results import Result

COLUMNS = (
    *("experiment", "figure", "panel", "n_frequencies", "penalty", "quantity", "source"),
    *("points", "median_deviation", "p90_deviation", "verdict"),
    *("deviation_low", "deviation_high", "paper"),
)
REPLICATED, UNDECIDED, NOT_REPLICATED = VERDICTS = ("replicated", "undecided", "not replicated")
"""The verdicts on a series, in the order of `intervals.Position`."""
MOST_DEVIATION = 0.1
"""A series is replicated if the whole interval of its median relative deviation is within this."""


def counted_points(result: Result) -> pd.DataFrame:
    """Return the published points that enter a verdict."""
    points = result.tables["published"]
    return points[points["skip"].isna()]


def compare(result: Result) -> list[dict[str, object]]:
    """Return a row of COLUMNS for each panel and series. Deviations are relative to the paper."""
    if not (published := result.published):
        return []
    points, rows = counted_points(result), list[dict[str, object]]()
    points = points.sort_values([*published.series, "quantity", "source"], kind="stable")
    names = ["figure", "panel", "quantity", "source"]
    for key, series in points.groupby(names, sort=False, dropna=False):
        first, theirs = series.iloc[0], series["value"].to_numpy(float)
        ours = against_published(result, series)
        deviation = ours.median_gap(theirs, np.abs(theirs))
        # A prediction can be infinite, which `quantile` would turn into NaN.
        each = np.minimum(np.abs(ours.values / theirs - 1), 1e300)
        rows.append(
            {
                **{"experiment": result.name, "paper": swept_cell("paper", published.paper)},
                **dict(zip(names, key, strict=True)),
                **{axis: first[axis] for axis in COLUMNS[3:5] if axis in published.series},
                **{"points": len(series), "median_deviation": deviation.value},
                "p90_deviation": np.quantile(each, 0.9),
                **{"deviation_low": deviation.low, "deviation_high": deviation.high},
                "verdict": VERDICTS[deviation.against(-inf, MOST_DEVIATION).value],
            }
        )
    return rows


def least_deviation(values: pd.Series) -> float:
    """Return the least median deviation from `values` that any one number has."""
    candidates = np.geomspace(values.min(), values.max(), 2001)
    return float(np.median(np.abs(candidates[:, None] / values.to_numpy() - 1), axis=1).min())
