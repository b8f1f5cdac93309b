"""A file is written whole or not at all, whoever else is writing and whatever goes wrong."""

import errno
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from rffcurves.base.errors import InputError
from rffcurves.base.files import ABANDONED_AFTER_SECONDS, atomic_write
from runner import ENVIRONMENT, ROOT

WRITER = """
import sys
from rffcurves.base.files import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(b"theirs")
    print("writing", flush=True)
    sys.stdin.read()
"""


@contextmanager
def other_writer(path):
    """Yield a process that is in the middle of writing `path`. It ends after the block."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src")}
    words = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(words, env=environment, **pipes) as process:
        assert process.stdout.readline() == b"writing\n"
        yield process


def write(path, content=b"ours"):
    with atomic_write(path) as file:
        file.write(content)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table [1].csv"


def test_a_live_writer_is_left_alone(path):
    with other_writer(path) as process:
        write(path)
        assert path.read_bytes() == b"ours"
    assert process.returncode == 0
    assert path.read_bytes() == b"theirs"
    assert list(path.parent.iterdir()) == [path]


def test_two_writers_in_one_process(path):
    with atomic_write(path) as file:
        file.write(b"outer")
        write(path, b"inner, and longer")
    assert path.read_bytes() == b"outer"


def test_the_file_has_the_permissions_of_any_other(path):
    write(path)
    (plain := path.with_name("plain")).touch()
    assert path.stat().st_mode == plain.stat().st_mode


def test_what_a_killed_writer_left_is_deleted_only_when_it_is_old(path):
    with other_writer(path) as process:
        process.kill()
    (partial,) = path.parent.iterdir()
    write(path)
    assert partial.exists(), "its writer might be alive, on another machine"
    not_ours = path.with_name(".notes.partial")
    not_ours.touch()
    long_ago = time.time() - ABANDONED_AFTER_SECONDS - 60
    for file in (partial, not_ours):
        os.utime(file, (long_ago, long_ago))
    write(path)
    assert set(path.parent.iterdir()) == {path, not_ours}


def test_an_interrupted_write_keeps_the_old_file(path):
    write(path, b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("code", "cure"),
    [
        (errno.ENOSPC, "Free some disk space"),
        (errno.EDQUOT, "have your limit raised"),
        (errno.EROFS, "a folder that you may write to"),
        (errno.EACCES, "a folder that you may write to"),
        (errno.EIO, ""),
    ],
)
def test_the_message_names_the_cause_and_its_cure(code, cure, path):
    with pytest.raises(InputError) as caught, atomic_write(path):
        raise OSError(code, os.strerror(code))
    message = str(caught.value)
    assert f"{path}: {os.strerror(code)}." in message and cure in message
    assert ("disk space" in message) == (code in (errno.ENOSPC, errno.EDQUOT))
    assert not list(path.parent.iterdir())


def test_something_is_in_the_way(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match="not a folder's"):
        write(tmp_path / "folder")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file that stands where a folder should be"):
        write(tmp_path / "file" / "table.csv")
    assert not list(tmp_path.rglob("*.partial"))


def test_the_longest_name_that_the_system_allows(tmp_path):
    longest = tmp_path / ("x" * os.pathconf(tmp_path, "PC_NAME_MAX"))
    write(longest)
    assert longest.read_bytes() == b"ours"
    with pytest.raises(InputError, match="shorter name"):
        write(f"{longest}x")
