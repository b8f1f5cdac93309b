"""The audit's findings in words. The report and the docs share them, and type no number."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from rffcurves.core.describe import data_title, summary
from rffcurves.core.locations import PACKAGE
from rffcurves.plots.style import assignment, number
from rffcurves.report.audit.findings import Findings
from rffcurves.report.audit.replication import REPLICATED, SMALLEST, TOLERANCE, least_deviation
from rffcurves.report.audit.shipped import SHIPPED, as_shipped, caption, category
from rffcurves.store.results import Result


@dataclass(frozen=True)
class Entry:
    """One experiment, as the pages show it."""

    result: Result
    series: pd.DataFrame
    """Its rows of the replication table, with each panel's `label`."""

    @property
    def name(self) -> str:
        return self.result.name

    @property
    def title(self) -> str:
        entry = as_shipped(self.result)
        return entry.title if entry else self.name

    @property
    def caption(self) -> str:
        return caption(self.result)

    @property
    def category(self) -> str:
        return category(self.result)

    @property
    def data(self) -> str:
        return data_title(self.result.setups[0])

    @property
    def summary(self) -> str:
        return summary(self.result.setups)

    @property
    def misses(self) -> list[str]:
        """The panels in which a series does not replicate."""
        return list(self.series.loc[self.series["verdict"] != REPLICATED, "label"].unique())

    @property
    def verdict(self) -> str:
        if len(self.misses) in (0, self.series["label"].nunique()):
            return "not replicated" if self.misses else "replicated"
        return f"not replicated at {', '.join(self.misses)}"


def percent(fraction: float) -> str:
    return f"{fraction:.1%}" if fraction < 0.0995 else f"{fraction:.0%}"


def measured(check: Any) -> str:
    """Write the value of a row of the claims table, with its unit."""
    unit = {"s.e.": "\N{NO-BREAK SPACE}s.e."}.get(check.unit, check.unit)
    return number(check.value).replace("-", "−") + unit


def span(series: pd.DataFrame) -> str:
    ends = series["median_deviation"].agg(["min", "max"])
    return " to ".join(dict.fromkeys(map(percent, ends)))


def render(template: str, results: list[Result], findings: Findings, **extra: Any) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(PACKAGE / "report" / "templates"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"percent": percent, "span": span, "measured": measured}
    return environment.get_template(template).render(_context(results, findings) | extra).encode()


def _context(results: list[Result], findings: Findings) -> dict[str, Any]:
    table = findings.replication
    pairs = (panel.split("=") for panel in table["panel"])
    table = table.assign(label=[assignment(axis, float(value)) for axis, value in pairs])
    entries = {r.name: Entry(r, table[table["experiment"] == r.name]) for r in results}
    compared = [entry for entry in entries.values() if len(entry.series)]
    captioned = [entry for entry in compared if not SHIPPED[entry.name].rereads]
    panels = sum(entry.series["label"].nunique() for entry in captioned)
    return {
        "entries": list(entries.values()),
        "compared": compared,
        "panels": panels,
        "replicated": panels - sum(len(entry.misses) for entry in captioned),
        "rereadings": [
            _rereading(entries[original], entry)
            for entry in compared
            if (original := SHIPPED[entry.name].rereads) in findings.points
        ],
        "scatter": [
            text for entry in captioned for text in _scatter(entry, findings.points[entry.name])
        ],
        "changed": [r.name for r in results if r.name in SHIPPED and not as_shipped(r)],
        "claims": list(findings.claims.groupby("claim", sort=False)),
        "held": int(findings.claims.groupby("claim")["holds"].all().sum()),
        "tolerance": TOLERANCE,
        "smallest": SMALLEST,
    }


def _rereading(original: Entry, other: Entry) -> str:
    shared = original.series[original.series["label"].isin(other.series["label"])]
    where = f"Figure {SHIPPED[original.name].figure}"
    if len(shared) < len(original.series):
        where += f" at {', '.join(shared['label'].unique())}"
    text = (
        f"{where} deviates from the published points by {span(shared)} with its caption's "
        f"{original.data}, and by {span(other.series)} with {other.data}."
    )
    if (shared["verdict"] != REPLICATED).any() and not other.misses:
        text += f" We infer that the published plot shows {other.data}."
    return text


def _scatter(entry: Entry, points: pd.DataFrame) -> Iterator[str]:
    """Explain a miss where the published points of one constant disagree among themselves."""
    constant = points[(points["quantity"] == "train_mse") & points["noise_variance"].notna()]
    curves = entry.result.curves
    for penalty in constant["penalty"].unique():
        values = constant.loc[constant["penalty"] == penalty, "value"]
        label = assignment("penalty", penalty)
        if label in entry.misses and (floor := least_deviation(values)) > TOLERANCE:
            ours = curves[(curves["source"] == "simulation") & (curves["penalty"] == penalty)]
            mean, sem = ours.iloc[0][["train_mse", "train_mse_sem"]]
            yield (
                f"Figure {SHIPPED[entry.name].figure} misses at {label}, where the published "
                "points are too noisy to be matched. The training error does not depend on σ², "
                f"yet they run from {number(values.min())} to {number(values.max())}, so no value "
                f"comes closer to them than {percent(floor)}. Ours is {number(mean)}, with a "
                f"standard error of {percent(sem / mean)}."
            )
