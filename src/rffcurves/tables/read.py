"""The ways to read a file. `read_table` loads its columns, picks the features, and codes them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rffcurves.base.arrays import Targets
from rffcurves.base.errors import InputError
from rffcurves.base.keys import own_keys
from rffcurves.tables import cells
from rffcurves.tables.cells import Column, Doubt, folded, listing, require_table_fits
from rffcurves.tables.coding import MOST_CATEGORIES, preprocessor
from rffcurves.tables.columns import (
    choose_features,
    describe_coding,
    find_name,
    giveaways,
    has_labels,
    match_features,
    read_targets,
    refuse_totals,
    resolve_names,
)
from rffcurves.tables.files import naming, opened, text_table
from rffcurves.tables.loading import FileColumns, load_columns
from rffcurves.tables.options import Reading, flag

Labels = dict[str, Iterable[str]]
"""The names of the columns to read as text, each with the labels that the training rows have."""


@dataclass(frozen=True)
class Table:
    """The features and the target of a file.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        `frame` as numbers, coded by a `preprocessor` that is fitted on all the rows.
    y : ndarray of shape (rows,) or (rows, classes)
        The numbers of the target, or −1 and +1 for two classes, or 0/1 columns for more. It is
        empty if no target was named.
    feature_names, target_name
        The names of the columns of `X`, and of the target.
    labels : tuple or None
        The classes, in the order of their codes. A numeric target has none.
    notes : tuple of str
        A sentence for each thing that was skipped or decided. Show them to the user.
    doubts : tuple of str
        The decisions that may well be wrong, each with the option that settles it.
    """

    __module__ = "rffcurves"  # Pickles name this, so the class is free to move.

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    feature_names: tuple[str, ...]
    target_name: str
    labels: tuple[Any, ...] | None
    notes: tuple[str, ...]
    _uncoded: pd.DataFrame | None = field(default=None, repr=False)
    _task: str | None = field(default=None, repr=False)
    doubts: tuple[str, ...] = ()
    # What a second file needs, to be read in the same way.
    _reading: Reading | None = field(default=None, repr=False)
    _unnamed: int = field(default=0, repr=False)
    _units: Mapping[str, str] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds plain data, so that it names no inner module."""
        return vars(self) | {"_reading": self._reading and asdict(self._reading)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _reading=state["_reading"] and Reading(**state["_reading"]))

    @property
    def frame(self) -> pd.DataFrame:
        """The feature columns before coding: floats or text, with NaN for a missing value."""
        if self._uncoded is None:
            return pd.DataFrame(self.X, columns=list(self.feature_names), copy=False)
        return self._uncoded

    @property
    def targets(self) -> Targets:
        """`y` as a matrix, with its classes."""
        if self.labels or self._task == "regression" or not self.y.size:
            return Targets(self.y.reshape(len(self.X), -1), self.labels or ())
        return Targets.from_numbers(self.y)

    @property
    def warnings(self) -> tuple[str, ...]:
        """`doubts`, and a sentence for each column or sum of columns that gives the target away."""
        return (*self.doubts, *(giveaways(self.frame, self.targets) if self.y.size else ()))


