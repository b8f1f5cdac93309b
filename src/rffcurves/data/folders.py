"""Finding the files of an image set in the user's `data_dir`, which is only ever read."""

import re
from collections.abc import Iterator
from pathlib import Path

from rffcurves.core.catalogue import DATASETS, IdxFile
from rffcurves.core.errors import InputError
from rffcurves.core.locations import user_path
from rffcurves.data.idx import BadFile, Verified, read_verified


def read_from_folder(data_dir: Path, dataset: str, file: IdxFile) -> Verified:
    """Return the first copy of `file` under `data_dir` that passes its checks."""
    root = user_path(data_dir)
    refusals = []
    try:
        if not root.is_dir():
            raise InputError(
                f"data_dir is {root.absolute()}, which is not a folder. Set it to the folder "
                f"that holds {dataset}/, or leave it unset."
            )
        for path in _candidates(root, dataset, file):
            try:
                return read_verified(path, file)
            except BadFile as reason:
                refusals.append(f"\n  {path}: {reason}")
    except OSError as error:
        raise InputError(
            f"Cannot look into {error.filename}: {error.strerror}. "
            "Make it readable, or set data_dir to another folder."
        ) from error
    raise InputError(
        f"data_dir ({root}) has no {'usable ' if refusals else ''}copy of "
        f"{DATASETS[dataset].title}'s {file.name}.{''.join(refusals)}\n"
        f"Save {DATASETS[dataset].mirrors[0]}{file.name}.gz in {root / dataset}, "
        "or leave data_dir unset."
    )


def _candidates(root: Path, dataset: str, file: IdxFile) -> Iterator[Path]:
    for home in [*_named(root, dataset), root]:
        # torchvision keeps the files in raw/.
        for folder in [home, *_named(home, "raw")]:
            for entry in _named(folder, file.name):
                # Some unzippers make a folder of the archive's name, with the file inside.
                yield from (path for path in [entry, *_named(entry, file.name)] if path.is_file())


def _named(folder: Path, name: str) -> list[Path]:
    """Return the entries of `folder` that are called `name`, ignoring case, punctuation and .gz."""
    if not folder.is_dir():
        return []
    return sorted(path for path in folder.iterdir() if _plain(path.name) == _plain(name))


def _plain(name: str) -> str:
    return re.sub(r"(\.gz)+$|[-_. ]", "", name.lower())
