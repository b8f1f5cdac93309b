"""results/report.html: one page that needs no other file, no script and no network."""

import gzip
import json
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rffcurves.core.system.atomic import atomic_write
from rffcurves.report.audit.findings import Findings
from rffcurves.report.render import render, verdicts_of
from rffcurves.store.results import Result, csv_bytes, overlay_path

UNTITLED = "Learning curves of random features"
LARGE_TABLE = 5_000_000
"""Bytes above which a table is compressed, so that a browser still opens the page."""


def write_report(
    results: list[Result],
    figures: list[str],
    findings: Findings,
    to: str,
    title: str | None = None,
) -> None:
    """`figures` are PNG files, named after their experiments."""
    tables = {
        f"{name}.csv": csv_bytes(getattr(findings, name)) for name in ("replication", "claims")
    }
    downloads = {name: _download(name, csv) for name, csv in tables.items()}
    downloads |= {result.name: _download(f"{result.name}.csv", result.csv) for result in results}
    verdicts = verdicts_of(results, findings)
    page = render(
        "report.html",
        **verdicts,
        title=title or next((p.title for p in verdicts["papers"] if p.title), UNTITLED),
        images=_pictures(figures),
        overlays=_pictures([path for path in map(overlay_path, figures) if path.exists()]),
        downloads=downloads,
        records={result.name: result.provenance for result in results},
        as_json=partial(json.dumps, indent=2, ensure_ascii=False),
    )
    with atomic_write(to) as file:
        file.write(page.encode())


def _pictures(paths: Sequence[str | Path]) -> dict[str, str]:
    return {path.stem: _data_url("image/png", path.read_bytes()) for path in map(Path, paths)}


def _download(name: str, content: bytes) -> dict[str, str]:
    if len(content) > LARGE_TABLE:
        packed = gzip.compress(content, compresslevel=3, mtime=0)
        return {"name": f"{name}.gz", "url": _data_url("application/gzip", packed)}
    return {"name": name, "url": _data_url("text/csv", content)}


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
