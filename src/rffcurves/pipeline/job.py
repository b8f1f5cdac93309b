"""How every job starts, and how it ends when something goes wrong."""

import gc
import os
import resource
import shlex
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rffcurves.core.errors import InputError
from rffcurves.core.locations import WORKFLOW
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

    The job's log keeps what it used, and any failure. Only a bug gets a traceback.
    """
    gc.freeze()  # What was imported is never freed, so the collector need not scan it.
    warnings.formatwarning = _one_line
    message = ""
    try:
        order = snakemake.params.get("order", {})
        require_unchanged(snakemake.params.code)
        yield order
        if receipt := snakemake.output.get("receipt"):
            write_receipt(receipt, order["recipe"], (p for p in snakemake.output if p != receipt))
    except (InputError, OSError) as error:
        message = f"Error: {error}\n"
    except MemoryError:
        message = "Error: this job ran out of memory. Give it more, or use smaller sizes.\n"
    except Exception:
        message = traceback.format_exc()
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    used = f"Used {peak / 1e6:.0f} MB and {usage.ru_utime + usage.ru_stime:.1f} CPU seconds.\n"
    with suppress(OSError):  # The disk may be full.
        Path(snakemake.log[0]).write_text(message + used, encoding="utf-8")
    if message:
        sys.exit(message.rstrip())


def _one_line(message: object, *where: object, **line: object) -> str:
    """Write a warning in the form that `rffcurves reproduce` passes on."""
    return f"Warning: {message}\n"
