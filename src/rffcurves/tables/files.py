"""Opening a file as text: plain, in a gzip or zip archive, or as a sheet of a workbook.

Every limit is checked before the file is in memory.
"""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rffcurves.base.errors import InputError, TooLargeError
from rffcurves.base.files import user_path
from rffcurves.tables.cells import EMPTY, TOO_LARGE, Doubt, folded, listing, require_table_fits
from rffcurves.tables.columns import find_name
from rffcurves.tables.layout import TextTable, find_table, split_lines
from rffcurves.tables.options import Reading, flag

START = 2**21
"""This many bytes are enough to check a file's columns, unless its lines are very long."""
MOST_UNPACKED, LONGEST_LINE = 500_000_000, 10_000_000
"""In bytes. A small archive can hold more text than any machine can split into cells."""
MOST_CELLS = 50_000_000

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
# The library lists the encodings that decode the whole file and whose start looks like text. Its
# ranking takes a table full of symbols, such as prices in pounds, for Chinese, so we rank them.
_USUAL_FIRST = ("utf_8", "cp1252")
_DECODING: dict[str, Any] = {
    "cp_isolation": [*_USUAL_FIRST, "utf_16", "utf_16_le", "utf_16_be", "utf_32"],
    "preemptive_behaviour": False,
    "steps": 1,
    "chunk_size": 16,
    "threshold": 2,
}
_OTHER_FORMATS = {
    b"\x93NUMPY": "a single NumPy array. Save it with numpy.savez(path, X=X, y=y)",
    b"PAR1\x15": "Parquet. Save the data as CSV",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or compress it with gzip",
    b"BZh91AY": "compressed with bzip2. Unpack it, or compress it with gzip",
    b"%PDF-": "a PDF document. Export the data as CSV",
    b"<!DOCTYPE": "a web page. Download the raw CSV file instead",
    b'[{"': "JSON. Save the data as CSV",
    b'{"': "JSON. Save the data as CSV",
}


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


@contextmanager
def opened(path: str | Path) -> Iterator[tuple[IO[bytes], list[str]]]:
    """Yield the file and, if it is a zip file, its members without what packers add."""
    file: IO[bytes]
    with user_path(path).open("rb") as file:
        if not file.seekable():  # A pipe can be read only once.
            pipe, file = file, io.BytesIO()
            while file.write(pipe.read(START)):
                require_table_fits(3 * file.tell())
        names = ZipFile(file).namelist() if _begins(file, b"PK\x03\x04", b"PK\x05\x06") else []
        yield file, [n for n in names if n[-1] != "/" and PurePosixPath(n).name[0] != "."]


def _begins(file: IO[bytes], *signatures: bytes) -> bool:
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    return start.startswith(signatures)


def text_table(
    file: IO[bytes],
    members: list[str],
    wanted: Sequence[str],
    reading: Reading,
    notes: list[str],
    start_only: bool = False,
) -> tuple[TextTable, bool]:
    """Return the table with a `wanted` column, and whether that is more than the file's start."""
    is_old_excel = _begins(file, b"\xd0\xcf\x11\xe0")
    if is_old_excel or {"[Content_Types].xml", "mimetype"} & {*members}:
        if members:
            _require_compact(ZipFile(file))
        lines = split_lines(_sheet_as_text(file, wanted, reading.sheet, notes))
        return find_table(lines, True, wanted, ",", reading.header_row, notes), True
    if reading.sheet:
        notes.append(f"This file is no workbook: ignored {flag('sheet', reading.sheet)}.")
    unpacked = _unpacked(file, members, notes)
    for signature, advice in _OTHER_FORMATS.items():
        if _begins(unpacked, signature):
            raise InputError(f"This file is {advice}.")
    if unpacked is file and not start_only:
        require_table_fits(3 * file.seek(0, io.SEEK_END))
    size = _bytes_to_read(unpacked, unpacked is not file, start_only)
    is_whole = not unpacked.read(1)
    unpacked.seek(0)
    lines = split_lines(_decode(unpacked.read(size), reading.encoding, notes))
    table = find_table(lines, is_whole, wanted, reading.delimiter, reading.header_row, notes)
    return table, is_whole


def _unpacked(file: IO[bytes], members: list[str], notes: list[str]) -> Any:
    if not members:
        return gzip.open(file) if _begins(file, b"\x1f\x8b") else file
    tables = [name for name in members if name.lower().endswith((".csv", ".tsv", ".data"))]
    name, *others = tables or members
    if others:
        raise InputError(f"The archive holds {listing(members)}. Unpack it, and name one table.")
    notes.append(f"Read {name!r} from the archive.")
    archive = ZipFile(file)
    _limit_unpacked(archive.getinfo(name).file_size)
    try:
        return archive.open(name)
    except RuntimeError:
        raise InputError("The archive is locked or oddly packed. Unpack it.") from None


