"""A task of the rule study: one value of `n_train`."""

from rffcurves.datasets.pools import Pool
from rffcurves.experiments.draws import pool_of
from rffcurves.experiments.setups import Study, WithData
from rffcurves.maps.model import Columns
from rffcurves.pipeline.job import Order, Task
from rffcurves.studies.tables import run_study


def compute(setup: Study, task: Task, pool: Pool | None, order: Order) -> Columns:
    pool = pool_of(setup, pool, 0) if isinstance(setup, WithData) else None
    return run_study(setup, setup.n_train[task.index], pool)
