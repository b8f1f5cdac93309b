"""A task is the smallest piece of an experiment's work. A job does one, or several short ones."""

from dataclasses import dataclass

from rffcurves.core.schema.grid import Grid, Span
from rffcurves.core.schema.setups import Curves, Setup


@dataclass(frozen=True)
class Task:
    """The predictions or some simulated runs, for one data draw and one block of the grid."""

    member: int
    """Which of the experiment's setups."""
    index: int
    """The data draw. For a study it is the position in `n_train`."""
    block: tuple[Span, ...] = ()
    """The start and stop on each axis of the grid."""
    runs: tuple[int, ...] = ()
    """The simulated runs. Run r belongs to data draw r mod `data_draws`. A prediction has none."""

    def whole_grid(self, setup: Curves) -> Grid:
        return setup.simulated_grid if self.runs else setup.predicted_grid

    def grid(self, setup: Curves) -> Grid:
        return self.whole_grid(setup).block(self.block)


@dataclass(frozen=True)
class Job:
    rule: str
    tasks: tuple[Task, ...]


def kept_bytes(setup: Setup, task: Task, outputs: int, keeps_outputs: bool) -> float:
    """What a task's results take until its job has written them."""
    if not isinstance(setup, Curves):
        return 0
    each = 200 + 16 * setup.n_test * outputs * (keeps_outputs and bool(task.runs))
    return float(each * max(len(task.runs), 1) * task.grid(setup).size)
