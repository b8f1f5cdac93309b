"""Files that carry their own proof: receipts, and the arrays that jobs hand to each other.

A *recipe* is a hash of the settings, data and code that some files are made from. Their *receipt*
is a JSON file with that recipe and the checksum of each of them. They are up to date if both
still match. An experiment's provenance.json is the receipt of its tables, which is why every
receipt lists its files under "tables". Its `seal` is a checksum of the rest, which shows an edit.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from rffcurves.base.errors import InputError
from rffcurves.base.files import atomic_write

FORMAT = 4


class NewerFormatError(InputError):
    """A later release wrote this file, so it must be neither trusted nor replaced."""


def damaged(path: str | Path) -> InputError:
    return InputError(f"{path} is damaged or was edited. Delete it and run again to rebuild it.")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_receipt(
    path: str | Path, recipe: str, files: Iterable[str | Path], record: Mapping[str, Any] = {}
) -> None:
    folder = Path(path).parent
    checksums = {os.path.relpath(file, folder): file_checksum(Path(file)) for file in files}
    receipt = {"format": FORMAT, **record, "recipe": recipe, "tables": checksums}
    with atomic_write(path) as file:
        sealed = receipt | {"seal": _seal(receipt)}
        file.write(json.dumps(sealed, indent=2, ensure_ascii=False).encode() + b"\n")


def _seal(receipt: Mapping[str, Any]) -> str:
    return checksum(json.dumps({key: receipt[key] for key in receipt if key != "seal"}).encode())


def read_receipt(path: Path) -> dict[str, Any]:
    try:
        receipt = json.loads(path.read_bytes())
        is_newer = receipt["format"] > FORMAT
    except (KeyError, TypeError, ValueError):
        raise damaged(path) from None
    if is_newer:
        raise NewerFormatError(
            f"{path} has format {receipt['format']}, which is newer than this rffcurves reads "
            f"({FORMAT}). Upgrade rffcurves, or move that folder away to build it anew."
        )
    if receipt.get("seal") not in (None, _seal(receipt)):
        raise damaged(path)
    return dict(receipt)


def files_of(path: Path) -> dict[Path, str]:
    """Return the files that the receipt at `path` lists, each with its checksum."""
    listed = read_receipt(path)["tables"]
    return {Path(os.path.normpath(path.parent / name)): listed[name] for name in listed}


def is_current(path: Path, recipe: str) -> bool:
    """Whether the receipt at `path` has this recipe, and its files are as they were written."""
    try:
        return read_receipt(path)["recipe"] == recipe and all(
            file_checksum(file) == expected for file, expected in files_of(path).items()
        )
    except NewerFormatError:
        raise
    except (InputError, KeyError, TypeError, OSError):
        return False


def write_arrays(path: str | Path, arrays: Mapping[str, Any], notes: Mapping[str, Any]) -> None:
    """Write an NPZ archive, with the notes as JSON."""
    with atomic_write(path) as file:
        np.savez(file, notes=json.dumps(notes), **arrays)


def read_arrays(path: str | Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    try:
        with Path(path).open("rb") as file, np.load(file) as archive:
            # Verify the checksums first. NumPy would parse a damaged header before it sees them.
            if archive.zip.testzip():
                raise damaged(path)
            arrays = dict(archive)
        return arrays, json.loads(str(arrays.pop("notes")))
    except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error):
        raise damaged(path) from None
