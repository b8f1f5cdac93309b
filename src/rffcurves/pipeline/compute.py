"""What the rules theory, simulate, forecast and study share: a job's tasks, and their rows.

Each has a module here that the others do not import, so an edit of one reruns that rule alone.
Its `compute` does one task, and returns arrays named `<source>/<column>`. Their first axis has a
place for each simulated run, or a single place for a prediction.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from math import inf

from threadpoolctl import threadpool_info

from rffcurves.base.budget import Budget
from rffcurves.base.errors import FarOffWarning, TooLargeError
from rffcurves.base.machine import budget_at_hand, held_to, require_memory
from rffcurves.datasets.pools import Pool
from rffcurves.experiments.draws import draw_samples
from rffcurves.experiments.setups import Curves, setup_from
from rffcurves.maps.model import Columns, Samples
from rffcurves.pipeline.job import Order, Task
from rffcurves.store.pools import read_pool
from rffcurves.store.receipts import write_arrays
from rffcurves.theory.check import cautions

GENERATED = {"source": "generated", "checksums": {}}


def run_job(
    compute: Callable[..., Columns],
    order: Order,
    pool_paths: Sequence[str],
    to: str,
    mem_mb: float = inf,
) -> None:
    """Write arrays named `<task>/<source>/<column>`, and notes on how they were made."""
    setups = dict(zip(order["members"], map(setup_from, order["settings"]), strict=True))
    read = [read_pool(path) for path in pool_paths]
    pools = {k: read[at] for k, at in zip(setups, order["pools"], strict=True) if at is not None}
    arrays: Columns = {}
    notes = []
    for at, fields in enumerate(order["tasks"]):
        task = Task(**fields)
        pool, origin = pools.get(task.member, (None, GENERATED))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            work = partial(compute, setups[task.member], task, pool, order)
            results = _within(1e6 * mem_mb, work)
        arrays |= {f"{at}/{name}": values for name, values in results.items()}
        said = [str(each.message) for each in caught]
        gaps = [each.message.gap for each in caught if isinstance(each.message, FarOffWarning)]
        notes.append({"task": fields, "data": origin, "warnings": said, "gaps": gaps})
    shown = ("internal_api", "version", "architecture", "num_threads")
    blas = [
        {name: library.get(name) for name in shown}
        for library in threadpool_info()
        if library["user_api"] == "blas"
    ]
    write_arrays(to, arrays, {"tasks": notes, "blas": blas})


def _within(allowance: float, work: Callable[[], Columns]) -> Columns:
    """Fit the work to what the job asked for or, if we guessed too low, to its real limits."""
    with suppress(TooLargeError), held_to(allowance):
        return work()
    return work()


def start(
    setup: Curves, task: Task, pool: Pool | None, keeps_outputs: bool
) -> tuple[Samples, Budget]:
    """Return the task's rows and what it may spend on them, and warn of any doubt about them."""
    samples = draw_samples(setup, task.grid(setup), pool, task.index)
    kept = task.kept_bytes(setup, samples.targets[0].outputs, keeps_outputs)
    require_memory(kept, "This job")
    # The data draws are alike, so it is enough to check the first.
    for doubt in cautions(samples, setup.model) if task.index == 0 else ():
        warnings.warn(doubt, stacklevel=1)
    return samples, budget_at_hand(kept)
