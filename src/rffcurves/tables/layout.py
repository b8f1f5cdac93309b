"""From text to a table of cells: its delimiter, its header, and the rows that are data.

`find_table` takes the steps in the order of this file. A row stays one string throughout, since a
list of cells would take ten times the memory.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile
from statistics import median_high
from typing import Any, NamedTuple

from rffcurves.base.errors import InputError
from rffcurves.tables.cells import EMPTY, cleaned, folded, is_missing, is_text, is_value, on_lines
from rffcurves.tables.options import flag

MOST_COLUMNS = 100_000
SEPARATOR = "\x1f"
"""Stands between the cells of a row, whatever the file's delimiter and quotes were."""

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"(?:[^"]|"")*+"')
_HEADER_HINT = (
    f"Give the header's line number with {flag('header_row', 'LINE')}, "
    "or 0 if the file has no header: its columns are then named 1, 2, ..."
)
_DELIMITER_HINT = f"The file was read as one column: pass {flag('delimiter', 'CHARACTER')}."
_DIGIT = re.compile(r"\W*\d")
_CODE = re.compile(r"#(\d.*|[0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    """The line of the file on which the row starts."""
    text: str

    @property
    def cells(self) -> list[str]:
        return self.text.split(SEPARATOR)


class TextTable(NamedTuple):
    header_line: int
    """0 if there is no header."""
    names: list[str]
    """A column that has no name gets ""."""
    rows: list[Row]
    delimiter: str


def find_table(
    lines: list[str],
    is_whole: bool,
    wanted: Sequence[str],
    delimiter: str | None,
    header_row: int | None,
    notes: list[str],
) -> TextTable:
    """Return the table whose header has a `wanted` name. To save memory, this empties `lines`."""
    first, delimiter, quote = _settle_dialect(lines, delimiter, notes)
    rows = _rows(lines, first, delimiter, quote, is_whole)
    width = max((row.text.count(SEPARATOR) + 1 for row in rows[:2000]), default=0)
    if width > MOST_COLUMNS:
        raise InputError(
            f"The table has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Give each sample "
            "a line of its own, or save the features with numpy.savez(path, X=X, y=y)."
        )
    return TextTable(*_header_and_body(rows, wanted, header_row, notes), delimiter)


def split_lines(text: str) -> list[str]:
    """Split at any line end. A zero byte would end a cell early, so it is made visible."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.replace("\0", "\ufffd").split("\n")
    # DOS programs end a file with Ctrl-Z.
    while lines and not lines[-1].strip("\x1a\ufffd"):
        lines.pop()
    return lines


def _settle_dialect(
    lines: list[str], delimiter: str | None, notes: list[str]
) -> tuple[int, str, str]:
    """Rewrite `lines` as standard CSV. Return the first's number, the delimiter and the quote."""
    if not any(map(str.strip, lines)):
        raise InputError(EMPTY)
    if delimiter is not None:
        delimiter = _SPELLED.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or delimiter in "\"'\r\n":
            raise InputError(
                f"{delimiter!r} cannot be a delimiter. Pass one character, as in "
                f"{flag('delimiter', ';')}, or the word tab."
            )
    lines[0], first = lines[0].lstrip("\ufeff"), 1
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        notes.append(f"Skipped line 1, which tells Excel that the delimiter is {hint[1]!r}.")
        delimiter, lines[:1], first = delimiter or hint[1], [], 2
    # Excel saves a file in this way after it has opened it with the wrong delimiter.
    if all(_QUOTED_LINE.fullmatch(line) for line in _sample(lines)):
        notes.append("Removed the quotes around each whole line.")
        lines[:] = [re.sub(r'^"|"$|"(")', r"\1", line) for line in lines]
    found, quote = _dialect(_sample(lines), delimiter)
    if delimiter is None and found not in ",\t":
        notes.append(f"Split the columns at {found!r}.")
    if _has_escapes(lines, found, quote):
        notes.append(f"Took \\{quote} for a quote inside a field.")
        meaning = {"\\": "\\", quote: 2 * quote}
        lines[:] = [re.sub(rf"\\([\\{quote}])", lambda m: meaning[m[1]], line) for line in lines]
    return first, found, quote


def _sample(lines: list[str]) -> list[str]:
    """Return a few lines of the table itself, avoiding a title and comments if possible."""
    filled = [line for line in lines[:1000] if line.strip()]
    filled = [line for line in filled if not line.startswith("#")] or filled
    start = next((at for at, line in enumerate(filled[1:]) if re.search(r"\d", line)), 0)
    return filled[start : start + 1] + filled[start + 1 :][-20:]


def _dialect(sample: list[str], delimiter: str | None) -> tuple[str, str]:
    """Ask CleverCSV for the delimiter and the quote character."""

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) >= len(sample)

    if mostly(r"\d\.?  +-?\d"):
        sample = [" ".join(line.split()) for line in sample]
    text = "\n".join(line[:2000] for line in sample)
    # Prose and times also split evenly, so spaces and colons are candidates only if need be.
    usual = [mark for mark in "\t;|," if mark in text]
    rare = " :^~" if not mostly("[\t;|,]") else " " * mostly(r"\d,\d+ +-?\d+,\d")
    marks = [delimiter] if delimiter else [*usual, *(mark for mark in rare if mark in text)]
    if len(marks) < 2 and "'" not in text:
        return (marks or ",")[0], '"'
    from clevercsv import Detector  # Slow to import, and most files leave it nothing to choose.

    found = Detector().detect(text, delimiters=marks, method="consistency") if marks else None
    quote = "'" if found and found.quotechar == "'" else '"'
    return (found and found.delimiter) or max(marks or ",", key=text.count), quote


