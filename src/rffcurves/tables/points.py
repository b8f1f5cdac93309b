"""A paper's published points, which are saved in as many ways as any other table.

This module knows the file's form only. `pipeline.points` gives the columns their meaning.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.base.errors import InputError
from rffcurves.base.files import user_path
from rffcurves.base.grid import ridge_of
from rffcurves.base.keys import INFINITY
from rffcurves.tables.cells import Column, bare_numbers, find_decimal, folded
from rffcurves.tables.columns import resolve_names
from rffcurves.tables.options import Reading
from rffcurves.tables.read import load_rows, naming

SIZES = ("n_frequencies", "ratio")
BEST = "best"
"""A cell of `penalty` or `alpha` may hold this word in place of a number."""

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
    ridge = ridge_of(table.columns)
    is_best = table.get(ridge, pd.Series("", table.index)).str.lower() == BEST
    # Words stand for no number until the numbers have been read.
    words: dict[str, Any] = {
        name: (table[name].str.lower().isin(INFINITY), inf) for name in SIZES if name in table
    }
    words[ridge] = is_best, BEST
    numeric = [
        replace(c, cells=np.where(words[c.name][0], "", c.cells)) if c.name in words else c
        for c in columns
        if c.name in numbers
    ]
    decimal = find_decimal(numeric, delimiter, notes)
    for column in numeric:
        table[column.name] = bare_numbers(column, decimal, "")
    for name, (is_word, value) in words.items():
        if is_word.any():
            table[name] = table[name].astype(object).mask(is_word, value)
    return table
