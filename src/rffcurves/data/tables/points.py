"""Read a paper's published points, which are saved in as many ways as any other table."""

import re
from collections.abc import Sequence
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

# A file of points has no options, so a sentence that offers one is replaced.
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
            return _points(user_path(path), numbers, text, notes)
    except InputError as error:
        raise InputError(_OFFER.sub(_CURE, str(error))) from None


def _points(
    path: Path, numbers: Sequence[str], text: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    header, names, rows, delimiter, _ = load_rows(path, [*text, *numbers], Reading(), notes)
    lines, cells = [row.line for row in rows], np.array([row.cells for row in rows], dtype=object)
    kept, _ = resolve_names([folded(name) for name in names], None, (), notes)
    columns = [
        Column(name.lower(), cells[:, at], lines)
        for at, name in kept.items()
        # The first column without a name is a saved index, and spreadsheets add empty ones.
        if names[at] or (any(names[:at]) and "".join(cells[:, at]).strip())
    ]
    numeric = [column for column in columns if column.name in numbers]
    decimal = find_decimal(numeric, delimiter, notes)
    values = {column.name: bare_numbers(column, decimal, "") for column in numeric}
    points = pd.DataFrame(
        {c.name: values.get(c.name, [cell.strip() for cell in c.cells]) for c in columns},
        index=pd.Index(lines, name="line"),
    )
    points.attrs["header_line"] = header
    return points
