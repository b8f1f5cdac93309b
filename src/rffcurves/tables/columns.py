"""What each column of a table is: the target, a feature, of no use, or a giveaway."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.errors import InputError, suggest
from rffcurves.tables.cells import (
    IF_QUANTITY,
    Column,
    Doubt,
    cleaned,
    folded,
    listing,
    on_lines,
    require_table_fits,
)
from rffcurves.tables.coding import MOST_CATEGORIES
from rffcurves.tables.labels import code_labels
from rffcurves.tables.options import flag

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")
_COUNTERS = {"index", "level_0", "idx", "id", "row", "rowid", "row_id", "rownames", "#", "...1"}
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|mean|average):?")


def matching(typed: str, names: Collection[str]) -> list[str]:
    """Return the name that is spelled as typed, or else those that differ in case or spaces."""
    exact = [name for name in names if name == cleaned(typed)]
    return exact or [name for name in names if folded(name) == folded(typed)]


def matched(wanted: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """Map each wanted name to the one of `names` that it means, if there is just one."""
    found = {name: [name] if name in names else matching(name, names) for name in wanted}
    return {name: same[0] for name, same in found.items() if len(same) == 1}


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
    found = matched(names, own)
    if missing := [name for name in names if name not in found]:
        raise InputError(
            f"The training rows have {listing(missing)}, but this file does not. It has "
            f"{listing(list(own))}. Give both files the same columns."
        )
    used = set(found.values())
    if extra := [name for name in own if name not in used]:
        notes.append(f"Skipped {listing(extra)}: not among the features of the training rows.")
    return [replace(own[found[name]], name=name) for name in names]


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


def has_labels(column: Column, task: str | None) -> bool:
    """Tell whether the target is to be read as text, and so as classes.

    Just two values with a unit, such as 0% and 100%, count as text unless the task is regression.
    """
    if column.is_parsed or column.kind == "empty":
        return False
    if column.padded:
        return task != "regression" and column.kind == "categories"
    if task == "regression":
        if column.kind not in ("numbers", "truth values"):
            raise InputError(
                f"The target {column.name!r} holds text, such as {next(iter(column.counts))!r}. "
                f"Choose a column of numbers, or remove {flag('task', task)}."
            )
        return False
    bare = [cell for cell, (_, unit) in column.numerals.items() if not unit]
    return column.kind != "numbers" or len(bare) < len(column.counts) == 2


def read_targets(
    column: Column,
    y: "pd.Series[Any]",
    task: str | None,
    classes: Sequence[Any] | None,
    notes: list[str],
) -> Targets:
    """Code the values `y` of the column, without those that are missing.

    Test rows get the `classes` of the training rows, which are empty for a quantity.
    """
    if lost := [column.positions[row] for row in np.flatnonzero(y.isna()).tolist()]:
        notes.append(f"Dropped the rows with no target: {on_lines(lost, column.position_name)}.")
    if (y := y.dropna()).empty:
        raise InputError(f"The target {column.name!r} is missing in every row. Choose another.")
    if classes or task == "classification" or not pd.api.types.is_numeric_dtype(y):
        return as_classes(column.name, y.tolist(), notes, classes or ())
    targets = Targets(y.to_numpy(np.float64, copy=True)[:, None])
    if task is None and classes is None:
        note_possible_classes(column.name, targets.values, notes, flag("task", "classification"))
    return targets


def as_classes(
    name: str, labels: list[Any], notes: list[str], classes: Sequence[Any] = ()
) -> Targets:
    """Code labels, which are text or numbers. Test rows get the training rows' `classes`."""
    counts = Counter(labels)
    # More classes than half the rows are refused below, for a better reason.
    require_table_fits(16 * len(counts) * len(labels) * (2 * len(counts) <= len(labels)))
    whole = all(isinstance(label, float) and label.is_integer() for label in counts)
    labels = [int(label) for label in labels] if whole else labels
    targets = code_labels(f"The target {name!r}", labels, classes)
    if classes:
        return targets
    if targets.outputs == 1:
        notes.append("Coded the target as -1 for {!r} and +1 for {!r}.".format(*targets.classes))
        return targets
    notes.append(
        f"Coded the target's {targets.outputs} classes as one 0/1 column each: "
        f"{listing(targets.classes)}."
    )
    if lone := [label for label, rows in counts.items() if rows == 1]:
        notes.append(f"Only one row each has the class {listing(lone)}: check the spelling.")
    return targets


def note_possible_classes(name: str, y: Any, notes: list[str], option: str) -> None:
    """Say so if the numbers, which are taken as quantities, look like codes for classes."""
    values = np.unique(y)
    if 1 < len(values) <= min(100, len(y) / 5) and np.all(np.diff(values) == 1):
        notes.append(
            f"Took {name!r}, with the {len(values)} values {values[0]:g} to {values[-1]:g}, as a "
            f"quantity. If they stand for classes, pass {option}."
        )


