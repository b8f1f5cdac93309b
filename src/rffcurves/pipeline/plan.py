"""Cutting an experiment into tasks and jobs, and the memory and time that each asks for.

The plan depends only on the settings and on the size of a row. It never depends on the machine,
so any number of cores gives the same bytes. By default a task covers the whole grid, because the
grid's points share matrix factorisations. The work is divided by data draw and by run instead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from math import ceil, prod

from rffcurves.base.errors import ConfigError
from rffcurves.base.grid import FORECAST, SIMULATION, Axis, Grid, Span, denser
from rffcurves.base.keys import tidy
from rffcurves.datasets.catalogue import DATASETS, PIXELS
from rffcurves.datasets.sources import File, Images
from rffcurves.experiments.experiment import Experiment, Plot
from rffcurves.experiments.setups import Curves, Setup, WithData, data_of
from rffcurves.forecast.cost import most_rows, pilot_bytes, pilot_seconds
from rffcurves.iterative.cost import PredictionCost
from rffcurves.pipeline.job import Task
from rffcurves.simulation.cost import RunCost
from rffcurves.studies.cost import study_bytes, study_seconds

CORES = 8
"""The simulated runs are cut into enough batches to keep about this many cores busy."""
SHORTEST_SECONDS = {"study": 24, "theory": 24, "simulate": 16, "forecast": 4}
LONGEST_SECONDS = 600
"""A shorter job would spend its time starting Python. A longer one would lose much in a crash.
Pilots are few, so each of the usual size is a job."""
MOST_TASKS, MOST_JOBS = 100_000, 20_000
MOST_TASK_DAYS, MOST_DAYS = 14, 365
DAY = 86_400
DENSE = 130
"""The values that `dense: n_train` spreads over a sweep, before those at a transition."""

INTERPRETER_MB = 500
"""The memory of Python with its libraries, and of the Snakemake processes that start it. On Slurm
there are two of those, and each takes about 160 MB."""
SLOWDOWN = 10
"""A job asks for this many times its estimated time, in case of a slow node or harder data."""
ROWS_PER_THREAD = 1500
THREADED_SECONDS = 120
"""A shorter job takes one thread, which wastes nothing and gives the same bytes on any --cores."""


@dataclass(frozen=True)
class Job:
    rule: str
    tasks: tuple[Task, ...]


@dataclass(frozen=True)
class RowSize:
    """How many numbers one row of the data has, and how many its target has."""

    columns: int
    outputs: int = 1


@dataclass(frozen=True)
class Needs:
    """What a job is estimated to use. The methods add the margins that it asks a scheduler for."""

    size: float
    """Bytes of working memory."""
    seconds: float
    threads: int = 1

    def mem_mb(self, attempt: int = 1) -> int:
        return ceil(INTERPRETER_MB + 1.1 * self.size / 1e6) << (attempt - 1)

    def runtime(self, attempt: int = 1) -> int:
        """In minutes. Each retry doubles the time and the memory."""
        return ceil(5 + SLOWDOWN * self.seconds / 60) << (attempt - 1)


def plan(experiment: Experiment, row_sizes: Sequence[RowSize]) -> list[Job]:
    """Return the jobs, or refuse an experiment past the limits. Each setup has a row size."""
    timed: dict[str, list[tuple[Task, float]]] = {rule: [] for rule in SHORTEST_SECONDS}
    setups, total = experiment.setups, 0.0
    own = (_tasks(experiment, at, setup, row_sizes[at]) for at, setup in enumerate(setups))
    for count, task in enumerate(chain(*own, _forecasts(experiment)), start=1):
        seconds = _task_seconds(setups[task.member], task, row_sizes[task.member])
        _check_limits(experiment, count, seconds, total := total + seconds)
        timed[task.rule].append((task, seconds))
    jobs = [
        Job(rule, tasks)
        for rule, least in SHORTEST_SECONDS.items()
        for tasks in _packed(timed[rule], 0 if experiment.points_per_job else least)
    ]
    if len(jobs) > MOST_JOBS:
        raise _too_many(experiment, f"{len(jobs):,} jobs, and the limit is {MOST_JOBS:,}")
    return jobs


def _tasks(experiment: Experiment, member: int, setup: Setup, row_size: RowSize) -> Iterator[Task]:
    if not isinstance(setup, Curves):
        yield from (Task(member, index) for index in range(len(setup.n_train)))
        return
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
        seconds = _task_seconds(setup, task, row_size)
        wanted = min(ceil(share), int(seconds / SHORTEST_SECONDS["simulate"]))
        batches = min(len(task.runs), max(wanted, ceil(seconds / LONGEST_SECONDS), 1))
        yield from (replace(task, runs=task.runs[at::batches]) for at in range(batches))


def _forecasts(experiment: Experiment) -> Iterator[Task]:
    """Yield a pilot for each data draw of each set of members that differ only in n."""
    families: dict[Curves, dict[int, Curves]] = {}
    for member, setup in enumerate(experiment.setups):
        if isinstance(setup, Curves) and FORECAST in setup.sources:
            sizeless = replace(setup, n_train=0, grid=replace(setup.grid, n_frequencies=()))
            families.setdefault(sizeless, {})[member] = setup
    for family in families.values():
        serves, setups = tuple(family), list(family.values())
        sizes = tuple(_forecast_sizes(setups, experiment.plot).items())
        for draw in range(setups[0].data_draws):
            yield Task(serves[0], draw, sizes=sizes, serves=serves)


def _forecast_sizes(setups: list[Curves], plot: Plot) -> dict[float, Axis]:
    """Return each n of a forecast with its values of N: those of the setups, and any dense ones."""
    own: dict[float, Axis] = {each.n_train: each.predicted_grid.n_frequencies for each in setups}
    first, rows = setups[0], tuple(sorted(own))
    if first.dense != "n_train":
        return own
    if plot.ratios:
        dense = denser(rows, [first.known_rank], DENSE)
        return {n: own.get(n) or tuple(tidy(n * ratio) for ratio in plot.ratios) for n in dense}
    sizes, per_frequency = first.grid.n_frequencies, first.model.per_frequency
    peaks = [min(per_frequency * N, first.known_rank) for N in sizes]
    if plot.style == "map":  # The cells must form a rectangle, and are too many to refine.
        return dict.fromkeys(denser(rows, (), DENSE), denser(sizes, (), DENSE))
    if plot.style == "both_ways":
        own = {n: denser(sizes, [min(n, first.known_rank) / per_frequency]) for n in rows}
    return {n: own.get(n, sizes) for n in denser(rows, peaks, DENSE)}


def _blocks(experiment: Experiment, grid: Grid, draws: int) -> list[tuple[Span, ...]]:
    """Cut the grid into blocks of at most `points_per_job` points.

    Each N needs factorisations of its own anyway, so that axis is the first to be cut. The
    penalties and the noises are cut only if the points of a single N are too many.
    """
    lengths = dict(zip(grid.axes, grid.shape, strict=True))
    room, spans = experiment.points_per_job or grid.size, {}
    for axis in sorted(lengths, key=lambda name: name == "n_frequencies"):
        length = lengths[axis]
        step = min(room, length)
        spans[axis] = [(start, min(start + step, length)) for start in range(0, length, step)]
        room = max(room // length, 1)
    if (jobs := draws * prod(map(len, spans.values()))) > MOST_JOBS:
        raise _too_many(experiment, f"{jobs:,} jobs, and the limit is {MOST_JOBS:,}")
    return list(product(*(spans[axis] for axis in lengths)))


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


def prediction_cost(setup: Curves, grid: Grid, row_size: RowSize) -> PredictionCost:
    sizes = setup.n_train, setup.n_test, row_size.columns, row_size.outputs
    return PredictionCost.of(sizes, grid, setup.model, setup.solver)


def _run_cost(setup: Curves, task: Task, row_size: RowSize) -> RunCost:
    sizes = setup.n_train, setup.n_test, row_size.columns, row_size.outputs
    return RunCost(*sizes, task.grid(setup), setup.model)


def _pilot_rows(setup: Curves, task: Task) -> int:
    """The most rows that a forecast's pilot can take."""
    features = setup.model.per_frequency
    freedom = max(min(n, features * max(sizes), setup.known_rank) for n, sizes in task.sizes)
    return 0 if setup.has_known_spectrum else setup.pilot_rows or most_rows(freedom)


