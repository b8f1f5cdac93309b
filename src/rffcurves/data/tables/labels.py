"""Turn a target of two text labels into −1 and +1."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import Column, decimal_marks, folded, is_missing, tidy
from rffcurves.data.tables.messages import listing


def has_labels(target: Column) -> bool:
    """Tell labels from numbers. Numbers with a few typing errors among them are still numbers."""
    if isinstance(target.cells, np.ndarray):
        return False
    present = {folded(cell) for cell in set(target.cells) if not is_missing(cell)}
    texts = sum(not decimal_marks(cell) for cell in present)
    return texts > 0 and 2 * texts >= len(present)


def to_signs(target: Column, notes: list[str]) -> tuple[NDArray[np.float64], tuple[str, str]]:
    """Return the signs, and the labels of −1 and of +1."""
    cells = [str(cell) for cell in target.cells]
    counts = Counter(cells)
    if missing := [cell for cell in counts if is_missing(cell)]:
        raise InputError(
            f"A label is missing at {target.place(cells.index(missing[0]))} "
            f"({missing[0].strip() or 'empty'}). Fill it in, or delete the row."
        )
    spellings: dict[str, list[str]] = defaultdict(list)
    for cell, _ in counts.most_common():
        spellings[folded(cell)].append(cell)
    labels = [tidy(spellings[key][0]) for key in sorted(spellings)]
    if len(labels) == 1:
        raise InputError(
            f"The target {target.name!r} is {labels[0]!r} in every row. "
            "Add rows of a second class, or choose another target."
        )
    if len(labels) > 2:
        rarest = list(spellings.values())[-1][0]
        place = target.place(cells.index(rarest))
        raise InputError(
            f"The target has {len(labels)} labels ({listing(labels)}), but needs two, or plain "
            f"numbers without units. The rarest is {tidy(rarest)!r}, at {place}. Mend any typing "
            "errors, keep the rows of two classes, or merge the classes into two."
        )
    for same in spellings.values():
        if len(same) > 1:
            notes.append(f"Took {listing(same)} as one label.")
    notes.append(f"Coded the target as -1 for {labels[0]!r} and +1 for {labels[1]!r}.")
    positive = set(spellings[max(spellings)])
    return np.array([1.0 if cell in positive else -1.0 for cell in cells]), (labels[0], labels[1])
