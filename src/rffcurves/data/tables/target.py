"""Read the target column as quantities or as classes."""

from collections import Counter
from typing import Any

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.reading import TASKS
from rffcurves.core.targets import Targets
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.words import flag, listing, require_room


def check_task(task: object) -> None:
    if task not in (None, *TASKS):
        raise InputError(f"The task is regression or classification, not {task!r}.")


def has_labels(column: Column, task: str | None) -> bool:
    """Tell whether the target is to be read as text, and so as classes.

    Just two values with a unit, such as 0% and 100%, count as text unless the task is regression.
    """
    if column.kind == "empty":
        raise InputError(f"The target {column.name!r} is missing in every row. Choose another.")
    if column.is_parsed:
        return False
    if task == "regression":
        if column.kind not in ("numbers", "truth values"):
            raise InputError(
                f"The target {column.name!r} holds text, such as {next(iter(column.counts))!r}. "
                f"Choose a column of numbers, or remove {flag('task', task)}."
            )
        return False
    bare = [cell for cell, (_, unit) in column.numerals.items() if not unit]
    return column.kind != "numbers" or len(bare) < len(column.counts) == 2


def as_classes(name: str, labels: list[Any], notes: list[str]) -> Targets:
    """Code labels, which are text or numbers."""
    counts = Counter(labels)
    if len(counts) > max(20, len(labels) / 2):
        raise InputError(
            f"The target {name!r} has {len(counts):,} different values in {len(labels):,} rows, "
            "too many for classes. Choose another target, or if these are quantities, write them "
            f"as plain numbers and pass {flag('task', 'regression')}."
        )
    require_room(16 * len(counts) * len(labels))
    whole = all(isinstance(label, float) and label.is_integer() for label in counts)
    targets = Targets.from_labels([int(label) for label in labels] if whole else labels)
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
