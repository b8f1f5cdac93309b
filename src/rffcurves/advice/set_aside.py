"""The columns of groups and of times, which decide the folds and are no features."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import Reading
from rffcurves.core.targets import Array
from rffcurves.data.tables import cells
from rffcurves.data.tables.columns import find_name
from rffcurves.data.tables.load import load_columns


def read_columns(
    path: Path, target: str, reading: Reading, roles: dict[str, str]
) -> dict[str, "pd.Series[Any]"]:
    """Return a file's column for each role, on the rows that have a target.

    `read_table` would leave out such columns, as names or as dates.
    """
    found = load_columns(path, target, reading, [])
    columns, goal = {column.name: column for column in found.columns.values()}, found.target
    assert goal is not None

    def values(column: cells.Column) -> "pd.Series[Any]":
        if column.kind != "numbers" and not column.is_parsed:
            return cells.to_labels(column, [], reading.keep_case).rename(column.name)
        decimal = reading.decimal or cells.find_decimal([*found.tops, column], found.delimiter, [])
        return pd.Series(cells.to_numbers(column, decimal, "", {}), name=column.name)

    known = values(goal).notna()
    return {
        role: values(columns[find_name(name, [*columns])])[known] for role, name in roles.items()
    }


def numbered(role: str, column: "pd.Series[Any]") -> Array:
    """Number the rows from 0 by their "group", or in the order of their "time"."""
    what = f"The {role} column {column.name!r}"
    if gaps := int(column.isna().sum()):
        raise InputError(f"{what} is empty in {gaps:,} row(s). Fill them in, or remove them.")
    if column.nunique() < 2:
        raise InputError(f"{what} has only one value, so it cannot split the rows. Leave it out.")
    if role == "group":
        return pd.factorize(column)[0]
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if is_ordered or not any(isinstance(cell, str) for cell in column.unique()):
        return pd.factorize(column, sort=True)[0]
    return _dates_in_order(what, column.astype(str))


def _dates_in_order(what: str, text: "pd.Series[str]") -> Array:
    readings: list[dict[str, Any]] = [{"format": "ISO8601"}, {}, {"dayfirst": True}]
    orders = []
    for reading in readings:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            dates = pd.to_datetime(text, errors="coerce", utc=True, **reading)
        if dates.notna().all():
            orders.append(pd.factorize(dates, sort=True)[0])
            if "format" in reading:
                break
    if not orders or not np.array_equal(orders[0], orders[-1]):
        problem = "may have the day or the month first" if orders else "are not dates of one form"
        raise InputError(
            f"{what} holds values such as {text.iloc[0]!r:.40}, which {problem}. Write them as "
            "2024-12-31, or as numbers."
        )
    return orders[0]
