"""An experiment: one setup or a sweep of them, which give one table and one figure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from rffcurves.core.schema.keys import Key
from rffcurves.core.schema.published import Published
from rffcurves.core.schema.quantities import QUANTITIES
from rffcurves.core.schema.setups import Curves, Setup
from rffcurves.core.schema.values import Choice, ListOf, Whole, number, positive, text, tidy

MOST_PANELS = 12
MOST_LINES = 12


@dataclass(frozen=True, kw_only=True)
class Plot:
    """The keys of `plot`. The config fills in those whose default depends on the grid.

    `x`, `lines` and `panels` name columns of the table: axes of the grid, or swept keys.
    """

    x: Annotated[
        str, Key(text, "An axis of the grid, or a swept key. By default the longest axis.")
    ] = ""
    y: Annotated[
        tuple[str, ...],
        Key(
            ListOf(Choice(tuple(QUANTITIES)), most=5, distinct=True),
            "Up to five columns of `curves.csv`.",
        ),
    ] = ("test_mse", "train_mse")
    lines: Annotated[
        str | None, Key(text, "The axis or swept key that gets a line for each value.")
    ] = None
    panels: Annotated[
        tuple[str, ...],
        Key(
            ListOf(text),
            "The axis or swept key that gets a panel for each value. Any other that varies and is "
            f"not `x` or `lines` gets panels too. At most {MOST_PANELS} are drawn, evenly spaced.",
        ),
    ] = ()
    best: Annotated[
        str | None,
        Key(
            Choice(("penalty",)),
            "`penalty` adds the curve at the best penalty for each x, and writes it to `best.csv`.",
        ),
    ] = None
    style: Annotated[
        str,
        Key(
            Choice(("lines", "gap", "map", "phase_diagram", "phase_transition")),
            "`lines`, `gap` (the theory's distance from the real fits), `map`, `phase_diagram` or "
            f"`phase_transition`. It is `map` if two axes have over {MOST_PANELS} values and "
            "`plot` names none.",
        ),
    ] = "lines"
    x_scale: Annotated[
        str,
        Key(
            Choice(("log", "linear", "compressed")),
            "`log`, `linear`, or `compressed`, which is linear up to twice the transition and "
            "logarithmic above. By default it suits the values.",
        ),
    ] = ""
    y_scale: Annotated[str, Key(Choice(("log", "linear")), "`log` or `linear`.")] = "log"
    y_limits: Annotated[
        tuple[float, float] | None, Key(ListOf(number, 2, 2), "The lowest and highest value shown.")
    ] = None
    title: Annotated[
        str | None,
        Key(
            lambda value: value and text(value),
            'The title, in place of the one that lists the settings. `""` leaves it out.',
        ),
    ] = None
    size: Annotated[
        tuple[float, float] | None, Key(ListOf(positive, 2, 2), "The width and height, in inches.")
    ] = None
    ratios: tuple[float, ...] = ()
    """In a sweep of `n_train`, the values of N/n that the user gave.

    N is rounded, so the table's N/n differs a little from one n to the next. The figure groups its
    rows by these values instead.
    """


def swept_cell(key: str, value: Any) -> Any:
    """Write a setting as a cell of a table: a number, or text that no spreadsheet will run.

    The cell must come back from a CSV file unchanged, because rows are later picked out by it.
    """
    if isinstance(value, float):
        return tidy(value)
    if isinstance(value, list | tuple):
        value = " ".join(map(str, value)) or "(none)"
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")):
        return f"./{value}" if key == "dataset" else f"'{value}"
    return value


@dataclass(frozen=True)
class Member:
    """One setup of an experiment."""

    setup: Setup
    swept: Mapping[str, Any] = field(default_factory=dict)
    """The value of each swept key in this setup, written as the table shows it."""


@dataclass(frozen=True)
class Experiment:
    name: str
    members: tuple[Member, ...]
    """There are several only in a sweep that is drawn in one figure, and all are then `Curves`."""
    plot: Plot
    points_per_job: Annotated[
        int | None, Key(Whole(), "The most grid points in one job. By default the whole grid.")
    ] = None
    published: Annotated[
        Published | None,
        Key(text, "The path of a CSV file of a paper's points, to lay over the figure and judge."),
    ] = None
    is_changed: bool = False
    """Whether the experiment came with us, and the user has changed what it measures. It then no
    longer stands for a paper's figure or claim."""

    @property
    def setups(self) -> tuple[Setup, ...]:
        return tuple(member.setup for member in self.members)

    @property
    def keeps_outputs(self) -> bool:
        """Whether each run must keep its outputs on the test rows, to plot a bias or variance."""
        plotted = any(QUANTITIES[name].needs_outputs for name in self.plot.y)
        return plotted and all(isinstance(s, Curves) and s.can_split_variance for s in self.setups)
