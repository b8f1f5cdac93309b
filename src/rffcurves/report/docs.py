"""The rule gallery: the pages of the docs that show results."""

from pathlib import Path

from rffcurves.core.atomic import atomic_write
from rffcurves.report.audit.findings import audit
from rffcurves.report.verdicts import render
from rffcurves.store.results import Result


def write_docs(results: list[Result], figures: list[str], folder: str) -> None:
    findings = audit(results)
    files = {f"gallery/{Path(figure).name}": Path(figure).read_bytes() for figure in figures}
    files |= {page: render(page, results, findings) for page in ("gallery.md", "replication.md")}
    for name, content in files.items():
        with atomic_write(Path(folder, name)) as file:
            file.write(content)
