"""Decide on the decimal mark, and turn columns into numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import (
    BOOLEANS,
    NUMBER,
    Column,
    decimal_marks,
    folded,
    is_missing,
    is_value,
    plain,
)
from rffcurves.data.tables.messages import flag, listing

_MARK_NAMES = {".": "point", ",": "comma"}
# Both match a whole column, with a zero byte after each cell: cell by cell is ten times slower.
_SIMPLE = {mark: re.compile(rf"[0-9eE+\-{mark} \0]*") for mark in NUMBER}
_GROUPED = {mark: re.compile(rf"(?:\s*{NUMBER[mark].pattern}\s*\0)*+") for mark in NUMBER}


def find_decimal(columns: Sequence[Column], delimiter: str, notes: list[str]) -> str:
    """Return the decimal mark, from the first number that can be read in one way only."""
    doubts: dict[str, str] = {}
    for column in columns:
        if isinstance(column.cells, np.ndarray):
            continue
        # Without a comma, a point is in doubt only between semicolons: elsewhere a sample will do.
        thorough = delimiter == ";" or "," in "".join(column.cells)
        for row, cell in enumerate(column.cells if thorough else column.cells[:200]):
            if "." not in cell and "," not in cell:
                continue
            marks = decimal_marks(cell)
            if len(marks) == 1:
                if marks == [","]:
                    notes.append(f"Took the comma as the decimal mark, as in {cell.strip()!r}.")
                return marks[0]
            if marks and (mark := "," if "," in cell else ".") not in doubts:
                doubts[mark] = f"{cell.strip()!r} ({column.place(row)})"
    # 1.234 is an everyday number, except in the files of those who write decimal commas.
    doubt = doubts.get(",") or (doubts.get(".") if delimiter == ";" else None)
    if doubt:
        raise InputError(
            f"{doubt} is ambiguous: its mark may be a decimal mark or separate thousands. Pass "
            f"{flag('decimal', ',')} if decimals follow a comma, or {flag('decimal', '.')} if "
            "they follow a point."
        )
    if doubts and delimiter != ",":
        notes.append(
            f"Took the point in {doubts['.']} as a decimal mark. "
            f"If it separates thousands, pass {flag('decimal', ',')}."
        )
    return "."


def to_numbers(
    columns: Sequence[Column], decimal: str, target: str, notes: list[str]
) -> NDArray[np.float64]:
    """Return the columns side by side, as finite numbers."""
    values = np.empty((len(columns), len(columns[0].cells)))
    booleans, grouped = [], []
    for index, column in enumerate(columns):
        if isinstance(column.cells, np.ndarray):
            values[index] = column.cells
        elif _is_boolean(column.cells[0]):
            values[index] = [BOOLEANS.get(plain(cell).lower(), np.nan) for cell in column.cells]
            booleans.append(column.name)
        else:
            values[index], has_thousands = _parse(column.cells, decimal)
            if has_thousands:
                grouped.append(column.name)
        if (bad := np.flatnonzero(~np.isfinite(values[index]))).size:
            raise _refusal(column, bad, decimal, column.name == target)
    if booleans:
        notes.append(f"Read TRUE as 1 and FALSE as 0 in {listing(booleans)}.")
    if grouped:
        notes.append(f"Removed the thousands separators in {listing(grouped)}.")
    return values.T


def _is_boolean(cell: str) -> bool:
    return plain(cell).lower() in BOOLEANS


def _parse(cells: Sequence[str], decimal: str) -> tuple[NDArray[np.float64], bool]:
    """Return the numbers, with NaN for other cells, and whether any had thousands separators."""
    joined = plain("\0".join(cells))
    if _SIMPLE[decimal].fullmatch(joined):
        with suppress(ValueError):
            return _floats(joined, decimal), False
    if not _GROUPED[decimal].fullmatch(joined + "\0"):
        numbers = (NUMBER[decimal].fullmatch(plain(cell)) for cell in cells)
        joined = "\0".join(number[0] if number else "nan" for number in numbers)
    other = "," if decimal == "." else "."
    digits = joined.replace(other, "").replace("'", "").replace(" ", "")
    return _floats(digits, decimal), re.search(rf"\d[{other}' ]\d", joined) is not None


def _floats(joined: str, decimal: str) -> NDArray[np.float64]:
    return np.fromiter(map(float, joined.replace(decimal, ".").split("\0")), np.float64)


def _refusal(column: Column, bad: NDArray[np.intp], decimal: str, is_target: bool) -> InputError:
    """Explain the first cell that is not a finite number."""
    row = int(bad[0])
    cell, place = str(column.cells[row]).strip(), column.place(row)
    count = f" {bad.size} cells of that column cannot be read." if bad.size > 1 else ""
    or_drop = "" if is_target else f", or leave the column out with {flag('drop', column.name)}"
    marks = decimal_marks(cell)
    if is_missing(cell):
        return InputError(
            f"A value is missing or infinite at {place} ({repr(cell) if cell else 'empty'})."
            f"{count} Fill it in, or delete the row{or_drop}."
        )
    if folded(cell) == folded(column.name):
        return InputError(f"The header is repeated at {place}. Delete that line.")
    if _is_boolean(str(column.cells[0])):
        return InputError(
            f"{cell[:40]!r} ({place}) is neither TRUE nor FALSE, unlike the cells above it. "
            f"Write the whole column in one way{or_drop}."
        )
    if decimal in marks:
        return InputError(f"{cell[:40]!r} ({place}) is too large. Rescale the column{or_drop}.")
    if marks:
        return InputError(
            f"{cell!r} ({place}) does not fit the decimal {_MARK_NAMES[decimal]} that the file is "
            f"read with. Use one decimal mark throughout, or pass {flag('decimal', marks[0])}."
        )
    if not any(is_value(str(other)) for other in column.cells):
        return InputError(
            f"Column {column.name!r} holds text, such as {cell[:40]!r} ({column.unit} "
            f"{column.positions[row]}), but features must be numbers. Write plain numbers, with "
            f"no units, and a category as one 0/1 column for each value{or_drop}."
        )
    return InputError(
        f"{cell[:40]!r} ({place}) is not a number.{count} Write it as a plain number such as "
        f"-12{decimal}5, or delete the row if it is a footer or a note{or_drop}."
    )
