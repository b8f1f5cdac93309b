"""Load the columns of a file, from text or an NPZ archive, as arrays of plain numbers or of text.

What the cells of text mean is left to `cells`.
"""

import csv
import io
import math
import re
import warnings
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.typing import NDArray

from rffcurves.base.errors import InputError
from rffcurves.tables import cells
from rffcurves.tables.cells import EMPTY, Column, cleaned, folded, listing, require_table_fits
from rffcurves.tables.columns import find_name, matching, resolve_names
from rffcurves.tables.files import opened, text_table
from rffcurves.tables.layout import SEPARATOR, Row, without_units
from rffcurves.tables.options import Reading, flag

MOST_ARRAY_COLUMNS = 1_000_000
_PART = re.compile(r"(?<![a-z])(train|test|val)(ing|id|idation)?(?![a-z])", re.IGNORECASE)
# Before version 3.1, pandas loses the last digit of some numbers unless it is asked not to.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


class FileColumns(NamedTuple):
    columns: dict[int, Column]
    """The columns that are not dropped, by their position in the file."""
    target_name: str | None
    is_whole: bool
    unnamed: int
    """How many columns are known by their position alone: in a file with no header, or a matrix."""
    delimiter: str = ","
    tops: Sequence[Column] = ()
    """The first cells of the columns as text, which show the decimal mark."""

    @property
    def target(self) -> Column | None:
        return next((c for c in self.columns.values() if c.name == self.target_name), None)

    def decimal(self, columns: Sequence[Column], notes: list[str]) -> str:
        """Return the mark with which to read the numbers of these columns."""
        return cells.find_decimal([*self.tops, *columns], self.delimiter, notes)


