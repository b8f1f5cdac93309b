"""How every job starts, and how it ends when something goes wrong."""

import gc
import os
import shlex
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any

import psutil

from rffcurves.base.errors import InputError, TooLargeError
from rffcurves.base.files import WORKFLOW
from rffcurves.base.machine import held_to, peak_memory
from rffcurves.pipeline.fingerprint import paths_of, require_unchanged
from rffcurves.store.ownership import root_of, writing
from rffcurves.store.receipts import edited, file_checksum, files_of, write_receipt


def extend_path() -> None:
    """Let jobs start from a checkout or an environment in a folder such as `My Projects`.

    Snakemake puts `sys.executable` and a profile's commands into shell lines without quotes, so
    they are found by name instead.
    """
    folders = [*os.get_exec_path(), str(WORKFLOW / "profiles" / "generic" / "bin")]
    if shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        folders.insert(0, folder)
    os.environ["PATH"] = os.pathsep.join(folders)


@contextmanager
def job(snakemake: Any) -> Iterator[dict[str, Any]]:
    """Yield the job's order, and write its receipt afterwards if its rule has one.

    The receipt covers the rule's outputs, and any files that the job lists under "also_wrote".
    The job's log keeps what it used, and any failure. Only a bug gets a traceback.
    """
    gc.freeze()  # What was imported is never freed, so the collector need not scan it.
    warnings.formatwarning = _one_line
    message, given = "", snakemake.resources.get("mem_mb") or inf
    try:
        order = snakemake.params.get("order", {})
        with (
            _reading(snakemake, order),
            writing(root_of(snakemake.log[0]), order.get("writes", ())),
            held_to(_limit(given, snakemake.resources.get("estimated_mb"))),
        ):
            yield order
        if receipt := snakemake.output.get("receipt"):
            files = [path for path in snakemake.output if path != receipt]
            write_receipt(receipt, order["recipe"], [*files, *order.get("also_wrote", ())])
    except TooLargeError as error:
        message = (
            f"Error: {error} This job was given mem_mb={given}. If there is more to give, ask for "
            f"it with --set-resources {snakemake.rule}:mem_mb=N.\n"
        )
    except (InputError, OSError) as error:
        message = f"Error: {error}\n"
    except MemoryError:
        message = "Error: this job ran out of memory. Give it more, or use smaller sizes.\n"
    except Exception:
        message = traceback.format_exc()
    used = f"Used {peak_memory() / 1e6:.0f} MB and {time.process_time():.1f} CPU seconds.\n"
    with suppress(OSError):  # The disk may be full.
        Path(snakemake.log[0]).write_text(message + used, encoding="utf-8")
    if message:
        sys.exit(message.rstrip())


@contextmanager
def _reading(snakemake: Any, order: dict[str, Any]) -> Iterator[None]:
    """Fail unless the code and the files that the job reads are as planned from start to end.

    Pools and tables are not among them, since their checksums are verified as they are read.
    """
    expected = {Path(path): checksum for path, checksum in order.get("reads", {}).items()}
    for receipt in snakemake.input.get("receipts", ()):
        expected |= files_of(Path(receipt))
    watched = [*paths_of(snakemake.params.code["files"]), *expected]
    before = list(map(_stamp, watched))
    require_unchanged(snakemake.params.code)
    for path, checksum in expected.items():
        if (file_checksum(path) if path.is_file() else None) != checksum:
            raise edited(path)
    yield
    for path, stamp in zip(watched, before, strict=True):
        if _stamp(path) != stamp:
            raise edited(path)


def _stamp(path: Path) -> int | None:
    """Return a time that every write moves, even one that restores the content and its date."""
    return path.stat().st_ctime_ns if path.is_file() else None


def _limit(mem_mb: float, estimated_mb: float | None) -> float:
    """Return the bytes that this process must not exceed. Our own estimate is no limit locally."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            # On a cluster, a job is started by a Snakemake of its own, which shares its `mem_mb`.
            if "--target-jobs" in parent.cmdline():
                # Slurm's plugin starts a second, through srun, so the first is no parent of ours.
                launchers = 2 if "SLURM_STEP_ID" in os.environ else 1
                return 1e6 * mem_mb - launchers * parent.memory_info().rss
    return inf if mem_mb == estimated_mb else 1e6 * mem_mb


def _one_line(message: object, *where: object, **line: object) -> str:
    """Write a warning in the form that `rffcurves reproduce` passes on."""
    return f"Warning: {message}\n"
