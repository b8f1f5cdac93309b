"""Hold the default run in the given folder against the verdicts that docs/replication.md gives."""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rffcurves.config.load import load_config
from rffcurves.report.docs import write_docs
from rffcurves.store.results import read_result


def verdicts(page: Path) -> list[str]:
    """Numbers may differ in their last digit between machines. Verdicts may not."""
    text = page.read_text(encoding="utf-8")
    return re.findall(r"\| ((?:not )?replicated[^|]*|yes|\*\*no\*\*) \|", text)


results = [
    read_result(Path(sys.argv[1], "results", name, "curves.csv")) for name in load_config({}).build
]
with TemporaryDirectory() as folder:
    write_docs(results, [], folder)
    found = verdicts(Path(folder, "replication.md"))
if not found or found != verdicts(Path("docs/replication.md")):
    sys.exit("The default run's verdicts are not those of docs/replication.md. Run: make gallery")
