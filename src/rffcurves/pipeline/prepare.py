"""The rules fetch and prepare: from a data source to an experiment's pool."""

import hashlib
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rffcurves.config.experiment import Settings, rows_needed
from rffcurves.config.inheritance import FILE_KEYS
from rffcurves.data.images import ImageSet, load_images
from rffcurves.data.pools import Pool, image_pool, table_pool
from rffcurves.store.arrays import read_arrays, write_arrays

CACHE = Path("resources")


def fetch(
    dataset: str, split: str, source: str, data_dir: str | None, mirrors: list[str] | None, to: str
) -> None:
    folder = Path(data_dir) if data_dir else None
    found = load_images(dataset, split, source, data_dir=folder, cache_dir=CACHE, mirrors=mirrors)
    arrays = {"images": found.images, "labels": found.labels}
    write_arrays(to, arrays, {"checksums": found.checksums, "source": found.source})


def read_fetched(path: str) -> ImageSet:
    arrays, notes = read_arrays(path)
    return ImageSet(arrays["images"], arrays["labels"], notes["checksums"], notes["source"])


def prepare(settings: Settings, source: str, to: str) -> None:
    """Write the pool, from fetched images or the user's file, with where it came from."""
    pool, origin = (_from_table if "target" in settings else _from_images)(settings, source)
    write_arrays(to, asdict(pool), origin)


def _from_images(settings: Settings, source: str) -> tuple[Pool, dict[str, Any]]:
    images = read_fetched(source)
    size = None if settings["pool_size"] == "all" else settings["pool_size"]
    first, second = (images.pool(label, size) for label in settings["classes"])
    origin = {"source": images.source, "checksums": images.checksums}
    return image_pool(first, second, settings["squared_norm"]), origin


def _from_table(settings: Settings, source: str) -> tuple[Pool, dict[str, Any]]:
    from rffcurves.data.tables import read_table  # Its libraries would slow every other job.

    table = read_table(source, **{key: settings[key] for key in FILE_KEYS if key in settings})
    for note in table.notes:
        print(f"{source}: {note}", file=sys.stderr)
    pool = table_pool(table.X, table.y, settings["squared_norm"])
    pool.draw(*rows_needed(settings), None)  # Too few rows: fail once here, not in every job.
    with Path(source).open("rb") as file:
        checksums = {Path(source).name: hashlib.file_digest(file, "sha256").hexdigest()}
    return pool, {"source": "file", "checksums": checksums, "notes": table.notes}
