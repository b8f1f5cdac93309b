"""Making Snakemake rebuild a file whose receipt is out of date, whatever its own records say.

Every rule with a receipt has one more input: a file that is written anew at the start of each run.
It is newer than the rule's outputs, so the rule runs, unless the receipt is current and the rule
marks that input as `ancient`. Nothing is deleted beforehand, so a dry run loses nothing.
"""

import os
import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from rffcurves.core.system.atomic import atomic_write
from rffcurves.pipeline.graph import Graph, Order
from rffcurves.store.ownership import (
    SUMMARIES,
    adopt,
    figure_files,
    foreign,
    require_apart,
    require_ours,
    table_files,
)
from rffcurves.store.receipts import is_current

TRIGGER = ".snakemake/rffcurves/this_run"


def start_run() -> None:
    """The content is new each time, since Snakemake skips an input whose checksum it has seen."""
    with atomic_write(TRIGGER) as file:
        file.write(str(time.time_ns()).encode())


class Guard:
    """Sees each job with a receipt while the run is planned, and refuses before any job starts."""

    def __init__(self, graph: Graph, config_files: Iterable[str | Path]):
        self.graph, self.config_files = graph, list(map(Path, config_files))
        self._adopted: set[Path] = set()

    def must_rebuild(
        self, root: Path, receipt: str, order: Order, outputs: Iterable[str], name: str = ""
    ) -> bool:
        """`name` is the experiment of the job, if it has just one."""
        is_stale = not is_current(Path(receipt), order["recipe"])
        self.require_harmless(root, order, name)
        if not is_stale:
            return False
        if name:
            self.graph.check_data(name)
        # A file from a machine whose clock is ahead, or from this very second, would pass for new.
        started = Path(TRIGGER).stat().st_mtime if Path(TRIGGER).exists() else time.time()
        for path in map(Path, outputs):
            if path.exists() and path.stat().st_mtime >= started:
                os.utime(path, (started - 2, started - 2))
        return True

    def require_harmless(self, root: Path, order: Order, name: str = "") -> None:
        """Refuse a job that would replace an input of the run, or a file that is not ours."""
        if root not in self._adopted:
            self._adopted.add(root)
            adopt(root)
        names = [*self.graph.config.build, *filter(None, [name])]
        require_apart(root, order["writes"], [*self.graph.files_read(names), *self.config_files])
        if foreign(root, order["writes"]):  # Name those of the other jobs too, to save a rerun.
            others = [path for each in names for path in (*table_files(each), *figure_files(each))]
            require_ours(root, [*order["writes"], *others, *chain(*SUMMARIES.values())])
