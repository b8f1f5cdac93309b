"""Tell labels from quantities, and code labels as `Targets`, for arrays and for files alike."""

import reprlib
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.base.arrays import Targets, class_order
from rffcurves.base.errors import InputError

FEW_CLASSES = 20
"""More labels than this, with under two rows to each, are too many to be classes."""


def are_labels(y: Any, task: str | None = None) -> bool:
    """Tell whether a target holds classes: text and pandas categories do, and numbers do not.

    So "0" to "9" are classes. Measurements that are written as text are not, and nor are several
    columns of numerals. A `task` overrules all this, but text is never regressed by force.
    """
    if task == "classification":
        return True
    types = np.ravel(getattr(y, "dtypes", getattr(y, "dtype", np.dtype(object))))
    if task is None and "category" in map(str, types):
        return True
    if all(getattr(each, "kind", "O") in "biufcmM" for each in types):
        return False
    try:
        cells = np.asarray(y, dtype=object)
    except ValueError:  # The rows differ in shape, which the check of numbers will say.
        return False
    texts = {cell for cell in cells.flat if isinstance(cell, str | bytes)}
    if texts and task == "regression":
        raise InputError(
            "y is text, but the task is regression. Convert it with pandas.to_numeric."
        )
    if not texts:
        return False
    try:
        numbers = cells[pd.notna(cells)].astype(float)
    except (TypeError, ValueError):
        return True
    return cells.size == len(np.atleast_1d(cells)) and _could_be_classes(numbers)


def _could_be_classes(numbers: Collection[float]) -> bool:
    """Tell whether numerals that were given as text have few enough values to be labels."""
    values = np.unique(np.asarray(numbers))
    is_whole = np.array_equal(values, values.round())
    return len(values) <= (max(FEW_CLASSES, len(numbers) / 2) if is_whole else FEW_CLASSES / 2)


def code_labels(
    name: str, labels: Any, classes: Sequence[Any] = (), few: int = FEW_CLASSES
) -> Targets:
    """Check one column of labels, which messages call `name`, and code it.

    Test rows are coded with the `classes` of the training rows. Without those, the labels that
    occur are the classes, and any number up to `few` is accepted however short the column is.
    """
    column = np.asarray(labels, dtype=object)
    if column.size > len(column):
        raise InputError(f"{name} must be one column of labels, or else hold only numbers.")
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in column.flat]
    for at, is_missing in enumerate(pd.isna(column).flat):
        if is_missing or not isinstance(cells[at], Hashable):
            raise InputError(
                f"{name} holds {cells[at]!r} at index {at}. Remove rows with no label."
            )
    found = class_order(cells)
    if unknown := [label for label in found if classes and label not in classes]:
        raise InputError(
            f"{name} holds labels that the training rows lack: {reprlib.repr(unknown)}. Correct "
            "them, or split the rows so that every class is trained on."
        )
    if not classes and len(found) > max(few, len(cells) / 2):
        raise InputError(
            f"{name} has {len(found):,} different values in {len(cells):,} rows, such as "
            f"{found[-1]!r}: too many for classes. Choose another target, or if it is a quantity, "
            "give it as plain numbers and do not ask for classification."
        )
    return Targets.from_labels(cells, classes)
