"""The extract shipped in the package: the pools that the default experiments use.

A data set's extract is a gzipped IDX matrix with a row for each image, in the order of the
training file: the label, then the 784 pixels.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.atomic import atomic_write
from rffcurves.core.catalogue import (
    DATASETS,
    EXTRACT_CLASSES,
    EXTRACT_POOL_SIZE,
    EXTRACT_SHA256,
    IdxFile,
    extract_path,
)
from rffcurves.core.errors import InputError
from rffcurves.data.idx import BadFile, compress, encode_idx, read_verified

if TYPE_CHECKING:
    from rffcurves.data.images import ImageSet


def read_extract(dataset: str, split: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the images and the labels of the extract."""
    if dataset not in EXTRACT_CLASSES or split != "train":
        raise InputError(
            f"The shipped extract has no {split} images of {DATASETS[dataset].title}. "
            "Set data_dir, or data_source: download."
        )
    path = extract_path(dataset)
    shape = (len(EXTRACT_CLASSES[dataset]) * EXTRACT_POOL_SIZE, 1 + 28 * 28)
    try:
        rows = read_verified(path, IdxFile(path.name, shape, EXTRACT_SHA256[dataset])).array
    except BadFile as reason:
        raise InputError(
            f"The shipped extract {path} is damaged: {reason}. Restore it from git or reinstall "
            "rffcurves. To do without it, set data_dir, or data_source: download."
        ) from reason
    return rows[:, 1:], rows[:, 0]


def write_extract(images: "ImageSet", dataset: str, path: str | Path) -> None:
    """Cut the extract of `dataset` from its training images, and write it to `path`."""
    if dataset not in EXTRACT_CLASSES:
        raise InputError(f"Only {' and '.join(EXTRACT_CLASSES)} have an extract, not {dataset}.")
    training = DATASETS[dataset].splits["train"]
    if images.checksums != {file.name: file.sha256 for file in training.files}:
        raise InputError(f"The extract of {dataset} must be cut from its own training images.")
    pools = [images.pool_rows(label, EXTRACT_POOL_SIZE) for label in EXTRACT_CLASSES[dataset]]
    rows = np.sort(np.concatenate(pools))
    with atomic_write(path) as file:
        file.write(
            compress(encode_idx(np.column_stack([images.labels[rows], images.images[rows]])))
        )
