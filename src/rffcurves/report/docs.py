"""Writing the pages of the docs that show results, for the workflow's rule `gallery`.

A run rewrites only the pictures and the verdicts of what it has built. The verdicts of the default
run are rewritten only if all of that run was built. Each experiment that is built on request has
its own section of replication.md, which stays until that experiment is built again, or until its
settings change.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rffcurves.config.load import Config, load_config
from rffcurves.core.schema.records import identity
from rffcurves.core.system.atomic import atomic_write
from rffcurves.report.audit.findings import Findings
from rffcurves.report.audit.shipped import SHIPPED, as_shipped
from rffcurves.report.entries import Entry
from rffcurves.report.render import render, verdicts_of
from rffcurves.store.ownership import overlay_path
from rffcurves.store.results import Result

SECTION = re.compile(r"(?=\n<!-- on request: )")
"""Matches the start of each on-request section of replication.md."""


def write_docs(
    results: Sequence[Result], figures: Sequence[str], findings: Findings, folder: str
) -> None:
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
    config: Config, built: dict[str, Result], findings: Findings, earlier: list[str]
) -> Iterator[str]:
    """Yield each on-request section: a new one if it was built, or else the `earlier` one."""
    for name in (name for name in SHIPPED if name not in config.build):
        marker = f"\n<!-- on request: {name} {identity(*config.experiments[name].setups)} -->\n"
        if name not in built:
            yield from (section for section in earlier if section.startswith(marker))
        elif built[name].published:
            verdicts = verdicts_of([built[name]], findings)
            yield marker + render("on_request.md", record=built[name].provenance, **verdicts)
