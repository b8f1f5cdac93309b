"""The user's data, from arrays or a file, with the lines of Python that load it again."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from rffcurves.advice.pipelines import Script
from rffcurves.base.arrays import Array, Targets
from rffcurves.base.errors import InputError, suggest
from rffcurves.base.files import user_path
from rffcurves.base.keys import SMALLEST
from rffcurves.library import arguments
from rffcurves.tables.cells import Column
from rffcurves.tables.columns import (
    as_classes,
    describe_coding,
    giveaways,
    note_possible_classes,
)
from rffcurves.tables.labels import are_labels
from rffcurves.tables.options import Reading
from rffcurves.tables.read import read_columns, read_file

MIN_ROWS = 20


@dataclass(frozen=True)
class UserData:
    """The checked features and target. Making one refuses data that can get no advice."""

    frame: pd.DataFrame
    """The features: floats and text, with NaN for a missing value."""
    is_plain: bool
    """Whether the features, as the user has them, are all numbers with none missing or left out."""
    y: Array
    """The numbers or labels on which scikit-learn is fitted."""
    classes: Targets | None
    """The coded labels of a classification."""
    task: str | None
    """The task that the user named, if any."""
    notes: tuple[str, ...]
    script: Script
    aside: dict[str, "pd.Series[Any]"]
    """The columns of the "group" and of the "time", if they were named."""
    doubts: tuple[str, ...] = ()
    matching: dict[str, Any] | None = None
    """For a file, the arguments of `MatchColumns`."""
    has_float32: bool = False
    """Whether any feature, as the user has it, is less precise than float64."""

    def __post_init__(self) -> None:
        if len(self.y) < MIN_ROWS:
            raise InputError(
                f"Advice needs at least {MIN_ROWS} rows, to train on some and validate on the "
                f"others, but there are {len(self.y)}. Add more rows."
            )
        if not self.classes and np.ptp(arguments.numbers("The target", self.y)) < SMALLEST:
            raise InputError(
                f"The target varies by less than {SMALLEST:g}. Use smaller units for it."
                if np.ptp(self.y)
                else f"The target is {self.y[0]:g} in every row. Choose a target that varies."
            )
        for name, column in self.frame.select_dtypes("number").items():
            span = np.ptp(arguments.numbers(f"Column {name!r}", column.fillna(column.max())))
            if 0 < span < SMALLEST:
                raise InputError(
                    f"Column {name!r} varies by less than {SMALLEST:g}. Use smaller "
                    "units for it, or drop it."
                )

    @property
    def unit(self) -> float:
        """One unit of `targets`, in the user's own units."""
        return 1.0 if self.classes else float(np.ptp(self.y)) / 2

    @cached_property
    def targets(self) -> Targets:
        """The targets to fit. Numbers are mapped onto −1 to +1, so that no square overflows.

        A target with only two values thus becomes ±1. It is then scored as two classes too, unless
        the user asked for a regression.
        """
        if self.classes:
            return self.classes
        values = (self.y - self.y.min()) / self.unit - 1
        return Targets(values[:, None]) if self.task else Targets.from_numbers(values)

    @cached_property
    def groups(self) -> Array | None:
        return _numbered("group", self.aside["group"]) if "group" in self.aside else None

    @cached_property
    def times(self) -> Array | None:
        return _numbered("time", self.aside["time"]) if "time" in self.aside else None

    @property
    def empty_frame(self) -> pd.DataFrame:
        """`frame` with no rows, which keeps the columns' names and which of them are numbers."""
        numbers = dict.fromkeys(self.frame.select_dtypes("number"), float)
        return pd.DataFrame(columns=self.frame.columns, dtype=object).astype(numbers)

    @property
    def warnings(self) -> list[str]:
        return [*self.doubts, *giveaways(self.frame, self.targets, self.matching is not None)]


def from_file(path: Path, target: str, reading: Reading, roles: dict[str, Any]) -> UserData:
    """Read a file. `roles` has the names of any "group" and "time" columns."""
    names = [str(name) for name in roles.values()]
    reading = replace(reading, drop=tuple(dict.fromkeys([*reading.drop, *names])))
    aside = read_columns(path, target, reading, names) if roles else []
    table = read_file(path, target, reading)
    y, expression = table.y, "table.y"
    if table.labels:
        y, suffix = _as_labels(np.array(table.labels)[table.targets.class_index])
        expression = f"np.array(table.labels)[table.targets.class_index]{suffix}"

    def call(*arguments: str, **options: Any) -> str:
        keywords = [f"{name}={value!r}" for name, value in options.items()]
        return ", ".join([f"read_table({str(user_path(path).absolute())!r}", *arguments, *keywords])

    layout = replace(reading, drop=(), task=None, keep_case=None).given
    loading = [
        f"table = {call(repr(target), **reading.given)})",
        f"inputs, targets = table.frame, {expression}",
    ]
    return UserData(
        frame=table.frame,
        is_plain=not describe_coding(table.frame),
        y=y,
        classes=table.targets if table.labels else None,
        task=reading.task,
        notes=table.notes,
        script=Script(loading, f"{call('like=table', **layout)}).frame"),
        aside=dict(zip(roles, aside, strict=True)),
        doubts=table.doubts,
        matching={"decimal": reading.decimal, "keep_case": reading.keep_case},
    )