def load_columns(
    path: str | Path,
    target: str | None,
    reading: Reading,
    notes: list[str],
    start_only: bool = False,
    features: Sequence[str] = (),
    labels: Collection[str] = (),
) -> FileColumns:
    """Return the columns of the file, or with `start_only` those of its first rows.

    If training rows were read before, `features` are their columns, and `labels` those of text.
    A table's other columns then need not be dropped, and may be absent.
    """
    with opened(path) as (file, members):
        if any(name.endswith(".npy") for name in members):
            if ignored := reading.given.keys() & {"delimiter", "encoding", "header_row", "sheet"}:
                notes.append(f"An NPZ file has no {' or '.join(sorted(ignored))}: ignored that.")
            return _npz_columns(file, target, reading.drop, notes, start_only)
        wanted = features if target is None else [target]
        table, is_whole = text_table(file, members, wanted, reading, notes, start_only)
    rows, width = without_units(table, notes), len(table.names)
    kept, target = resolve_names(table.names, target, () if features else reading.drop, notes)
    require_table_fits(16 * len(rows) * len(kept))

    # The first rows tell which columns to parse as numbers, and with which decimal mark.
    lines, labels = [row.line for row in rows], set(map(folded, labels))
    top = np.array([row.cells for row in rows[: 5 + min(95, 1000 // width)]], dtype=object)
    tops = {at: Column(name, top[:, at], lines) for at, name in kept.items()}
    numeric = {
        at: column
        for at, column in tops.items()
        if column.kind in ("numbers", "empty") and folded(column.name) not in labels
    }
    target_last = sorted(numeric.values(), key=lambda column: column.name == target)
    decimal = reading.decimal or (cells.settled_decimal(target_last) or [None])[0]
    parsed = _parse(rows, kept, numeric, decimal)
    if odd := [at for at in numeric if not _is_plain(parsed[at], tops[at])]:
        parsed |= _parse(rows, odd, (), decimal)
    columns = {at: Column(name, parsed[at], lines) for at, name in kept.items()}
    unnamed = 0 if table.header_line else width
    return FileColumns(columns, target, is_whole, unnamed, table.delimiter, target_last)


class _Stream(io.TextIOBase):
    """Hands the rows to pandas a few at a time, which saves a second copy of the file."""

    def __init__(self, rows: Sequence[Row]):
        self.rows = iter(rows)

    def read(self, size: int | None = -1) -> str:
        return "".join([row.text + "\n" for row in islice(self.rows, 256)])


def _parse(
    rows: Sequence[Row], wanted: Collection[int], numeric: Collection[int], decimal: str | None
) -> dict[int, NDArray[Any]]:
    """Return the wanted columns by position. With no `decimal`, only whole numbers are numbers."""
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(  # type: ignore[call-overload]
            _Stream(rows),
            sep=SEPARATOR,
            names=range(len(rows[0].cells)),
            usecols=list(wanted),
            dtype={at: object for at in wanted if at not in numeric},
            na_values={at: ["", "NA", "NaN", "nan", "?"] for at in numeric},
            keep_default_na=False,
            decimal=decimal or "\x1e",
            quoting=csv.QUOTE_NONE,
            lineterminator="\n",
            skipinitialspace=True,
            skip_blank_lines=False,
            **_EXACTLY,
        )
    return {at: frame[at].to_numpy() for at in wanted}


def _is_plain(parsed: NDArray[Any], top: Column) -> bool:
    """Tell whether the cells are finite numbers that have lost no leading zeros.

    They may have if the column starts with digits of one width, and has a shorter number below.
    """
    if parsed.dtype.kind not in "iuf" or np.isinf(parsed).any():
        return False
    if not all(cell.strip().isdecimal() for cell in top.counts):
        return True
    widths = {len(cell.strip()) for cell in top.counts}
    return len(widths) != 1 or max(widths) == 1 or not (parsed < 10 ** (max(widths) - 1)).any()


def _npz_columns(
    file: IO[bytes], target: str | None, drop: Sequence[str], notes: list[str], shapes_only: bool
) -> FileColumns:
    """Take the target's array, and the columns of each other array that has as many rows."""
    arrays = _arrays(file, shapes_only)
    names = list(arrays)
    target = None if target is None else find_name(target, names)
    whole = {typed: find_name(typed, names) for typed in drop if matching(typed, names)}
    dropped = [name for name in whole.values() if name != target]
    if dropped:
        notes.append(f"Dropped {listing(dropped)}, as asked.")
    columns, unfit = [], []
    if target is None:
        kept_arrays = [array for name, array in arrays.items() if name not in dropped]
        size = max(kept_arrays, key=np.size, default=np.empty(0)).shape[:1] or (0,)
        if not (count := size[0]):
            raise InputError(EMPTY)
    else:
        y = _usable(target, arrays[target])
        if (count := y.size) == 0 or count not in y.shape:
            raise InputError(
                f"The target {target!r} has shape {y.shape}. Save it with one value for each row."
            )
        columns.append((target, y.reshape(-1)))
    for name in names:
        if name == target or name in dropped:
            continue
        array = _usable(name, arrays[name], f", or pass {flag('drop', name)}")
        if array.shape[:1] != (count,):
            unfit.append(f"{name!r} of shape {array.shape}")
        elif target and _part(name) not in (None, _part(target) or "train") and _has_parts(names):
            notes.append(f"Skipped the array {name!r}, which holds other rows than {target!r}.")
        elif array.ndim == 1:
            columns.append((name, array))
        else:
            if array.ndim > 2:
                notes.append(f"Flattened each row of {name!r}, of shape {array.shape[1:]}.")
            require_table_fits(500 * array.size / count)
            columns += [(f"{name}[{at}]", a) for at, a in enumerate(array.reshape(count, -1).T)]
    if target and unfit and len(columns) == 1:
        raise InputError(
            f"The target has {count} rows, but no other array has: found {', '.join(unfit)}. "
            f"Save the features with shape ({count}, number of features)."
        )
    notes += [f"Skipped the array {array}, as the others have {count} rows." for array in unfit]
    rest = [typed for typed in drop if whole.get(typed) not in dropped]
    kept, target = resolve_names([name for name, _ in columns], target, rest, notes)
    rows = range(1 if shapes_only else count)
    found = {
        at: Column(kept[at], _cells(columns[at][1][: len(rows)]), rows, "index") for at in kept
    }
    unnamed = sum(name.endswith("]") for name in kept.values())
    return FileColumns(found, target, not shapes_only, unnamed)


def _part(name: str) -> str | None:
    """Return "train", "test" or "val" for a name such as x_train or testX."""
    match = _PART.search(re.sub("([a-z])([A-Z])|([XYxy])(?=t|v)", r"\1\3_\2", name))
    return match[1].lower() if match else None


def _has_parts(names: list[str]) -> bool:
    """Tell whether the names come in parts, as x_train and x_test do but test_score does not."""
    stems = [_PART.sub("", name).strip("_").lower() for name in names]
    return len({_part(name) for name in names} - {None}) > 1 or len(set(stems)) < len(stems)


def _arrays(file: IO[bytes], shapes_only: bool) -> dict[str, NDArray[Any]]:
    """Return the arrays by name. A structured array gives its fields, and a pickle no values."""
    arrays: dict[str, NDArray[Any]] = {}
    file.seek(0)
    with np.load(file, allow_pickle=False) as archive:
        for member in (name for name in archive.zip.namelist() if name.endswith(".npy")):
            array = _array(archive, member, shapes_only)
            parts = {cleaned(field): array[field] for field in array.dtype.names or ()}
            if array.dtype.hasobject or not parts:
                parts = {cleaned(member.removesuffix(".npy")): array}
            if repeated := sorted(parts.keys() & arrays.keys()):
                raise InputError(f"Two arrays or fields are named {repeated[0]!r}. Rename one.")
            arrays |= parts
    return arrays


def _array(archive: Any, member: str, shapes_only: bool) -> Any:
    """`np.load` cannot tell a shape without loading the values, so look at the header first."""
    try:
        with archive.zip.open(member) as file:
            version = npy.read_magic(file)[0]
            header = npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0
            shape, _, dtype = header(file)
        if math.prod(shape[1:]) > MOST_ARRAY_COLUMNS:
            raise InputError(
                f"An array has the shape {shape}, and the limit is {MOST_ARRAY_COLUMNS:,} columns. "
                "Save it with a row for each sample, or with fewer features."
            )
        # Version 3 has field names that only a full read decodes.
        if dtype.hasobject or (shapes_only and version < 3):
            return np.broadcast_to(np.zeros((), dtype), shape)
        require_table_fits(math.prod(shape) * (dtype.itemsize + 8))
        return archive[member]
    except ValueError as error:
        raise error if isinstance(error, InputError) else EOFError from None


def _usable(name: str, array: NDArray[Any], or_drop: str = "") -> NDArray[Any]:
    if array.dtype.kind not in "biufSU":
        pickled = "pickled Python objects, which are not loaded because they can run code"
        held = pickled if array.dtype.hasobject else f"values of type {array.dtype}"
        raise InputError(
            f"The array {name!r} holds {held}. Save it as real numbers, "
            f"with .astype(float), or as labels, with .astype(str){or_drop}."
        )
    return array


def _cells(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    return array if array.dtype.kind in "iuf" else array.astype(str).astype(object)
