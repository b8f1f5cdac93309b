"""The audit of some results: the verdicts on their published points, and on their claims."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

import pandas as pd

from rffcurves.report.claims import CHECKS, CLAIMS, Check
from rffcurves.report.intervals import UnmeasurableError
from rffcurves.report.replication import COLUMNS, compare
from rffcurves.report.shipped import as_shipped
from rffcurves.store.results import Result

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