def from_arrays(X: Any, y: Any, task: str | None, roles: dict[str, Any]) -> UserData:
    """Check arrays or frames, and write the lines that repeat each conversion that is made here."""
    notes: list[str] = []
    given, inputs = _as_frame(X)
    new_rows = inputs
    y, is_label = _target(y, len(given), task)
    for role, name in roles.items():
        if not isinstance(name, str | int) or name not in given:
            raise InputError(
                f"{role} must name a column of X, unlike {name!r:.40}. "
                + suggest(str(name), [str(each) for each in given])
            )
    targets = "np.ravel(y)" if is_label else "np.asarray(y, dtype=float).ravel()"
    lines = []
    if not (known := pd.notna(y)).all():
        if not is_label:  # NumPy cannot turn pandas.NA into a number.
            targets = "pd.to_numeric(np.ravel(y), errors='coerce')"
        notes.append(f"Dropped the {np.count_nonzero(~known):,} rows with no target.")
        lines = ["known = pd.notna(targets)", "inputs, targets = inputs[known], targets[known]"]
        given, y = given[known], y[known]
    frame = _features(given.drop(columns=list(roles.values())), notes)
    coding = describe_coding(frame)
    notes += coding
    is_plain = not coding and frame.shape == given.shape
    if is_plain:
        is_named = isinstance(given.columns[0], str)
        inputs = f"{inputs}.astype(float)" if is_named else "np.asarray(X, dtype=float)"
        new_rows = f"{new_rows}[inputs.columns]" if is_named else "X"
    classes = None
    if is_label:
        classes = as_classes("y", y.tolist(), notes)
        # scikit-learn takes an array of objects for classes only if they are all text.
        if y.dtype == object and infer_dtype(y) != "string":
            y, lines = np.array(y.tolist()), [*lines, "targets = np.array(targets.tolist())"]
        y, suffix = _as_labels(y)
        if suffix:
            lines.append(f"targets = targets{suffix}")
    elif task is None:
        note_possible_classes("y", y, notes, 'task="classification"')
    lines = [f"inputs = {inputs}  # X and y as given to advise", f"targets = {targets}", *lines]
    return UserData(
        frame=frame,
        is_plain=is_plain,
        y=y,
        classes=classes,
        task=task,
        notes=tuple(notes),
        script=Script(lines, new_rows),
        aside={role: given[name] for role, name in roles.items()},
        has_float32=any(str(dtype).lower() in ("float16", "float32") for dtype in given.dtypes),
    )


def _as_labels(y: Array) -> tuple[Array, str]:
    """Return labels that scikit-learn accepts as classes, and the code that converts them.

    It accepts only text and whole numbers, so anything else, such as 0.5 or a bin of `pandas.cut`,
    is turned into text.
    """
    has_fractions = y.dtype.kind == "f" and (y != y.round()).any()
    if has_fractions or (y.dtype == object and infer_dtype(y) != "string"):
        return y.astype(str), ".astype(str)"
    return y, ""


def _as_frame(X: Any) -> tuple[pd.DataFrame, str]:
    """Return `X` as a frame, and the code that does so. Columns without names get positions."""
    if isinstance(X, pd.DataFrame):
        if X.columns.is_unique and infer_dtype(X.columns) == "string":
            return X, "X"
        return X.set_axis(range(X.shape[1]), axis=1), "X.set_axis(range(X.shape[1]), axis=1)"
    if hasattr(X, "columns") and hasattr(X, "to_numpy"):  # Such as a frame of polars.
        code = "pd.DataFrame({name: X[name].to_numpy() for name in X.columns})"
        return pd.DataFrame({name: X[name].to_numpy() for name in X.columns}), code
    try:
        array = np.asarray(X)
    except ValueError:  # The rows differ in length.
        array = np.empty(0)
    if array.ndim != 2 or array.dtype.kind in "cmM" or np.ma.is_masked(X):
        arguments.rows("X", X)  # This raises an error that says what is wrong.
    return pd.DataFrame(X), "pd.DataFrame(X)"


