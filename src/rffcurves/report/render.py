"""From findings to the entries, remarks and tables that the pages show.

Every number in them comes from the results, so no page can state one that is out of date.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import floor, isfinite, isnan, log10
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from rffcurves.base.files import PACKAGE, SIGNATURE
from rffcurves.base.grid import QUANTITIES, SOURCES
from rffcurves.experiments.describe import (
    assignment,
    data_title,
    pretty_number,
    settings_in_words,
    summary,
)
from rffcurves.experiments.experiment import Published
from rffcurves.papers import PAPERS, Paper, paper_of
from rffcurves.report import claims as claim_checks
from rffcurves.report.findings import CLAIM_VERDICTS, Audit, worst
from rffcurves.report.intervals import CONFIDENCE, rows_at
from rffcurves.report.replication import (
    HIDDEN_FACTOR,
    MOST_AT_A_POINT,
    MOST_DEVIATION,
    NOT_REPLICATED,
    REPLICATED,
    UNDECIDED,
    VERDICTS,
    counted_points,
    least_deviation,
)
from rffcurves.report.shipped import Named, Shipped, as_shipped, caption, category
from rffcurves.store.results import Result


@dataclass(frozen=True)
class Entry:
    name: str
    shipped: Shipped
    """For an experiment of the user's, this has only a title and a caption."""
    published: Published | None
    category: str
    data: str
    summary: str
    settings: dict[str, str]
    series: pd.DataFrame
    """Its rows of replication.csv, with a `label` for the panel of each. A series is one source's
    values of one quantity, in one panel of a published figure."""

    @classmethod
    def of(cls, experiment: Named, replication: pd.DataFrame) -> "Entry":
        series = replication[replication["experiment"] == experiment.name]
        published = experiment.published
        only = published.ranks if published else None
        return cls(
            experiment.name,
            as_shipped(experiment) or Shipped(experiment.name, caption(experiment)),
            published,
            category(experiment),
            data_title(*experiment.setups),
            summary(experiment.setups),
            settings_in_words(experiment.setups),
            series.assign(label=[panel_label(panel, only) for panel in series["panel"]]),
        )

    @property
    def is_ranking(self) -> bool:
        """Whether it tries many values of a key, to find the one that a figure shows."""
        return bool(self.published and self.published.ranks)

    @property
    def panels(self) -> pd.DataFrame:
        """A row for each panel: the worst of its series, and of those of each source."""
        by_panel = self.series.groupby("label", sort=False)
        panels = by_panel[["median_deviation", "deviation_low", "deviation_high"]].max()
        by_source = self.series.groupby(["label", "source"])["median_deviation"].max().unstack()
        verdicts = by_panel["verdict"].agg(lambda each: worst(each, VERDICTS))
        return panels.join(by_source).assign(verdict=verdicts).reset_index()

    @property
    def ranking(self) -> pd.DataFrame:
        """The values that were tried, closest to the paper first."""
        panels = self.panels.sort_values("median_deviation")
        return panels.assign(rank=range(1, len(panels) + 1))


def panel_label(panel: str, only: str | None = None) -> str:
    """Turn a `panel` of replication.csv, such as "penalty=0.001", into words for a page."""
    words = []
    for key, _, value in (term.partition("=") for term in re.split(r", (?=[a-z_]+=)", panel)):
        setting: float | str = value
        with suppress(ValueError):
            setting = float(value)
        if only in (None, key):
            words.append(QUANTITIES[value].label if key == "quantity" else assignment(key, setting))
    return ", ".join(words)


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
            low, high, mean = map(pretty_number, (values.min(), values.max(), values.mean()))
            yield (
                f"In “{entry.shipped.title}” at {label}, the published points are too noisy to be "
                "matched. The training error is the same all along this curve, yet they run from "
                f"{low} to {high}, so no value comes closer to them than {percent(least)}. More "
                "draws of ours could reject this panel, but never confirm it. Their mean is "
                f"{mean}, and ours is {pretty_number(ours.iloc[0])}."
            )


