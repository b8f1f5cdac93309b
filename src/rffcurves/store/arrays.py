"""The files that jobs hand to each other: arrays with notes in JSON, as an NPZ archive."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.system.atomic import atomic_write
from rffcurves.store.receipts import damaged

Arrays = dict[str, NDArray[Any]]


def write_arrays(path: str | Path, arrays: Mapping[str, Any], notes: Mapping[str, Any]) -> None:
    with atomic_write(path) as file:
        np.savez(file, notes=json.dumps(notes), **arrays)


def read_arrays(path: str | Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with Path(path).open("rb") as file, np.load(file) as archive:
            # Verify the checksums first. NumPy would parse a damaged header before it sees them.
            if archive.zip.testzip():
                raise damaged(path)
            arrays = dict(archive)
        return arrays, json.loads(str(arrays.pop("notes")))
    except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error):
        raise damaged(path) from None
