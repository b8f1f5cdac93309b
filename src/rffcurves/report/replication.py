"""Our curves against the published points, one series at a time.

A series is one source's values of one quantity, in one panel and line. It replicates if its median
deviation is small and none of its points fails. docs/replication.md says how often that errs.
"""

from collections.abc import Iterator
from math import inf, log

import numpy as np
import pandas as pd

from rffcurves.base.arrays import Array
from rffcurves.base.grid import axes_of
from rffcurves.experiments.experiment import swept_cell
from rffcurves.report.intervals import CONFIDENCE, Interval, Pair, against_published
from rffcurves.store.results import Result

SERIES = ("figure", "panel", "quantity", "source")
COLUMNS = (
    *("experiment", "figure", "panel", "n_frequencies", "penalty", "quantity", "source"),
    *("points", "median_deviation", "p90_deviation", "verdict"),
    *("deviation_low", "deviation_high", "paper"),
    *("worst_point", "worst_deviation", "failing", "unchecked", "more_draws_could_decide"),
)
REPLICATED, UNDECIDED, NOT_REPLICATED = VERDICTS = ("replicated", "undecided", "not replicated")
"""The verdicts on a series, in the order of `intervals.Position`."""
UNCHECKED, PASSES, FAILS = OUTCOMES = ("unchecked", "passes", "fails")
"""The outcomes for a point. A series' worst point is the furthest off among those with the last."""
MOST_DEVIATION = 0.1
"""The whole interval of a series' median relative deviation must be within this."""
MOST_AT_A_POINT = 0.25
"""A point fails if its relative deviation exceeds this by more than its noise."""
FALSE_ALARM = 0.01
"""The chance, on each side, that noise fails any of a series' points if all are at the bound."""
HIDDEN_FACTOR = 3
"""A point is unchecked if it could be off by this factor, and still not fail."""


def counted_points(result: Result) -> pd.DataFrame:
    """Return the published points that enter a verdict."""
    points = result.tables["published"]
    return points[points["skip"].isna()]


def compare(result: Result) -> list[dict[str, object]]:
    """Return a row of COLUMNS for each series. Deviations are relative to the paper."""
    if not (published := result.published):
        return []
    return [
        {
            **{"experiment": result.name, "paper": swept_cell("paper", published.paper)},
            **{key: points[key].iloc[0] for key in SERIES},
            **{axis: points[axis].iloc[0] for axis in COLUMNS[3:5] if _in_panel(points, axis)},
            **judge(against_published(result, points), _point_names(result, points)),
        }
        for points in _series(result)
    ]


def point_outcomes(result: Result) -> "pd.Categorical[str] | None":
    """Return the outcome for each row of the table `published`, to mark on the figure.

    A skipped point has "". A ranking has no one curve to lay its points over, and so gets None.
    """
    if not result.published or result.published.ranks:
        return None
    found = pd.Series("", result.tables["published"].index)
    for points in _series(result):
        found.loc[points.index] = _outcomes(against_published(result, points))
    return pd.Categorical(found, ["", *OUTCOMES], ordered=True)


def judge(pair: Pair, names: Array) -> dict[str, object]:
    """Return the measures and the verdict of one series, whose points have these `names`."""
    median, outcomes = pair.median_deviation(), _outcomes(pair)
    verdict = _verdict(median, outcomes)
    deviations = np.abs(pair.ours / pair.theirs - 1)
    worst = max(range(len(names)), key=lambda at: (OUTCOMES.index(outcomes[at]), deviations[at]))
    return {
        **{"points": len(names), "verdict": verdict, "median_deviation": median.value},
        **{"deviation_low": median.low, "deviation_high": median.high},
        # A prediction can be infinite, which `quantile` would turn into NaN.
        "p90_deviation": np.quantile(np.minimum(deviations, 1e300), 0.9),
        **{"worst_point": names[worst], "worst_deviation": deviations[worst]},
        "failing": "; ".join(names[outcomes == FAILS]) or None,
        "unchecked": "; ".join(names[outcomes == UNCHECKED]) or None,
        "more_draws_could_decide": _could_be_decided(pair) if verdict == UNDECIDED else None,
    }


def _verdict(median: Interval, outcomes: Array) -> str:
    if FAILS in outcomes:
        return NOT_REPLICATED
    return VERDICTS[median.against(-inf, MOST_DEVIATION).value]


def _outcomes(pair: Pair) -> Array:
    """Test each point, with a margin for noise that grows with the number of points."""
    low, high = pair.noise(FALSE_ALARM / len(pair.ours))
    least, most = low + log(1 - MOST_AT_A_POINT), high + log(1 + MOST_AT_A_POINT)
    ratios, is_finite = pair.log_ratios(), np.isfinite(pair.ours)
    # Where the theory is infinite, a real fit can have any size.
    fails = pair.has_wrong_sign() | (is_finite & ((ratios < least) | (ratios > most)))
    usual_low, usual_high = pair.noise((1 - CONFIDENCE) / 2)
    could_hide = np.maximum(usual_high - least, most - usual_low) > log(HIDDEN_FACTOR)
    return np.select([fails, could_hide | ~is_finite], [FAILS, UNCHECKED], PASSES)


def _could_be_decided(pair: Pair) -> bool:
    """Whether the paper's own noise leaves room for a verdict, once ours is gone."""
    if np.isinf(pair.freedom).all() and pair.our_spread.any():
        return True  # We had to assume that noise, and more draws would measure it.
    ends = pair.with_endless_draws()
    return any(_verdict(end.median_deviation(), _outcomes(end)) != UNDECIDED for end in ends)


def _series(result: Result) -> Iterator[pd.DataFrame]:
    assert result.published
    order = [*result.published.series, "quantity", "source"]
    points = counted_points(result).sort_values(order, kind="stable")
    return (each for _, each in points.groupby(list(SERIES), sort=False, dropna=False))


def _in_panel(points: pd.DataFrame, axis: str) -> bool:
    """Whether an axis is part of the name of the series' panel."""
    return f", {axis}=" in f", {points['panel'].iloc[0]}"


def _point_names(result: Result, points: pd.DataFrame) -> Array:
    """Name each point by the settings that tell it from the others, as in "n_frequencies=100"."""
    keys = [key for key in (*result.members[0].swept, *axes_of(points.columns)) if key in points]
    keys = [key for key in keys if points[key].nunique() > 1] or ["n_frequencies"]
    terms = (
        [f"{key}={v}" if isinstance(v, str) else f"{key}={v:.6g}" for v in points[key]]
        for key in keys
    )
    return np.array([", ".join(each) for each in zip(*terms, strict=True)])


def least_deviation(values: pd.Series) -> float:
    """Return the least median deviation from `values` that any one number has."""
    candidates = np.geomspace(values.min(), values.max(), 2001)
    return float(np.median(np.abs(candidates[:, None] / values.to_numpy() - 1), axis=1).min())
