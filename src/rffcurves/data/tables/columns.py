"""Choose the target and the features among a file's columns, and say how they are coded."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.core.errors import InputError, suggest
from rffcurves.core.schema.reading import flag
from rffcurves.data.coding import MOST_CATEGORIES
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.words import IF_QUANTITY, Doubt, cleaned, folded, listing

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")
_COUNTERS = {"index", "level_0", "idx", "id", "row", "rowid", "row_id", "rownames", "#", "...1"}


def matching(typed: str, names: Sequence[str]) -> list[str]:
    """Return the name that is spelled as typed, or else those that differ in case or spaces."""
    exact = [name for name in names if name == cleaned(typed)]
    return exact or [name for name in names if folded(name) == folded(typed)]


def find_name(typed: str, names: Sequence[str], noun: str = "column") -> str:
    """Return the one name that the user means."""
    found = matching(typed, names)
    if not found:
        raise InputError(f"There is no {noun} {typed!r}. {suggest(typed, names)}")
    if len(found) > 1:
        raise InputError(f"{typed!r} could be any of {listing(found)}. Type it as in the file.")
    return found[0]


def resolve_names(
    names: Sequence[str], target: str | None, drop: Sequence[str], notes: list[str]
) -> tuple[dict[int, str], str | None]:
    """Return the columns that are not dropped, by position, and the target's name in the file.

    A column without a name gets the one that pandas would give it.
    """
    taken, names = set(names), list(names)
    for at, name in enumerate(names):
        spare = (f"Unnamed: {at}" + (f".{copy}" if copy else "") for copy in count())
        names[at] = name or next(other for other in spare if other not in taken)
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        where = [at + 1 for at, name in enumerate(names) if name == repeated[0]]
        raise InputError(
            f"Columns {listing(where)} are all named {repeated[0]!r}. Give each its own name."
        )
    target = None if target is None else find_name(target, names)
    dropped = [find_name(name, names) for name in drop]
    if target is not None and target in dropped:
        raise InputError(f"{target!r} is the target, so remove {flag('drop', target)}.")
    if dropped:
        notes.append(f"Dropped {listing(dropped)}, as asked.")
    return {at: name for at, name in enumerate(names) if name not in dropped}, target


def choose_features(
    columns: dict[int, Column], target: str | None, notes: list[str], keep_all: bool = False
) -> list[Column]:
    """Leave out the target, a saved index, and the columns from which nothing can be learned.

    `keep_all` keeps those that have a name, whatever they hold.
    """
    features, left_out = [], []
    # A saved index is the first column that is not empty. A dropped one counts as not empty.
    leftmost = next(at for at in count() if at not in columns or columns[at].kind != "empty")
    for at, column in columns.items():
        name = column.name
        unnamed, is_id = name.startswith("Unnamed: "), folded(name) in _COUNTERS
        if name == target:
            continue
        if column.kind == "empty" and (unnamed or not keep_all):
            notes.append(f"Skipped column {at + 1 if unnamed else repr(name)}, which is empty.")
        elif _SAVED_INDEX.fullmatch(name) or (unnamed and at == leftmost):
            notes.append(f"Skipped column {at + 1}, which has no name: it is a saved index.")
        elif is_id and target is not None and _counts_rows(column):
            notes.append(f"Skipped column {name!r}, an index that only counts the rows.")
        elif column.kind in ("dates", "names or free text") and not keep_all:
            example = next(iter(column.counts)).strip()[:40]
            held = f"{column.kind}, such as {example!r}."
            if column.padded:
                held = f"codes that seldom repeat, such as {column.padded!r}. {IF_QUANTITY}"
            left_out.append(f"Left out {name!r}, which holds {held}")
            notes.append(left_out[-1])
        else:
            features.append(column)
            counts_rows = len(column.cells) >= 10 and _counts_rows(column)
            if target is not None and (unnamed or is_id or counts_rows):
                doubt = ", though it seems only to count the rows" * counts_rows
                notes.append(
                    f"Kept {name!r} as a feature{doubt}. If it is not, pass {flag('drop', name)}."
                )
    if not features:
        beside = "" if target is None else f" beside {target!r}"
        problem = f"There is no feature: no column of numbers or categories{beside}."
        raise InputError(" ".join([problem, *left_out[:6]]))
    return features


def _counts_rows(column: Column) -> bool:
    values = np.asarray(pd.to_numeric(column.cells, errors="coerce"), dtype=np.float64)
    with np.errstate(all="ignore"):
        return bool(np.ptp(values) == len(values) - 1 and np.all(np.diff(np.sort(values)) == 1))


def match_features(
    columns: dict[int, Column], target: str | None, names: Sequence[str], notes: list[str]
) -> list[Column]:
    """Return the columns that the training rows call `names`, in their order and spelling."""
    own = {column.name: column for column in columns.values() if column.name != target}
    found = {name: [name] if name in own else matching(name, list(own)) for name in names}
    if missing := [name for name in names if len(found[name]) != 1]:
        raise InputError(
            f"The training rows have {listing(missing)}, but this file does not. It has "
            f"{listing(list(own))}. Give both files the same columns."
        )
    used = {found[name][0] for name in names}
    if extra := [name for name in own if name not in used]:
        notes.append(f"Skipped {listing(extra)}: not among the features of the training rows.")
    return [replace(own[found[name][0]], name=name) for name in names]


def describe_coding(frame: pd.DataFrame, training: pd.DataFrame | None = None) -> list[str]:
    """Return a note on each thing that `preprocessor` will do to the frame.

    It is fitted on the `training` rows, or else on the frame itself.
    """
    notes = []
    gaps = frame.select_dtypes("number").isna().sum()
    if gaps.any():
        notes.append(
            f"Filled in {gaps.sum():,} missing values in {listing(list(gaps[gaps > 0].index))} "
            "with the column's median."
        )
    text = frame.select_dtypes(exclude="number")
    if text.shape[1]:
        notes.append(f"Coded {listing(list(text))} as one 0/1 column for each category.")
    if gapped := [name for name in text if text[name].isna().any()]:
        notes.append(f"Took a missing value in {listing(gapped)} as a category of its own.")
    if training is not None:
        notes += filter(None, (_unknown(text[name], training[name]) for name in text))
    if many := [name for name in text if text[name].nunique(dropna=False) > MOST_CATEGORIES]:
        notes.append(
            f"Merged the rarest categories of {listing(many)}, to leave {MOST_CATEGORIES}."
        )
    return notes


def _unknown(labels: "pd.Series[Any]", training: "pd.Series[Any]") -> str:
    """Name the categories that the training rows lack. It is a doubt if most rows have one."""
    new = labels[labels.notna() & ~labels.isin(training.unique())]
    if new.empty:
        return ""
    note = f"Coded {listing(list(new.unique()))} in {labels.name!r} as unknown: not trained on."
    return Doubt(note) if 2 * len(new) > labels.count() else note
