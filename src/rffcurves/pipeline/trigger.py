"""Making Snakemake rebuild a file whose receipt is out of date, whatever its own records say.

Every rule with a receipt has one more input: a file that is written anew at the start of each run.
It is newer than the rule's outputs, so the rule runs, unless the receipt is current and the rule
marks that input as `ancient`. Nothing is deleted beforehand, so a dry run loses nothing.
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from rffcurves.core.system.atomic import atomic_write
from rffcurves.store.receipts import is_current

TRIGGER = ".snakemake/rffcurves/this_run"


def start_run() -> None:
    """The content is new each time, since Snakemake skips an input whose checksum it has seen."""
    with atomic_write(TRIGGER) as file:
        file.write(str(time.time_ns()).encode())


def must_rebuild(receipt: str, recipe: str, outputs: Iterable[str]) -> bool:
    if is_current(Path(receipt), recipe):
        return False
    # A file from a machine whose clock is ahead, or from this very second, would pass for new.
    started = Path(TRIGGER).stat().st_mtime if Path(TRIGGER).exists() else time.time()
    for path in map(Path, outputs):
        if path.exists() and path.stat().st_mtime >= started:
            os.utime(path, (started - 2, started - 2))
    return True
