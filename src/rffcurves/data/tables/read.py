"""Take a file through the steps of reading, from its bytes to a `Table`."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from python_calamine import CalamineError

from rffcurves.core.errors import InputError, TooLargeError
from rffcurves.core.targets import Targets
from rffcurves.data.coding import MOST_CATEGORIES, preprocessor
from rffcurves.data.tables import cells
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.columns import choose_features, describe_coding
from rffcurves.data.tables.leaks import giveaways
from rffcurves.data.tables.load import Found, load_columns
from rffcurves.data.tables.target import (
    as_classes,
    check_task,
    has_labels,
    note_possible_classes,
)
from rffcurves.data.tables.totals import refuse_totals
from rffcurves.data.tables.words import TOO_LARGE, flag, listing, on_lines, require_room


@dataclass(frozen=True)
class Table:
    """The features and the target of a file.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        `frame` as numbers, coded by a `preprocessor` that is fitted on all the rows.
    y : ndarray of shape (rows,) or (rows, classes)
        The numbers of the target, or −1 and +1 for two classes, or 0/1 columns for more.
    feature_names, target_name
        The names of the columns of `X`, and of the target.
    labels : tuple or None
        The classes, in the order of their codes. A numeric target has none.
    notes : tuple of str
        A sentence for each thing that was skipped or decided. Show them to the user.
    """

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    feature_names: tuple[str, ...]
    target_name: str
    labels: tuple[Any, ...] | None
    notes: tuple[str, ...]
    # Pickles from the first release lack these two, and so get the defaults.
    _uncoded: pd.DataFrame | None = field(default=None, repr=False)
    _task: str | None = field(default=None, repr=False)

    @property
    def frame(self) -> pd.DataFrame:
        """The feature columns before coding: floats or text, with NaN for a missing value."""
        if self._uncoded is None:
            return pd.DataFrame(self.X, columns=list(self.feature_names), copy=False)
        return self._uncoded

    @property
    def targets(self) -> Targets:
        """`y` as a matrix, with its classes."""
        if self.labels or self._task == "regression":
            return Targets(self.y.reshape(len(self.y), -1), self.labels or ())
        return Targets.from_numbers(self.y)

    @property
    def warnings(self) -> tuple[str, ...]:
        """A sentence for each column, or sum of columns, that gives the target away."""
        return tuple(giveaways(self.frame, self.targets))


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
    """Read a table of numbers and categories. All but the first two arguments are detected.

    Parameters
    ----------
    path : str or Path
        Delimited text, which may be compressed, or a spreadsheet, or an NPZ file.
    target : str
        The column to predict. Without a header, the columns are named 1, 2, ...
    drop : sequence of str
        Columns to leave out.
    delimiter, decimal, encoding : str, optional
        One character or "tab"; "." or ","; and the name of a Python codec.
    header_row : int, optional
        The header's line, counted from 1, or 0 for none.
    task : {"regression", "classification"}, optional
        By default a target of text is classes, and one of numbers is a quantity.

    Raises
    ------
    InputError
        With the place of each cell that cannot be read, and the cure.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "flats.csv")
    ...     _ = path.write_text("town;area;rent\\nRome;40,5;$900\\nRome;;$750\\nOslo;60;$1200")
    ...     table = read_table(path, "rent")
    >>> table.feature_names, table.y.tolist()
    (('area', 'town_Oslo', 'town_Rome'), [900.0, 750.0, 1200.0])
    """
    notes: list[str] = []
    with _naming(path, notes):
        check_task(task)
        found = load_columns(
            path, target, notes, False, drop, delimiter, decimal, encoding, header_row
        )
        return _table(found, decimal, task, notes)


def check_columns(
    path: str | Path, target: str, *, task: str | None = None, **options: Any
) -> tuple[int, int]:
    """Refuse a missing target or dropped column, and return how many columns and outputs to expect.

    It takes the arguments of `read_table`, and reads only the start of a large file. So the columns
    after coding are an upper bound, and the outputs may lack classes that come later.
    """
    notes: list[str] = []
    with _naming(path, notes):
        check_task(task)
        found = load_columns(path, target, notes, True, **options)

    def coded(column: Column) -> int:
        if column.is_parsed and column.kind == "numbers":
            return 1
        if not found.is_whole:
            return MOST_CATEGORIES
        return min(len(column.counts) + 1, MOST_CATEGORIES) if column.kind == "categories" else 1

    goal = next(column for column in found.columns.values() if column.name == found.target)
    is_classes = task == "classification" or goal.kind == "categories"
    classes = len(pd.unique(goal.cells)) if is_classes else 1
    columns = sum(coded(column) for column in found.columns.values() if column is not goal)
    return columns, classes if classes > 2 else 1


@contextmanager
def _naming(path: str | Path, notes: list[str]) -> Iterator[None]:
    """Turn each failure into a message that starts with the path."""
    try:
        yield
    except MemoryError:
        raise TooLargeError(f"{path}: {TOO_LARGE}") from None
    except InputError as error:
        # Text that was decoded wrongly fails in any number of ways, so say how it was decoded.
        decoding = [note for note in notes if flag("encoding", "NAME") in note]
        raise InputError(" ".join([f"{path}: {error}", *decoding])) from None
    except IsADirectoryError:
        raise InputError(f"{path}: This is a folder. Name a file in it.") from None
    except CalamineError as error:
        raise InputError(
            f"{path}: Cannot read this Excel file ({error}). Save it as CSV."
        ) from None
    except (OSError, BadZipFile, zlib.error, EOFError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: Cannot read the file: {reason}. Check the path.") from None
        raise InputError(f"{path}: The file is damaged or cut short. Copy it again.") from None


def _table(found: Found, decimal: str | None, task: str | None, notes: list[str]) -> Table:
    target = next(column for column in found.columns.values() if column.name == found.target)
    features = choose_features(found.columns, found.target, notes)
    is_text = has_labels(target, task)
    numeric = [column for column in features if column.kind != "categories"]
    numeric += [] if is_text else [target]
    decimal = decimal or cells.find_decimal([*found.tops, *numeric], found.delimiter, notes)
    values = _numbers(numeric, decimal, target, notes)
    if target.position_name == "line":
        refuse_totals(list(found.columns.values()), list(values.values()), notes)

    y = cells.to_labels(target, notes) if is_text else pd.Series(values.pop(target.name))
    known = y.notna().to_numpy()
    if lost := [target.positions[row] for row in np.flatnonzero(~known).tolist()]:
        notes.append(f"Dropped the rows with no target: {on_lines(lost, target.position_name)}.")
    if is_text or task == "classification":
        targets = as_classes(target.name, y[known].tolist(), notes)
    else:
        targets = Targets(y[known].to_numpy(np.float64, copy=True)[:, None])
        if task is None:
            note_possible_classes(
                target.name, targets.values, notes, flag("task", "classification")
            )

    uncoded, names = None, [column.name for column in features]
    if len(values) == len(features) and not any(
        np.isnan(v).any(where=known) for v in values.values()
    ):
        X = np.stack([v[known] if lost else v for v in values.values()], axis=1, dtype=np.float64)
    else:
        texts = {c.name: cells.to_labels(c, notes) for c in features if c.name not in values}
        columns = {name: v.astype(np.float64) for name, v in values.items()} | texts
        uncoded = pd.DataFrame(columns)[names][known].reset_index(drop=True)
        notes += describe_coding(uncoded)
        coder = preprocessor(uncoded).fit(uncoded)
        names = [name for name in names if name in values]
        names += list(coder["text"].get_feature_names_out()) if texts else []
        require_room(16 * len(uncoded) * len(names))
        X = np.ascontiguousarray(coder.transform(uncoded), dtype=np.float64)
    coded = targets.values if targets.outputs > 1 else targets.values[:, 0]
    labels = targets.classes or None
    return Table(X, coded, tuple(names), target.name, labels, tuple(notes), uncoded, task)


def _numbers(
    columns: list[Column], decimal: str, target: Column, notes: list[str]
) -> dict[str, NDArray[np.float64]]:
    """Read the columns of numbers, or list in one message those that cannot be read."""
    values, problems = {}, []
    remarks: dict[str, list[str]] = {}
    for column in columns:
        cure = "" if column is target else f", or pass {flag('drop', column.name)}"
        try:
            values[column.name] = cells.to_numbers(column, decimal, cure, remarks)
        except InputError as error:
            problems.append(str(error))
    if problems:
        more = [f"{len(problems) - 20} more columns cannot be read."] * (len(problems) > 20)
        raise InputError("\n".join(problems[:20] + more))
    notes += [f"{note} in {listing(names)}." for note, names in sorted(remarks.items())]
    return values
