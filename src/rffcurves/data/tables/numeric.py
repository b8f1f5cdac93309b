"""Decide on the decimal mark, and turn columns into numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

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
from rffcurves.errors import InputError

_MARK_NAMES = {".": "point", ",": "comma"}
_THOUSANDS = {".": re.compile("[, ']"), ",": re.compile("[. ']")}
_SIMPLE = {mark: re.compile(rf"[0-9eE+\-{mark} \0]*") for mark in _MARK_NAMES}


def find_decimal(columns: Sequence[Column], delimiter: str, notes: list[str]) -> str:
    """Return the decimal mark, from the first number that can be read in one way only."""
    doubts: dict[str, str] = {}
    for column in columns:
        if isinstance(column.cells, np.ndarray) or not re.search("[.,]", "".join(column.cells)):
            continue
        for row, cell in enumerate(column.cells):
            marks = decimal_marks(cell)
            if len(marks) == 1:
                if marks == [","]:
                    notes.append(f"Took the comma as the decimal mark, as in {cell.strip()!r}.")
                return marks[0]
            if marks and (mark := "," if "," in cell else ".") in cell and mark not in doubts:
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
        elif (simple := _simple_numbers(column.cells, decimal)) is not None:
            values[index] = simple
        elif all(plain(cell).lower() in BOOLEANS for cell in column.cells):
            values[index] = [BOOLEANS[plain(cell).lower()] for cell in column.cells]
            booleans.append(column.name)
        else:
            cells = [plain(cell) for cell in column.cells]
            values[index] = [_number(cell, decimal) for cell in cells]
            if _THOUSANDS[decimal].search("".join(cells)):
                grouped.append(column.name)
        if (bad := np.flatnonzero(~np.isfinite(values[index]))).size:
            raise _refusal(column, bad, decimal, column.name == target)
    if booleans:
        notes.append(f"Read TRUE as 1 and FALSE as 0 in {listing(booleans)}.")
    if grouped:
        notes.append(f"Removed the thousands separators in {listing(grouped)}.")
    return values.T


def _simple_numbers(cells: Sequence[str], decimal: str) -> list[float] | None:
    """Convert a whole column at once, if it has nothing but digits, signs and decimal marks."""
    joined = plain("\0".join(cells))
    if _SIMPLE[decimal].fullmatch(joined):
        with suppress(ValueError):
            return list(map(float, joined.replace(decimal, ".").split("\0")))
    return None


def _number(cell: str, decimal: str) -> float:
    if not NUMBER[decimal].fullmatch(cell):
        return np.nan
    return float(_THOUSANDS[decimal].sub("", cell).replace(decimal, "."))


def _refusal(column: Column, bad: NDArray[np.intp], decimal: str, is_target: bool) -> InputError:
    """Explain the first cell that is not a finite number."""
    row = int(bad[0])
    if all(plain(str(cell)).lower() in BOOLEANS for cell in column.cells[:1]):
        # In a column of truth values, the culprit is the first cell that is not one.
        others = (i for i, c in enumerate(column.cells) if plain(str(c)).lower() not in BOOLEANS)
        row = next(others)
        bad = bad[:1]
    cell, place = str(column.cells[row]).strip(), column.place(row)
    count = f" The column has {bad.size} cells that are not numbers." if bad.size > 1 else ""
    or_drop = "" if is_target else f", or leave the column out with {flag('drop', column.name)}"
    marks = decimal_marks(cell)
    if is_missing(cell):
        return InputError(
            f"A value is missing or infinite at {place} ({repr(cell) if cell else 'empty'})."
            f"{count} Fill it in, or delete the row{or_drop}."
        )
    if marks and decimal not in marks:
        return InputError(
            f"{cell!r} ({place}) does not fit the decimal {_MARK_NAMES[decimal]} that the file is "
            f"read with. Use one decimal mark throughout, or pass {flag('decimal', marks[0])}."
        )
    if folded(cell) == folded(column.name):
        return InputError(f"The header is repeated at {place}. Delete that line.")
    if not any(is_value(str(other)) for other in column.cells):
        return InputError(
            f"Column {column.name!r} holds text, such as {cell[:40]!r} ({column.unit} "
            f"{column.positions[row]}), but features must be numbers. Write it as plain numbers "
            f"(a category as one 0/1 column for each value){or_drop}."
        )
    return InputError(
        f"{cell[:40]!r} ({place}) is not a number.{count} Write it as a plain number such as "
        f"-12{decimal}5, delete the row if it is a footer or a note{or_drop}."
    )
