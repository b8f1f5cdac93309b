"""The rule gallery: the pages of the docs that show results."""

from pathlib import Path

from rffcurves.atomic import atomic_write
from rffcurves.audit.findings import audit
from rffcurves.pipeline.results import Result
from rffcurves.report.verdicts import render


def write_docs(results: list[Result], figures: list[str], folder: str) -> None:
    findings = audit(results)
    files = {f"gallery/{Path(figure).name}": Path(figure).read_bytes() for figure in figures}
    files |= {page: render(page, results, findings) for page in ("gallery.md", "replication.md")}
    for name, content in files.items():
        with atomic_write(Path(folder, name)) as file:
            file.write(content)
