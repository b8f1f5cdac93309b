"""Return the arrays of an NPZ file as columns."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.core.schema.reading import flag
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.columns import find_name, matching, resolve_names
from rffcurves.data.tables.words import EMPTY, cleaned, listing, require_room

MOST_ARRAY_COLUMNS = 1_000_000
_PART = re.compile(r"(?<![a-z])(train|test|val)(ing|id|idation)?(?![a-z])", re.IGNORECASE)


def npz_columns(
    path: Path, target: str | None, drop: Sequence[str], notes: list[str], shapes_only: bool
) -> tuple[dict[int, Column], str | None]:
    """Return the columns that are not dropped, by position, and the target's name."""
    arrays = _load(path, shapes_only)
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
            require_room(500 * array.size / count)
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
    return {
        at: Column(name, _cells(columns[at][1][: len(rows)]), rows, "index")
        for at, name in kept.items()
    }, target


def _part(name: str) -> str | None:
    """Return "train", "test" or "val" for a name such as x_train or testX."""
    match = _PART.search(re.sub("([a-z])([A-Z])|([XYxy])(?=t|v)", r"\1\3_\2", name))
    return match[1].lower() if match else None


def _has_parts(names: list[str]) -> bool:
    """Tell whether the names come in parts, as x_train and x_test do but test_score does not."""
    stems = [_PART.sub("", name).strip("_").lower() for name in names]
    return len({_part(name) for name in names} - {None}) > 1 or len(set(stems)) < len(stems)


def _load(path: Path, shapes_only: bool) -> dict[str, NDArray[Any]]:
    """Return the arrays by name. A structured array gives its fields, and a pickle no values."""
    arrays: dict[str, NDArray[Any]] = {}
    with ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as file:
                array = _read_array(file, shapes_only)
            parts = {cleaned(field): array[field] for field in array.dtype.names or ()}
            if array.dtype.hasobject or not parts:
                parts = {cleaned(member.removesuffix(".npy")): array}
            if repeated := sorted(parts.keys() & arrays.keys()):
                raise InputError(f"Two arrays or fields are named {repeated[0]!r}. Rename one.")
            arrays |= parts
    return arrays


def _read_array(file: IO[bytes], shapes_only: bool) -> NDArray[Any]:
    try:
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
        require_room(math.prod(shape) * (dtype.itemsize + 8))
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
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
