"""Find the header and the data among a file's rows."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise, takewhile
from statistics import median_high

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import flag
from rffcurves.data.tables.cells import is_missing, is_text, is_value
from rffcurves.data.tables.rows import SEPARATOR, Row
from rffcurves.data.tables.words import EMPTY, cleaned, folded, on_lines

_HEADER_HINT = (
    f"Give the header's line number with {flag('header_row', 'LINE')}, "
    "or 0 if the file has no header: its columns are then named 1, 2, ..."
)
_DELIMITER_HINT = f"The file was read as one column: pass {flag('delimiter', 'CHARACTER')}."
_DIGIT = re.compile(r"\W*\d")
_CODE = re.compile(r"#(\d.*|[0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)


def find_table(
    rows: list[Row], wanted: Sequence[str], header_row: int | None, notes: list[str]
) -> tuple[int, list[str], list[Row]]:
    """Return the header's line or 0, the names, and the rows below with a cell for each name.

    The header is recognised by any `wanted` name. A column that has no name gets "".
    """
    empty = [row.line for row in rows if row.text.isspace() or not row.text]
    if empty:
        rows = [row for row in rows if row.text.strip()]
    if not rows:
        raise InputError(EMPTY)
    if header_row is None:
        header, top = _find_header(rows, wanted, notes)
    else:
        header, top = next((row for row in rows if row.line == header_row), None), header_row
        if header is None and header_row != 0:
            raise InputError(f"There is no header on line {header_row!r}. {_HEADER_HINT}")
    if title := [row.line for row in rows[:top] if row.line < top]:
        below = "the header" if header else "the data, which start"
        notes.append(f"Skipped {on_lines(title)}, above {below} on line {top}.")
    if empty:
        notes.append(f"Skipped the empty {on_lines(empty)}.")
    body = _without_comments(rows[len(title) + bool(header) :], notes)
    if not body:
        hint = f" If that line is data, pass {flag('header_row', 0)}."
        is_data = header is not None and _is_data(header, 1)
        raise InputError(
            f"There are no rows of data below the header on line {top}.{hint * is_data}"
        )
    body = _without_footer(body, notes)
    if header is None:
        names = [str(number + 1) for number in range(len(body[0].cells))]
    else:
        if again := [row.line for row in body if row.text == header.text and _texts(header)]:
            raise InputError(f"The header is repeated on {on_lines(again)}. Keep only the first.")
        names = _aligned([cleaned(name) for name in _names_in(header)], body)
    return (
        header.line if header else 0,
        names,
        [r if r.text.count(SEPARATOR) == len(names) - 1 else _padded(r, names) for r in body],
    )


def _find_header(
    rows: list[Row], wanted: Sequence[str], notes: list[str]
) -> tuple[Row | None, int]:
    """Return the header and its line, or if there is none, the line on which the data start.

    The header is the row near the top that is as wide as the data and has a wanted name.
    """
    table = [row for row in rows[:2000] if SEPARATOR in row.text and not _is_comment(row)] or rows
    typical = table[len(table) // 2 :: 1 + len(table) // 20]
    filled = median_high(_filled(row) for row in typical)
    head = [row for row in rows[:2000] if row.line <= table[:50][-1].line]
    wide = [row for row in head if 2 * _filled(row) >= filled and _filled(row) >= min(filled, 2)]

    words = {folded(name) for name in wanted[:100] if is_text(name)}

    def names_target(row: Row) -> bool:
        # Searching the whole line first saves time in very wide tables.
        line = folded(row.text)
        return any(word in line for word in words) and bool(words & {*map(folded, _names_in(row))})

    def rank(row: Row) -> tuple[bool, bool, int, bool]:
        """Prefer a row that names the target, then one with more text. A comment may be the
        header too, but not if it has more fields than the data."""
        fits = (
            len(row.text.rstrip().split(SEPARATOR)) <= len(typical[0].cells) or row.cells[0] == "#"
        )
        fits = fits or not _is_comment(row)
        return fits, names_target(row), min(_texts(row), filled), not _is_comment(row)

    header = max(wide or head, key=rank)
    if not names_target(header) and not _has_more_text(header, typical):
        header = next((row for row in wide if not _is_comment(row)), header)
        if len(rows) > 1 and not _is_header(header, typical, wanted, filled):
            notes.append(
                "Found no header, so the columns are named 1, 2, ... "
                f"If there is one, pass {flag('header_row', 'LINE')}."
            )
            return None, header.line
    for row in wide:
        if row.line < header.line and not _is_comment(row) and _is_data(row, filled):
            raise InputError(
                f"The header seems to be line {header.line}, but line {row.line} above it looks "
                f"like data. Move the header to the top. {_HEADER_HINT}"
            )
    if _is_data(header, 1):
        notes.append(f"Took line {header.line} as the header, though it is mostly numbers.")
    return header, header.line


def _is_header(first: Row, typical: list[Row], wanted: Sequence[str], filled: int) -> bool:
    """Tell a header from a first row of data, where no word shows it. Refuse what could be both."""
    names = [cleaned(name) for name in _names_in(first)]
    numerals = [name for name in names if is_value(name)]
    # These are pandas' default names, when they are too many to be chance.
    if len(numerals) > 3 and numerals == [str(at) for at in range(len(numerals))]:
        return True
    below = [[c.strip() for c in row.cells if is_value(c)] for row in typical if row != first]
    distinct = len(set(numerals)) == len(numerals)
    stands_out = distinct and len(numerals) > 2 and len(below) > 2
    stands_out &= any(test(numerals) and not any(map(test, below)) for test in (_whole, _stepping))
    if not wanted:
        is_header, is_data = not numerals, bool(numerals) and not stands_out
    else:
        name = cleaned(wanted[0])
        is_named = name in numerals
        is_place = filled > 1 and name.isdecimal() and 1 <= int(name) <= len(names)
        if not is_named and not is_place:
            hint = _HEADER_HINT if filled > 1 else _DELIMITER_HINT
            raise InputError(f"No line names a column {name!r}. {hint}")
        is_another = (
            is_named and distinct and _whole(numerals) and str(names.index(name) + 1) != name
        )
        is_header = stands_out and not is_place
        is_data = is_place and not stands_out and not is_another
    if not is_header and not is_data:
        raise InputError(
            f"Line {first.line} is ambiguous: its numbers may be the columns' names, or data. Pass "
            f"{flag('header_row', first.line)} if they are names, or {flag('header_row', 0)} if "
            "they are data: the columns are then named 1, 2, ..."
        )
    return is_header


def _whole(numerals: list[str]) -> bool:
    return all(map(str.isdecimal, numerals))


def _stepping(numerals: list[str]) -> bool:
    """Tell whether whole numbers go in equal steps, as years or wavelengths do."""
    return _whole(numerals) and len({int(b) - int(a) for a, b in pairwise(numerals)}) == 1


def _names_in(row: Row) -> list[str]:
    """Return a header's cells, without the "# " that `numpy.savetxt` puts before them."""
    first, *rest = row.cells
    return [first if first.lower().startswith("# of ") else first.removeprefix("# "), *rest]


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _texts(row: Row) -> int:
    return sum(map(is_text, row.cells[:100]))


