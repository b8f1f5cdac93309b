"""A task is the least piece of an experiment's work. A job does one, or several that are short."""

from dataclasses import dataclass

from rffcurves.core.grid import Grid, Span
from rffcurves.core.setups import Curves


@dataclass(frozen=True)
class Task:
    """Run r of an experiment belongs to data draw r mod `data_draws`."""

    member: int
    """Which of the experiment's setups."""
    index: int
    """The data draw. For a study it is the position in `n_train`."""
    block: tuple[Span, ...] = ()
    """The start and stop on each axis of the grid."""
    runs: tuple[int, ...] = ()
    """The simulated runs. A task without any makes the predictions."""

    def whole_grid(self, setup: Curves) -> Grid:
        return setup.simulated_grid if self.runs else setup.predicted_grid

    def grid(self, setup: Curves) -> Grid:
        return self.whole_grid(setup).block(self.block)


@dataclass(frozen=True)
class Job:
    rule: str
    tasks: tuple[Task, ...]
