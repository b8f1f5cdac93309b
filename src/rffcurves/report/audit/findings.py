"""The whole audit of the experiments that were built."""

from dataclasses import dataclass
from math import inf

import pandas as pd

from rffcurves.core.setups import data_of
from rffcurves.report.audit.claims import CHECKS, CLAIMS, Check
from rffcurves.report.audit.replication import COLUMNS, compare, matched_points
from rffcurves.report.audit.shipped import as_shipped
from rffcurves.store.results import Result

CLAIM_COLUMNS = ("claim", "experiment", "measure", "value", "unit", "criterion", "holds")


@dataclass(frozen=True)
class Findings:
    replication: pd.DataFrame
    claims: pd.DataFrame
    points: dict[str, pd.DataFrame]
    """The published points of each experiment that was compared."""


def audit(results: list[Result]) -> Findings:
    """Experiments of the user's own, and those whose settings were changed, are left out."""
    compared, checks, points = [], [], {}
    for result in results:
        if entry := as_shipped(result):
            found = matched_points(
                result.curves, entry.figure, getattr(data_of(result.setups[0]), "dataset", None)
            )
            if not found.empty:
                points[result.name] = found
                compared += compare(result.name, entry, found)
            checks += [(result.name, c) for key in entry.claims for c in CHECKS[key](result.curves)]
    checks.sort(key=lambda pair: list(CLAIMS).index(pair[1].claim))
    return Findings(
        pd.DataFrame(compared, columns=list(COLUMNS)),
        pd.DataFrame([_row(*pair) for pair in checks], columns=list(CLAIM_COLUMNS)),
        points,
    )


def _row(name: str, check: Check) -> tuple[object, ...]:
    low, high = check.low, check.high
    if low == -inf or high == inf:
        criterion = f"at most {high:.3g}" if low == -inf else f"at least {low:.3g}"
    else:
        criterion = f"exactly {low:g}" if low == high else f"from {low:.3g} to {high:.3g}"
    holds = bool(low <= check.value <= high)
    return CLAIMS[check.claim], name, check.measure, check.value, check.unit, criterion, holds
