"""Our curves against the published points, one series at a time."""

from dataclasses import replace
from math import inf

import numpy as np
import pandas as pd

from rffcurves.core.grid import AXES
from rffcurves.report.audit.published import matched_points
from rffcurves.report.audit.shipped import Shipped
from rffcurves.report.audit.spread import over_draws
from rffcurves.store.results import Result

COLUMNS = (
    *("experiment", "figure", "panel", "n_frequencies", "penalty", "quantity", "source"),
    *("points", "median_deviation", "p90_deviation", "verdict"),
    *("deviation_low", "deviation_high", "paper"),
)
REPLICATED, UNDECIDED, NOT_REPLICATED = VERDICTS = ("replicated", "undecided", "not replicated")
"""The verdicts on a series, in the order of `intervals.Outcome`."""
TOLERANCE = 0.1
"""A series is replicated if the whole interval of its median relative deviation is within this."""


def compare(result: Result, entry: Shipped) -> list[dict[str, object]]:
    """Return a row of COLUMNS for each panel and series. Deviations are relative to the paper."""
    if entry.panel is None or (points := matched_points(result)).empty:
        return []
    rows: list[dict[str, object]] = []
    by_series = points[points["counted"]].groupby([entry.panel, "quantity", "source"])
    for (panel, quantity, source), series in by_series:
        theirs = series["value"].to_numpy()
        ours = over_draws(result, result.curves.loc[series.index], str(quantity), str(source))
        # Their curve came from random rows too. We take it to be as uncertain as ours, so the
        # difference has √2 times our error.
        deviation = replace(ours, errors=np.sqrt(2) * ours.errors).median_gap(theirs, theirs)
        outcome = deviation.against(-inf, TOLERANCE)
        is_axis = entry.panel in AXES
        rows.append(
            {
                **{"experiment": result.name, "paper": entry.paper, "figure": entry.figure},
                "panel": f"{entry.panel}={panel:{'g' * is_axis}}",
                **({entry.panel: panel} if is_axis else {}),
                **{"quantity": quantity, "source": source, "points": len(series)},
                "median_deviation": deviation.value,
                "p90_deviation": np.quantile(np.abs(ours.values / theirs - 1), 0.9),
                **{"deviation_low": deviation.low, "deviation_high": deviation.high},
                "verdict": VERDICTS[outcome.value],
            }
        )
    return rows


def least_deviation(values: pd.Series) -> float:
    """Return the least median deviation from `values` that any one number has."""
    candidates = np.geomspace(values.min(), values.max(), 2001)
    return float(np.median(np.abs(candidates[:, None] / values.to_numpy() - 1), axis=1).min())
