"""Image sets and pools as files, with a record of where they came from."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from rffcurves.base.arrays import Targets
from rffcurves.datasets.pools import ImagePool, ImageSet, Pool, TablePool
from rffcurves.store.receipts import read_arrays, write_arrays

Origin = dict[str, Any]
"""The `source` of some data and the `checksums` of its files, as a provenance file gives them."""


def write_fetched(path: str | Path, images: ImageSet) -> None:
    arrays = {"images": images.images, "labels": images.labels}
    write_arrays(path, arrays, {"checksums": images.checksums, "source": images.source})


def read_fetched(path: str | Path) -> ImageSet:
    arrays, notes = read_arrays(path)
    return ImageSet(arrays["images"], arrays["labels"], **notes)


def write_pool(path: str | Path, pool: Pool, origin: Origin) -> None:
    arrays = {each.name: getattr(pool, each.name) for each in fields(pool)}
    notes = {"origin": origin, "classes": list(map(str, pool.targets.classes))}
    write_arrays(path, arrays | {"targets": pool.targets.values}, notes)


def read_pool(path: str | Path) -> tuple[Pool, Origin]:
    arrays, notes = read_arrays(path)
    targets = Targets(arrays.pop("targets"), tuple(notes["classes"]))
    kind = TablePool if "is_text" in arrays else ImagePool
    return kind(targets=targets, **arrays), notes["origin"]
