"""The audit's findings in sentences, for both the report and the docs.

Every number in them comes from the results, so no page can state one that is out of date.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import floor, isfinite, log10

import pandas as pd

from rffcurves.core.describe import number
from rffcurves.report.audit.findings import worst
from rffcurves.report.audit.replication import (
    MOST_DEVIATION,
    NOT_REPLICATED,
    REPLICATED,
    UNDECIDED,
    VERDICTS,
    counted_points,
    least_deviation,
)
from rffcurves.report.audit.spread import rows_at
from rffcurves.report.entries import Entry, panel_label
from rffcurves.store.results import Result

ONLY_INFERRED = (
    "That a plot shows other classes than its caption names is our inference, which the authors "
    "have not confirmed. Our figures follow the captions. No theorem depends on the classes."
)


def percent(fraction: float) -> str:
    """Write 0.0042%, 0.42%, 4.2%, 42.0% or 420%. A missing value is left empty."""
    if not isfinite(fraction):
        return "∞" if fraction > 0 else ""
    if 1e-7 <= fraction < 0.00995:
        return f"{fraction:.{-1 - floor(log10(1.005 * fraction))}%}"
    return f"{fraction:.1%}" if fraction < 0.9995 else f"{fraction:,.0%}"


def tally(verdicts: Iterable[str], order: Sequence[str]) -> list[int]:
    """Count how often each verdict in `order` occurs."""
    found = list(verdicts)
    return [found.count(verdict) for verdict in order]


def points_in_words(names: object) -> str:
    """Write a cell of replication.csv that names points. A long list is cut to its ends."""
    words = [panel_label(name) for name in names.split("; ")] if isinstance(names, str) else []
    if len(words) > 4:
        return f"{len(words)} points between {words[0]} and {words[-1]}"
    return "; ".join(words)


def worst_point(series: pd.DataFrame) -> str:
    """Name the worst point of some rows of replication.csv. One that fails comes first."""
    order = series.assign(fails=series["failing"].notna()).sort_values(["fails", "worst_deviation"])
    row = order.iloc[-1]
    return f"{percent(row['worst_deviation'])} at {panel_label(row['worst_point'])}" + (
        ", fails" * bool(row["fails"])
    )


def prospect(series: pd.DataFrame) -> str:
    """Say whether more draws of ours could decide these series, if their verdict is undecided."""
    if worst(series["verdict"], VERDICTS) != UNDECIDED:
        return ""
    could = series["more_draws_could_decide"][series["verdict"] == UNDECIDED].all()
    return ": more draws of ours could decide" if could else ": the paper's own noise is too large"


def unchecked(entries: Iterable[Entry]) -> Iterator[str]:
    """Name the points whose noise could hide a large error, in a sentence for each figure."""
    for entry in entries:
        panels = []
        for label, series in entry.series.dropna(subset="unchecked").groupby("label", sort=False):
            names = dict.fromkeys("; ".join(series["unchecked"]).split("; "))
            panels.append(f"{label} ({points_in_words('; '.join(names))})")
        if panels:
            yield f"Unchecked in “{entry.shipped.title}”: {', and '.join(panels)}."


def rereading(original: Entry, other: Entry) -> str:
    """Compare how well a figure is matched with the classes in its caption, and with others."""
    shared = original.series[original.series["label"].isin(other.series["label"])]
    where = f"Figure {original.series['figure'].iloc[0]}"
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
    """Say which of the values that were tried a published figure seems to show.

    One is singled out only if every other is ruled out.
    """
    tried = entry.ranking.set_index("label")
    deviations, verdicts = tried["median_deviation"].map(percent), tried["verdict"]
    best, left = tried.index[0], list(tried.index[verdicts != NOT_REPLICATED])
    text = f"Of the {len(tried)} that were tried, {best} is the closest, at {deviations[best]}."
    if named := entry.shipped.captioned:
        text += f" The caption's {named} is number {tried['rank'][named]}, at {deviations[named]}."
    if not left:
        return f"{text} Every one is ruled out, so none explains the plot."
    if left == [best]:
        return f"{text} Every other is ruled out, so we infer that the plot shows {best}."
    passed, undecided = (", ".join(tried.index[verdicts == v]) for v in (REPLICATED, UNDECIDED))
    text += f" The plot replicates with {passed or 'none for certain'}."
    text += f" It is undecided for {undecided}." if undecided else ""
    if passed == best:
        return f"{text} So {best} is our inference, though not every other is ruled out."
    return f"{text} So these data draws do not single one out."


def scatter(entry: Entry, result: Result) -> Iterator[str]:
    """Explain each miss that is due to noise in the published points themselves.

    The training error does not depend on the noise in the test rows, so its published points should
    all be equal. If they differ by more than the tolerance, no result could match them.
    """
    points, verdicts = counted_points(result), entry.panels.set_index("label")["verdict"]
    for (panel, _), series in points[points["quantity"] == "train_mse"].groupby(
        ["panel", "source"]
    ):
        values, ours = series["value"], rows_at(result, series)["train_mse"]
        label, is_constant = panel_label(str(panel)), len(ours) > 1 and ours.nunique() == 1
        if not is_constant or verdicts[label] == REPLICATED or values.min() <= 0:
            continue
        if (least := least_deviation(values)) > MOST_DEVIATION:
            yield (
                f"In “{entry.shipped.title}” at {label}, the published points are too noisy to be "
                "matched. The training error is the same all along this curve, yet they run from "
                f"{number(values.min())} to {number(values.max())}, so no value comes closer to "
                f"them than {percent(least)}, and no number of runs could replicate this panel. "
                f"Their mean is {number(values.mean())}, and ours is {number(ours.iloc[0])}."
            )
