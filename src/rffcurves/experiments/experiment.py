"""An experiment: one setup or a sweep of them, with its figure and any published points."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from rffcurves.base.files import PAPERS, user_path
from rffcurves.base.grid import QUANTITIES, RIDGES
from rffcurves.base.keys import Choice, Key, ListOf, Whole, invalid, number, positive, text, tidy
from rffcurves.experiments.setups import Curves, Setup

MOST_PANELS = 12
MOST_LINES = 12
LINE_STYLES = ("lines", "both_ways")


def _selection(value: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, Mapping):
        raise invalid(value, "Expected columns and their values, as in {figure: 4}.")
    return {str(column): ListOf(text)(values) for column, values in value.items()}


@dataclass(frozen=True, kw_only=True)
class Published:
    """The keys of the long form of `published`. The short form is `points` alone."""

    points: Annotated[
        str,
        Key(text, "The path of the CSV file, or a shipped paper: `liao`, `belkin` or `louart`."),
    ]
    where: Annotated[
        Mapping[str, tuple[str, ...]],
        Key(_selection, "Take only the rows with these values, as in `{figure: 4}`."),
    ] = field(default_factory=dict)
    ranks: Annotated[
        str | None,
        Key(text, "A swept key that the points do not name. Its values are ranked against them."),
    ] = None
    series: tuple[str, ...] = ()
    """The columns that tell the panels and lines apart. Each gets verdicts of its own."""
    ratios: tuple[float, ...] = ()
    """In a sweep of `n_train`, the values of N/n that name those panels and lines."""
    best: bool = False
    """Whether the plot has the curve of the best penalty, on which points may then lie."""

    @property
    def paper(self) -> str:
        return Path(self.points).stem

    @property
    def is_shipped(self) -> bool:
        return self.points.isalnum() and (PAPERS / f"{self.points}.csv").is_file()

    @property
    def path(self) -> Path:
        return PAPERS / f"{self.points}.csv" if self.is_shipped else user_path(self.points)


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
            Choice(RIDGES),
            "`penalty` adds the curve at the best penalty for each x, and writes it to `best.csv`. "
            "A map over n and N takes each cell at its best penalty.",
        ),
    ] = None
    style: Annotated[
        str,
        Key(
            Choice(("lines", "both_ways", "gap", "map", "phase_diagram", "phase_transition")),
            "`lines`, `both_ways` (beside the same with `x` and `lines` exchanged), `gap` (the "
            "theory's distance from the real fits), `map` (over two axes, or over n and N), "
            f"`phase_diagram` or `phase_transition`. It is `map` if two axes have over "
            f"{MOST_PANELS} values and `plot` names none.",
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