def _target(y: Any, rows: int, task: str | None) -> tuple[Array, bool]:
    """Return a vector with NaN or None where the target is missing, and whether it holds labels."""
    if np.ma.is_masked(y):
        raise InputError("y has masked values. Replace them with NaN, or remove their rows.")
    cells = np.asarray(y, dtype=object)
    if cells.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"y must have one value for each of the {rows} rows of X, but its shape is "
            f"{cells.shape}. For classes, pass their labels."
        )
    known = pd.notna(cells.ravel())
    if not known.any():
        raise InputError("y has no values. Pass the targets, with one for each row of X.")
    is_text = np.array([isinstance(cell, str) for cell in cells.ravel()])
    if is_text.any() and (odd := known & ~is_text).any():
        raise InputError(f"y has a mix of text and numbers, as at index {odd.argmax()}. Mend it.")
    if are_labels(y, task):
        return np.ravel(y), True
    numbers = arguments.numbers("y", np.where(known, cells.ravel(), 0))
    return np.where(known, numbers, np.nan), False


def _features(given: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the columns that hold numbers or categories, and note why any other is left out.

    No category is rewritten, because the advised pipeline will get the user's cells as they are.
    """
    kept: dict[Any, pd.Series[Any]] = {}
    for name, column in given.reset_index(drop=True).items():
        if column.dtype.kind == "c":
            raise InputError(f"Column {name!r} of X holds complex numbers. Pass real ones.")
        if column.isna().all():
            notes.append(f"Skipped column {name!r}, which is empty.")
        elif column.dtype.kind == "m":
            raise InputError(
                f"Column {name!r} of X holds durations. Convert it to numbers, as with "
                ".dt.total_seconds()."
            )
        elif is_numeric_dtype(column):
            kept[name] = column.astype(float)
        else:
            cells = column.dropna().astype(str).to_numpy(object)
            text = Column(str(name), cells, column.dropna().index.tolist(), "row")
            if text.kind == "numbers" and column.dtype != "category":
                kept[name] = _as_numbers(column, text)
            elif text.kind in ("dates", "names or free text", "empty"):
                notes.append(
                    f"Left out {name!r}, which holds {text.kind}, such as {cells[0]!r:.40}."
                )
            else:
                kept[name] = _as_categories(column)
    if not kept:
        raise InputError(" ".join(["X has no column of numbers or categories.", *notes[:6]]))
    return pd.DataFrame(kept)


def _as_numbers(column: "pd.Series[Any]", text: Column) -> "pd.Series[Any]":
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if len(stray := column[numbers.isna() & column.notna()]):
        cell = str(stray.iloc[0])
        raise InputError(
            f"{cell[:40]!r} ({text.place(cell)}) is not a plain number, unlike most of its column. "
            "Mend it, or replace it with NaN."
        )
    return numbers


def _as_categories(column: "pd.Series[Any]") -> "pd.Series[Any]":
    cells = np.asarray(column, dtype=object)
    if infer_dtype(cells).startswith("mixed") or any(cell is pd.NA for cell in cells):
        raise InputError(
            f"Column {column.name!r} of X mixes text with pandas.NA or other values, which "
            f"scikit-learn cannot code. Pass X.astype({{{column.name!r}: str}})."
        )
    return column


def _numbered(role: str, column: "pd.Series[Any]") -> Array:
    """Number the rows from 0 by their "group", or in the order of their "time"."""
    what = f"The {role} column {column.name!r}"
    if gaps := int(column.isna().sum()):
        raise InputError(f"{what} is empty in {gaps:,} row(s). Fill them in, or remove them.")
    if column.nunique() < 2:
        raise InputError(f"{what} has only one value, so it cannot split the rows. Leave it out.")
    if role == "group":
        return pd.factorize(column)[0]
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if is_ordered or not any(isinstance(cell, str) for cell in column.unique()):
        return pd.factorize(column, sort=True)[0]
    return _dates_in_order(what, column.astype(str))


def _dates_in_order(what: str, text: "pd.Series[str]") -> Array:
    readings: list[dict[str, Any]] = [{"format": "ISO8601"}, {}, {"dayfirst": True}]
    orders = []
    for reading in readings:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            dates = pd.to_datetime(text, errors="coerce", utc=True, **reading)
        if dates.notna().all():
            orders.append(pd.factorize(dates, sort=True)[0])
            if "format" in reading:
                break
    if not orders or not np.array_equal(orders[0], orders[-1]):
        problem = "may have the day or the month first" if orders else "are not dates of one form"
        raise InputError(
            f"{what} holds values such as {text.iloc[0]!r:.40}, which {problem}. Write them as "
            "2024-12-31, or as numbers."
        )
    return orders[0]
