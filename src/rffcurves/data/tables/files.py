"""Open a file, compressed or not, and return its text."""

import gzip
import io
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZipFile

from charset_normalizer import from_bytes

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import Reading, flag
from rffcurves.data.tables.sheets import require_compact, sheet_as_text
from rffcurves.data.tables.words import listing, require_room

START = 2**21
"""This many bytes are enough to check a file's columns, unless its lines are very long."""
MOST_UNPACKED, LONGEST_LINE = 500_000_000, 10_000_000
"""In bytes. A small archive can hold more text than any machine can split into cells."""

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


def archive_members(path: Path) -> list[str]:
    """List a zip file, without the folders and hidden files that packers add."""
    if _signature(path)[:4] not in (b"PK\x03\x04", b"PK\x05\x06"):
        return []
    with ZipFile(path) as archive:
        names = archive.namelist()
    return [name for name in names if name[-1] != "/" and PurePosixPath(name).name[0] != "."]


def is_workbook(path: Path) -> bool:
    is_old_excel = _signature(path).startswith(b"\xd0\xcf\x11\xe0")
    return is_old_excel or bool({"[Content_Types].xml", "mimetype"} & {*archive_members(path)})


def read_text(
    path: Path, wanted: Sequence[str], reading: Reading, notes: list[str], start_only: bool
) -> tuple[str, bool]:
    """Return the text, or with `start_only` its first megabytes, and whether that is all of it."""
    members, signature, encoding = archive_members(path), _signature(path), reading.encoding
    if is_workbook(path):
        if members:
            with ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                _limit_unpacked(size, "Save the sheet as CSV")
                require_room(3 * size)
                require_compact(archive)
        return sheet_as_text(path, wanted, reading.sheet, notes), True
    if reading.sheet:
        notes.append(f"This file is no workbook: ignored {flag('sheet', reading.sheet)}.")
    raw, start, is_gzip = bytearray(), START, signature.startswith(b"\x1f\x8b")
    with ExitStack() as stack:
        if members:
            archive = stack.enter_context(ZipFile(path))
            member = archive.getinfo(_only_table(members, notes))
            _limit_unpacked(member.file_size)
            try:
                file = stack.enter_context(archive.open(member))
            except RuntimeError:
                raise InputError("The archive is locked or oddly packed. Unpack it.") from None
        else:
            opener: Any = gzip if is_gzip else io
            file = stack.enter_context(opener.open(path, "rb"))
        raw += file.read(START)
        for beginning, advice in _OTHER_FORMATS.items():
            if raw.startswith(beginning):
                raise InputError(f"This file is {advice}.")
        if len(raw) == START and path.is_file():
            size, lines, longest = _survey(file, is_gzip)
            require_room(0 if start_only else 3 * size + 200 * lines)
            start = max(START, 5 * longest)
            raw += file.read(start - START)
        # Stopping only after ASCII bytes leaves no character cut in two.
        while not (start_only and len(raw) >= start and raw[-2:].isascii()):
            if not (block := file.read(4 if start_only else 4 * START)):
                return _decode(raw, encoding, notes), True
            raw += block
            require_room(3 * len(raw))
    return _decode(raw, encoding, notes), False


def _survey(file: IO[bytes], is_gzip: bool) -> tuple[int, int, int]:
    """Return the bytes, the lines and about the longest line's length, holding one block at a time.

    A file that is past a limit is thus refused before it is in memory.
    """
    position, size, lines, longest, unended = file.tell(), 0, 0, 0, 0
    file.seek(0)
    while block := file.read(2**18):
        size, end = size + len(block), b"\n" if b"\n" in block else b"\r"
        first, last = block.find(end), block.rfind(end)
        longest = max(longest, unended + (first if first >= 0 else len(block)))
        unended = len(block) - last - 1 + (unended if last < 0 else 0)
        if longest > LONGEST_LINE:
            raise InputError(
                f"Line {lines + 1} is longer than the limit of {LONGEST_LINE / 1e6:g} MB. Save the "
                "table as text with a line for each row, or as an NPZ file."
            )
        lines += block.count(end)
        _limit_unpacked(size * is_gzip)
    file.seek(position)
    return size, lines, longest


def _limit_unpacked(size: int, cure: str = "Unpack it, or save fewer rows") -> None:
    if size > MOST_UNPACKED:
        raise InputError(
            f"It unpacks to more than the limit of {MOST_UNPACKED / 1e6:g} MB. {cure}."
        )


def _signature(path: Path) -> bytes:
    if not path.is_file():
        return b""  # A pipe can be read only once.
    with path.open("rb") as file:
        return file.read(8)


def _only_table(members: list[str], notes: list[str]) -> str:
    tables = [name for name in members if name.lower().endswith((".csv", ".tsv", ".data"))]
    if len(tables or members) > 1:
        raise InputError(f"The archive holds {listing(members)}. Unpack it, and name one table.")
    notes.append(f"Read {(tables or members)[0]!r} from the archive.")
    return (tables or members)[0]


def _decode(raw: bytearray, encoding: str | None, notes: list[str]) -> str:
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
