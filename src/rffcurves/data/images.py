"""Loading an image set from the shipped extract, the user's folder or a download."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.catalogue import DATASETS, IdxFile
from rffcurves.core.errors import InputError
from rffcurves.data.extract import read_extract
from rffcurves.data.folders import read_from_folder
from rffcurves.data.idx import BadFile, Verified, read_verified


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Images of shape (m, 784) and their m labels, in file order.

    `checksums` maps the published file names to the SHA-256 of the full, decompressed files,
    whichever `source` the images came from.
    """

    images: NDArray[np.uint8]
    labels: NDArray[np.uint8]
    checksums: dict[str, str]
    source: str

    def pool(self, label: int, size: int | None) -> NDArray[np.uint8]:
        """Return the first `size` images of a class, or all of them if `size` is None."""
        rows = np.flatnonzero(self.labels == label)
        if not len(rows):
            raise InputError(
                f"The shipped extract has no images of class {label}. "
                "Set data_dir, or data_source: download."
            )
        if size is not None and size > len(rows):
            raise InputError(
                f"pool_size is {size:,}, but class {label} has only {len(rows):,} images. "
                "Lower pool_size."
            )
        return self.images[rows[:size]]


def read_images(
    dataset: str,
    split: str,
    source: str,
    *,
    data_dir: Path | None = None,
    cache_dir: Path = Path("resources"),
    mirrors: Sequence[str] | None = None,
) -> ImageSet:
    """Read and verify one split of an image set.

    `source` is "extract", "data_dir" or "download", as `Images.source` chooses it. Downloads are
    kept in `cache_dir`. `mirrors`, unless None, replace those of the catalogue.
    """
    files = DATASETS[dataset].splits[split].files
    if source == "extract":
        published = {file.name: file.sha256 for file in files if file.sha256}
        return ImageSet(*read_extract(dataset, split), published, source)
    if source == "data_dir":
        if data_dir is None:
            raise InputError(f"data_dir is not set. Set it to the folder that holds {dataset}/.")
        images, labels = (read_from_folder(data_dir, dataset, file) for file in files)
    else:
        images, labels = (_read_or_download(dataset, file, cache_dir, mirrors) for file in files)
    checksums = {files[0].name: images.sha256, files[1].name: labels.sha256}
    return ImageSet(images.array.reshape(len(labels.array), -1), labels.array, checksums, source)


def _read_or_download(
    dataset: str, file: IdxFile, cache_dir: Path, mirrors: Sequence[str] | None
) -> Verified:
    path = cache_dir / dataset / f"{file.name}.gz"
    try:
        return read_verified(path, file)
    except BadFile as reason:
        if not isinstance(reason.__cause__, FileNotFoundError):
            print(f"The cached {path} is damaged: {reason}. Downloading it again.", file=sys.stderr)
    # Imported late, because requests and tqdm would slow the start of every job.
    from rffcurves.data.download import download

    return download(dataset, file, DATASETS[dataset].mirrors if mirrors is None else mirrors, path)
