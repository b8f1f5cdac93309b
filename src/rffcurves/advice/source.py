"""The user's data, from arrays or a file, with the lines of Python that load it again."""

from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.core.errors import InputError
from rffcurves.data.tables import read_table
from rffcurves.library import arguments
from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Source:
    X: Array
    y: Array
    notes: tuple[str, ...]
    imports: tuple[str, ...]
    lines: tuple[str, ...]
    """Python that sets `inputs` and `targets` to `X` and `y`."""


def from_file(path: Path, target: str, options: dict[str, Any]) -> Source:
    table = read_table(path, target, **options)
    X, y = arguments.rows("The table", table.X), arguments.numbers("The target", table.y)
    path = Path(expanduser(path)).absolute()  # noqa: PTH111 - as `read_table` does.
    keywords = "".join(f", {name}={value!r}" for name, value in options.items())
    lines = (
        f"table = read_table({str(path)!r}, {str(target)!r}{keywords})",
        "inputs, targets = table.X, table.y",
    )
    return Source(X, y, table.notes, ("from rffcurves import read_table",), lines)


def from_arrays(X: ArrayLike, y: ArrayLike) -> Source:
    if isinstance(X, pd.DataFrame):
        for name, column in X.items():
            arguments.numbers(f"Column {name!r} of X", column)  # Only for the name in the message.
    inputs = arguments.rows("X", X)
    notes: tuple[str, ...] = ()
    expression = "np.asarray(y, dtype=float).ravel()"
    if labels := _text_labels(y):
        notes = (f"Coded the target as -1 for {labels[0]!r} and +1 for {labels[1]!r}.",)
        expression = f"np.where(np.ravel(y) == {labels[1]!r}, 1.0, -1.0)"
        y = np.where(np.asarray(y) == labels[1], 1.0, -1.0)
    lines = (
        "inputs = np.asarray(X, dtype=float)  # X and y as given to advise",
        f"targets = {expression}",
    )
    targets = arguments.targets("y", y, "X", len(inputs))
    return Source(inputs, targets, notes, ("import numpy as np",), lines)


def _text_labels(y: ArrayLike) -> list[str]:
    """Return the two labels of a text target, or none if it is not text."""
    cells = np.asarray(y, dtype=object).ravel()
    if not any(isinstance(cell, str) for cell in cells):
        return []
    for index, cell in enumerate(cells):
        if not isinstance(cell, str):
            problem = "a missing label" if pd.isna(cell) is True else "a mix of text and numbers"
            raise InputError(f"y has {problem} at index {index}. Mend it, or remove that row.")
    labels = sorted({str(cell) for cell in cells})
    if len(labels) != 2:
        raise InputError(
            f"y is text, so it must have two labels, but it has {len(labels)} (the first is "
            f"{labels[0]!r}). Keep the rows of two classes, or convert y to numbers."
        )
    return labels