def _has_escapes(lines: list[str], delimiter: str, quote: str) -> bool:
    """Tell whether some line can be split only if a backslash escapes the quote after it."""

    def splits(line: str, escape: str | None) -> bool:
        options: dict[str, Any] = {"delimiter": delimiter, "quotechar": quote, "escapechar": escape}
        try:
            return bool(next(csv.reader([line], strict=True, skipinitialspace=True, **options)))
        except csv.Error:
            return False

    # One character is found much faster than two.
    escaped = (line for line in lines if "\\" in line and "\\" + quote in line)
    return delimiter != "\\" and any(splits(x, "\\") and not splits(x, None) for x in escaped)


def _rows(lines: list[str], number: int, delimiter: str, quote: str, is_whole: bool) -> list[Row]:
    """Split the lines. The start of a file ends within a row, and perhaps inside quotes."""
    options: dict[str, Any] = {"delimiter": delimiter, "quotechar": quote, "skipinitialspace": True}
    lines.reverse()
    rows, taken = list[Row](), list[str]()

    def take() -> Iterator[str]:
        while lines:
            line = lines.pop()
            taken.append((" ".join(line.split()) if delimiter == " " else line) + "\n")
            yield taken[-1]

    reader = csv.reader(take(), **options)
    while lines:
        if delimiter != " " and quote not in lines[-1]:
            rows.append(Row(number, lines.pop().replace(delimiter, SEPARATOR)))
            number += 1
            continue
        try:
            text = SEPARATOR.join(next(reader))
            if "\n" in text:
                # A stray quote would swallow the rows below it, which strict parsing refuses.
                next(csv.reader(taken, strict=True, **options))
        except csv.Error:
            if not is_whole:
                break
            raise InputError(
                f"A field on line {number} does not end. Close its quote ({quote}), or remove it. "
                f"A field on a line with quotes may have {csv.field_size_limit():,} characters."
            ) from None
        rows.append(Row(number, text.replace("\n", " ")))
        number += len(taken)
        taken.clear()
    return rows if is_whole else rows[:-1]


def _header_and_body(
    rows: list[Row], wanted: Sequence[str], header_row: int | None, notes: list[str]
) -> tuple[int, list[str], list[Row]]:
    """Return the header's line or 0, the names, and the rows below with a cell for each name."""
    empty = [row.line for row in rows if not row.text.strip()]
    if not (rows := [row for row in rows if row.text.strip()]):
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
    return header.line if header else 0, names, [_padded(row, names) for row in body]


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
    if row.text.count(SEPARATOR) == len(names) - 1:
        return row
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


def without_units(table: TextTable, notes: list[str]) -> list[Row]:
    """Skip a row of units. Refuse a header whose names take several lines to tell apart."""
    header, names, body, _ = table
    top = takewhile(lambda row: not any(is_value(c) or _DIGIT.match(c) for c in row.cells), body)
    more = list(islice(top, 5))
    if not header or not 0 < len(more) < min(5, len(body)):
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