def read_table(
    path: str | Path,
    target: str | None = None,
    *,
    drop: Sequence[str] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    task: str | None = None,
    sheet: str | None = None,
    keep_case: bool | None = None,
    like: Table | None = None,
) -> Table:
    """Read a table of numbers and categories. Whatever is not given is detected.

    Parameters
    ----------
    path : str or Path
        Delimited text, which may be compressed, or a spreadsheet, or an NPZ file.
    target : str, optional
        The column to predict. Without a header, the columns are named 1, 2, ... With no target,
        the file holds new rows to predict, and every named column is kept.
    drop : sequence of str
        Columns to leave out.
    delimiter, decimal, encoding : str, optional
        One character or "tab"; "." or ","; and the name of a Python codec.
    header_row : int, optional
        The header's line, counted from 1, or 0 for none.
    task : {"regression", "classification"}, optional
        By default a target of text is classes, and one of numbers is a quantity.
    sheet : str, optional
        The name of a workbook's sheet.
    keep_case : bool, optional
        Whether labels that differ only in letter case stay apart. By default the usual spellings
        of a word merge, as "Rome" and "ROME" do, and others are refused, as "mW" and "MW" are.
    like : Table, optional
        The training rows. The result then has their columns, spellings, coding and classes.

    Raises
    ------
    InputError
        With the place of each cell that cannot be read, and the cure.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "flats.csv")
    ...     _ = path.write_text("town;area;rent\\nRome;40,5;$900\\nRome;;$750\\nOslo;60;$1200")
    ...     table = read_table(path, "rent")
    >>> table.feature_names, table.y.tolist()
    (('area', 'town_Oslo', 'town_Rome'), [900.0, 750.0, 1200.0])
    """
    given, notes = locals(), list[str]()
    with naming(path, notes):
        reading = Reading.of(**{name: given[name] for name in own_keys(Reading)})
    return read_file(path, None if target is None else str(target), reading, like)


def read_file(
    path: str | Path,
    target: str | None,
    reading: Reading,
    like: Table | None = None,
    as_given: bool = False,
    name: str | Path | None = None,
) -> Table:
    """Do the work of `read_table`. `as_given` refuses any cell that is not a plain number.

    If `path` is a copy of the user's file, `name` is what messages call it.
    """
    notes: list[str] = []
    with naming(name or path, notes):
        if like:
            first = like._reading or Reading()
            keep_case = (reading if first.keep_case is None else first).keep_case
            reading = replace(reading, drop=first.drop, task=like._task, keep_case=keep_case)
            found, features, labels = _matched(path, target, reading, like, notes)
        else:
            found = load_columns(path, target, reading, notes)
            keep_all = as_given or target is None
            features = choose_features(found.columns, found.target_name, notes, keep_all)
            text = [c for c in features if c.kind not in ("numbers", "truth values")]
            if found.target and not as_given and has_labels(found.target, reading.task):
                text.append(found.target)
            labels = {column.name: () for column in text if not as_given}
        return _table(found, features, labels, reading, like, as_given, notes)


def _matched(
    path: str | Path, target: str | None, reading: Reading, like: Table, notes: list[str]
) -> tuple[FileColumns, list[Column], Labels]:
    """Load a second file, and return its features and its text columns as `like` has them."""
    names, text = list(map(str, like.frame)), like.frame.select_dtypes(exclude="number")
    labels: Labels = {str(name): column.dropna().unique() for name, column in text.items()}
    has_text_target = target is not None and isinstance((like.labels or [0])[0], str)
    as_text = [*labels, *[str(target)] * has_text_target]
    found = load_columns(path, target, reading, notes, features=names, labels=as_text)
    lacks_last = target is None and like.target_name == str(like._unnamed)
    if like._unnamed and found.unnamed not in (0, like._unnamed, like._unnamed - lacks_last):
        raise InputError(
            f"This file has {found.unnamed} columns without names, and the training rows have "
            f"{like._unnamed}. Give both files the same columns in the same order."
        )
    if found.target and has_text_target:
        labels[found.target.name] = like.labels or ()
    return found, match_features(found.columns, found.target_name, names, notes), labels


