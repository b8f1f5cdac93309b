"""A task is the smallest piece of an experiment's work. A job does one, or several short ones."""

from dataclasses import dataclass

from rffcurves.core.grid import Grid, Span
from rffcurves.core.setups import Curves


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
