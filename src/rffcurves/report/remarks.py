"""The audit's findings in sentences, for both the report and the docs.

Every number in them comes from the results, so no page can state one that is out of date.
"""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from rffcurves.core.describe import assignment, number
from rffcurves.core.quantities import SIMULATION
from rffcurves.report.audit.findings import worst
from rffcurves.report.audit.published import matched_points
from rffcurves.report.audit.replication import (
    NOT_REPLICATED,
    REPLICATED,
    TOLERANCE,
    UNDECIDED,
    VERDICTS,
    least_deviation,
)
from rffcurves.report.entries import Entry
from rffcurves.store.results import Result


def percent(fraction: float) -> str:
    return f"{fraction:.1%}" if fraction < 0.9995 else f"{fraction:,.0%}"


def tally(verdicts: Iterable[str], order: Sequence[str]) -> list[int]:
    """Count how often each verdict in `order` occurs."""
    found = list(verdicts)
    return [found.count(verdict) for verdict in order]


def rereading(original: Entry, other: Entry) -> str:
    """Compare how well a figure is matched with the classes in its caption, and with others."""
    shared = original.series[original.series["label"].isin(other.series["label"])]
    where = f"Figure {original.shipped.figure}"
    if len(shared) < len(original.series):
        where += f" at {', '.join(shared['label'].unique())}"
    return (
        f"{where} deviates from the published points by {_span(shared)} with its caption's "
        f"{original.data}, and by {_span(other.series)} with {other.data}."
    )


def _span(series: pd.DataFrame) -> str:
    ends = dict.fromkeys(map(percent, series["median_deviation"].agg(["min", "max"])))
    return f"{' to '.join(ends)} ({worst(series['verdict'], VERDICTS)})"


def inference(entry: Entry) -> str:
    """Say which pair of classes a published figure seems to show.

    A pair is singled out only if every other pair is ruled out.
    """
    pairs = entry.ranking.set_index("label")
    best, named = pairs.index[0], str(entry.shipped.captioned)
    left = list(pairs.index[pairs["verdict"] != NOT_REPLICATED])
    text = (
        f"Of the {len(pairs)} pairs, {best} is the closest to the published theory, at "
        f"{percent(pairs['median_deviation'][best])}. The caption's {named} is number "
        f"{pairs['rank'][named]}, at {percent(pairs['median_deviation'][named])}."
    )
    if not left:
        return f"{text} Every pair is ruled out, so other classes do not explain the plot."
    if left == [best]:
        return f"{text} Every other pair is ruled out, so we infer that the plot shows {best}."
    passed = ", ".join(pairs.index[pairs["verdict"] == REPLICATED])
    undecided = ", ".join(pairs.index[pairs["verdict"] == UNDECIDED])
    text += f" The plot replicates with {passed or 'no pair for certain'}."
    text += f" It is undecided for {undecided}." if undecided else ""
    return f"{text} So these data draws do not single out one pair."


def scatter(entry: Entry, result: Result) -> Iterator[str]:
    """Explain each miss that is due to noise in the published points themselves.

    The training error does not depend on the noise in the test rows, so its published points should
    all be equal. If they differ by more than the tolerance, no result could match them.
    """
    points, curves = matched_points(result), result.curves
    constant = points[(points["quantity"] == "train_mse") & points["noise_variance"].notna()]
    verdicts = entry.panels.set_index("label")["verdict"]
    for penalty in constant["penalty"].unique():
        values = constant.loc[constant["penalty"] == penalty, "value"]
        label = assignment("penalty", penalty)
        if verdicts[label] != REPLICATED and (floor := least_deviation(values)) > TOLERANCE:
            ours = curves[(curves["source"] == SIMULATION) & (curves["penalty"] == penalty)]
            mean, sem = ours.iloc[0][["train_mse", "train_mse_sem"]]
            yield (
                f"In Figure {entry.shipped.figure} at {label}, the published points are too noisy "
                "to be matched. The training error does not depend on σ², yet they run from "
                f"{number(values.min())} to {number(values.max())}, so no value comes closer to "
                f"them than {percent(floor)}. Ours is {number(mean)}, with a standard error of "
                f"{percent(sem / mean)}, but no number of runs could replicate this panel."
            )
