"""provenance.json: what made an experiment's tables, and what its jobs warned of."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from typing import Any

from rffcurves import __version__
from rffcurves.base.files import WORKFLOW
from rffcurves.base.grid import FORECAST, THEORY
from rffcurves.experiments.describe import assignment

PACKAGES = ("numpy", "scipy", "pandas", "matplotlib", "scikit-learn", "snakemake")


def provenance(name: str, record: dict[str, Any], notes: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the content of provenance.json. It has no time, host or path, so that reruns agree.

    `record` holds the settings. `notes` are what each job wrote about its data, its warnings and
    its BLAS library, which may differ from ours if the job ran on another machine.
    """
    tasks = [task for job in notes for task in job["tasks"]]
    origins = {member: task["data"] for task in tasks for member in _members(task)}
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
        **_far_off(tasks),
        "version": __version__,
        "commit": _commit(),
        "packages": packages,
        "blas": [json.loads(library) for library in sorted(libraries)],
    }


def _far_off(tasks: list[dict[str, Any]]) -> dict[str, str]:
    """Return the sentence for the figure, if a check found the theory or the forecast far off."""
    gaps: dict[str, list[float]] = {}
    for task in (task for task in tasks if task["gaps"]):
        gaps.setdefault(FORECAST if task["task"]["sizes"] else THEORY, []).extend(task["gaps"])
    said = "The {} is far off here: in a check, it missed real fits' test MSE by up to {:,.0%}."
    return {"far_off": " ".join(said.format(k, max(v)) for k, v in gaps.items())} if gaps else {}


def _members(task: dict[str, Any]) -> list[int]:
    return list(task["task"]["serves"] or [task["task"]["member"]])


def _warnings(tasks: list[dict[str, Any]], swept: list[dict[str, Any]]) -> list[str]:
    """Return each warning once. Those that differ only in their numbers count as one.

    If it concerns only some settings of a sweep, it says which.
    """
    alike: dict[str, dict[int, str]] = {}
    for task in tasks:
        for text in (*task["data"].get("warnings", ()), *task["warnings"]):
            # Quoted names may differ in a number, and still be other columns.
            kind = re.sub(r"('[^']*')|\d[\d.,e+-]*", lambda found: found[1] or "", text)
            for member in _members(task):
                alike.setdefault(kind, {}).setdefault(member, text)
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


def _commit() -> str | None:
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