def _table(
    found: FileColumns,
    features: list[Column],
    labels: Labels,
    reading: Reading,
    like: Table | None,
    as_given: bool,
    notes: list[str],
) -> Table:
    target = found.target
    columns = [*features, *([target] if target else [])]
    numeric = [column for column in columns if column.name not in labels]
    values = _read_numbers(found, numeric, reading.decimal, as_given, notes)
    _require_same_units(numeric, (like and like._units) or {})
    texts = {
        column.name: cells.to_labels(column, notes, reading.keep_case, labels[column.name])
        for column in columns
        if column.name in labels
    }
    known, targets = np.ones(len(features[0].cells), dtype=bool), Targets(np.empty((0, 1)))
    if target:
        y = texts.pop(target.name) if target.name in texts else pd.Series(values.pop(target.name))
        known = y.notna().to_numpy()
        classes = (like.labels or ()) if like else None
        targets = read_targets(target, y, reading.task, classes, notes)

    uncoded, names = None, [column.name for column in features]
    is_plain = not texts and not any(np.isnan(v).any(where=known) for v in values.values())
    if is_plain:
        rows = slice(None) if known.all() else known
        X = np.stack([v[rows] for v in values.values()], axis=1, dtype=np.float64)
    else:
        floats = {name: v.astype(np.float64) for name, v in values.items()}
        uncoded = pd.DataFrame(floats | texts)[names][known].reset_index(drop=True)
        notes += describe_coding(uncoded, like.frame if like else None)
        X, names = _coded(uncoded, like.frame if like else uncoded)
    return Table(
        X,
        targets.values if targets.outputs > 1 else targets.values[:, 0],
        tuple(names),
        found.target_name or "",
        targets.classes or None,
        tuple(note for note in notes if not isinstance(note, Doubt)),
        uncoded,
        reading.task,
        tuple(str(note) for note in notes if isinstance(note, Doubt)),
        reading,
        found.unnamed,
        {column.name: column.unit for column in numeric},
    )


def _read_numbers(
    found: FileColumns,
    columns: Sequence[Column],
    decimal: str | None,
    as_given: bool,
    notes: list[str],
) -> dict[str, NDArray[Any]]:
    """Read the columns of numbers, or list in one message those that cannot be read."""
    decimal = decimal or found.decimal(columns, notes)
    values, problems = {}, []
    remarks: dict[str, list[str]] = {}
    for column in columns:
        cure = "" if column.name == found.target_name else f", or pass {flag('drop', column.name)}"
        try:
            values[column.name] = (
                _as_given(column, decimal, cure)
                if as_given
                else cells.to_numbers(column, decimal, cure, remarks)
            )
        except InputError as error:
            problems.append(str(error))
    if problems:
        more = [f"{len(problems) - 20} more columns cannot be read."] * (len(problems) > 20)
        why = ["preprocess: none takes plain numbers only. Remove it to read text and gaps."]
        raise InputError("\n".join(problems[:20] + more + why * as_given))
    notes += [f"{note} in {listing(names)}." for note, names in sorted(remarks.items())]
    if found.target and found.target.position_name == "line":
        refuse_totals(list(found.columns.values()), list(values.values()), notes)
    return values


def _as_given(column: Column, decimal: str, cure: str) -> NDArray[Any]:
    values = cells.bare_numbers(column, decimal, cure)
    if (gaps := np.isnan(values)).any():
        raise InputError(f"A number is missing ({column.place_of(gaps.argmax())}). Add it{cure}.")
    return values


def _require_same_units(columns: Sequence[Column], units: Mapping[str, str]) -> None:
    """Refuse a column whose unit is not that of the training rows. A currency may be left off."""
    for column in columns:
        both = {column.unit, units.get(column.name, column.unit)}
        is_left_off = "" in both and cells.is_money(max(both))
        if len(both) > 1 and column.kind == "numbers" and not is_left_off:
            raise InputError(
                f"Column {column.name!r} has the unit {column.unit or None!r}, but "
                f"{units[column.name] or None!r} in the training rows. Use one unit in both files."
            )


def _coded(frame: pd.DataFrame, training: pd.DataFrame) -> tuple[NDArray[np.float64], list[str]]:
    """Return the frame as numbers, in the coding of the `training` rows, and their names."""
    coder = preprocessor(training).fit(training)
    names = list(training.select_dtypes("number"))
    if len(names) < training.shape[1]:
        names += list(coder["text"].get_feature_names_out())
    require_table_fits(16 * len(frame) * len(names))
    return np.ascontiguousarray(coder.transform(frame), dtype=np.float64), list(map(str, names))


