"""Read a paper's published points, which are saved in as many ways as any other table.

This module knows the file's form only. `pipeline.points` gives the columns their meaning.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rffcurves.core.errors import InputError
from rffcurves.core.locations import user_path
from rffcurves.core.schema.reading import Reading
from rffcurves.data.tables.cells import Column, bare_numbers, find_decimal
from rffcurves.data.tables.columns import resolve_names
from rffcurves.data.tables.load import load_rows, naming
from rffcurves.data.tables.words import folded

BEST = "best"
"""A cell of `penalty` may hold this word in place of a number."""

# The reader's messages end by offering an option, as in "Give --decimal , [decimal]". A file of
# points has no options, so the offer is replaced by a cure that needs none.
_OFFER = re.compile(r"(?<=\. )[A-Z](?:(?!\. [A-Z]).)*--[a-z-]+ .*?\[[a-z_]+\].*")
_CURE = "Save the points as UTF-8 CSV, with commas, decimal points and a header on line 1."


def read_points(
    path: str | Path, numbers: Sequence[str] = (), text: Sequence[str] = ()
) -> pd.DataFrame:
    """Return the rows of a file by their line numbers, with its columns' names in lower case.

    Columns in `numbers` are floats, with NaN for an empty cell. All others are stripped text. Any
    name in `numbers` or `text` marks the header, whose line is `attrs["header_line"]`, and none
    of them has to be there.
    """
    notes: list[str] = []
    try:
        with naming(path, notes):
            header, columns, delimiter = _columns(user_path(path), [*text, *numbers], notes)
            points = _parsed(columns, numbers, delimiter, notes)
    except InputError as error:
        raise InputError(_OFFER.sub(_CURE, str(error))) from None
    points.attrs["header_line"] = header
    return points


def _columns(path: Path, expected: list[str], notes: list[str]) -> tuple[int, list[Column], str]:
    """Return the header's line, the columns of text under it, and the delimiter between them."""
    header, names, rows, delimiter, _ = load_rows(path, expected, Reading(), notes)
    lines, cells = [row.line for row in rows], np.array([row.cells for row in rows], dtype=object)
    kept, _ = resolve_names([folded(name) for name in names], None, (), notes)
    columns = []
    for at, name in kept.items():
        is_saved_index = not any(names[: at + 1])
        is_blank = not names[at] and not "".join(cells[:, at]).strip()
        if not is_saved_index and not is_blank:
            columns.append(Column(name.lower(), cells[:, at], lines))
    return header, columns, delimiter


def _parsed(
    columns: list[Column], numbers: Collection[str], delimiter: str, notes: list[str]
) -> pd.DataFrame:
    table = pd.DataFrame(
        {column.name: [cell.strip() for cell in column.cells] for column in columns},
        index=pd.Index(columns[0].positions, name="line"),
    )
    is_best = table.get("penalty", pd.Series("", table.index)).str.lower() == BEST
    numeric = [
        replace(each, cells=np.where(is_best, "", each.cells)) if each.name == "penalty" else each
        for each in columns
        if each.name in numbers
    ]
    decimal = find_decimal(numeric, delimiter, notes)
    for column in numeric:
        table[column.name] = bare_numbers(column, decimal, "")
    if is_best.any():
        table["penalty"] = table["penalty"].astype(object).mask(is_best, BEST)
    return table
