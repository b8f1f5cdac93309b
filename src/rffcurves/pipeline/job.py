"""How every job starts, and how it ends when something goes wrong."""

import gc
import os
import resource
import shlex
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rffcurves.core.errors import InputError
from rffcurves.core.locations import WORKFLOW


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
def logged(log: str) -> Iterator[None]:
    """Keep what the job used, and any failure, in `log`. Only a bug gets a traceback."""
    gc.freeze()  # The imports stay, so scanning them for garbage is time lost.
    message = ""
    try:
        yield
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
        Path(log).write_text(message + used, encoding="utf-8")
    if message:
        sys.exit(message.rstrip())
