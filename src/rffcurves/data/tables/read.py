"""Take a file through the steps of reading, from its bytes to a `Table`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import expanduser
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.core.targets import Targets
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.columns import choose_columns
from rffcurves.data.tables.decoding import decode
from rffcurves.data.tables.dialect import split_rows
from rffcurves.data.tables.labels import has_labels, to_signs
from rffcurves.data.tables.layout import text_columns
from rffcurves.data.tables.messages import flag
from rffcurves.data.tables.npz import npz_columns
from rffcurves.data.tables.numeric import find_decimal, to_numbers

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x93NUMPY": "a single NumPy array. Save it with numpy.savez(path, X=X, y=y)",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF-": "a PDF document. Export the data as CSV",
    b"<!DOCTYPE": "a web page. Download the raw CSV file instead",
    b'[{"': "JSON. Save the data as CSV",
    b'{"': "JSON. Save the data as CSV",
}


@dataclass(frozen=True)
class Table:
    """The features `X` (rows, p) and the target `y` (rows,) of a file.

    `labels` names the classes coded as −1 and +1, and is None for a numeric target.
    `notes` has a sentence for each thing that was skipped or decided: show them to the user.
    """

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    feature_names: tuple[str, ...]
    target_name: str
    labels: tuple[Any, ...] | None
    notes: tuple[str, ...]

    @property
    def frame(self) -> pd.DataFrame:
        """The feature columns, before they are coded."""
        return pd.DataFrame(self.X, columns=list(self.feature_names))

    @property
    def targets(self) -> Targets:
        """The target as a matrix, with its classes."""
        if self.labels:
            return Targets(self.y.reshape(len(self.y), -1), self.labels)
        return Targets.from_numbers(self.y)


def read_table(
    path: str | Path,
    target: str,
    *,
    drop: Sequence[str] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    task: str | None = None,
) -> Table:
    """Read a CSV, TSV or NPZ file. Every column but `target` and those in `drop` is a feature.

    The other options are detected when left out. `delimiter` is one character or "tab", `decimal`
    is "." or ",", and `header_row` is a line number from 1, or 0 for a file without a header,
    whose columns are named 1, 2, ... Raises `InputError` with the place and the cure.
    """
    # YAML gives a number for a name such as 3, and one name is easily passed without its list.
    target = str(target)
    drop = [drop] if isinstance(drop, str) else [str(name) for name in drop]
    notes: list[str] = []
    try:
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is . or , so {flag('decimal', decimal)} is wrong.")
        raw = _contents(Path(expanduser(path)))  # noqa: PTH111 - Path's raises on "~name.csv".
        if raw.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            if (delimiter, encoding, header_row) != (None, None, None):
                notes.append("An NPZ file has no delimiter, encoding or header row: ignored them.")
            columns, drop = npz_columns(raw, target, drop, notes)
            delimiter = ","
        else:
            rows, delimiter = split_rows(decode(raw, encoding, notes), delimiter, notes)
            columns = text_columns(rows, target, header_row, notes)
        features, goal = choose_columns(columns, target, drop, notes)
        table = _table(features, goal, delimiter, decimal, notes)
        if task == "classification" and not table.labels:
            targets = Targets.from_labels(table.y)
            return replace(table, y=targets.values.squeeze(), labels=targets.classes)
        return table
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def check_columns(path: str | Path, target: str, **options: Any) -> int:
    """Refuse a missing target or dropped column, and bound the number of coded columns."""
    return len(read_table(path, target, **options).feature_names)


def _contents(path: Path) -> bytes:
    if path.is_dir():
        raise InputError("This is a folder. Name a CSV, TSV or NPZ file.")
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}. Check the path.") from None
    for signature, advice in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise InputError(f"This file is {advice}.")
    return raw


def _table(
    features: list[Column], target: Column, delimiter: str, decimal: str | None, notes: list[str]
) -> Table:
    labelled = has_labels(target)
    numeric = features if labelled else [*features, target]
    decimal = decimal or find_decimal(numeric, delimiter, notes)
    values = to_numbers(numeric, decimal, target.name, notes)
    if target.unit == "line" and _ends_in_totals(values):
        raise InputError(
            f"The numbers on line {target.positions[-1]} are the totals of the rows above. "
            "Delete that line, or start it with #."
        )
    y, labels = to_signs(target, notes) if labelled else (values[:, -1].copy(), None)
    X = np.ascontiguousarray(values[:, : len(features)])
    return Table(X, y, tuple(column.name for column in features), target.name, labels, tuple(notes))


def _ends_in_totals(values: NDArray[np.float64]) -> bool:
    above, last = values[:-1], values[-1]
    # With only a few terms, or one column, the sums could match by chance.
    if np.count_nonzero(last) < 2 or np.count_nonzero(above, axis=0).max() < 4:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.allclose(last, above.sum(axis=0), rtol=1e-3, atol=0))