def check_columns(path: str | Path, target: str, **options: Any) -> tuple[int, int]:
    """Refuse a missing target or dropped column, and return how many columns and outputs to expect.

    It takes the arguments of `read_table`, and reads only the start of a large file. So the columns
    after coding are an upper bound, and the outputs may lack classes that come later.
    """
    notes: list[str] = []
    with naming(path, notes):
        reading = Reading.of(**options)
        found = load_columns(path, str(target), reading, notes, start_only=True)

    def coded(column: Column) -> int:
        if column.is_parsed and column.kind == "numbers":
            return 1
        if not found.is_whole:
            return MOST_CATEGORIES
        return min(len(column.counts) + 1, MOST_CATEGORIES) if column.kind == "categories" else 1

    goal = found.target
    assert goal is not None
    is_classes = reading.task == "classification" or goal.kind == "categories"
    classes = len(pd.unique(goal.cells)) if is_classes else 1
    columns = sum(coded(column) for column in found.columns.values() if column is not goal)
    return columns, classes if classes > 2 else 1


def read_columns(
    path: str | Path, target: str, reading: Reading, names: Sequence[str]
) -> list["pd.Series[Any]"]:
    """Return the named columns, on the rows that have a target, even if dropped or of dates."""
    reading = replace(reading, drop=tuple(name for name in reading.drop if name not in names))
    with naming(path, []):
        found = load_columns(path, target, reading, [])
        columns = {column.name: column for column in found.columns.values()}

        def values(name: str) -> "pd.Series[Any]":
            column = columns[find_name(name, list(columns))]
            if column.kind != "numbers" and not column.is_parsed:
                return cells.to_labels(column, [], reading.keep_case).rename(column.name)
            decimal = reading.decimal or found.decimal([column], [])
            return pd.Series(cells.to_numbers(column, decimal, "", {}), name=column.name)

        known = values(target).notna()
        return [values(name)[known] for name in names]


def read_cells(
    path: str | Path,
    numbers: Collection[str],
    text: Collection[str],
    words: Mapping[str, Mapping[str, Any]],
) -> pd.DataFrame:
    """Return a table as it is written, by line number, with its columns' names in lower case.

    Columns in `numbers` are floats, with NaN for a gap, and `words` has the values of any words
    that one may hold too. All others are stripped text. Any name in `numbers` or `text` marks the
    header, whose line is `attrs["header_line"]`, and none of them has to be there.
    """
    notes: list[str] = []
    with naming(path, notes), opened(path) as (file, members):
        table, _ = text_table(file, members, [*text, *numbers], Reading(), notes)
        lines = [row.line for row in table.rows]
        written = np.array([[cell.strip() for cell in row.cells] for row in table.rows], object)
        names, _ = resolve_names([folded(name) for name in table.names], None, (), notes)
        frame = pd.DataFrame(index=pd.Index(lines, name="line"))
        for at, name in names.items():
            # A column without a name is a saved index if it comes first, and else perhaps blank.
            if table.names[at] or (any(table.names[:at]) and any(written[:, at])):
                frame[name.lower()] = written[:, at].tolist()
        said = {
            n: frame[n].str.lower().map(words.get(n, {})) for n in frame.columns if n in numbers
        }
        numeric = [Column(n, frame[n].where(said[n].isna(), "").to_numpy(), lines) for n in said]
        decimal = cells.find_decimal(numeric, table.delimiter, notes)
        for column in numeric:
            name = column.name
            frame[name] = cells.bare_numbers(column, decimal, "")
            if said[name].notna().any():
                frame[name] = frame[name].astype(object).where(said[name].isna(), said[name])
    frame.attrs["header_line"] = table.header_line
    return frame
