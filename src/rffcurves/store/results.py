"""An experiment's folder under results/: its tables, and the record of what made them."""

from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from rffcurves.base.files import atomic_write
from rffcurves.experiments.experiment import Member, Published
from rffcurves.experiments.setups import Setup, members_from
from rffcurves.migrations import current_provenance
from rffcurves.store.ownership import TABLES
from rffcurves.store.receipts import checksum, damaged, read_receipt, write_receipt


@dataclass(frozen=True)
class Result:
    name: str
    members: tuple[Member, ...]
    tables: Mapping[str, pd.DataFrame]
    """The tables that were written, by their names in TABLES."""
    csv: bytes
    """The bytes of curves.csv."""
    provenance: dict[str, Any]

    @property
    def curves(self) -> pd.DataFrame:
        return self.tables["curves"]

    @property
    def setups(self) -> tuple[Setup, ...]:
        return tuple(member.setup for member in self.members)

    @property
    def published(self) -> Published | None:
        keys = self.provenance.get("published")
        return keys and Published(**{key: keys[key] for key in keys if key != "checksum"})

    @property
    def is_changed(self) -> bool:
        return bool(self.provenance.get("changed"))


def csv_bytes(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()


def write_table(path: str | Path, table: pd.DataFrame) -> None:
    with atomic_write(path) as file:
        file.write(csv_bytes(table))


def write_result(
    folder: Path, tables: Mapping[str, pd.DataFrame], recipe: str, provenance: dict[str, Any]
) -> None:
    """Write the tables and then their provenance, so that an interrupted write is out of date."""
    for name in TABLES:
        if name in tables:
            write_table(folder / f"{name}.csv", tables[name])
        else:
            (folder / f"{name}.csv").unlink(missing_ok=True)
    paths = [folder / f"{name}.csv" for name in tables]
    write_receipt(folder / "provenance.json", recipe, paths, provenance)


def read_result(curves_path: str | Path) -> Result:
    """Open the results of any release, from the path of their curves.csv."""
    folder = Path(curves_path).parent
    provenance = read_receipt(folder / "provenance.json")
    try:
        provenance = current_provenance(provenance)
        members = tuple(Member(*pair) for pair in members_from(provenance))
        files = {name: (folder / name).read_bytes() for name in provenance["tables"]}
        csv = files["curves.csv"]
    except (KeyError, TypeError):
        raise damaged(folder / "provenance.json") from None
    # Read swept text as text, or pandas would take a value such as "1e3" for a number.
    text = {key: str for each in members for key, v in each.swept.items() if isinstance(v, str)}
    text |= {"figure": str, "skip": str}
    tables = {}
    for name, content in files.items():
        if checksum(content) != provenance["tables"][name]:
            raise damaged(folder / name)
        table = pd.read_csv(BytesIO(content), dtype=text, keep_default_na=False, na_values=[""])
        tables[Path(name).stem] = table
    return Result(folder.name, members, tables, csv, provenance)
