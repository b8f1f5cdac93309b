"""The rule combine: all built curves in one table."""

from collections.abc import Sequence

import pandas as pd

from rffcurves.core.schema.experiment import Member, swept_cell
from rffcurves.core.schema.grid import AXES
from rffcurves.core.schema.records import settings_of
from rffcurves.core.schema.setups import Curves
from rffcurves.store.results import Result, read_result, write_table

ALWAYS = ("dataset", "classes", "n_train", "n_test")
IN_THE_ROWS = (
    *AXES,
    "sources",
    "runs",
    "dense",
    "simulate_up_to",
    "test_start",
    "accuracy",
    "check",
)
"""Settings that a table's rows already show, or that only decide which rows there are."""


def combine(paths: Sequence[str], to: str) -> None:
    """Join the experiments of kind `curves`, and add a column for each setting that differs.

    Experiments of other kinds have other columns, so they stay in their own tables.
    """
    parts = [
        (result.name, settings_of(member.setup), _rows(result, member))
        for result in map(read_result, paths)
        for member in result.members
        if isinstance(member.setup, Curves)
    ]
    names = sorted(
        {name for _, settings, _ in parts for name in settings} - {*ALWAYS, *IN_THE_ROWS}
    )
    telling = [name for name in names if len({str(each.get(name)) for _, each, _ in parts}) > 1]
    tables = [
        rows.assign(
            experiment=name, **{k: swept_cell(k, settings.get(k)) for k in (*ALWAYS, *telling)}
        )
        for name, settings, rows in parts
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    first = ["experiment", *ALWAYS]
    between = [name for name in table if name not in (*first, *telling)]
    write_table(to, table.reindex(columns=[*first, *between, *telling]))


def _rows(result: Result, member: Member) -> pd.DataFrame:
    rows = result.curves
    for name, value in member.swept.items():
        as_text = not pd.api.types.is_numeric_dtype(rows[name])
        rows = rows[rows[name] == (str(value) if as_text else value)]
    return rows
