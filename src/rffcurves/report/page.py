"""results/report.html: one page that needs no other file, no script and no network."""

import gzip
import json
from base64 import b64encode
from pathlib import Path

from rffcurves.core.experiment import Plot
from rffcurves.core.system.atomic import atomic_write
from rffcurves.plots.figure import draw_figure
from rffcurves.plots.style import png_bytes, print_style
from rffcurves.report.audit.findings import Findings
from rffcurves.report.audit.published import matched_points, overlay
from rffcurves.report.render import render, verdicts_of
from rffcurves.store.results import Result, csv_bytes

LARGE_TABLE = 5_000_000
"""Bytes above which a table is compressed, so that a browser still opens the page."""


def write_report(
    results: list[Result], figures: list[str], plots: list[Plot], findings: Findings, to: str
) -> None:
    verdicts = verdicts_of(results, findings)
    overlaid = [entry.name for entry in verdicts["compared"] + verdicts["belkin"]]
    images, overlays = {}, {}
    tables = {name: csv_bytes(getattr(findings, name)) for name in ("replication", "claims")}
    downloads = {f"{name}.csv": _download(f"{name}.csv", csv) for name, csv in tables.items()}
    for result, figure, plot in zip(results, figures, plots, strict=True):
        name = result.name
        images[name] = _data_url("image/png", Path(figure).read_bytes())
        downloads[name] = _download(f"{name}.csv", result.csv)
        if name in overlaid and plot.style == "lines":
            published = overlay(matched_points(result))
            with print_style():
                drawn = draw_figure(result.tables, result.members, plot, published)
                overlays[name] = _data_url("image/png", png_bytes(drawn))
    provenance = [
        (
            result.name,
            result.provenance,
            json.dumps(result.provenance, indent=2, ensure_ascii=False),
        )
        for result in results
    ]
    parts = {"images": images, "overlays": overlays, "downloads": downloads}
    page = render("report.html", provenance=provenance, **verdicts, **parts)
    with atomic_write(to) as file:
        file.write(page.encode())


def _download(name: str, content: bytes) -> dict[str, str]:
    if len(content) > LARGE_TABLE:
        packed = gzip.compress(content, compresslevel=3, mtime=0)
        return {"name": f"{name}.gz", "url": _data_url("application/gzip", packed)}
    return {"name": name, "url": _data_url("text/csv", content)}


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
