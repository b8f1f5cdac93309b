"""Cutting an experiment into jobs.

The plan depends on the settings alone, never on the machine, so any number of cores gives the
same bytes. By default a job takes the whole (N, λ) grid, since its points share factorisations,
and the fan-out is over data draws and batches of runs.
"""

from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import Any

from rffcurves.config.experiment import Experiment, Settings
from rffcurves.core.costs import Workload
from rffcurves.core.errors import ConfigError

CORES = 8
SHORTEST_SECONDS, LONGEST_SECONDS = 2.0, 600.0
"""A batch of runs is worth a job's start, and short enough to lose to a crash."""
MAX_JOBS = 20_000
IMAGE_DIMENSION = 784
AXES = ("noise_variance", "n_frequencies", "penalty")
Span = tuple[int, int]


@dataclass(frozen=True)
class Part:
    """The share of one job. Run r of an experiment belongs to data draw r mod `data_draws`."""

    rule: str
    index: int
    """The data draw; for a study, the position in `n_train`."""
    block: tuple[Span, ...] = ()
    """The start and stop on each of AXES."""
    runs: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        spans = [f"{start}-{stop}" for start, stop in self.block]
        runs = [f"run{self.runs[0]}-{self.runs[-1]}"] if self.runs else []
        return ".".join([f"{'draw' if self.block else 'size'}{self.index}", *runs, *spans])

    def axes(self, settings: Settings) -> list[list[Any]]:
        return [values[slice(*at)] for values, at in zip(grid(settings), self.block, strict=True)]


def grid(settings: Settings) -> list[list[Any]]:
    """Return the values on each of AXES. Without noise there is one test set, marked None."""
    return [settings.get(axis, [None]) for axis in AXES]


def workload(settings: Settings, part: Part, dimension: int = IMAGE_DIMENSION) -> Workload:
    noise, sizes, penalties = map(len, part.axes(settings))
    return Workload(settings["n_train"], settings["n_test"], dimension, sizes * penalties, noise)


def plan(experiment: Experiment) -> list[Part]:
    settings = experiment.settings
    if experiment.kind != "curves":
        return [Part("study", index) for index in range(len(settings["n_train"]))]
    draws, blocks = settings["data_draws"], _blocks(experiment)
    parts = []
    for draw, block in product(range(draws), blocks):
        if settings["sources"] != ["simulation"]:
            parts.append(Part("theory", draw, block))
        if "simulation" in settings["sources"]:
            runs = range(draw, settings["runs"], draws)
            part = Part("simulate", draw, block)
            seconds = len(runs) * workload(settings, part).run_seconds(part.axes(settings)[1])
            wanted = min(ceil(CORES / draws / len(blocks)), int(seconds / SHORTEST_SECONDS))
            batches = min(len(runs), max(wanted, ceil(seconds / LONGEST_SECONDS), 1))
            parts += [
                Part("simulate", draw, block, tuple(runs[i::batches])) for i in range(batches)
            ]
    return parts


def _blocks(experiment: Experiment) -> list[tuple[Span, ...]]:
    """Split N first, then λ, then the noise: that repeats the fewest factorisations."""
    lengths = dict(zip(AXES, map(len, grid(experiment.settings)), strict=True))
    room = experiment.points_per_job or max(lengths.values()) ** 3
    spans, jobs = {}, experiment.settings["data_draws"]
    for axis in ("noise_variance", "penalty", "n_frequencies"):
        length = lengths[axis]
        step = min(room, length)
        spans[axis] = [(start, min(start + step, length)) for start in range(0, length, step)]
        room, jobs = max(room // length, 1), jobs * len(spans[axis])
    if jobs > MAX_JOBS:
        raise ConfigError(
            f"experiments.{experiment.name}.points_per_job",
            f"this would make {jobs:,} jobs, and the limit is {MAX_JOBS:,}. Raise it.",
        )
    return list(product(*(spans[axis] for axis in AXES)))
