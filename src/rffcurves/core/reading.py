"""The options for reading a user's table, which are also keys of the config."""

from dataclasses import dataclass
from typing import Annotated

from rffcurves.core.keys import Key
from rffcurves.core.values import Choice, ListOf, Whole, text

TASKS = ("regression", "classification")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read_table`."""

    drop: Annotated[tuple[str, ...], Key(ListOf(text, 0), "Columns to leave out.")] = ()
    delimiter: Annotated[str | None, Key(text, "One character, or `tab`.")] = None
    decimal: Annotated[str | None, Key(Choice((".", ",")), "The decimal mark.")] = None
    encoding: Annotated[str | None, Key(text, "A text encoding, such as `cp1251`.")] = None
    header_row: Annotated[
        int | None, Key(Whole(0), "The line of the column names, or 0 for none.")
    ] = None
    task: Annotated[
        str | None,
        Key(
            Choice(TASKS),
            "`regression` or `classification`. Without it, text is classes and numbers are "
            "quantities, unless an error rate is plotted.",
        ),
    ] = None
