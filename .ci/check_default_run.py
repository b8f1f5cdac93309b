"""Hold the default run in the given folder against the verdicts that docs/replication.md gives."""

import re
import sys
from pathlib import Path

from rffcurves.config.load import load_config
from rffcurves.report.findings import CLAIM_VERDICTS, read_audit
from rffcurves.report.pages import SECTION
from rffcurves.report.render import render, verdicts_of
from rffcurves.report.replication import VERDICTS
from rffcurves.store.results import read_result


def verdicts(page: str) -> list[str]:
    """Numbers may differ in their last digit between machines. Verdicts may not."""
    words = "|".join(VERDICTS + CLAIM_VERDICTS)
    return re.findall(rf"\| \**({words})\** \|", SECTION.split(page)[0])


folder = Path(sys.argv[1], "results")
results = [read_result(folder / name / "curves.csv") for name in load_config().build]
findings = read_audit(folder / "replication.csv", folder / "claims.csv")
found = verdicts(render("replication.md", **verdicts_of(results, findings)))
if not found or found != verdicts(Path("docs/replication.md").read_text(encoding="utf-8")):
    sys.exit("The default run's verdicts are not those of docs/replication.md. Run: make gallery")
