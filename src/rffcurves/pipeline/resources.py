"""The threads, memory and time that each job asks for, from its sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from rffcurves.core.catalogue import DATASETS, PIXELS
from rffcurves.core.costs import Workload
from rffcurves.core.costs.simulation import RunCost
from rffcurves.core.costs.studies import study_bytes, study_seconds
from rffcurves.core.schema.data import File, Images
from rffcurves.core.schema.experiment import Experiment
from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.setups import Curves, Setup, WithData, data_of
from rffcurves.pipeline.tasks import Job, Task, kept_bytes

INTERPRETER_MB = 400
"""The memory of Python with its libraries, and of the Snakemake process that starts it."""
SLOWDOWN = 10
"""A job asks for this many times its estimated time, in case of a slow node or harder data."""
ROWS_PER_THREAD = 1500
THREADED_SECONDS = 120
"""A shorter job takes one thread, which wastes nothing and gives the same bytes on any --cores."""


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


def prediction_cost(setup: Curves, grid: Grid, row_size: RowSize) -> Workload:
    sizes = setup.n_train, setup.n_test, row_size.columns, row_size.outputs
    return Workload.of(sizes, grid, setup.model, setup.solver)


def _run_cost(setup: Curves, task: Task, row_size: RowSize) -> RunCost:
    sizes = setup.n_train, setup.n_test, row_size.columns, row_size.outputs
    return RunCost(*sizes, task.grid(setup), setup.model)


def task_seconds(setup: Setup, task: Task, row_size: RowSize) -> float:
    if not isinstance(setup, Curves):
        return study_seconds(setup, setup.n_train[task.index], row_size.columns)
    if task.runs:
        return len(task.runs) * _run_cost(setup, task, row_size).seconds()
    work = prediction_cost(setup, task.grid(setup), row_size)
    return work.prediction_seconds(setup.solver.method, setup.predictions)


def _task_bytes(setup: Setup, task: Task, row_size: RowSize) -> float:
    """What a task allocates, beyond its pool and the results that it keeps."""
    if not isinstance(setup, Curves):
        n = setup.n_train[task.index]
        return 16.0 * row_size.columns * n + study_bytes(setup, n, row_size.columns)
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
    size += sum(kept_bytes(s, task, w.outputs, experiment.keeps_outputs) for s, task, w in work)
    size += sum(pool_bytes(data, row_size) for data, row_size in pools.items())
    seconds = sum(task_seconds(*each) for each in work)
    setup, task, row_size = work[0]
    rows = setup.n_train if isinstance(setup, Curves) else setup.n_train[task.index]
    side = rows if isinstance(setup, WithData) else row_size.columns
    threads = min(max(side // ROWS_PER_THREAD, 1), 8) if seconds > THREADED_SECONDS else 1
    return Needs(size, seconds, threads)


def pool_bytes(data: Images | File, row_size: RowSize) -> float:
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
    size = pool_bytes(data, row_size)
    if not isinstance(data, File):
        size = 6 * size + sum(fetch_needs(*portion[:2]).size for portion in data.portions)
    return Needs(size, size / 1e7)


def table_needs(experiments: Sequence[Experiment]) -> Needs:
    """Size a job that gathers, plots or reports these experiments' tables."""
    size = 2e8  # pandas, matplotlib and a figure.
    for experiment in experiments:
        size += 1e7
        for setup in experiment.setups:
            if isinstance(setup, Curves):
                runs = setup.runs * setup.simulated_grid.size * (setup.sources != setup.predictions)
                size += setup.predicted_grid.size * (1500.0 + 900 * setup.data_draws) + 500 * runs
                size += 32.0 * runs * setup.n_test * experiment.keeps_outputs
    return Needs(size, size / 1e7)
