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

from rffcurves.core.errors import InputError, TooLargeError
from rffcurves.core.locations import WORKFLOW
from rffcurves.core.system.memory import held_to, peak_memory
from rffcurves.pipeline.fingerprint import require_unchanged
from rffcurves.store.receipts import write_receipt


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
        require_unchanged(snakemake.params.code)
        with held_to(_limit(given, snakemake.resources.get("estimated_mb"))):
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
