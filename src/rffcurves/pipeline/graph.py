"""The answers that the rules need: each job's inputs, parameters and needs, from its wildcards."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from rffcurves.config.experiment import Experiment, Settings
from rffcurves.config.load import Config
from rffcurves.pipeline import resources
from rffcurves.pipeline.plan import Part, plan
from rffcurves.pipeline.resources import Needs
from rffcurves.report.audit.shipped import caption, category

WORK = "results/_work"
Wildcards = Any


class Graph:
    def __init__(self, config: Config):
        self.config = config
        self._plans: dict[str, dict[str, Part]] = {}
        for name in config.build:  # A plan that is refused should be so before any job starts.
            self._plan(name)

    def _plan(self, name: str) -> dict[str, Part]:
        if name not in self._plans:
            self._plans[name] = {part.label: part for part in plan(self.config.experiments[name])}
        return self._plans[name]

    def _experiment(self, wildcards: Wildcards) -> Experiment:
        return self.config.experiments[wildcards.experiment]

    def data(self, wildcards: Wildcards) -> str:
        experiment = self._experiment(wildcards)
        if experiment.file:
            return str(experiment.file)
        dataset, split = experiment.settings["dataset"], experiment.settings["split"]
        return f"{WORK}/_images/{dataset}.{split}.{self.config.image_source(experiment.name)}.npz"

    def file_checksum(self, wildcards: Wildcards) -> str:
        """Notice a user's file being replaced, even by one with an older time stamp."""
        file = self._experiment(wildcards).file
        if not file or not file.is_file():
            return ""
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()

    def pool(self, wildcards: Wildcards) -> list[str]:
        has_data = "dataset" in self._experiment(wildcards).settings
        return [f"{WORK}/{wildcards.experiment}/pool.npz"] if has_data else []

    def parts(self, wildcards: Wildcards) -> list[str]:
        name = wildcards.experiment
        return [f"{WORK}/{name}/{p.rule}.{label}.npz" for label, p in self._plan(name).items()]

    def settings(self, wildcards: Wildcards) -> Settings:
        return self._experiment(wildcards).settings

    def plot(self, wildcards: Wildcards) -> Settings:
        return self._experiment(wildcards).plot

    def part(self, wildcards: Wildcards) -> dict[str, Any]:
        return asdict(self._plan(wildcards.experiment)[wildcards.part])

    def keep_outputs(self, wildcards: Wildcards) -> bool:
        return resources.splits_variance(self._experiment(wildcards))

    def caption(self, wildcards: Wildcards) -> str:
        return caption(wildcards.experiment, self.settings(wildcards))

    def category(self, wildcards: Wildcards) -> str:
        return category(wildcards.experiment, self.settings(wildcards))

    def plots(self, wildcards: Wildcards) -> dict[str, Settings]:
        return {name: self.config.experiments[name].plot for name in self.config.build}

    def fetch_needs(self, wildcards: Wildcards) -> Needs:
        return resources.fetch_needs(wildcards.dataset, wildcards.get("split", "train"))

    def prepare_needs(self, wildcards: Wildcards) -> Needs:
        return resources.prepare_needs(self._experiment(wildcards))

    def compute_needs(self, wildcards: Wildcards) -> Needs:
        part = self._plan(wildcards.experiment)[wildcards.part]
        return resources.compute_needs(self._experiment(wildcards), part)

    def table_needs(self, wildcards: Wildcards) -> Needs:
        """For one experiment's tables or, without that wildcard, for all that are built."""
        names = [wildcards.experiment] if wildcards else self.config.build
        return resources.table_needs(*(self.config.experiments[name] for name in names))


def cores(needs: Callable[[Wildcards], Needs]) -> Callable[[Wildcards], int]:
    return lambda wildcards: needs(wildcards).threads


def memory(needs: Callable[[Wildcards], Needs]) -> Callable[[Wildcards, int], int]:
    return lambda wildcards, attempt: needs(wildcards).mem_mb(attempt)


def minutes(needs: Callable[[Wildcards], Needs]) -> Callable[[Wildcards, int], int]:
    return lambda wildcards, attempt: needs(wildcards).runtime(attempt)
