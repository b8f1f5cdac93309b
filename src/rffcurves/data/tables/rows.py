"""Split text into rows of cells, and have pandas parse them."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import flag
from rffcurves.data.tables.words import EMPTY

SEPARATOR = "\x1f"
"""Stands between the cells of a row, whatever the file's delimiter and quotes were."""

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"(?:[^"]|"")*+"')
# Before version 3.1, pandas loses the last digit of some numbers unless it is asked not to.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


class Row(NamedTuple):
    line: int
    """The line of the file on which the row starts."""
    text: str

    @property
    def cells(self) -> list[str]:
        return self.text.split(SEPARATOR)


def split_lines(text: str) -> list[str]:
    """Split at any line end. A zero byte would end a cell early, so it is made visible."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.replace("\0", "\ufffd").split("\n")
    # DOS programs end a file with Ctrl-Z.
    while lines and not lines[-1].strip("\x1a\ufffd"):
        lines.pop()
    return lines


def split_rows(
    lines: list[str], delimiter: str | None, notes: list[str]
) -> tuple[Iterator[Row], str]:
    """Return the rows and the delimiter. To save memory, reading the rows empties `lines`."""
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
    return _rows(lines, first, found, quote), found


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


def _rows(lines: list[str], number: int, delimiter: str, quote: str) -> Iterator[Row]:
    options: dict[str, Any] = {"delimiter": delimiter, "quotechar": quote, "skipinitialspace": True}
    lines.reverse()
    taken: list[str] = []

    def take() -> Iterator[str]:
        while lines:
            line = lines.pop()
            taken.append((" ".join(line.split()) if delimiter == " " else line) + "\n")
            yield taken[-1]

    reader = csv.reader(take(), **options)
    while lines:
        if delimiter != " " and quote not in lines[-1]:
            yield Row(number, lines.pop().replace(delimiter, SEPARATOR))
            number += 1
            continue
        try:
            text = SEPARATOR.join(next(reader))
            if "\n" in text:
                # A stray quote would swallow the rows below it, which strict parsing refuses.
                next(csv.reader(taken, strict=True, **options))
        except csv.Error:
            raise InputError(
                f"A field on line {number} does not end. Close its quote ({quote}), or remove it. "
                f"A field on a line with quotes may have {csv.field_size_limit():,} characters."
            ) from None
        yield Row(number, text.replace("\n", " "))
        number += len(taken)
        taken.clear()


class _Stream(io.TextIOBase):
    """Hands the rows to pandas a few at a time, which saves a second copy of the file."""

    def __init__(self, rows: Sequence[Row]):
        self.rows = iter(rows)

    def read(self, size: int | None = -1) -> str:
        return "".join([row.text + "\n" for row in islice(self.rows, 256)])


def parse(
    rows: Sequence[Row], wanted: Sequence[int], as_text: set[int], decimal: str | None
) -> dict[int, NDArray[Any]]:
    """Return the wanted columns by position: as floats if all cells are plain numbers, or as text.

    With no `decimal`, only whole numbers are plain. A missing number is NaN.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(  # type: ignore[call-overload]
            _Stream(rows),
            sep=SEPARATOR,
            names=range(rows[0].text.count(SEPARATOR) + 1),
            usecols=wanted,
            dtype=dict.fromkeys(as_text, object),
            na_values={at: ["", "NA", "NaN", "nan", "?"] for at in wanted if at not in as_text},
            keep_default_na=False,
            decimal=decimal or "\x1e",
            quoting=csv.QUOTE_NONE,
            lineterminator="\n",
            skipinitialspace=True,
            skip_blank_lines=False,
            **_EXACTLY,
        )
    columns = {at: frame[at].to_numpy() for at in wanted}
    odd = [
        at
        for at, cells in columns.items()
        if at not in as_text and (cells.dtype.kind not in "iuf" or np.isinf(cells).any())
    ]
    return columns | parse(rows, odd, set(odd), decimal) if odd else columns
