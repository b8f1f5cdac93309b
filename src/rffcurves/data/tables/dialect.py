"""Find the delimiter and the quote character, and split text into rows."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import is_value
from rffcurves.data.tables.messages import flag

_USUAL = "\t;|, "
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"(?:[^"]|"")*+"')
_UNSPLIT = re.compile(r"[\t;|,]|^'.*'$")


class Row(NamedTuple):
    """The cells of a record, and the line of the file on which it starts."""

    line: int
    cells: tuple[str, ...]


def split_rows(text: str, delimiter: str | None, notes: list[str]) -> tuple[list[Row], str]:
    """Return the rows of the text, and the delimiter that split them."""
    lines = text.rstrip("\n").split("\n")
    if delimiter is not None:
        delimiter = _SPELLED.get(delimiter.lower(), delimiter)
        if len(delimiter) != 1 or delimiter in "\"'\r\n":
            raise InputError(
                f"{delimiter!r} cannot be a delimiter. Pass one character, as in "
                f"{flag('delimiter', ';')}, or the word tab."
            )
    skipped = 0
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        notes.append(f"Skipped line 1, which tells Excel that the delimiter is {hint[1]!r}.")
        delimiter, skipped = delimiter or hint[1], 1
    sample = _sample(lines[skipped:])
    # Excel saves a file in this way after it has opened it with the wrong delimiter.
    if sample and all(_QUOTED_LINE.fullmatch(line) for line in sample):
        notes.append("Removed the quotes around each whole line.")
        lines = [_unquoted(line) for line in lines]
        sample = [_unquoted(line) for line in sample]
    dialects = [(mark, quote) for mark in delimiter or _candidates(sample) for quote in "\"'"]
    chosen, quote = max(dialects, key=lambda dialect: _score(sample, *dialect))
    if delimiter is None and chosen not in ",\t" and _score(sample, chosen, quote):
        notes.append(f"Split the columns at {chosen!r}.")
    return list(_rows(lines, skipped, chosen, quote)), chosen


def _sample(lines: list[str]) -> list[str]:
    filled = [line for line in lines if line.strip()]
    # A long title or block of comments must not outvote the table.
    filled = [line for line in filled if not line.startswith("#")] or filled
    return filled[:5] + filled[5 : -5 : 1 + len(filled) // 30] + filled[5:][-5:]


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if _QUOTED_LINE.fullmatch(line) else line


def _candidates(sample: list[str]) -> str:
    # The sniffer takes decimal commas for delimiters, so it only adds a candidate.
    try:
        return _USUAL + csv.Sniffer().sniff("\n".join(sample)[:2000], _USUAL + ":^~").delimiter
    except csv.Error:
        return _USUAL


def _score(sample: list[str], delimiter: str, quote: str) -> float:
    """Count the lines that split into equally many cells, by how much the cells look like data."""
    by_width: dict[int, float] = defaultdict(float)
    for line in sample:
        with suppress(csv.Error):
            cells = next(_reader([line], delimiter, quote))
            if len(cells) > 1:
                weights = [_weight(cell) for cell in cells[:50]]
                # Prose splits evenly at spaces, so a line without a number counts for little.
                by_width[len(cells)] += sum(weights) / len(weights) / (1 if 1 in weights else 100)
    return max(by_width.values(), default=0.0)


def _weight(cell: str) -> float:
    if is_value(cell):
        return 1.0
    return 0.0 if _UNSPLIT.search(cell) or cell.startswith('"') else 0.5


def _reader(
    lines: list[str], delimiter: str, quote: str, strict: bool = False
) -> Iterator[list[str]]:
    ended = (line + "\n" for line in lines)
    return csv.reader(
        ended, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict
    )


def _rows(lines: list[str], skipped: int, delimiter: str, quote: str) -> Iterator[Row]:
    done = skipped
    try:
        for cells in _reader(lines[skipped:], delimiter, quote):
            breaks = "".join(cells).count("\n") if quote in lines[done] else 0
            if breaks:
                # A stray quote would swallow the rows below it; strict parsing tells.
                next(_reader(lines[done : done + breaks + 1], delimiter, quote, strict=True))
            yield Row(done + 1, tuple(cells))
            done += breaks + 1
    except csv.Error:
        raise InputError(
            f"A field on line {done + 1} does not end. Close its quote ({quote}), or remove it."
        ) from None
