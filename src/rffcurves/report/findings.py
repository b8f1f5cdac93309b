"""The audit of some results, and what is known of the experiments that come with us."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Protocol

import pandas as pd
import yaml

from rffcurves.experiments.experiment import Published
from rffcurves.experiments.setups import Setup
from rffcurves.papers import PAPERS
from rffcurves.report.claims import CHECKS, CLAIMS, Check
from rffcurves.report.intervals import UnmeasurableError
from rffcurves.report.replication import COLUMNS, compare
from rffcurves.store.results import Result


class Named(Protocol):
    """An experiment, or its result."""

    @property
    def name(self) -> str: ...

    @property
    def setups(self) -> tuple[Setup, ...]: ...

    @property
    def published(self) -> Published | None: ...

    @property
    def is_changed(self) -> bool: ...


@dataclass(frozen=True)
class Shipped:
    """The fields are explained in shipped.yaml."""

    title: str
    caption: str
    paper: str | None = None
    rereads: str | None = None
    captioned: str | None = None
    claims: list[str] = field(default_factory=list)
    in_gallery: bool = False


_TEXT = Path(__file__).with_name("shipped.yaml").read_bytes()
_ENTRIES = yaml.load(_TEXT, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
SHIPPED = {name: Shipped(**entry) for name, entry in _ENTRIES.items()}


def as_shipped(experiment: Named) -> Shipped | None:
    """Return the entry of an experiment, unless it is the user's own or the user changed it."""
    return None if experiment.is_changed else SHIPPED.get(experiment.name)


def caption(experiment: Named) -> str:
    if entry := as_shipped(experiment):
        return entry.caption
    return "Its settings were changed." if experiment.is_changed else "An experiment of your own."


def category(experiment: Named) -> str:
    """Return the heading under which an experiment is listed."""
    entry = as_shipped(experiment)
    if entry is None:
        return "Your experiments"
    if entry.rereads:
        return "Other readings of a figure"
    return f"The figures of {PAPERS[entry.paper].name}" if entry.paper else "Our figures"


CLAIM_COLUMNS = (
    *("claim", "experiment", "measure", "value", "unit", "criterion", "holds"),
    *("low", "high", "largest", "verdict", "steps"),
)
CLAIM_VERDICTS = ("holds", "undecided", "fails")
"""The verdicts on a claim, in the order of `intervals.Position`."""


@dataclass(frozen=True)
class Audit:
    """The two tables: a row for each published series, and one for each measure of a claim."""

    replication: pd.DataFrame
    claims: pd.DataFrame

    def of(self, names: Sequence[str]) -> "Audit":
        """Keep the findings of some experiments."""
        return Audit(*(t[t["experiment"].isin(names)] for t in (self.replication, self.claims)))


def audit(results: Iterable[Result]) -> Audit:
    """Judge all published points, and the claims of the shipped experiments that are unchanged."""
    compared, checks = [], []
    for result in results:
        compared += compare(result)
        for key in entry.claims if (entry := as_shipped(result)) else ():
            with suppress(UnmeasurableError):
                checks += [(result.name, check) for check in CHECKS[key](result)]
    checks.sort(key=lambda pair: list(CLAIMS).index(pair[1].claim))
    return Audit(
        pd.DataFrame(compared, columns=list(COLUMNS)),
        pd.DataFrame([_row(*pair) for pair in checks], columns=list(CLAIM_COLUMNS)),
    )


def read_audit(replication: str | Path, claims: str | Path) -> Audit:
    return Audit(
        pd.read_csv(replication, dtype={"experiment": str, "figure": str}),
        pd.read_csv(claims, dtype={"unit": str, "steps": str}).fillna({"unit": "", "steps": ""}),
    )


def worst(verdicts: Iterable[str], order: Sequence[str]) -> str:
    """Return the verdict that comes last in `order`. A whole is only as good as its worst part."""
    return max(verdicts, key=order.index)


def _row(name: str, check: Check) -> tuple[object, ...]:
    least, most, estimate = check.least, check.most, check.estimate
    if least == -inf or most == inf:
        criterion = f"at most {most:.3g}" if least == -inf else f"at least {least:.3g}"
    else:
        criterion = f"exactly {least:g}" if least == most else f"from {least:.3g} to {most:.3g}"
    verdict = CLAIM_VERDICTS[estimate.against(least, most).value]
    return (
        *(CLAIMS[check.claim], name, check.measure, estimate.value, check.unit, criterion),
        *(verdict == CLAIM_VERDICTS[0], estimate.low, estimate.high, check.largest, verdict),
        check.steps,
    )
