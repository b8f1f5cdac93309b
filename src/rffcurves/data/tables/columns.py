"""Choose the target and the features among a file's columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from rffcurves.core.errors import InputError, suggest
from rffcurves.data.tables.cells import Column, folded, tidy
from rffcurves.data.tables.messages import flag, listing

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")
_COUNTERS = {"index", "level_0", "idx", "id", "row", "rowid", "row_id", "rownames", "#", "...1"}


def matching(typed: str, names: Sequence[str]) -> list[str]:
    """Return the name that is spelled as typed, or else those that differ in case or spaces."""
    exact = [name for name in names if name == tidy(typed)]
    return exact or [name for name in names if folded(name) == folded(typed)]


def find_name(typed: str, names: Sequence[str]) -> str:
    """Return the one name that the user means."""
    found = matching(typed, names)
    if not found:
        raise InputError(f"There is no column {typed!r}. {suggest(typed, names)}")
    if len(found) > 1:
        raise InputError(f"{typed!r} could be any of {listing(found)}. Type it as in the file.")
    return found[0]


def choose_columns(
    columns: list[Column], target: str, drop: Sequence[str], notes: list[str]
) -> tuple[list[Column], Column]:
    """Return the features and the target."""
    named = _with_names(columns)
    names = [column.name for column in named]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        where = [index + 1 for index, name in enumerate(names) if name == repeated[0]]
        raise InputError(
            f"Columns {listing(where)} are all named {repeated[0]!r}. Give each its own name."
        )
    target = find_name(target, names)
    dropped = [find_name(name, names) for name in drop]
    if target in dropped:
        raise InputError(f"{target!r} is the target, so remove {flag('drop', target)}.")
    if dropped:
        notes.append(f"Dropped {listing(dropped)}, as asked.")

    features = []
    leftmost = next((column for column in named if not _is_empty(column)), None)
    for number, column in enumerate(named, start=1):
        name = column.name
        unnamed = name.startswith("Unnamed: ")
        if name == target or name in dropped:
            continue
        if _is_empty(column):
            notes.append(f"Skipped column {number if unnamed else repr(name)}, which is empty.")
        elif _SAVED_INDEX.fullmatch(name) or (unnamed and column is leftmost):
            notes.append(f"Skipped column {number}, which has no name: it is a saved index.")
        elif folded(name) in _COUNTERS and _counts_rows(column):
            notes.append(f"Skipped column {name!r}, an index that only counts the rows.")
        else:
            features.append(column)
            if unnamed or folded(name) in _COUNTERS:
                notes.append(
                    f"Kept {name!r} as a feature. If it is not, pass {flag('drop', name)}."
                )
    if not features:
        raise InputError(
            f"There is no feature: the file needs a column of numbers beside the target {target!r}."
        )
    return features, named[names.index(target)]


def _with_names(columns: list[Column]) -> list[Column]:
    """Give a column without a name the one that pandas would give it."""
    taken = {column.name for column in columns}
    named = []
    for index, column in enumerate(columns):
        names = (f"Unnamed: {index}" + (f".{copy}" if copy else "") for copy in count())
        named.append(replace(column, name=column.name or next(n for n in names if n not in taken)))
    return named


def _is_empty(column: Column) -> bool:
    return not isinstance(column.cells, np.ndarray) and not any(map(str.strip, column.cells))


def _counts_rows(column: Column) -> bool:
    try:
        values = np.sort(np.asarray(column.cells, dtype=np.float64))
    except ValueError:
        return False
    return bool(np.all(np.diff(values) == 1))
