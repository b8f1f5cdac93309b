"""Load the columns of a file, as arrays of plain numbers or of text."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineError

from rffcurves.core.errors import InputError, TooLargeError
from rffcurves.core.locations import user_path
from rffcurves.core.schema.reading import Reading, flag
from rffcurves.data.tables import cells
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.columns import resolve_names
from rffcurves.data.tables.files import archive_members, is_workbook, read_text
from rffcurves.data.tables.layout import below_header, find_table
from rffcurves.data.tables.npz import npz_columns
from rffcurves.data.tables.rows import SEPARATOR, Row, parse, split_lines, split_rows
from rffcurves.data.tables.words import TOO_LARGE, Doubt, folded, require_room

MOST_COLUMNS = 100_000


class FileRows(NamedTuple):
    """The header and the rows of data of a text file or a sheet."""

    header_line: int
    """0 if there is no header."""
    names: list[str]
    rows: list[Row]
    delimiter: str
    is_whole: bool
    """False if only the start of the file was read."""


class FileColumns(NamedTuple):
    """The columns of a file, before their cells are interpreted."""

    columns: dict[int, Column]
    """The columns that are not dropped, by their position in the file."""
    target: Column | None
    is_whole: bool
    unnamed: int
    """How many columns are known by their position alone: in a file with no header, or a matrix."""
    delimiter: str = ","
    tops: Sequence[Column] = ()
    """The first cells of the columns as text, which show the decimal mark."""


def load_rows(
    path: Path, wanted: Sequence[str], reading: Reading, notes: list[str], start_only: bool = False
) -> FileRows:
    """Return the rows under the header that has a `wanted` name."""
    text, is_whole = read_text(path, wanted, reading, notes, start_only)
    lines = split_lines(text)
    del text
    splitting, delimiter = split_rows(lines, "," if is_workbook(path) else reading.delimiter, notes)
    rows = []
    # The start of a file ends in the middle of a row, and perhaps inside quotes.
    with suppress(*() if is_whole else [InputError]):
        for row in splitting:
            rows.append(row)
    if (
        width := max((row.text.count(SEPARATOR) + 1 for row in rows[:2000]), default=0)
    ) > MOST_COLUMNS:
        raise InputError(
            f"The table has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Give each sample "
            "a line of its own, or save the features with numpy.savez(path, X=X, y=y)."
        )
    table = find_table(rows if is_whole else rows[:-1], wanted, reading.header_row, notes)
    return FileRows(*table, delimiter, is_whole)


def load_columns(
    path: str | Path,
    target: str | None,
    reading: Reading,
    notes: list[str],
    start_only: bool = False,
    features: Sequence[str] = (),
    labels: Collection[str] = (),
) -> FileColumns:
    """Return the columns of the file, or with `start_only` those of its first rows.

    If training rows were read before, `features` are their columns, and `labels` those of text.
    A table's other columns then need not be dropped, and may be absent.
    """
    path = user_path(path)
    if any(name.endswith(".npy") for name in archive_members(path)):
        if ignored := sorted(
            reading.given.keys() & {"delimiter", "encoding", "header_row", "sheet"}
        ):
            notes.append(f"An NPZ file has no {' or '.join(ignored)}: ignored that.")
        columns, target = npz_columns(path, target, reading.drop, notes, start_only)
        goal = next((column for column in columns.values() if column.name == target), None)
        unnamed = sum(column.name.endswith("]") for column in columns.values())
        return FileColumns(columns, goal, not start_only, unnamed)

    wanted = features if target is None else [target]
    header, names, rows, delimiter, is_whole = load_rows(path, wanted, reading, notes, start_only)
    rows = below_header(header, names, rows, notes) if header else rows
    kept, target = resolve_names(names, target, () if features else reading.drop, notes)
    require_room(16 * len(rows) * len(kept))

    positions = [row.line for row in rows]
    top = np.array([row.cells for row in rows[: 5 + min(95, 1000 // len(names))]], dtype=object)
    tops = {at: Column(name, top[:, at], positions) for at, name in kept.items()}
    labels = set(map(folded, labels))
    as_text = {
        at
        for at, column in tops.items()
        if column.kind not in ("numbers", "empty") or folded(column.name) in labels
    }
    in_order = sorted(
        (tops[at] for at in tops if at not in as_text), key=lambda c: c.name == target
    )
    mark = reading.decimal or (cells.settled_decimal(in_order) or [None])[0]
    parsed = parse(rows, list(kept), as_text, mark)
    if shrunk := [at for at in kept if _lost_zeros(tops[at], parsed[at])]:
        parsed |= parse(rows, shrunk, set(shrunk), mark)
    columns = {at: Column(name, parsed[at], positions) for at, name in kept.items()}
    goal = next((column for column in columns.values() if column.name == target), None)
    return FileColumns(columns, goal, is_whole, 0 if header else len(names), delimiter, in_order)


def _lost_zeros(top: Column, parsed: NDArray[Any]) -> bool:
    """Tell whether a column that starts with digits of one width has a shorter number below."""
    if parsed.dtype == object or not all(cell.strip().isdecimal() for cell in top.counts):
        return False
    widths = {len(cell.strip()) for cell in top.counts}
    return len(widths) == 1 and max(widths) > 1 and bool((parsed < 10 ** (max(widths) - 1)).any())


@contextmanager
def naming(path: str | Path, notes: list[str]) -> Iterator[None]:
    """Turn each failure into a message that starts with the path."""
    try:
        yield
    except MemoryError:
        raise TooLargeError(f"{path}: {TOO_LARGE}") from None
    except InputError as error:
        # A wrong encoding or sheet fails in any number of ways, so say which was chosen.
        options = flag("encoding", "NAME"), flag("sheet", "NAME")
        chosen = [n for n in notes if isinstance(n, Doubt) or any(each in n for each in options)]
        raise InputError(" ".join([f"{path}: {error}", *chosen])) from None
    except IsADirectoryError:
        raise InputError(f"{path}: This is a folder. Name a file in it.") from None
    except CalamineError as error:
        raise InputError(
            f"{path}: Cannot read this Excel file ({error}). Save it as CSV."
        ) from None
    except (OSError, BadZipFile, zlib.error, EOFError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: Cannot read the file: {reason}. Check the path.") from None
        raise InputError(f"{path}: The file is damaged or cut short. Copy it again.") from None
