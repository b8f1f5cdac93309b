"""Read the target column as quantities or as classes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.core.errors import InputError
from rffcurves.core.labels import code_labels
from rffcurves.core.schema.reading import flag
from rffcurves.core.targets import Targets
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.words import listing, on_lines, require_room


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
    require_room(16 * len(counts) * len(labels) * (2 * len(counts) <= len(labels)))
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
