"""Load the columns of a file, as arrays of plain numbers or of text."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.locations import user_path
from rffcurves.data.tables import cells
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.columns import resolve_names
from rffcurves.data.tables.files import archive_members, is_workbook, read_text
from rffcurves.data.tables.layout import find_table
from rffcurves.data.tables.npz import npz_columns
from rffcurves.data.tables.rows import parse, split_lines, split_rows
from rffcurves.data.tables.words import flag, require_room


class Found(NamedTuple):
    """What was found in a file, before its cells are interpreted."""

    columns: dict[int, Column]
    """The columns that are not dropped, by their position in the file."""
    target: str
    is_whole: bool
    """False if only the start of the file was read."""
    delimiter: str = ","
    tops: Sequence[Column] = ()
    """The first cells of the columns as text, which show the decimal mark."""


def load_columns(
    path: str | Path,
    target: str,
    notes: list[str],
    start_only: bool,
    drop: Sequence[str] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Found:
    """Return the columns of the file, or with `start_only` those of its first rows."""
    # YAML gives a number for a name such as 3, and one name is easily passed without its list.
    target, drop = str(target), [drop] if isinstance(drop, str) else [str(name) for name in drop]
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is . or , so {flag('decimal', decimal)} is wrong.")
    path = user_path(path)
    if any(name.endswith(".npy") for name in archive_members(path)):
        if (delimiter, encoding, header_row) != (None, None, None):
            notes.append("An NPZ file has no delimiter, encoding or header row: ignored them.")
        return Found(*npz_columns(path, target, drop, notes, start_only), not start_only)

    text, is_whole = read_text(path, target, encoding, notes, start_only)
    lines = split_lines(text)
    del text
    splitting, delimiter = split_rows(lines, "," if is_workbook(path) else delimiter, notes)
    rows = []
    # The start of a file ends in the middle of a row, and perhaps inside quotes.
    with suppress(*() if is_whole else [InputError]):
        for row in splitting:
            rows.append(row)
    names, rows = find_table(rows if is_whole else rows[:-1], target, header_row, notes)
    kept, target = resolve_names(names, target, drop, notes)
    require_room(16 * len(rows) * len(kept))

    positions = [row.line for row in rows]
    top = np.array([row.cells for row in rows[: 5 + min(95, 1000 // len(names))]], dtype=object)
    tops = {at: Column(name, top[:, at], positions) for at, name in kept.items()}
    in_order = sorted(tops.values(), key=lambda column: column.name == target)
    mark = decimal or (cells.settled_decimal(in_order) or [None])[0]
    as_text = {at for at, column in tops.items() if column.kind not in ("numbers", "empty")}
    parsed = parse(rows, list(kept), as_text, mark)
    columns = {at: Column(name, parsed[at], positions) for at, name in kept.items()}
    return Found(columns, target, is_whole, delimiter, in_order)
