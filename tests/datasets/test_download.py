import errno
import gzip
import os
import socket

import pytest
import requests
from urllib3 import Retry

from mirror_server import serve_mirror, tiny_dataset
from rffcurves.base.errors import InputError
from rffcurves.datasets import images as download
from rffcurves.datasets.images import read_images

IMAGES = "train-images-idx3-ubyte.gz"
LABELS = "train-labels-idx1-ubyte.gz"
LASTING = {
    "403": "answered 403",
    "404": "answered 404",
    "html": "web page",
    "altered": "checksum",
    "cut_unannounced": "cut short",
    "drip": "bytes a second",
    "endless": "larger than the published file",
}
# urllib3 retries these by itself.
BEFORE_THE_BODY = {
    "429": "answered 429",
    "503": "answered 503",
    "hang_up": "closed connection",
    "stall": "timed out",
}
BROKEN = {"cut": "cut short", "stall_midway": "stalled"}
TRANSIENT = BEFORE_THE_BODY | BROKEN


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
    files = tiny_dataset(monkeypatch, "mnist") | tiny_dataset(monkeypatch, "kannada-mnist")
    with serve_mirror(files) as mirror:
        yield mirror


def fetch(cache, mirrors, dataset="mnist"):
    return read_images(
        dataset, "train", "download", data_dir=None, cache_dir=cache, mirrors=mirrors
    )


def cached(cache):
    return {path.name: path.read_bytes() for path in cache.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "behaviour", ["ok", "encoded", "encoded_again", "recompressed", "unpacked", "redirect", "slow"]
)
@pytest.mark.slow
def test_the_file_is_cached_gzipped_once_however_it_is_served(mirror, tmp_path, behaviour):
    images = fetch(tmp_path, [mirror.url(behaviour)])
    assert images.images.tobytes() == gzip.decompress(mirror.files[IMAGES])[16:]
    assert {name: gzip.decompress(data) for name, data in cached(tmp_path).items()} == {
        name: gzip.decompress(mirror.files[name]) for name in (IMAGES, LABELS)
    }


@pytest.mark.parametrize("ending", ["", "/"])
def test_the_trailing_slash_is_optional(mirror, tmp_path, ending):
    fetch(tmp_path, [mirror.url("ok").rstrip("/") + ending])
    assert mirror.paths == [f"/ok/{IMAGES}", f"/ok/{LABELS}"]


def test_progress_is_shown_on_stderr(mirror, tmp_path, capsys):
    fetch(tmp_path, [mirror.url("ok")])
    output = capsys.readouterr()
    assert f"{IMAGES}: 100%" in output.err
    assert output.out == ""


@pytest.mark.parametrize(("fault", "reason"), (LASTING | TRANSIENT).items())
@pytest.mark.slow
def test_a_faulty_mirror_gives_way_to_the_next(mirror, tmp_path, capsys, fault, reason):
    fetch(tmp_path, [mirror.url(fault), mirror.url("ok")])
    assert mirror.served == [*[fault] * (3 if fault in BEFORE_THE_BODY else 1), "ok"] * 2
    assert cached(tmp_path) == {name: mirror.files[name] for name in (IMAGES, LABELS)}
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize("fault", TRANSIENT)
def test_a_transient_fault_is_retried(mirror, tmp_path, fault):
    fetch(tmp_path, [mirror.url(fault, "ok")])
    assert mirror.served == [fault, "ok"] * 2


@pytest.mark.parametrize("fault", LASTING)
@pytest.mark.slow
def test_a_lasting_fault_is_not_retried_and_leaves_no_file(mirror, tmp_path, fault):
    with pytest.raises(InputError, match=LASTING[fault]):
        fetch(tmp_path, [mirror.url(fault, "ok")])
    assert mirror.served == [fault]
    assert cached(tmp_path) == {}


def test_retries_back_off_and_end(mirror, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 1)
    monkeypatch.setattr(download.time, "sleep", pauses.append)
    with pytest.raises(InputError, match="503"):
        fetch(tmp_path, [mirror.url("503"), mirror.url("cut"), mirror.url("404")])
    assert mirror.served == ["503", "503", "503", "cut", "404", "cut", "cut"]
    assert pauses == [2]