@dataclass(frozen=True)
class Comparison:
    """All that a run found about one paper's points."""

    paper: Paper
    entries: list[Entry]
    counts: list[int]
    """How many panels have each verdict, without those of other readings."""
    remarks: list[str]

    @property
    def sources(self) -> list[str]:
        return [s for s in SOURCES if any(s in set(e.series["source"]) for e in self.entries)]


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def verdicts_of(results: Sequence[Result], findings: Audit) -> dict[str, Any]:
    """Return what a page needs to give the verdicts on these experiments."""
    by_name = {result.name: result for result in results}
    findings = findings.of(list(by_name))
    entries = {name: Entry.of(result, findings.replication) for name, result in by_name.items()}
    audited = [entry for entry in entries.values() if len(entry.series)]
    claims = [
        (claim, worst(checks["verdict"], CLAIM_VERDICTS), checks)
        for claim, checks in findings.claims.groupby("claim", sort=False)
    ]
    # The shipped papers come first, in their own order.
    by_paper: dict[str, list[Entry]] = {key: [] for key in PAPERS}
    for entry in audited:
        if entry.published and not entry.is_ranking:
            by_paper.setdefault(entry.published.points, []).append(entry)
    named = {entry.shipped.paper for entry in entries.values()}
    named |= {entry.published.points for entry in audited if entry.published}
    named |= {claim_checks.PAPER} if claims else set()
    return {
        "entries": list(entries.values()),
        "papers": [paper for key, paper in PAPERS.items() if key in named],
        "comparisons": [
            _comparison(key, found, by_name) for key, found in by_paper.items() if found
        ],
        "rankings": [entry for entry in audited if entry.is_ranking],
        "claims": claims,
        "claimant": PAPERS[claim_checks.PAPER].name,
        "claim_counts": tally((verdict for _, verdict, _ in claims), CLAIM_VERDICTS),
        "changed": [result.name for result in results if result.is_changed],
    }


def _comparison(points: str, entries: list[Entry], results: dict[str, Result]) -> Comparison:
    captioned = {entry.name: entry for entry in entries if not entry.shipped.rereads}
    said = [
        rereading(captioned[entry.shipped.rereads], entry)
        for entry in entries
        if entry.shipped.rereads in captioned
    ]
    if said:
        said.append(ONLY_INFERRED)
    said += [text for e in captioned.values() for text in scatter(e, results[e.name])]
    said += unchecked(entries)
    verdicts = (verdict for entry in captioned.values() for verdict in entry.panels["verdict"])
    return Comparison(paper_of(points), entries, tally(verdicts, VERDICTS), said)


def _measured(value: float, unit: str = "") -> str:
    if isnan(value):
        return ""
    return percent(value / 100) if unit == "%" else pretty_number(value).replace("-", "−")


def _criterion(check: Any) -> str:
    """Write the criterion of a row of claims.csv with its unit, and with numbers as on the page."""
    words = [
        word if word.isalpha() else pretty_number(float(word)) for word in check.criterion.split()
    ]
    return " ".join(words).replace("-", "−") + str(check.unit)


def _with_powers(text: str) -> str:
    """Write the 1e-07 of a table's text as 10⁻⁷."""
    return re.sub(r"\de-\d+", lambda found: pretty_number(float(found[0])), text)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE / "report" / "templates"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        **{"percent": percent, "inference": inference, "powers": _with_powers},
        **{"measured": _measured, "criterion": _criterion, "points": points_in_words},
        **{"worst_point": worst_point, "prospect": prospect},
    }
    environment.globals |= {"tolerance": f"{MOST_DEVIATION:.0%}", "confidence": f"{CONFIDENCE:.0%}"}
    environment.globals |= {"at_a_point": f"{MOST_AT_A_POINT:.0%}", "hidden_factor": HIDDEN_FACTOR}
    environment.globals["signature"] = SIGNATURE
    return environment
