"""Receipts, which tell whether a file with a fixed name, such as a figure, is up to date.

A *recipe* is a hash of the settings, data and code that some files are made from. Their *receipt*
is a JSON file with that recipe and the checksum of each of them. They are up to date if both still
match. An experiment's provenance.json is the receipt of its tables, which is why every receipt
lists its files under "tables".
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rffcurves.core.errors import InputError
from rffcurves.core.system.atomic import atomic_write

FORMAT = 3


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
        file.write(json.dumps(receipt, indent=2, ensure_ascii=False).encode() + b"\n")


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
    return dict(receipt)


def is_current(path: Path, recipe: str) -> bool:
    """Whether the receipt at `path` has this recipe, and its files are as they were written."""
    try:
        receipt = read_receipt(path)
        return receipt["recipe"] == recipe and all(
            file_checksum(Path(os.path.normpath(path.parent / name))) == expected
            for name, expected in receipt["tables"].items()
        )
    except NewerFormatError:
        raise
    except (InputError, KeyError, AttributeError, OSError):
        return False
