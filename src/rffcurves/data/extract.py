"""The extract shipped in the package: the images that the default experiments use.

Each of its files is a gzipped IDX matrix with a row for each image, in the order of the published
file: the label, then the 784 pixels.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.catalogue import DATASETS, EXTRACTS, PIXELS, Extract, IdxFile
from rffcurves.core.errors import InputError
from rffcurves.core.system.atomic import atomic_write
from rffcurves.data.idx import BadFile, compress, encode_idx, read_verified

FOLDER = Path(__file__).with_name("shipped")
Bytes = NDArray[np.uint8]


def _entry(dataset: str, split: str) -> Extract:
    if (dataset, split) not in EXTRACTS:
        raise InputError(
            f"The shipped extract has no {split} images of {DATASETS[dataset].title}. "
            "Set data_dir, or data_source: download."
        )
    return EXTRACTS[dataset, split]


def read_extract(dataset: str, split: str) -> tuple[Bytes, Bytes]:
    """Return the images and the labels of the extract."""
    entry = _entry(dataset, split)
    path, whole = FOLDER / entry.name, DATASETS[dataset].splits[split].class_counts
    shape = (sum(whole[label] for label in entry.classes), 1 + PIXELS)
    try:
        rows = read_verified(path, IdxFile(path.name, shape, entry.sha256)).array
    except BadFile as reason:
        raise InputError(
            f"The shipped extract {path} is damaged: {reason}. Restore it from git or reinstall "
            "rffcurves. To do without it, set data_dir, or data_source: download."
        ) from reason
    return rows[:, 1:], rows[:, 0]


def write_extract(images: Bytes, labels: Bytes, dataset: str, split: str, path: str | Path) -> None:
    """Cut the extract from all the images of a split, and write it to `path`."""
    rows = np.isin(labels, _entry(dataset, split).classes)
    with atomic_write(path) as file:
        file.write(compress(encode_idx(np.column_stack([labels[rows], images[rows]]))))
