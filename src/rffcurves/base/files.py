"""Where files are, and writing one whole or not at all."""

import errno
import os
import platform
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from rffcurves.base.errors import InputError

# Where the package and its workflow are, and where a path that a user typed leads.


PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the repository's workflow files in _workflow/.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
PAPERS = PACKAGE / "papers"


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~. Unlike `Path.expanduser`, this accepts a file called "~name.csv"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


# Writing a file whole or not at all.
#
# The bytes go to a hidden partial file in the same folder, which is renamed when it is complete.
# Each writer has a partial file of its own. If two write the same path, the last to finish wins.
#
# A writer that is killed leaves its partial file behind, and a later write in that folder deletes
# it. The file's name says which process on which machine is writing it. On that machine we can see
# whether the process is alive. From another machine we cannot, so we wait until the file has been
# untouched for a day. A lock would not help, since network file systems often do not share locks.


ABANDONED_AFTER_SECONDS = 24 * 3600
PARTIAL_NAME = re.compile(r"\.(?P<machine>[0-9a-f]{8})-(?P<pid>\d+)-[0-9a-f]{8}\.partial")
CURES = {
    (errno.ENOSPC,): "Free some disk space",
    (errno.EDQUOT, errno.EFBIG): "Free some disk space or have your limit raised",
    (errno.EACCES, errno.EPERM, errno.EROFS): "Choose a folder that you may write to",
    (errno.EISDIR,): "Choose a name that is not a folder's",
    (errno.EEXIST, errno.ENOTDIR): "Move the file that stands where a folder should be",
    (errno.ENAMETOOLONG,): "Choose a shorter name",
    (errno.ENOENT, errno.ESTALE): "Make sure that nothing deletes files during the run",
}


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block has succeeded.

    Parameters
    ----------
    path : str or Path
        The file to write. Its folder is made if need be.

    Raises
    ------
    InputError
        In place of an OSError, such as a full disk. It names `path`, the cause and the cure.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     with atomic_write(Path(folder, "note.txt")) as file:
    ...         _ = file.write(b"whole")
    ...     Path(folder, "note.txt").read_bytes()
    b'whole'
    """
    path = Path(path)
    partial = path.parent / f".{_this_machine()}-{os.getpid()}-{os.urandom(4).hex()}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _delete_abandoned(path.parent)
        with partial.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(_explain(error, path, partial)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _this_machine() -> str:
    """Return a tag that is the same wherever a process id means the same process."""
    # A container may share its host's name and yet number its processes by itself.
    numbering = Path("/proc/self/ns/pid").resolve().name
    return f"{zlib.crc32(os.fsencode(platform.node() + numbering)):08x}"


def _delete_abandoned(folder: Path) -> None:
    for partial in folder.glob(".*.partial"):
        if not (writer := PARTIAL_NAME.fullmatch(partial.name)):
            continue
        with suppress(OSError):  # It may have just been renamed, or belong to another user.
            dead = writer["machine"] == _this_machine() and not _is_alive(int(writer["pid"]))
            if dead or time.time() - partial.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                partial.unlink()


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:  # It has ended, or the system hides other users' processes from us.
        return psutil.pid_exists(pid)


def _explain(error: OSError, path: Path, partial: Path) -> str:
    cause = error.strerror or str(error)
    if error.filename not in (None, str(path), str(partial)):
        cause += f" ({error.filename})"
    cure = next((cure for codes, cure in CURES.items() if error.errno in codes), None)
    return f"Cannot write {path}: {cause}." + (f" {cure}, then run again." if cure else "")
