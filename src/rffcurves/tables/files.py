"""Opening a file: text, compressed or not, a workbook, or an NPZ archive."""

import csv
import gzip
import io
import math
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from charset_normalizer import from_bytes
from numpy.lib import format as npy
from numpy.typing import NDArray
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rffcurves.base.errors import InputError
from rffcurves.tables.cells import (
    EMPTY,
    Column,
    Doubt,
    cleaned,
    folded,
    listing,
    require_table_fits,
)
from rffcurves.tables.columns import find_name, matching, resolve_names
from rffcurves.tables.options import Reading, flag

# Choose a workbook's sheet, and write it as text with a line for each row.


MOST_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def require_compact(book: ZipFile) -> None:
    """Refuse a sheet with a stray cell far from its table, before it is loaded.

    The library makes room for every cell up to the last, which can take gigabytes.
    """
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


def sheet_as_text(path: Path, wanted: Sequence[str], name: str | None, notes: list[str]) -> str:
    """Return as CSV the sheet called `name`, or else the one with a `wanted` column."""
    with path.open("rb") as file:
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


# Open a file, compressed or not, and return its text.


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
                require_table_fits(3 * size)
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
            require_table_fits(0 if start_only else 3 * size + 200 * lines)
            start = max(START, 5 * longest)
            raw += file.read(start - START)
        # Stopping only after ASCII bytes leaves no character cut in two.
        while not (start_only and len(raw) >= start and raw[-2:].isascii()):
            if not (block := file.read(4 if start_only else 4 * START)):
                return _decode(raw, encoding, notes), True
            raw += block
            require_table_fits(3 * len(raw))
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


# Return the arrays of an NPZ file as columns.


MOST_ARRAY_COLUMNS = 1_000_000
_PART = re.compile(r"(?<![a-z])(train|test|val)(ing|id|idation)?(?![a-z])", re.IGNORECASE)


def npz_columns(
    path: Path, target: str | None, drop: Sequence[str], notes: list[str], shapes_only: bool
) -> tuple[dict[int, Column], str | None]:
    """Return the columns that are not dropped, by position, and the target's name."""
    arrays = _load(path, shapes_only)
    names = list(arrays)
    target = None if target is None else find_name(target, names)
    whole = {typed: find_name(typed, names) for typed in drop if matching(typed, names)}
    dropped = [name for name in whole.values() if name != target]
    if dropped:
        notes.append(f"Dropped {listing(dropped)}, as asked.")
    columns, unfit = [], []
    if target is None:
        kept_arrays = [array for name, array in arrays.items() if name not in dropped]
        size = max(kept_arrays, key=np.size, default=np.empty(0)).shape[:1] or (0,)
        if not (count := size[0]):
            raise InputError(EMPTY)
    else:
        y = _usable(target, arrays[target])
        if (count := y.size) == 0 or count not in y.shape:
            raise InputError(
                f"The target {target!r} has shape {y.shape}. Save it with one value for each row."
            )
        columns.append((target, y.reshape(-1)))
    for name in names:
        if name == target or name in dropped:
            continue
        array = _usable(name, arrays[name], f", or pass {flag('drop', name)}")
        if array.shape[:1] != (count,):
            unfit.append(f"{name!r} of shape {array.shape}")
        elif target and _part(name) not in (None, _part(target) or "train") and _has_parts(names):
            notes.append(f"Skipped the array {name!r}, which holds other rows than {target!r}.")
        elif array.ndim == 1:
            columns.append((name, array))
        else:
            if array.ndim > 2:
                notes.append(f"Flattened each row of {name!r}, of shape {array.shape[1:]}.")
            require_table_fits(500 * array.size / count)
            columns += [(f"{name}[{at}]", a) for at, a in enumerate(array.reshape(count, -1).T)]
    if target and unfit and len(columns) == 1:
        raise InputError(
            f"The target has {count} rows, but no other array has: found {', '.join(unfit)}. "
            f"Save the features with shape ({count}, number of features)."
        )
    notes += [f"Skipped the array {array}, as the others have {count} rows." for array in unfit]
    rest = [typed for typed in drop if whole.get(typed) not in dropped]
    kept, target = resolve_names([name for name, _ in columns], target, rest, notes)
    rows = range(1 if shapes_only else count)
    return {
        at: Column(name, _cells(columns[at][1][: len(rows)]), rows, "index")
        for at, name in kept.items()
    }, target


def _part(name: str) -> str | None:
    """Return "train", "test" or "val" for a name such as x_train or testX."""
    match = _PART.search(re.sub("([a-z])([A-Z])|([XYxy])(?=t|v)", r"\1\3_\2", name))
    return match[1].lower() if match else None


def _has_parts(names: list[str]) -> bool:
    """Tell whether the names come in parts, as x_train and x_test do but test_score does not."""
    stems = [_PART.sub("", name).strip("_").lower() for name in names]
    return len({_part(name) for name in names} - {None}) > 1 or len(set(stems)) < len(stems)


def _load(path: Path, shapes_only: bool) -> dict[str, NDArray[Any]]:
    """Return the arrays by name. A structured array gives its fields, and a pickle no values."""
    arrays: dict[str, NDArray[Any]] = {}
    with ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as file:
                array = _read_array(file, shapes_only)
            parts = {cleaned(field): array[field] for field in array.dtype.names or ()}
            if array.dtype.hasobject or not parts:
                parts = {cleaned(member.removesuffix(".npy")): array}
            if repeated := sorted(parts.keys() & arrays.keys()):
                raise InputError(f"Two arrays or fields are named {repeated[0]!r}. Rename one.")
            arrays |= parts
    return arrays


def _read_array(file: IO[bytes], shapes_only: bool) -> NDArray[Any]:
    try:
        version = npy.read_magic(file)[0]
        header = npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0
        shape, _, dtype = header(file)
        if math.prod(shape[1:]) > MOST_ARRAY_COLUMNS:
            raise InputError(
                f"An array has the shape {shape}, and the limit is {MOST_ARRAY_COLUMNS:,} columns. "
                "Save it with a row for each sample, or with fewer features."
            )
        # Version 3 has field names that only a full read decodes.
        if dtype.hasobject or (shapes_only and version < 3):
            return np.broadcast_to(np.zeros((), dtype), shape)
        require_table_fits(math.prod(shape) * (dtype.itemsize + 8))
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
    except ValueError as error:
        raise error if isinstance(error, InputError) else EOFError from None


def _usable(name: str, array: NDArray[Any], or_drop: str = "") -> NDArray[Any]:
    if array.dtype.kind not in "biufSU":
        pickled = "pickled Python objects, which are not loaded because they can run code"
        held = pickled if array.dtype.hasobject else f"values of type {array.dtype}"
        raise InputError(
            f"The array {name!r} holds {held}. Save it as real numbers, "
            f"with .astype(float), or as labels, with .astype(str){or_drop}."
        )
    return array


def _cells(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    return array if array.dtype.kind in "iuf" else array.astype(str).astype(object)
