"""The rules fetch and prepare: from an image set to the pool that an experiment draws from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rffcurves.datasets.images import read_images
from rffcurves.datasets.pools import image_pool
from rffcurves.datasets.sources import Images
from rffcurves.experiments.setups import assemble
from rffcurves.store.pools import read_fetched, write_fetched, write_pool


def fetch(
    dataset: str, split: str, source: str, data_dir: str | None, mirrors: list[str] | None, to: str
) -> None:
    folder = Path(data_dir) if data_dir else None
    write_fetched(to, read_images(dataset, split, source, data_dir=folder, mirrors=mirrors))


def prepare(order: dict[str, Any], fetched: Sequence[str], to: str) -> None:
    """Write the pool of the fetched images, with a record of where they came from."""
    splits = [read_fetched(path) for path in fetched]
    data = assemble(Images, order["data"])
    # All the image sets name their files alike.
    checksums = {
        f"{portion.dataset}/" * (portion.dataset != data.dataset) + name: value
        for portion, split in zip(data.portions, splits, strict=True)
        for name, value in split.checksums.items()
    }
    pool = image_pool(data, splits)
    rows = {"train": int((~pool.for_testing).sum()), "test": int(pool.for_testing.sum())}
    write_pool(to, pool, {"source": splits[0].source, "checksums": checksums, "rows": rows})