def test_the_library_alone_gives_up_on_a_broken_transfer(mirror):
    """This is why we queue such a URL again ourselves."""
    with requests.Session() as session, pytest.raises(requests.RequestException):
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=Retry(5)))
        session.get(mirror.url("cut", "ok") + IMAGES, timeout=5)
    assert mirror.served == ["cut"]


def test_a_stalled_mirror_costs_well_under_a_minute():
    assert download.TRIES * download.TIMEOUT_SECONDS + 2 * download.BACKOFF_SECONDS < 40


def test_one_message_lists_all_that_was_tried_and_the_cure(mirror, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        reasons = {
            mirror.url("403"): "the server answered 403 Forbidden",
            mirror.url("cut"): "the transfer stalled or was cut short",
            f"http://127.0.0.1:{not_listening.getsockname()[1]}/": "the request failed ([Errno",
            "no-scheme/": "the request failed",
        }
        with pytest.raises(InputError) as caught:
            fetch(tmp_path, list(reasons))
    message = str(caught.value)
    for url, reason in reasons.items():
        assert message.count(f"{url}{IMAGES}: {reason}") == 1
    assert "data_dir=FOLDER" in message and "--config" not in message
    assert "disk" not in message


def test_mirrors_default_to_the_catalogue_but_an_empty_list_means_none(mirror, tmp_path):
    with pytest.raises(InputError, match=f"nowhere/{IMAGES}"):
        fetch(tmp_path, None)
    with pytest.raises(InputError, match="list of mirrors is empty"):
        fetch(tmp_path, [])


def test_a_full_disk_is_not_blamed_on_the_mirror(mirror, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match=r"Cannot write .*No space left"):
        fetch(tmp_path, [mirror.url("ok"), mirror.url("encoded")])
    assert mirror.served == ["ok"]
    assert cached(tmp_path) == {}


def test_the_cache_is_reused_and_is_a_valid_data_dir(mirror, tmp_path, capsys):
    first = fetch(tmp_path, [mirror.url("ok")])
    assert "damaged" not in capsys.readouterr().err
    assert (tmp_path / "mnist" / IMAGES).is_file()
    again = fetch(tmp_path, [mirror.url("ok")])
    local = read_images(
        "mnist", "train", "data_dir", data_dir=tmp_path, cache_dir=tmp_path / "unused", mirrors=[]
    )
    assert mirror.served == ["ok", "ok"]
    assert first.checksums == again.checksums == local.checksums
    assert (again.source, local.source) == ("download", "data_dir")


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:99] + bytes(9) + data[108:]],
    ids=["emptied", "cut", "overwritten"],
)
def test_a_damaged_cached_file_is_reported_and_downloaded_again(mirror, tmp_path, capsys, damage):
    fetch(tmp_path, [mirror.url("ok")])
    path = tmp_path / "mnist" / IMAGES
    path.write_bytes(damage(path.read_bytes()))
    fetch(tmp_path, [mirror.url("ok")])
    assert f"{path} is damaged" in capsys.readouterr().err
    assert mirror.paths[2:] == [f"/ok/{IMAGES}"]
    assert path.read_bytes() == mirror.files[IMAGES]


@pytest.mark.parametrize("behaviour", ["ok", "encoded", "encoded_again"])
def test_a_file_known_only_by_its_gzip_sum_is_cached_as_published(mirror, tmp_path, behaviour):
    first = fetch(tmp_path, [mirror.url("altered"), mirror.url(behaviour)], "kannada-mnist")
    assert mirror.served == ["altered", behaviour] * 2
    assert fetch(tmp_path, [], "kannada-mnist").checksums == first.checksums


@pytest.mark.slow
def test_the_real_files_download(full_data, tmp_path):
    files = {name: (full_data / "mnist" / name).read_bytes() for name in (IMAGES, LABELS)}
    with serve_mirror(files) as mirror:
        assert fetch(tmp_path, [mirror.url("encoded")]).images.shape == (60_000, 784)
    assert cached(tmp_path) == files
