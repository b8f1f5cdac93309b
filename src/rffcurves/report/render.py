"""Filling the templates of the report and the docs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import isnan
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from rffcurves.core.describe import number
from rffcurves.core.locations import PACKAGE
from rffcurves.core.schema.quantities import SOURCES
from rffcurves.papers import PAPERS, Paper, paper_of
from rffcurves.report import remarks
from rffcurves.report.audit import claims as claim_checks
from rffcurves.report.audit.findings import CLAIM_VERDICTS, Findings, worst
from rffcurves.report.audit.intervals import CONFIDENCE
from rffcurves.report.audit.replication import (
    HIDDEN_FACTOR,
    MOST_AT_A_POINT,
    MOST_DEVIATION,
    VERDICTS,
)
from rffcurves.report.entries import Entry
from rffcurves.store.results import Result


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


def verdicts_of(results: Sequence[Result], findings: Findings) -> dict[str, Any]:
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
        "claim_counts": remarks.tally((verdict for _, verdict, _ in claims), CLAIM_VERDICTS),
        "changed": [result.name for result in results if result.is_changed],
    }


def _comparison(points: str, entries: list[Entry], results: dict[str, Result]) -> Comparison:
    captioned = {entry.name: entry for entry in entries if not entry.shipped.rereads}
    said = [
        remarks.rereading(captioned[entry.shipped.rereads], entry)
        for entry in entries
        if entry.shipped.rereads in captioned
    ]
    if said:
        said.append(remarks.ONLY_INFERRED)
    said += [text for e in captioned.values() for text in remarks.scatter(e, results[e.name])]
    said += remarks.unchecked(entries)
    verdicts = (verdict for entry in captioned.values() for verdict in entry.panels["verdict"])
    return Comparison(paper_of(points), entries, remarks.tally(verdicts, VERDICTS), said)


def _measured(value: float, unit: str = "") -> str:
    if isnan(value):
        return ""
    return remarks.percent(value / 100) if unit == "%" else number(value).replace("-", "−")


def _criterion(check: Any) -> str:
    """Write the criterion of a row of claims.csv with its unit, and with numbers as on the page."""
    words = [word if word.isalpha() else number(float(word)) for word in check.criterion.split()]
    return " ".join(words).replace("-", "−") + str(check.unit)


def _with_powers(text: str) -> str:
    """Write the 1e-07 of a table's text as 10⁻⁷."""
    return re.sub(r"\de-\d+", lambda found: number(float(found[0])), text)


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
        **{"percent": remarks.percent, "inference": remarks.inference, "powers": _with_powers},
        **{"measured": _measured, "criterion": _criterion, "points": remarks.points_in_words},
        **{"worst_point": remarks.worst_point, "prospect": remarks.prospect},
    }
    environment.globals |= {"tolerance": f"{MOST_DEVIATION:.0%}", "confidence": f"{CONFIDENCE:.0%}"}
    environment.globals |= {"at_a_point": f"{MOST_AT_A_POINT:.0%}", "hidden_factor": HIDDEN_FACTOR}
    return environment
