"""Where files are, and writing one whole or not at all."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from rffcurves.base.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the repository's workflow files in _workflow/.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
PAPERS = PACKAGE / "papers"
SIGNATURE = "Written by rffcurves"
"""In the metadata of our figures and of the report, by which a later run knows them."""
ABANDONED_AFTER_SECONDS = 24 * 3600
"""What a killed writer left is deleted only then, since a live one may be on another machine."""
_CURES = {
    (errno.ENOSPC,): "Free some disk space",
    (errno.EDQUOT, errno.EFBIG): "Free some disk space or have your limit raised",
    (errno.EACCES, errno.EPERM, errno.EROFS): "Choose a folder that you may write to",
    (errno.EISDIR,): "Choose a name that is not a folder's",
    (errno.EEXIST, errno.ENOTDIR): "Move the file that stands where a folder should be",
    (errno.ENAMETOOLONG,): "Choose a shorter name",
    (errno.ENOENT, errno.ESTALE): "Make sure that nothing deletes files during the run",
}


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~. Unlike `Path.expanduser`, this accepts a file called "~name.csv"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block has succeeded.

    Its folder is made if need be. Of two writers, the last to finish wins. An OSError, such as a
    full disk, becomes an InputError that names `path`, the cause and the cure.
    """
    path = Path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for left in path.parent.glob(".rffcurves-*.partial"):
            with suppress(OSError):  # It may have just gone, or belong to another user.
                if time.time() - left.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    shutil.rmtree(left)
        # A temporary file could be read by its owner alone. One in a temporary folder is as usual.
        with TemporaryDirectory(".partial", ".rffcurves-", path.parent) as folder:
            with Path(folder, "content").open("x+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(folder, "content").replace(path)
    except OSError as error:
        cures = [f" {cure}, then run again." for of, cure in _CURES.items() if error.errno in of]
        cause = error.strerror or error
        raise InputError(f"Cannot write {path}: {cause}.{''.join(cures)}") from error
