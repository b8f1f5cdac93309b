"""A task of the rule study: one value of `n_train`."""

from rffcurves.core.setups import Study
from rffcurves.data.pools import Pool
from rffcurves.numerics.samples import Columns
from rffcurves.pipeline.studies import run_study
from rffcurves.pipeline.tasks import Task


def compute(setup: Study, task: Task, pool: Pool | None, keeps_outputs: bool) -> Columns:
    return run_study(setup, setup.n_train[task.index], pool)
