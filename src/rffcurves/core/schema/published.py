"""A paper's points, and how they are laid over an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from rffcurves.core.locations import PAPERS, user_path
from rffcurves.core.schema.keys import Key
from rffcurves.core.schema.values import ListOf, invalid, text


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
