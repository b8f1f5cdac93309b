"""An experiment's folder under results/: two tables, and the provenance that vouches for them."""

import hashlib
import json
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from rffcurves.core.atomic import atomic_write
from rffcurves.store.arrays import damaged

FORMAT = 1


@dataclass(frozen=True)
class Result:
    name: str
    curves: pd.DataFrame
    csv: bytes
    provenance: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.provenance["settings"])


def csv_bytes(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()


def write_table(path: str | Path, table: pd.DataFrame) -> str:
    """Write a CSV file and return its SHA-256."""
    content = csv_bytes(table)
    with atomic_write(path) as file:
        file.write(content)
    return hashlib.sha256(content).hexdigest()


def write_result(
    folder: Path, curves: pd.DataFrame, runs: pd.DataFrame, provenance: dict[str, Any]
) -> None:
    tables = {"curves.csv": curves, "runs.csv": runs}
    checksums = {name: write_table(folder / name, table) for name, table in tables.items()}
    record = {"format": FORMAT, **provenance, "tables": checksums}
    with atomic_write(folder / "provenance.json") as file:
        file.write(json.dumps(record, indent=2, ensure_ascii=False).encode() + b"\n")


def read_result(curves_path: str | Path) -> Result:
    path = Path(curves_path)
    try:
        provenance = json.loads(path.with_name("provenance.json").read_bytes())
        expected = provenance["tables"][path.name]
    except (KeyError, TypeError, ValueError):
        raise damaged(path.with_name("provenance.json")) from None
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != expected:
        raise damaged(path)
    curves = pd.read_csv(BytesIO(content))
    return Result(path.parent.name, curves, content, provenance)