def _task_seconds(setup: Setup, task: Task, row_size: RowSize) -> float:
    if not isinstance(setup, Curves):
        return study_seconds(setup, setup.n_train[task.index], row_size.columns)
    if task.sizes:
        return pilot_seconds(_pilot_rows(setup, task), row_size.columns)
    if task.runs:
        return len(task.runs) * _run_cost(setup, task, row_size).seconds()
    work = prediction_cost(setup, task.grid(setup), row_size)
    return work.prediction_seconds(setup.solver.method, setup.predictions)


def _task_bytes(setup: Setup, task: Task, row_size: RowSize) -> float:
    """What a task allocates, beyond its pool and the results that it keeps."""
    if not isinstance(setup, Curves):
        n = setup.n_train[task.index]
        return 16.0 * row_size.columns * n + study_bytes(setup, n, row_size.columns)
    if task.sizes:
        rows, copies = _pilot_rows(setup, task), setup.grid.shape[0]
        pilot = pilot_bytes(rows, copies * row_size.outputs, copies, task.points(setup) // copies)
        return 24.0 * row_size.columns * rows + pilot
    generated = 0 if data_of(setup) else (setup.test_start or setup.n_train) + setup.n_test
    draw = 16.0 * row_size.columns * (sum(setup.rows_needed) + generated)
    if task.runs:
        cost = _run_cost(setup, task, row_size)
        # The worst case of an ill-conditioned fit is rare enough to leave to a retry.
        return draw + cost.bytes() + min(cost.spare_bytes(), 2 * cost.bytes())
    work = prediction_cost(setup, task.grid(setup), row_size)
    # The rows are copied as they are drawn, but the copy is gone before the work starts.
    return max(draw, draw / 2 + work.ample_bytes(setup.solver.method, setup.predictions))


def job_needs(experiment: Experiment, job: Job, row_sizes: Sequence[RowSize]) -> Needs:
    work = [(experiment.setups[task.member], task, row_sizes[task.member]) for task in job.tasks]
    pools = {data: row_size for setup, _, row_size in work if (data := data_of(setup))}
    size = max(_task_bytes(*each) for each in work)
    size += sum(task.kept_bytes(s, w.outputs, experiment.keeps_outputs) for s, task, w in work)
    size += sum(_pool_bytes(data, row_size) for data, row_size in pools.items())
    seconds = sum(_task_seconds(*each) for each in work)
    setup, task, row_size = work[0]
    rows = setup.n_train if isinstance(setup, Curves) else setup.n_train[task.index]
    rows = _pilot_rows(setup, task) if task.sizes and isinstance(setup, Curves) else rows
    side = rows if isinstance(setup, WithData) else row_size.columns
    threads = min(max(side // ROWS_PER_THREAD, 1), 8) if seconds > THREADED_SECONDS else 1
    return Needs(size, seconds, threads)


def _pool_bytes(data: Images | File, row_size: RowSize) -> float:
    """Estimate a pool's bytes in memory.

    A file's rows have not been counted, so we assume the worst case of two bytes of text a cell.
    """
    if isinstance(data, File):
        return 40.0 * sum(path.stat().st_size for path in data.paths)
    images = sum(sum(data.counts(portion)) for portion in data.portions)
    return (2.0 * PIXELS + 16 * row_size.outputs) * images


def fetch_needs(dataset: str, split: str) -> Needs:
    size = DATASETS[dataset].splits[split].images.size
    return Needs(5.0 * size, size / 1e6)


def prepare_needs(data: Images | File, row_size: RowSize) -> Needs:
    size = _pool_bytes(data, row_size)
    if not isinstance(data, File):
        size = 6 * size + sum(fetch_needs(*portion[:2]).size for portion in data.portions)
    return Needs(size, size / 1e7)


def table_needs(experiments: Sequence[Experiment]) -> Needs:
    """Size a job that gathers, plots or reports these experiments' tables."""
    size = 2e8  # pandas, matplotlib and a figure.
    for experiment in experiments:
        size += 1e7 + 1e8 * any(getattr(s, "dense", None) == "n_train" for s in experiment.setups)
        for setup in experiment.setups:
            if isinstance(setup, Curves):
                runs = setup.runs * setup.simulated_grid.size * (SIMULATION in setup.sources)
                size += setup.predicted_grid.size * (1500.0 + 900 * setup.data_draws) + 500 * runs
                size += 32.0 * runs * setup.n_test * experiment.keeps_outputs
    return Needs(size, size / 1e7)
