"""Which files in a working folder are ours to replace or delete. No other is ever touched.

Before a job writes a file, it enters the file's name in the *ledger*, a folder of empty files. So
the file stays ours even if the job is cut short, or the user edits what it wrote. Results that the
ledger does not know, because it was deleted or another release made them, are *adopted*: a
provenance.json of ours implies the names of its tables, of its figures and of the summaries.
Figures and summaries can outlive both, so they are also known by their content.

All paths are relative to `root`, the folder that holds results/ and figures/.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rffcurves.base.errors import InputError
from rffcurves.base.files import SIGNATURE

LEDGER = "results/_work/_ours"
TABLES = ("curves", "runs", "draws", "dense", "best", "edges", "published")
"""The first two are always written. docs/outputs.md says when the others are."""
SUMMARIES = {
    "combine": ["results/curves.csv"],
    "audit": ["results/replication.csv", "results/claims.csv"],
    "report": ["results/report.html"],
}
PAGES = ["docs/gallery.md", "docs/replication.md"]
PROVENANCE_START = re.compile(rb'\W*format": *\d+,\s*"experiment"')
SUMMARY_START = re.compile(
    rb"experiment,dataset,classes,n_train,|experiment,figure,panel,|claim,experiment,measure,"
)


def table_files(name: str) -> list[str]:
    """Return all that the rule aggregate may write or delete, with the provenance last."""
    return [f"results/{name}/{table}.csv" for table in TABLES] + [f"results/{name}/provenance.json"]


def figure_files(name: str, folders: Iterable[str] = ("figures", "figures/published")) -> list[str]:
    return [f"{folder}/{name}.{suffix}" for folder in folders for suffix in ("pdf", "png")]


def overlay_path(figure: str | Path) -> Path:
    """Return where a figure stands again, with the published points laid over it."""
    return Path(figure).parent / "published" / Path(figure).name


def root_of(path: str) -> Path:
    """Return the root, from a log or a work file. A workflow that imports ours may move it."""
    return Path(str(path).rpartition("results/_")[0])


def foreign(root: Path, paths: Iterable[str]) -> list[str]:
    """Return those of `paths` that exist, and that no release of ours wrote."""
    return [
        str(root / path)
        for path in dict.fromkeys(paths)
        if os.path.lexists(root / path)
        and not (root / LEDGER / path).is_file()
        and not _is_signed(root, path)
    ]


def _is_signed(root: Path, path: str) -> bool:
    if not (root / path).is_file():
        return False
    with (root / path).open("rb") as file:
        start = file.read(2**24)
    if path.endswith(".csv"):
        return Path(path).parent == Path("results") and bool(SUMMARY_START.match(start))
    return SIGNATURE.encode() in start


def require_ours(root: Path, paths: Iterable[str]) -> None:
    if found := foreign(root, paths):
        raise InputError(
            "This run would replace or delete files that rffcurves did not write: "
            f"{', '.join(found)}. Move them away, or build in another folder with --directory."
        )


def require_apart(root: Path, paths: Iterable[str], inputs: Collection[Path]) -> None:
    """Refuse to write over a file that the run reads, even if we once wrote it."""
    for path in (root / path for path in paths):
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(
                f"This run reads {path}, and would also replace it. Move that file out of "
                f"{path.parent}, and name its new place in the config."
            )


@contextmanager
def writing(root: Path, paths: Collection[str]) -> Iterator[None]:
    """Make `paths` ours while a job may write them. Those that it leaves behind stay ours."""
    require_ours(root, paths)
    (root / LEDGER).mkdir(parents=True, exist_ok=True)
    _enter(root, paths)
    try:
        yield
    finally:
        _strike_missing(root, paths)


def adopt(root: Path) -> None:
    """Bring the ledger up to date with the folder. This comes before any job."""
    ledger = root / LEDGER
    # A run that was cut short may have left tables with no provenance, but it left logs or work.
    traces = [*root.glob("results/_logs/[!_]*/"), *root.glob("results/_work/[!_]*/")]
    names = {path.parent.name for path in root.glob("results/*/provenance.json")}
    begun = set() if ledger.is_dir() else {path.name for path in traces}
    implied = [
        path
        for name in names | begun
        if not (ledger / table_files(name)[-1]).is_file()
        for path in _implied(root, name, was_begun=name in begun)
    ]
    _enter(root, [path for path in (*implied, *_pages(root)) if (root / path).is_file()])
    entries = (path.relative_to(ledger) for path in ledger.rglob("*") if path.is_file())
    _strike_missing(root, [str(entry) for entry in entries])


def _implied(root: Path, name: str, was_begun: bool) -> list[str]:
    """Return the files that a run of the experiment has written, if there was such a run."""
    files = table_files(name)
    content = (root / files[-1]).read_bytes() if (root / files[-1]).is_file() else b""
    summaries = [path for paths in SUMMARIES.values() for path in paths]
    with suppress(ValueError, KeyError, TypeError):
        provenance = json.loads(content)
        if {"format", "experiment", "settings"} <= set(provenance):
            tables = [f"results/{name}/{table}" for table in provenance["tables"]]
            # The overlay outlives the points if the figure has not been drawn again since.
            receipt = root / f"results/_work/_receipts/plot.{name}.json"
            was_overlaid = receipt.is_file() and b"figures/published/" in receipt.read_bytes()
            has_overlay = "published" in provenance or was_overlaid
            figures = figure_files(name) if has_overlay else figure_files(name, ["figures"])
            return [*(path for path in files if path in tables), files[-1], *figures, *summaries]
    if PROVENANCE_START.match(content) or (root / f"results/_logs/{name}/plot.log").is_file():
        return [*files, *figure_files(name), *summaries]
    return files if was_begun else []


def _pages(root: Path) -> Iterator[str]:
    """Yield the pages that the rule gallery wrote, and the pictures that they show."""
    for page in PAGES:
        content = (root / page).read_bytes() if (root / page).is_file() else b""
        if b"<!-- Written by `make gallery`" in content:
            yield page
            pictures = re.findall(rb"\((gallery/[\w-]+\.png)\)", content)
            yield from (f"docs/{picture.decode()}" for picture in pictures)


def _enter(root: Path, paths: Iterable[str]) -> None:
    for entry in (root / LEDGER / path for path in paths):
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.touch()


def _strike_missing(root: Path, paths: Iterable[str]) -> None:
    """Whatever later takes the place of a deleted file is not ours."""
    for path in paths:
        if not os.path.lexists(root / path):
            (root / LEDGER / path).unlink(missing_ok=True)