def _bytes_to_read(file: IO[bytes], is_packed: bool, start_only: bool) -> int:
    """Walk through the file or its start, a block at a time, and refuse it if it passes a limit."""
    file.seek(0)
    size, lines, unended = 0, 0, 0
    while block := file.read(START // 8):
        size, end = size + len(block), b"\n" if b"\n" in block else b"\r"
        if unended + len(block.partition(end)[0]) > LONGEST_LINE:
            raise InputError(
                f"Line {lines + 1} is longer than the limit of {LONGEST_LINE / 1e6:g} MB. Save the "
                "table as text with a line for each row, or as an NPZ file."
            )
        unended = len(block) - block.rfind(end) - 1 + (0 if end in block else unended)
        lines += block.count(end)
        _limit_unpacked(size * is_packed)
        if start_only and size >= START and lines >= 5:
            # Stopping only after ASCII bytes leaves no character cut in two.
            while not block[-2:].isascii():
                size += len(block := file.read(4))
            return size
    require_table_fits(3 * size + 200 * lines)
    return size


def _limit_unpacked(size: int, cure: str = "Unpack it, or save fewer rows") -> None:
    if size > MOST_UNPACKED:
        raise InputError(
            f"It unpacks to more than the limit of {MOST_UNPACKED / 1e6:g} MB. {cure}."
        )


def _decode(raw: bytes, encoding: str | None, notes: list[str]) -> str:
    cure = f"pass {flag('encoding', 'NAME')}, such as cp1251 or cp932"
    try:
        matches = () if encoding else from_bytes(raw, **_DECODING)
        match = min(matches, key=lambda m: [m.encoding != x for x in _USUAL_FIRST], default=None)
        text = raw.decode(encoding) if encoding else str(match)
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding: {cure}.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"The text on line {line} is not {encoding}: {cure}.") from None
    controls = len(re.findall(r"[\0-\x08\x0e-\x19]", text[:4096]))
    if not (encoding or match) or 20 * controls > len(text[:4096]):
        raise InputError(f"This seems to be a binary file. If it is text, {cure}.")
    if match and match.encoding != "utf_8":
        notes.append(
            f"Read the text as {match.encoding.replace('_', '-')}. "
            f"If names look wrong, pass {flag('encoding', 'NAME')}."
        )
    return text


def _require_compact(book: ZipFile) -> None:
    """Refuse a large workbook, or one with a stray cell far from its table, before it is loaded.

    The library makes room for every cell up to the last, which can take gigabytes.
    """
    size = sum(member.file_size for member in book.infolist())
    _limit_unpacked(size, "Save the sheet as CSV")
    require_table_fits(3 * size)
    for name in (name for name in book.namelist() if name.startswith("xl/worksheets/")):
        height, width, tail = 0, 0, b""
        with book.open(name) as file:
            while block := file.read(2**20):
                found, tail = _FILLED_CELL.findall(tail + block), block[-200:]
                for letters in {letters for letters, _ in found}:
                    number = sum(26**at * (code - 64) for at, code in enumerate(letters[::-1]))
                    width = max(width, number)
                height = max(height, int(found[-1][1]) if found else 0)
        if height * width > MOST_CELLS:
            raise InputError(
                f"A sheet spans {height:,} rows and {width:,} columns, and the limit is "
                f"{MOST_CELLS:,} cells. Delete any stray cells, or save the table as CSV."
            )
        require_table_fits(50 * height * width)


def _sheet_as_text(
    file: IO[bytes], wanted: Sequence[str], name: str | None, notes: list[str]
) -> str:
    """Return as CSV the sheet called `name`, or else the one with a `wanted` column."""
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    if name:
        sheet = book.get_sheet_by_name(find_name(name, book.sheet_names, "sheet"))
    else:
        sheet = _choose(book, {folded(name) for name in wanted}, notes)
    rows = sheet.to_python(skip_empty_area=False)
    # A merged cell is stored in its first row alone. It is not copied sideways, where it is a
    # title, nor into an empty row, which would repeat a header or a sample.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if type(cell) is float else " ".join(str(cell).splitlines())


def _choose(book: CalamineWorkbook, wanted: set[str], notes: list[str]) -> CalamineSheet:
    """Take the first visible sheet with a wanted name in its header, or else the largest."""
    sheets = [
        book.get_sheet_by_name(each.name)
        for each in book.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    if not sheets:
        raise InputError(EMPTY)
    headed, naming = [], []
    for sheet in sheets:
        top = [[cell for cell in row if cell != ""] for row in sheet.to_python(nrows=50)]
        found = [at for at, row in enumerate(top) if wanted & {folded(_as_text(c)) for c in row}]
        naming += [sheet] * bool(found)
        # A codebook names the columns too, but in rows below a header of its own.
        is_first = any(len(top[at]) > max([1, *map(len, top[:at])]) for at in found)
        if is_first and any(not isinstance(cell, str) for row in top for cell in row):
            headed.append(sheet)
    largest = max(naming or sheets, key=lambda sheet: sheet.height * sheet.width)
    chosen = headed[0] if headed else largest
    if len(book.sheet_names) > 1:
        note = (
            f"Read the sheet {chosen.name!r}, of {listing(book.sheet_names)}. "
            f"For another, pass {flag('sheet', 'NAME')}."
        )
        notes.append(Doubt(note) if len(headed) > 1 or chosen is not largest else note)
    return chosen