def refuse_totals(columns: list[Column], values: list[Array], notes: list[str]) -> None:
    """Refuse a row of totals at the end of the table.

    The last row is one if all its numbers are the sums of their columns. Any of the last three is
    one if it has a word such as "Total" and most of its numbers are sums or means.
    """
    lines = columns[0].positions
    for row in range(max(1, len(lines) - 3), len(lines)):
        texts = (str(column.cells[row]) for column in columns if not column.is_parsed)
        word = next((text for text in texts if _SUMMARY.fullmatch(folded(text))), None)
        if not word and row < len(lines) - 1:
            continue
        filled = [v for v in values if not np.isnan(v[row]) and not np.isnan(v[:row]).all()]
        own = np.array([v[row] for v in filled], dtype=float)
        with np.errstate(all="ignore"):
            sums = np.array([np.nansum(v[:row], dtype=float) for v in filled])
            is_sum = np.isclose(own, sums, rtol=1e-3, atol=0)
            means = sums / [np.count_nonzero(~np.isnan(v[:row])) for v in filled]
            is_mean = np.isclose(own, means, rtol=1e-2, atol=0)
        # Without a word, a few terms or a single column could match by chance.
        terms = max((np.count_nonzero(v[:row]) for v in filled), default=0)
        is_plain = is_sum.all() and np.count_nonzero(own) >= 2 and terms >= 4
        if is_plain or (word and own.size and np.mean(is_sum | is_mean) > 0.5):
            raise InputError(
                f"The numbers on line {lines[row]} are the totals or means of the rows above. "
                "Delete that line, or start it with #."
            )
        if word and not re.match("mean|average", folded(word)):
            notes.append(f"Kept line {lines[row]}, {word.strip()!r}: it does not sum the others.")


def giveaways(frame: pd.DataFrame, targets: Targets, from_file: bool = True) -> list[str]:
    """Warn of columns that determine the target: one by itself, or a weighted sum of several."""
    rows = np.unique(np.linspace(0, len(frame) - 1, 5000).astype(int))
    frame, targets = frame.iloc[rows], targets[rows]
    y = pd.Series(targets.class_index if targets.classes else targets.values[:, 0], frame.index)
    if len(frame) < 20 or y.nunique() < 2:
        return []
    found = [[name] for name in frame if _fixes(frame[name], y, bool(targets.classes))]
    numbers = frame.select_dtypes("number").drop(columns=[f[0] for f in found], errors="ignore")
    if not targets.classes and 0 < numbers.shape[1] <= min(500, len(frame) / 4):
        found += filter(None, [_terms(numbers.astype(float), y)])
    return [
        f"The target can be worked out from {listing(names)} alone. If that is not known when "
        f"you predict, the errors are far too low: leave it out{_flags(names) * from_file}."
        for names in found[:6]
    ]


def _flags(names: list[Any]) -> str:
    return ", with " + " and ".join(flag("drop", name) for name in names[:6])


def _fixes(column: "pd.Series[Any]", y: "pd.Series[Any]", has_classes: bool) -> bool:
    """Tell whether each value goes with one target, or the column sorts the rows by target."""
    codes, values = pd.factorize(column)
    known, y = codes >= 0, y.reset_index(drop=True)
    if known.mean() < 0.5 or y[known].nunique() < 2:
        return False
    if len(values) <= known.sum() / 5:
        return bool(y[known].groupby(codes[known]).nunique().max() == 1)
    if not pd.api.types.is_numeric_dtype(column):
        return False
    steps = np.diff(y.to_numpy()[known][np.argsort(column[known].to_numpy(float), kind="stable")])
    if has_classes:
        return bool(np.count_nonzero(steps) == y.nunique() - 1)
    return bool(np.all(steps >= 0) or np.all(steps <= 0))


def _terms(numbers: pd.DataFrame, y: "pd.Series[Any]") -> list[Any]:
    """Return the columns of a weighted sum that equals the target, if there is one."""
    both = np.column_stack([numbers, y])[numbers.notna().all(axis=1)]
    if len(both) < 4 * both.shape[1]:
        return []
    both = both / np.maximum(np.abs(both).max(axis=0), 1e-300)
    both = (both - both.mean(axis=0)) / np.maximum(both.std(axis=0), 1e-12)
    weights = np.linalg.lstsq(both[:, :-1], both[:, -1], rcond=1e-8)[0]
    is_exact = np.mean((both[:, :-1] @ weights - both[:, -1]) ** 2) < 1e-6
    return list(numbers.columns[np.abs(weights) > 0.01]) if is_exact else []
