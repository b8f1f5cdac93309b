"""The rules theory, simulate and study: some tasks of an experiment, from their pools."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from rffcurves.core.memory import require_memory
from rffcurves.core.quantities import SIMULATION
from rffcurves.core.setups import Curves, Setup, setup_from
from rffcurves.data.pools import Pool
from rffcurves.library.budget import budget_at_hand
from rffcurves.library.draws import draw_samples
from rffcurves.numerics.cautions import cautions
from rffcurves.numerics.prediction import predict
from rffcurves.numerics.samples import Columns, stack
from rffcurves.numerics.simulation import simulate
from rffcurves.pipeline.resources import kept_bytes
from rffcurves.pipeline.studies import run_study
from rffcurves.pipeline.tasks import Task
from rffcurves.store.arrays import write_arrays
from rffcurves.store.pools import read_pool

GENERATED = {"source": "generated", "checksums": {}}


def run_job(order: dict[str, Any], pool_paths: Sequence[str], to: str) -> None:
    """Write arrays named `<task>/<source>/<column>`, and notes on how they were made."""
    setups = dict(zip(order["members"], map(setup_from, order["settings"]), strict=True))
    read = [read_pool(path) for path in pool_paths]
    pools = {member: read[at] for member, at in zip(setups, order["pools"], strict=False)}
    arrays: Columns = {}
    notes = []
    for at, fields in enumerate(order["tasks"]):
        task = Task(**fields)
        pool, origin = pools.get(task.member, (None, GENERATED))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            results = compute(setups[task.member], task, pool, order["keeps_outputs"])
        arrays |= {f"{at}/{name}": values for name, values in results.items()}
        said = [str(each.message) for each in caught]
        notes.append({"task": fields, "data": origin, "warnings": said})
    shown = ("internal_api", "version", "architecture", "num_threads")
    blas = [
        {name: library.get(name) for name in shown}
        for library in threadpool_info()
        if library["user_api"] == "blas"
    ]
    write_arrays(to, arrays, {"tasks": notes, "blas": blas})


def compute(setup: Setup, task: Task, pool: Pool | None, keeps_outputs: bool) -> Columns:
    """Return arrays named `<source>/<column>`.

    Their first axis has a place for each simulated run, or a single place for a prediction.
    """
    if not isinstance(setup, Curves):
        return run_study(setup, setup.n_train[task.index], pool)
    assert pool is not None
    grid = task.grid(setup)
    samples = draw_samples(setup, grid, pool, task.index)
    kept = kept_bytes(setup, task, pool.targets.outputs, keeps_outputs)
    require_memory(kept, "This job")
    budget = budget_at_hand(kept)
    # The data draws are alike, so it is enough to check the first.
    for doubt in cautions(samples, setup.model, setup.sources) if task.index == 0 else ():
        warnings.warn(doubt, stacklevel=1)
    if task.runs:
        runs = [
            simulate(samples, grid, setup.model, setup.seed, run, budget, keep=keeps_outputs)
            for run in task.runs
        ]
        return {f"{SIMULATION}/{name}": values for name, values in stack(runs).items()}
    found = predict(samples, grid, setup.model, setup.predictions, setup.solver, setup.seed, budget)
    return {
        f"{source}/{name}": values[np.newaxis]
        for source, columns in found.items()
        for name, values in columns.items()
    }
