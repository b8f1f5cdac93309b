"""What the rules do before any job starts: warn, refuse, and find which receipts are outdated."""

import os
import shlex
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from rffcurves.base.files import WORKFLOW, atomic_write
from rffcurves.base.grid import FORECAST, NO_ERROR_RATE, QUANTITIES
from rffcurves.experiments.setups import Curves
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.job import Order
from rffcurves.pipeline.plan import prediction_cost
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
"""A file that is written anew for each run, and is an input of every rule with a receipt.

It is newer than the rule's outputs, so the rule runs whatever Snakemake's own records say, unless
the receipt is current and the rule marks that input as `ancient`. Nothing is deleted beforehand,
so a dry run loses nothing.
"""


def start_run() -> None:
    """The content is new each time, since Snakemake skips an input whose checksum it has seen."""
    with atomic_write(TRIGGER) as file:
        file.write(str(time.time_ns()).encode())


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


def notices(
    graph: Graph, layers: Sequence[Mapping[str, Any]], shipped: Collection[str]
) -> Iterator[str]:
    """Warn of experiments that will be needlessly slow, and of the user's own that are not built.

    `layers` are the user's overrides, and `shipped` names the experiments that come with us.
    """
    yield from _slowness(graph)
    for name in graph.config.build:
        experiment = graph.config.experiments[name]
        has_forecast = any(FORECAST in getattr(each, "sources", ()) for each in experiment.setups)
        if has_forecast and any(QUANTITIES[each].needs_classes for each in experiment.plot.y):
            yield f"{name}: {NO_ERROR_RATE} The error rate is drawn without it."
    for name in graph.config.unjudged:
        if set(graph.config.groups[name]) & set(graph.config.build):
            yield (
                f"{name} now measures something else than its published points, so it runs "
                "without them, and gets no verdict."
            )
    # Whoever gives `build` by itself, after the definitions, leaves the others out on purpose.
    deciding = [layer for layer in layers if layer.keys() & {"build", "experiments"}]
    if deciding and list(deciding[-1]) == ["build"]:
        return
    for name in graph.config.left_out():
        if name not in shipped:
            yield (
                f"the experiment {name} is defined but not listed in build. "
                f"To build it by default, add it: build: [{name}]"
            )


def _slowness(graph: Graph) -> Iterator[str]:
    """Warn once for each experiment that the iterative method would speed up greatly."""
    for name in graph.config.build:
        curves = [
            each for each in graph.config.experiments[name].setups if isinstance(each, Curves)
        ]
        # In a sweep, the setups with the most training rows are the slowest.
        for setup in sorted(curves, key=lambda each: -each.n_train):
            work = prediction_cost(setup, setup.predicted_grid, graph.row_size(setup, name))
            if setup.predictions and (
                said := work.slowness(setup.solver.method, setup.predictions)
            ):
                yield from (f"{name}: {warning}" for warning in said)
                break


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
