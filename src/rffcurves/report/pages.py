"""The pages: results/report.html, and those of the docs that show results."""

import gzip
import json
import re
import sys
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rffcurves.base.files import atomic_write
from rffcurves.config.load import Config, load_config
from rffcurves.experiments.setups import identity
from rffcurves.report.findings import Audit
from rffcurves.report.render import Entry, render, verdicts_of
from rffcurves.report.shipped import SHIPPED, as_shipped
from rffcurves.store.ownership import overlay_path
from rffcurves.store.results import Result, csv_bytes

UNTITLED = "Learning curves of random features"
LARGE_TABLE = 5_000_000
"""Bytes above which a table is compressed, so that a browser still opens the page."""


def write_report(
    results: list[Result],
    figures: list[str],
    findings: Audit,
    to: str,
    title: str | None = None,
) -> None:
    """Write one page that needs no other file, script or network. `figures` are PNG files."""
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


SECTION = re.compile(r"(?=\n<!-- on request: )")
"""Matches the start of each on-request section of replication.md."""


def write_docs(
    results: Sequence[Result], figures: Sequence[str], findings: Audit, folder: str
) -> None:
    """Rewrite the pictures and the verdicts of what a run has built, for the rule `gallery`.

    The default run's verdicts are rewritten only if all of it was built. An experiment on request
    has its own section, which stays until it is built again or its settings change.
    """
    config = load_config()
    built = {result.name: result for result in results if as_shipped(result)}
    shown = dict.fromkeys([*config.build, *(n for n in SHIPPED if SHIPPED[n].in_gallery)])
    own = {result.name: result for result in results if result.name not in SHIPPED}
    files = {
        f"gallery/{path.name}": _picture(path)
        for path in map(Path, figures)
        if path.stem in own or (path.stem in shown and path.stem in built)
    }
    entries = [Entry.of(config.experiments[name], findings.replication) for name in shown]
    entries += [Entry.of(own[name], findings.replication) for name in own if name not in shown]
    files["gallery.md"] = render("gallery.md", entries=entries).encode()

    page = Path(folder, "replication.md")
    main, *earlier = SECTION.split(page.read_text(encoding="utf-8") if page.exists() else "")
    if missing := [name for name in config.build if name not in built]:
        print(
            f"Note: the default run's verdicts in {page} stay as they were, since this run did not "
            f"build {len(missing)} of its experiments as shipped, such as {missing[0]}.",
            file=sys.stderr,
        )
    else:
        main = render("replication.md", **verdicts_of([built[n] for n in config.build], findings))
    files[page.name] = "".join([main, *_on_request(config, built, findings, earlier)]).encode()
    for name, content in files.items():
        with atomic_write(Path(folder, name)) as file:
            file.write(content)


def _picture(figure: Path) -> bytes:
    """The published points are the evidence, so a figure that has them is shown under them."""
    overlay = overlay_path(figure)
    return (overlay if overlay.exists() else figure).read_bytes()


def _on_request(
    config: Config, built: dict[str, Result], findings: Audit, earlier: list[str]
) -> Iterator[str]:
    """Yield each on-request section: a new one if it was built, or else the `earlier` one."""
    for name in (name for name in SHIPPED if name not in config.build):
        marker = f"\n<!-- on request: {name} {identity(*config.experiments[name].setups)} -->\n"
        if name not in built:
            yield from (section for section in earlier if section.startswith(marker))
        elif built[name].published:
            verdicts = verdicts_of([built[name]], findings)
            yield marker + render("on_request.md", record=built[name].provenance, **verdicts)
