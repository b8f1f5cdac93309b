"""Return the arrays of an NPZ file as columns."""

import io
import zlib
from collections.abc import Sequence
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import Column, tidy
from rffcurves.data.tables.columns import find_name, matching
from rffcurves.data.tables.messages import flag, listing


def npz_columns(
    raw: bytes, target: str, drop: Sequence[str], notes: list[str]
) -> tuple[list[Column], list[str]]:
    """Return the columns, and what is left of `drop` once whole arrays have been dropped."""
    arrays = _load(raw)
    names = list(arrays)
    target = find_name(target, names)
    whole = {typed: find_name(typed, names) for typed in drop if matching(typed, names)}
    dropped = [name for name in whole.values() if name != target]
    if dropped:
        notes.append(f"Dropped {listing(dropped)}, as asked.")

    y = _usable(target, arrays[target])
    if y.size == 0 or y.size not in y.shape:
        raise InputError(
            f"The target {target!r} has shape {y.shape}. Save it with one value for each row."
        )
    columns = [_column(target, y.ravel())]
    unfit = []
    for name in names:
        if name == target or name in dropped:
            continue
        array = _usable(name, arrays[name], f", or pass {flag('drop', name)}")
        if array.shape[:1] != (y.size,):
            unfit.append(f"{name!r} of shape {array.shape}")
        elif array.ndim == 1:
            columns.append(_column(name, array))
        elif array.ndim == 2:
            columns += [_column(f"{name}[{index}]", cells) for index, cells in enumerate(array.T)]
        else:
            raise InputError(
                f"The array {name!r} has shape {array.shape}. Save it as "
                f"{name}.reshape({y.size}, -1), or pass {flag('drop', name)}."
            )
    if unfit and len(columns) == 1:
        raise InputError(
            f"The target has {y.size} rows, but no other array has: found {', '.join(unfit)}. "
            f"Save the features with shape ({y.size}, number of features)."
        )
    notes += [f"Skipped the array {array}, as the target has {y.size} rows." for array in unfit]
    return columns, [typed for typed in drop if whole.get(typed) not in dropped]


def _load(raw: bytes) -> dict[str, NDArray[Any] | None]:
    """Return the arrays by name, with None for a pickle. A structured array gives its fields."""
    arrays: dict[str, NDArray[Any] | None] = {}
    try:
        with ZipFile(io.BytesIO(raw)) as archive:
            members = {
                name: archive.read(name) for name in archive.namelist() if name.endswith(".npy")
            }
    except (BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InputError("The archive is damaged or cut short. Save or copy it again.") from None
    if not members:
        raise InputError(
            "This is an Excel workbook or another zip file, with no NumPy arrays in it. "
            "Save the sheet as CSV, or unpack the archive."
        )
    for member, content in members.items():
        name = tidy(member.removesuffix(".npy"))
        try:
            array = np.load(io.BytesIO(content), allow_pickle=False)
        except (ValueError, EOFError):
            array = None
        fields = array.dtype.names if array is not None else None
        parts = {tidy(field): array[field] for field in fields} if fields else {name: array}
        if repeated := sorted(parts.keys() & arrays.keys()):
            raise InputError(f"Two arrays or fields are named {repeated[0]!r}. Rename one.")
        arrays |= parts
    return arrays


def _usable(name: str, array: NDArray[Any] | None, or_drop: str = "") -> NDArray[Any]:
    if array is None or array.dtype.kind not in "biufSU":
        held = (
            "pickled Python objects, which are not loaded because they can run code"
            if array is None
            else f"values of type {array.dtype}"
        )
        raise InputError(
            f"The array {name!r} holds {held}. Save it as real numbers, "
            f"with .astype(float), or as labels, with .astype(str){or_drop}."
        )
    return array


def _column(name: str, array: NDArray[Any]) -> Column:
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    cells = array if array.dtype.kind in "iuf" else array.astype(str).tolist()
    return Column(name, cells, range(len(array)), unit="index")
