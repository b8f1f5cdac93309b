"""Cutting an experiment into jobs.

The plan depends only on the settings and on the size of a row. It never depends on the machine, so
any number of cores gives the same bytes. By default a task covers the whole grid, because the
grid's points share matrix factorisations. The work is divided by data draw and by run instead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import ceil, prod

from rffcurves.core.errors import ConfigError
from rffcurves.core.schema.experiment import Experiment
from rffcurves.core.schema.grid import AXES, Grid, Span
from rffcurves.core.schema.quantities import SIMULATION
from rffcurves.core.schema.setups import Curves
from rffcurves.pipeline.resources import RowSize, task_seconds
from rffcurves.pipeline.tasks import Job, Task

CORES = 8
"""The simulated runs are cut into enough batches to keep about this many cores busy."""
SHORTEST_SECONDS, LONGEST_SECONDS = 12.0, 600.0
"""A shorter job would spend its time starting Python. A longer one would lose much in a crash."""
MOST_TASKS = 100_000
MOST_JOBS = 20_000
DAY = 86_400
MOST_TASK_DAYS, MOST_DAYS = 14, 365


def plan(experiment: Experiment, row_sizes: Sequence[RowSize]) -> list[Job]:
    """Return the jobs, or refuse an experiment past the limits. Each setup has a row size."""
    timed: dict[str, list[tuple[Task, float]]] = {"study": [], "theory": [], "simulate": []}
    count, total = 0, 0.0
    for member, (setup, row_size) in enumerate(zip(experiment.setups, row_sizes, strict=True)):
        tasks: Iterator[Task]
        if isinstance(setup, Curves):
            tasks = _tasks(experiment, member, setup, row_size)
        else:
            tasks = (Task(member, index) for index in range(len(setup.n_train)))
        for task in tasks:
            seconds = task_seconds(setup, task, row_size)
            count, total = count + 1, total + seconds
            _check_limits(experiment, count, seconds, total)
            rule = "simulate" if task.runs else "theory" if task.block else "study"
            timed[rule].append((task, seconds))
    least = 0 if experiment.points_per_job else SHORTEST_SECONDS
    jobs = [Job(rule, tasks) for rule in timed for tasks in _packed(timed[rule], least)]
    if len(jobs) > MOST_JOBS:
        raise _too_many(experiment, f"{len(jobs):,} jobs, and the limit is {MOST_JOBS:,}")
    return jobs


def _tasks(experiment: Experiment, member: int, setup: Curves, row_size: RowSize) -> Iterator[Task]:
    draws = setup.data_draws
    if setup.predictions:
        blocks = _blocks(experiment, setup.predicted_grid, draws)
        yield from (Task(member, draw, block) for draw, block in product(range(draws), blocks))
    if SIMULATION not in setup.sources:
        return
    blocks = _blocks(experiment, setup.simulated_grid, draws)
    share = CORES / (draws * len(blocks) * len(experiment.members))
    for draw, block in product(range(draws), blocks):
        task = Task(member, draw, block, tuple(range(draw, setup.runs, draws)))
        seconds = task_seconds(setup, task, row_size)
        wanted = min(ceil(share), int(seconds / SHORTEST_SECONDS))
        batches = min(len(task.runs), max(wanted, ceil(seconds / LONGEST_SECONDS), 1))
        yield from (replace(task, runs=task.runs[at::batches]) for at in range(batches))


def _blocks(experiment: Experiment, grid: Grid, draws: int) -> list[tuple[Span, ...]]:
    """Cut the grid into blocks of at most `points_per_job` points.

    Each N needs factorisations of its own anyway, so that axis is the first to be cut. The
    penalties and the noises are cut only if the points of a single N are too many.
    """
    lengths = dict(zip(AXES, grid.shape, strict=True))
    room, spans = experiment.points_per_job or grid.size, {}
    for axis in sorted(AXES, key=lambda name: name == "n_frequencies"):
        length = lengths[axis]
        step = min(room, length)
        spans[axis] = [(start, min(start + step, length)) for start in range(0, length, step)]
        room = max(room // length, 1)
    if (jobs := draws * prod(map(len, spans.values()))) > MOST_JOBS:
        raise _too_many(experiment, f"{jobs:,} jobs, and the limit is {MOST_JOBS:,}")
    return list(product(*(spans[axis] for axis in AXES)))


def _packed(timed: list[tuple[Task, float]], least: float) -> Iterator[tuple[Task, ...]]:
    """Join neighbouring tasks for as long as they take under `least` seconds together."""
    batch: list[Task] = []
    total = 0.0
    for task, seconds in timed:
        if batch and total + seconds > least:
            yield tuple(batch)
            batch, total = [], 0.0
        batch.append(task)
        total += seconds
    if batch:
        yield tuple(batch)


def _check_limits(experiment: Experiment, count: int, seconds: float, total: float) -> None:
    if count > MOST_TASKS:
        raise _too_many(experiment, f"over {MOST_TASKS:,} pieces of work, which is the limit")
    if seconds > MOST_TASK_DAYS * DAY or total > MOST_DAYS * DAY:
        raise ConfigError(
            f"experiments.{experiment.name}",
            f"this would take at least {total / DAY:,.0f} days of CPU time. The limits are "
            f"{MOST_TASK_DAYS} days for one job and {MOST_DAYS} in all. Use fewer runs or "
            "rows, simulate a smaller N (simulate_up_to), or predict with method: iterative.",
        )


def _too_many(experiment: Experiment, what: str) -> ConfigError:
    cure = "Raise points_per_job" if experiment.points_per_job else "Use fewer data draws or values"
    return ConfigError(f"experiments.{experiment.name}", f"this would make {what}. {cure}.")
