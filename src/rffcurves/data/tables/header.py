"""Find the row that names the columns."""

from statistics import median_high

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import folded, is_missing, is_text, is_value
from rffcurves.data.tables.dialect import Row
from rffcurves.data.tables.messages import flag

HEADER_HINT = (
    f"Give the header's line number with {flag('header_row', 'LINE')}, "
    "or 0 if the file has no header: its columns are then named 1, 2, ..."
)
_DELIMITER_HINT = f"The file was read as one column: pass {flag('delimiter', 'CHARACTER')}."


def is_comment(row: Row) -> bool:
    """Tell whether the row starts with a # that is not part of an error such as #N/A."""
    return row.cells[0].startswith("#") and not is_missing(row.cells[0])


def names_in(row: Row) -> list[str]:
    """Return a header's cells, without the "# " that `numpy.savetxt` puts before them."""
    first, *rest = row.cells
    return [first if first.lower().startswith("# of ") else first.removeprefix("# "), *rest]


def find_header(rows: list[Row], target: str, notes: list[str]) -> Row:
    """Return the header: the row near the top that is as wide as the data and names the target."""
    table = [row for row in rows if len(row.cells) > 1 and not is_comment(row)] or rows
    typical = table[len(table) // 2 :: 1 + len(table) // 20]
    width = median_high(_filled(row) for row in typical)
    head = [row for row in rows if row.line <= table[:50][-1].line]
    wide = [row for row in head if 2 * _filled(row) >= width and _filled(row) >= min(width, 2)]

    def names_target(row: Row) -> bool:
        # Searching the whole line first saves time in very wide tables.
        mentioned = is_text(target) and folded(target) in folded(" ".join(row.cells))
        return mentioned and folded(target) in map(folded, names_in(row))

    def rank(row: Row) -> tuple[bool, bool, int, bool]:
        fits = _filled(row) <= width or not is_comment(row) or row.cells[0] == "#"
        return fits, names_target(row), min(_texts(row), width), not is_comment(row)

    header = max(wide or head, key=rank)
    if not names_target(header) and not _has_more_text(header, typical):
        header = next((row for row in wide if not is_comment(row)), header)
        if not _is_numbered(header) and len(rows) > 1:
            hint = HEADER_HINT if width > 1 else _DELIMITER_HINT
            raise InputError(f"No line names a column {target!r}. {hint}")
    for row in wide:
        if row.line < header.line and not is_comment(row) and _is_data(row, width):
            raise InputError(
                f"The header seems to be line {header.line}, but line {row.line} above it looks "
                f"like data. Move the header to the top. {HEADER_HINT}"
            )
    if _is_data(header, 1):
        notes.append(f"Took line {header.line} as the header, though it is mostly numbers.")
    return header


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _texts(row: Row) -> int:
    return sum(map(is_text, row.cells[:100]))


def _has_more_text(header: Row, typical: list[Row]) -> bool:
    """Tell whether the row has text above a column of numbers."""
    below = [row for row in typical if row.line > header.line]
    return not below or any(
        is_text(name) and is_value(cell)
        for name, cell in zip(header.cells, below[0].cells, strict=False)
    )


def _is_data(row: Row, width: int) -> bool:
    return _filled(row) >= width and 2 * sum(map(is_value, row.cells)) > _filled(row)


def _is_numbered(row: Row) -> bool:
    """Recognise pandas' default names 0, 1, 2, ..., when they are too many to be chance."""
    names = [cell for cell in row.cells if cell]
    return len(names) > 3 and names == [str(number) for number in range(len(names))]
