"""Read the chosen columns of a file as numbers or as labels, and list what cannot be read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import flag
from rffcurves.data.tables import cells
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.load import FileColumns
from rffcurves.data.tables.totals import refuse_totals
from rffcurves.data.tables.words import listing


def read_numbers(
    found: FileColumns,
    columns: Sequence[Column],
    decimal: str | None,
    as_given: bool,
    notes: list[str],
) -> dict[str, NDArray[Any]]:
    """Read the columns of numbers, or list in one message those that cannot be read."""
    decimal = decimal or cells.find_decimal([*found.tops, *columns], found.delimiter, notes)
    values, problems = {}, []
    remarks: dict[str, list[str]] = {}
    for column in columns:
        cure = "" if column is found.target else f", or pass {flag('drop', column.name)}"
        try:
            values[column.name] = (
                _as_given(column, decimal, cure)
                if as_given
                else cells.to_numbers(column, decimal, cure, remarks)
            )
        except InputError as error:
            problems.append(str(error))
    if problems:
        more = [f"{len(problems) - 20} more columns cannot be read."] * (len(problems) > 20)
        why = ["preprocess: none takes plain numbers only. Remove it to read text and gaps."]
        raise InputError("\n".join(problems[:20] + more + why * as_given))
    notes += [f"{note} in {listing(names)}." for note, names in sorted(remarks.items())]
    if found.target and found.target.position_name == "line":
        refuse_totals(list(found.columns.values()), list(values.values()), notes)
    return values


def _as_given(column: Column, decimal: str, cure: str) -> NDArray[Any]:
    values = cells.bare_numbers(column, decimal, cure)
    if (gaps := np.isnan(values)).any():
        raise InputError(f"A number is missing ({column.place_of(gaps.argmax())}). Add it{cure}.")
    return values


def require_same_units(columns: Sequence[Column], units: Mapping[str, str]) -> None:
    """Refuse a column whose unit is not that of the training rows. A currency may be left off."""
    for column in columns:
        both = {column.unit, units.get(column.name, column.unit)}
        is_left_off = "" in both and cells.is_money(max(both))
        if len(both) > 1 and column.kind == "numbers" and not is_left_off:
            raise InputError(
                f"Column {column.name!r} has the unit {column.unit or None!r}, but "
                f"{units[column.name] or None!r} in the training rows. Use one unit in both files."
            )
