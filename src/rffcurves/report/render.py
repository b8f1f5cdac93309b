"""Filling the templates of the report and the docs."""

import re
from collections.abc import Sequence
from functools import cache
from math import isnan
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from rffcurves.core.describe import number
from rffcurves.core.locations import PACKAGE
from rffcurves.report import remarks
from rffcurves.report.audit.findings import CLAIM_VERDICTS, Findings, worst
from rffcurves.report.audit.intervals import CONFIDENCE
from rffcurves.report.audit.published import SMALLEST_PUBLISHED
from rffcurves.report.audit.replication import TOLERANCE, VERDICTS
from rffcurves.report.audit.shipped import BELKIN, SHIPPED, as_shipped
from rffcurves.report.entries import Entry
from rffcurves.store.results import Result


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def verdicts_of(results: Sequence[Result], findings: Findings) -> dict[str, Any]:
    """Return what a page needs to give the verdicts on these experiments."""
    by_name = {result.name: result for result in results}
    findings = findings.of(list(by_name))
    entries = {name: Entry.of(result, findings.replication) for name, result in by_name.items()}
    audited = [entry for entry in entries.values() if len(entry.series)]
    rankings = [entry for entry in audited if entry.shipped.is_ranking]
    belkin = [entry for entry in audited if entry.shipped.paper == BELKIN]
    compared = [e for e in audited if e.shipped.paper != BELKIN and not e.shipped.is_ranking]
    captioned = [entry for entry in compared if not entry.shipped.rereads]
    claims = [
        (claim, worst(checks["verdict"], CLAIM_VERDICTS), checks)
        for claim, checks in findings.claims.groupby("claim", sort=False)
    ]
    return {
        **{"entries": list(entries.values()), "compared": compared, "claims": claims},
        **{"belkin": belkin, "rankings": rankings},
        "claim_counts": remarks.tally((verdict for _, verdict, _ in claims), CLAIM_VERDICTS),
        "panel_counts": remarks.tally((v for e in captioned for v in e.panels.verdict), VERDICTS),
        "rereadings": [
            (remarks.rereading(entries[original], entry), _ranking_of(original))
            for entry in compared
            if (original := entry.shipped.rereads) in [each.name for each in captioned]
        ],
        "scatter": [text for e in captioned for text in remarks.scatter(e, by_name[e.name])],
        "changed": [r.name for r in results if r.name in SHIPPED and not as_shipped(r)],
    }


def _ranking_of(original: str | None) -> str:
    """Return the name of the experiment that tries every pair of classes for this figure."""
    names: list[str] = [n for n, e in SHIPPED.items() if e.is_ranking and e.rereads == original]
    return names[0]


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


def _counts(table: pd.DataFrame) -> list[int]:
    return remarks.tally(table["verdict"], VERDICTS)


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
        **{"measured": _measured, "criterion": _criterion, "counts": _counts},
    }
    environment.globals |= {
        "tolerance": f"{TOLERANCE:.0%}",
        "confidence": f"{CONFIDENCE:.0%}",
        "smallest": number(SMALLEST_PUBLISHED),
    }
    return environment
