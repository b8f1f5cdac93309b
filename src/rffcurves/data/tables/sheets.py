"""Choose a workbook's sheet, and write it as text with a line for each row."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import flag
from rffcurves.data.tables.columns import find_name
from rffcurves.data.tables.words import EMPTY, Doubt, folded, listing, require_room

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
        require_room(50 * height * width)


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