def _has_more_text(header: Row, typical: list[Row]) -> bool:
    """Tell whether the row has text above a column of numbers."""
    below = [row for row in typical if row.line > header.line]
    pairs = zip(header.cells, below[0].cells if below else [], strict=False)
    return not below or any(is_text(name) and is_value(cell) for name, cell in pairs)


def _is_data(row: Row, filled: int) -> bool:
    return _filled(row) >= filled and 2 * sum(map(is_value, row.cells)) > _filled(row)


def _is_comment(row: Row) -> bool:
    """Tell whether the row starts with a # that is not part of an error such as #N/A."""
    return row.text.lstrip(" ").startswith("#") and not is_missing(row.cells[0])


def _without_comments(body: list[Row], notes: list[str]) -> list[Row]:
    marked = [row for row in body if "#" in row.text and _is_comment(row)]
    other = next((row for row in body if not _is_comment(row)), None)
    if other is None or not marked:
        return body
    if not is_value(other.cells[0]):
        # In a column of text, # may start a value. It does in a code such as #FF0000, and it does
        # if half of the rows start with it.
        whole = [r for r in marked if len(r.cells) == len(other.cells) and r.text[1] != " "]
        data = {r for r in whole if 2 * len(whole) >= len(body) or _CODE.fullmatch(r.cells[0])}
        marked = [row for row in marked if row not in data]
    if comments := {row.line for row in marked}:
        notes.append(f"Skipped {on_lines(sorted(comments))}: # starts a comment.")
    return [row for row in body if row.line not in comments]


def _without_footer(body: list[Row], notes: list[str]) -> list[Row]:
    """Skip the last rows if they hold nothing but words in their first cell."""
    end = len(body)
    while end > 1 and _filled(body[end - 1]) == 1 and is_text(body[end - 1].cells[0]):
        end -= 1
    if end == len(body) or _filled(body[end - 1]) == 1:
        return body
    notes.append(f"Skipped {on_lines([row.line for row in body[end:]])}, a footer.")
    return body[:end]


def below_header(header: int, names: list[str], body: list[Row], notes: list[str]) -> list[Row]:
    """Skip a row of units. Refuse a header whose names take several lines to tell apart."""
    top = takewhile(lambda row: not any(is_value(c) or _DIGIT.match(c) for c in row.cells), body)
    more = list(islice(top, 5))
    if not 0 < len(more) < min(5, len(body)):
        return body
    pairs = zip(more[0].cells, body[len(more)].cells, strict=True)
    if not any(is_text(cell) and is_value(below) for cell, below in pairs):
        return body
    named = [name for name in names if name]
    if len(more) > 1 or len(set(named)) < len(named):
        raise InputError(
            f"The header seems to take up lines {header} to {more[-1].line}, which have no "
            "numbers. Keep one line with a name for each column, and delete the others."
        )
    notes.append(
        f"Skipped line {more[0].line}, which has no numbers and looks like a row of units."
    )
    return body[1:]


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


def _padded(row: Row, names: list[str]) -> Row:
    """Return one cell for each name. Only empty cells at the end may be missing or extra."""
    found, expected = (
        text.rstrip().count(SEPARATOR) + 1 for text in (row.text, SEPARATOR.join(names))
    )
    if len(row.cells) >= expected and found <= len(names):
        return Row(row.line, SEPARATOR.join((row.cells + [""] * len(names))[: len(names)]))
    raise InputError(
        f"The table has {expected} columns, but line {row.line} has {found}. Give that line one "
        "field for each column, and quote fields that contain the delimiter. If it is a footer, "
        f"start it with #. If the file was misread, pass {flag('delimiter', 'CHARACTER')} or "
        f"{flag('header_row', 'LINE')}."
    )
