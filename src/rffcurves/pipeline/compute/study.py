"""A task of the rule study: one value of `n_train`."""

from typing import Any

from rffcurves.core.schema.setups import Study, WithData
from rffcurves.data.pools import Pool
from rffcurves.inputs.draws import pool_of
from rffcurves.numerics.samples import Columns
from rffcurves.pipeline.studies import run_study
from rffcurves.pipeline.tasks import Task


def compute(setup: Study, task: Task, pool: Pool | None, order: dict[str, Any]) -> Columns:
    pool = pool_of(setup, pool, 0) if isinstance(setup, WithData) else None
    return run_study(setup, setup.n_train[task.index], pool)
