"""Choose a workbook's sheet, and write it as text with a line for each row."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import flag
from rffcurves.data.tables.columns import find_name
from rffcurves.data.tables.words import EMPTY, Doubt, folded, listing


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
