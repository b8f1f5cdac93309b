"""The answers that the rules need: each job's inputs, parameters and needs, from its wildcards.

No file is ever used under other settings, data or code than made it. A file under results/_work has
the digest of those in its name. A file with a fixed name has it in its receipt, as its recipe.
Each digest covers the digests of its inputs, so an edit reaches all that follows from it.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rffcurves.config.load import Config
from rffcurves.core.errors import ConfigError, InputError
from rffcurves.core.experiment import Experiment
from rffcurves.core.setups import (
    Curves,
    Data,
    File,
    MarchenkoPastur,
    Resolvent,
    Setup,
    data_of,
    digest,
    record_of,
    settings_of,
)
from rffcurves.pipeline import resources
from rffcurves.pipeline.fingerprint import code_of
from rffcurves.pipeline.plan import plan
from rffcurves.pipeline.resources import PIXELS, Needs, Width
from rffcurves.pipeline.tasks import Task
from rffcurves.store.receipts import file_checksum

WORK = "results/_work"
Wildcards = Any
Order = dict[str, Any]
"""All that a script is told about its job, as plain values."""


@dataclass(frozen=True)
class Step:
    """A job whose output is named by its digest."""

    path: str
    inputs: list[str]
    order: Order
    needs: Needs


def images_path(dataset: str, split: str, source: str) -> str:
    return f"{WORK}/_images/{dataset}.{split}.{source}.{code_of('fetch')['digest']}.npz"


class Graph:
    def __init__(self, config: Config):
        self.config = config
        self._widths: dict[Data, Width] = {}
        self._pools: dict[Data, Step] = {}
        self._steps: dict[str, dict[str, Step]] = {}
        for name in config.build:  # What is refused should be so before any job starts.
            self.steps(name)

    def _width(self, setup: Setup, name: str) -> Width:
        if isinstance(setup, MarchenkoPastur | Resolvent):
            return Width(setup.dimension)
        if setup.data not in self._widths:
            try:
                self._widths[setup.data] = _measure(setup.data)
            except InputError as error:
                raise ConfigError(f"experiments.{name}", str(error)) from None
        return self._widths[setup.data]

    def _pool(self, data: Data) -> Step:
        if data not in self._pools:
            inputs, order = [], {"data": settings_of(data), "checksum": ""}
            if isinstance(data, File):
                # The file is no input of the rule: Snakemake reads {x} in a name as a wildcard.
                order["checksum"] = file_checksum(data.path)
            else:
                inputs = [
                    images_path(data.dataset, split, self.config.image_source(data, split))
                    for split in data.splits
                ]
            path = f"{WORK}/_pools/{digest(order, inputs, code_of('prepare'))}.npz"
            needs = resources.prepare_needs(data, self._widths[data])
            self._pools[data] = Step(path, inputs, order, needs)
        return self._pools[data]

    def steps(self, name: str) -> dict[str, Step]:
        """Return the jobs that compute an experiment, by their `part` wildcard."""
        if name in self._steps:
            return self._steps[name]
        experiment, steps = self.config.experiments[name], {}
        setups = experiment.setups
        widths = [self._width(setup, name) for setup in setups]
        settings = [settings_of(setup) for setup in setups]
        digests = list(map(digest, settings))
        for job in plan(experiment, widths):
            members = list(dict.fromkeys(task.member for task in job.tasks))
            pools = [self._pool(data).path for at in members if (data := data_of(setups[at]))]
            inputs = list(dict.fromkeys(pools))
            order = {
                "tasks": [asdict(task) for task in job.tasks],
                "members": members,
                "pools": [inputs.index(path) for path in pools],
                "keeps_outputs": experiment.keeps_outputs and job.rule == "simulate",
            }
            part = digest(
                order, [digests[at] for at in members], inputs, code_of("compute")["digest"]
            )
            order["settings"] = [settings[at] for at in members]
            needs = resources.job_needs(experiment, job, widths)
            steps[part] = Step(f"{WORK}/{name}/{job.rule}.{part}.npz", inputs, order, needs)
        self._steps[name] = steps
        return steps

    def slowness(self) -> Iterator[str]:
        """Yield a warning for each experiment to build that the iterative method would speed up."""
        for name in self.config.build:
            for setup in self.config.experiments[name].setups[-1:]:
                if isinstance(setup, Curves) and setup.predictions:
                    whole = Task(0, 0, tuple((0, size) for size in setup.predicted_grid.shape))
                    work = resources.workload(setup, whole, self._width(setup, name))
                    said = work.slowness(setup.solver.method, setup.predictions)
                    yield from (f"{name}: {warning}" for warning in said)

    def fetch_order(self, wildcards: Wildcards) -> Order:
        """Where to look. It is no part of a digest, as the catalogue's checksums fix the bytes."""
        mirrors = (self.config.mirrors or {}).get(wildcards.dataset)
        return {"data_dir": self.config.data_dir, "mirrors": mirrors}

    def prepare(self, wildcards: Wildcards) -> Step:
        return next(step for step in self._pools.values() if wildcards.pool in step.path)

    def compute(self, wildcards: Wildcards) -> Step:
        if wildcards.part not in (steps := self.steps(wildcards.experiment)):
            raise InputError("The config, data or code was edited during the run. Run it again.")
        return steps[wildcards.part]

    def parts(self, wildcards: Wildcards) -> list[str]:
        return [step.path for step in self.steps(wildcards.experiment).values()]

    def table_order(self, name: str) -> Order:
        experiment = self.config.experiments[name]
        order = {
            "name": name,
            "record": record_of([(each.setup, each.swept) for each in experiment.members]),
            "best": experiment.plot.best,
        }
        return order | {"recipe": digest(order, list(self.steps(name)), code_of("aggregate"))}

    def figure_order(self, name: str) -> Order:
        plot = asdict(self.config.experiments[name].plot)
        made_from = self.table_order(name)["recipe"], plot, self._style, code_of("plot")
        return {"plot": plot, "recipe": digest(made_from)}

    def summary_order(self, stage: str) -> Order:
        """For the stages that read every experiment that is built."""
        if stage != "report":
            tables = [self.table_order(name)["recipe"] for name in self.config.build]
            return {"recipe": digest(tables, code_of(stage))}
        figures = [self.figure_order(name) for name in self.config.build]
        return {
            "plots": [each["plot"] for each in figures],
            "recipe": digest(figures, code_of(stage)),
        }

    @cached_property
    def _style(self) -> str:
        path = Path("matplotlibrc")
        return file_checksum(path) if path.is_file() else ""

    def experiment(self, wildcards: Wildcards) -> Experiment:
        return self.config.experiments[wildcards.experiment]

    def fetch_needs(self, wildcards: Wildcards) -> Needs:
        return resources.fetch_needs(
            wildcards.get("dataset", "mnist"), wildcards.get("split", "train")
        )

    def prepare_needs(self, wildcards: Wildcards) -> Needs:
        return self.prepare(wildcards).needs

    def compute_needs(self, wildcards: Wildcards) -> Needs:
        return self.compute(wildcards).needs

    def table_needs(self, wildcards: Wildcards) -> Needs:
        """For one experiment's tables or, without that wildcard, for all that are built."""
        names = [wildcards.experiment] if wildcards else self.config.build
        return resources.table_needs([self.config.experiments[name] for name in names])


def _measure(data: Data) -> Width:
    """Return the width of some data. For a file, this also finds a target that it does not have."""
    if not isinstance(data, File):
        return Width(PIXELS, len(data.classes) if len(data.classes) > 2 else 1)
    from rffcurves.data.tables import check_columns  # Slow to import, and seldom needed.

    return Width(*check_columns(data.path, data.target, **asdict(data.reading)))


def cores(needs: Callable[[Wildcards], Needs]) -> Callable[[Wildcards], int]:
    return lambda wildcards: needs(wildcards).threads


def memory(needs: Callable[[Wildcards], Needs]) -> Callable[[Wildcards, int], int]:
    return lambda wildcards, attempt: needs(wildcards).mem_mb(attempt)


def minutes(needs: Callable[[Wildcards], Needs]) -> Callable[[Wildcards, int], int]:
    return lambda wildcards, attempt: needs(wildcards).runtime(attempt)
