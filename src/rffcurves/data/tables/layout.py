"""Cut the table out of a file's rows, and return its columns."""

import re
from collections.abc import Sequence

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import Column, folded, is_text, is_value, tidy
from rffcurves.data.tables.dialect import Row
from rffcurves.data.tables.header import HEADER_HINT, find_header, is_comment, names_in
from rffcurves.data.tables.messages import flag, on_lines

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|mean|average):?")


def text_columns(
    rows: list[Row], target: str, header_row: int | None, notes: list[str]
) -> list[Column]:
    """Return the columns below the header. One that has no name gets the name ""."""
    empty = {row.line for row in rows if not any(map(str.strip, row.cells))}
    rows = [row for row in rows if row.line not in empty]
    if not rows:
        raise InputError("The file is empty. Save or export the data again.")
    header = _header(rows, target, header_row, notes)
    top = header.line if header else 0
    if title := [row.line for row in rows if row.line < top]:
        notes.append(f"Skipped {on_lines(title)}, above the header on line {top}.")
    if empty:
        notes.append(f"Skipped the empty {on_lines(sorted(empty))}.")
    body = _without_comments([row for row in rows if row.line > top], notes)
    if not body:
        raise InputError(f"There are no rows of data below the header on line {top}.")
    if header:
        body = _without_units(body, header, notes)
        names = _aligned([tidy(name) for name in names_in(header)], body)
    else:
        names = [str(number + 1) for number in range(len(body[0].cells))]
    cells = [_padded(row, names, body) for row in body]
    _refuse_summary(body)
    lines = [row.line for row in body]
    columns = zip(names, zip(*cells, strict=True), strict=True)
    return [Column(name, column, lines) for name, column in columns]


def _header(rows: list[Row], target: str, line: int | None, notes: list[str]) -> Row | None:
    if line is None:
        return find_header(rows, target, notes)
    header = next((row for row in rows if row.line == line), None)
    if header is None and line != 0:
        raise InputError(f"There is no header on line {line!r}. {HEADER_HINT}")
    return header


def _without_comments(body: list[Row], notes: list[str]) -> list[Row]:
    comments = [row for row in body if is_comment(row)]
    # If every row starts with #, that is how the first column is written: #1, #2, ...
    if not comments or len(comments) == len(body):
        return body
    notes.append(f"Skipped {on_lines([row.line for row in comments])}: # starts a comment.")
    return [row for row in body if not is_comment(row)]


def _without_units(body: list[Row], header: Row, notes: list[str]) -> list[Row]:
    first, *rest = body
    if not rest or any(is_value(cell) or re.match(r"\W*\d", cell) for cell in first.cells):
        return body
    pairs = zip(first.cells, rest[0].cells, strict=False)
    above_values = [cell for cell, below in pairs if is_value(below) and cell.strip()]
    if not any(map(is_text, above_values)) or first.cells == header.cells:
        return body
    notes.append(f"Skipped line {first.line}, which has no numbers and looks like a row of units.")
    return rest


def _extent(cells: Sequence[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _aligned(names: list[str], body: list[Row]) -> list[str]:
    """Line the names up with the rows, which may have one field more or less at the start."""
    if names[0] == "#" and all(len(row.cells) < len(names) for row in body):
        return names[1:]
    # R writes no name above its row names, which are unique, and are text or whole numbers.
    if all(len(row.cells) == len(names) + 1 for row in body):
        first = {row.cells[0] for row in body}
        named = len(first) == len(body) and all(cell.isdigit() or is_text(cell) for cell in first)
        if named and any(row.cells[-1].strip() for row in body):
            return ["", *names]
    return names


def _padded(row: Row, names: list[str], body: list[Row]) -> tuple[str, ...]:
    """Return one cell for each name. Only empty cells at the end may be missing or extra."""
    if len(row.cells) == len(names):
        return row.cells
    found, expected = _extent(row.cells), _extent(names)
    if len(row.cells) >= expected and found <= len(names):
        return (row.cells + ("",) * len(names))[: len(names)]
    below = [other for other in body if other.line >= row.line]
    if row is not body[0] and is_text(row.cells[0]) and all(len(r.cells) < expected for r in below):
        raise InputError(
            f"The text from line {row.line} on, {row.cells[0][:40]!r}, looks like a footer. "
            "Delete it, or start its lines with #."
        )
    raise InputError(
        f"The table has {expected} columns, but line {row.line} has {found}. Give that line one "
        "field for each column, and quote fields that contain the delimiter. If the file was "
        f"misread, pass {flag('delimiter', 'CHARACTER')} or {flag('header_row', 'LINE')}."
    )


def _refuse_summary(body: list[Row]) -> None:
    # The word may stand in an index or a dropped column, where nothing else would look.
    for row in body[1:][-3:]:
        for index, cell in enumerate(row.cells):
            if not _SUMMARY.fullmatch(folded(cell)):
                continue
            column = [other.cells[index] for other in body if index < len(other.cells)]
            # A word that recurs, or is one of two in its column, is a label.
            if column.count(cell) == 1 and len(set(column)) > 2:
                raise InputError(
                    f"The row {cell.strip()!r} on line {row.line} looks like a summary of the "
                    "others, such as totals. Delete it, or start its line with #."
                )
