"""What made a result. It holds no time, host or absolute path, so reruns give the same bytes."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from typing import Any

from rffcurves import __version__
from rffcurves.core.describe import assignment
from rffcurves.core.locations import WORKFLOW

PACKAGES = ("numpy", "scipy", "pandas", "matplotlib", "scikit-learn", "snakemake")


def provenance(name: str, record: dict[str, Any], notes: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the content of provenance.json.

    `record` holds the settings. `notes` are what each job wrote about its data, its warnings and
    its BLAS library, which may differ from ours if the job ran on another machine.
    """
    tasks = [task for job in notes for task in job["tasks"]]
    origins = {task["task"]["member"]: task["data"] for task in tasks}
    if "members" in record:
        members = [each | {"data": origins[at]} for at, each in enumerate(record["members"])]
        record = record | {"members": members}
    warnings = _warnings(tasks, [each["swept"] for each in record.get("members", ())])
    libraries = {json.dumps(library) for part in notes for library in part["blas"]}
    packages = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[package] = metadata.version(package)
    return {
        "experiment": name,
        "seed": record["settings"]["seed"],
        **record,
        "data": origins[0],
        "warnings": warnings,
        **_far_off([gap for task in tasks for gap in task.get("gaps", ())]),
        "version": __version__,
        "commit": commit(),
        "packages": packages,
        "blas": [json.loads(library) for library in sorted(libraries)],
    }


def _far_off(gaps: list[float]) -> dict[str, str]:
    """Return the sentence for the figure, if the check found the theory far off."""
    said = "The theory is far off here: in a check, it missed real fits' test MSE by up to {:,.0%}."
    return {"far_off": said.format(max(gaps))} if gaps else {}


def _warnings(tasks: list[dict[str, Any]], swept: list[dict[str, Any]]) -> list[str]:
    """Return each warning once. Those that differ only in their numbers count as one.

    If it concerns only some settings of a sweep, it says which.
    """
    alike: dict[str, dict[int, str]] = {}
    for task in tasks:
        for text in (*task["data"].get("warnings", ()), *task["warnings"]):
            # Quoted names may differ in a number, and still be other columns.
            kind = re.sub(r"('[^']*')|\d[\d.,e+-]*", lambda found: found[1] or "", text)
            alike.setdefault(kind, {}).setdefault(task["task"]["member"], text)
    found = []
    for texts in alike.values():
        first = min(texts)
        if swept and (len(texts) < len(swept) or len(set(texts.values())) > 1):
            where = ", ".join(assignment(key, value) for key, value in swept[first].items())
            others = f", and much the same at {len(texts) - 1} more of the {len(swept)} settings"
            found.append(f"At {where}{others * (len(texts) > 1)}: {texts[first]}")
        else:
            found.append(texts[first])
    return found


def commit() -> str | None:
    """Return the commit of the checkout or of a git install. `-dirty` marks edited files."""
    if (WORKFLOW / ".git").exists():
        describe = ["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(WORKFLOW), *describe]
            return subprocess.run(
                command, capture_output=True, text=True, check=True
            ).stdout.strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("rffcurves").read_text("direct_url.json") or "{}")
        return str(origin["vcs_info"]["commit_id"])
    return None
