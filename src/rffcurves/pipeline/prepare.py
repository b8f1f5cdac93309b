"""The rules fetch and prepare: from a data source to a pool."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.setups import File, data_from
from rffcurves.data.images import read_images
from rffcurves.data.pools import Pool, image_pool, table_pool
from rffcurves.store.pools import Origin, read_fetched, write_images, write_pool
from rffcurves.store.receipts import file_checksum


def fetch(
    dataset: str, split: str, source: str, data_dir: str | None, mirrors: list[str] | None, to: str
) -> None:
    folder = Path(data_dir) if data_dir else None
    write_images(to, read_images(dataset, split, source, data_dir=folder, mirrors=mirrors))


def prepare(order: dict[str, Any], fetched: Sequence[str], to: str) -> None:
    """Write the pool, from fetched images or the user's file, with where it came from."""
    data = data_from(order["data"])
    if isinstance(data, File):
        write_pool(to, *_from_file(data, order["checksum"]))
        return
    splits = [read_fetched(path) for path in fetched]
    checksums = {name: value for split in splits for name, value in split.checksums.items()}
    write_pool(to, image_pool(data, splits), {"source": splits[0].source, "checksums": checksums})


def _from_file(data: File, checksum: str) -> tuple[Pool, Origin]:
    from rffcurves.data.tables import read_table  # Its libraries would slow every other job.
    from rffcurves.library import arguments

    table = read_table(data.path, data.target, **asdict(data.reading))
    if file_checksum(data.path) != checksum:
        raise InputError(f"{data.dataset} was edited while the workflow was running. Run it again.")
    for note in table.notes:
        print(f"Note: {data.dataset}: {note}", file=sys.stderr)
    arguments.numbers(f"The target of {data.dataset}", table.targets.values.squeeze())
    pool = table_pool(table.frame, table.targets, data.squared_norm)
    arguments.numbers(data.dataset, np.nan_to_num(pool.rows))
    for warning in table.warnings:
        print(f"Warning: {data.dataset}: {warning}", file=sys.stderr)
    return pool, {"source": "file", "checksums": {data.path.name: checksum}, "notes": table.notes}
