"""What the rules do before any job starts: their defaults, warnings and refusals."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from rffcurves.base.files import WORKFLOW, atomic_write
from rffcurves.experiments.setups import Curves
from rffcurves.pipeline.graph import Graph, Order
from rffcurves.pipeline.plan import Needs, prediction_cost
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

# The `conda`, `threads` and `resources` that all rules share.
#
# Snakemake has no directive for these defaults, and its `default-resources` cannot see a job's
# sizes.


def set_defaults(rule: Any, needs: Callable[[Any], Needs], settings: Any) -> None:
    """Fill in what neither the rule, a `use rule ... with` nor the command line has set."""
    if (written := rule.ruleinfo) is None:  # A workflow that imports ours has left this rule out.
        return
    rule.conda_env = rule.conda_env or str(WORKFLOW / "envs" / "rffcurves.yaml")
    if written.threads is None and rule.name not in settings.overwrite_threads:
        rule.resources["_cores"] = lambda wildcards: needs(wildcards).threads

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return needs(wildcards).mem_mb(attempt)

    def runtime(wildcards: Any, attempt: int) -> int:
        return needs(wildcards).runtime(attempt)

    # By `estimated_mb`, a job tells our guess from a limit that the user has set.
    rule.resources.update({"mem_mb": mem_mb, "estimated_mb": mem_mb, "runtime": runtime})
    rule.resources.update(written.resources[1] if written.resources else {})
    rule.resources.update(settings.overwrite_resources.get(rule.name, {}))


# The warnings that the user should see before a run starts.


def notices(
    graph: Graph, layers: Sequence[Mapping[str, Any]], shipped: Collection[str]
) -> Iterator[str]:
    """Warn of experiments that will be needlessly slow, and of the user's own that are not built.

    `layers` are the user's overrides, and `shipped` names the experiments that come with us.
    """
    yield from _slowness(graph)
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


# Making Snakemake rebuild a file whose receipt is out of date, whatever its own records say.
#
# Every rule with a receipt has one more input: a file that is written anew at the start of each
# run. It is newer than the rule's outputs, so the rule runs, unless the receipt is current and the
# rule marks that input as `ancient`. Nothing is deleted beforehand, so a dry run loses nothing.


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
