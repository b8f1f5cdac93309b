"""Loading an image set from the shipped extract, the user's folder or a download.

All three hold IDX files, which are checked against the catalogue. Such a file is two zero bytes, a
type byte (0x08 for uint8), the number of dimensions, each dimension as a big-endian uint32, then
the values in row order. In the extract it is a matrix with a row for each image, in the order of
the published file: the label, then the 784 pixels.
"""

import gzip
import io
import re
import struct
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.errors import InputError
from rffcurves.base.files import atomic_write, user_path
from rffcurves.datasets.catalogue import DATASETS, EXTRACTS, PIXELS, IdxFile
from rffcurves.datasets.pools import ImageSet

FOLDER = Path(__file__).with_name("shipped")
IDX_MAGIC, GZIP_MAGIC = b"\x00\x00\x08", b"\x1f\x8b"
MAX_GZIP_LAYERS = 3
TRIES, BACKOFF_SECONDS, TIMEOUT_SECONDS = 3, 1.0, 10.0
MIN_BYTES_PER_SECOND = 2000


class BadFile(Exception):
    """Why a file cannot be used, as a clause. The caller knows the file's origin and the cure."""


class BrokenTransfer(BadFile):
    """A fault after the answer has begun, which urllib3's `Retry` does not cover."""


class Verified(NamedTuple):
    array: Array
    sha256: str
    gzipped: bytes | None
    """The file's innermost gzip layer, if it had one."""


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
        return ImageSet(*_read_extract(dataset, split), published, source)
    if source == "data_dir":
        assert data_dir is not None
        images, labels = (read_from_folder(data_dir, dataset, file) for file in files)
    else:
        mirrors = DATASETS[dataset].mirrors if mirrors is None else mirrors
        images, labels = (_cached(dataset, file, mirrors, cache_dir) for file in files)
    checksums = {files[0].name: images.sha256, files[1].name: labels.sha256}
    return ImageSet(images.array.reshape(len(labels.array), -1), labels.array, checksums, source)


def _read_extract(dataset: str, split: str) -> tuple[Array, Array]:
    entry = EXTRACTS[dataset, split]
    path, whole = FOLDER / entry.name, DATASETS[dataset].splits[split].class_counts
    shape = (sum(whole[label] for label in entry.classes), 1 + PIXELS)
    try:
        rows = _read_verified(path, IdxFile(path.name, shape, entry.sha256)).array
    except BadFile as reason:
        raise InputError(
            f"The shipped extract {path} is damaged: {reason}. Restore it from git or reinstall "
            "rffcurves. To do without it, set data_dir, or data_source: download."
        ) from reason
    return rows[:, 1:], rows[:, 0]


def write_extract(images: Array, labels: Array, dataset: str, split: str, path: str | Path) -> None:
    """Cut the extract from all the images of a split, and write it to `path`."""
    rows = np.isin(labels, EXTRACTS[dataset, split].classes)
    with atomic_write(path) as file:
        file.write(_gzipped_idx(np.column_stack([labels[rows], images[rows]])))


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
                return _read_verified(path, file)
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


def _cached(dataset: str, file: IdxFile, mirrors: Sequence[str], cache_dir: Path) -> Verified:
    """Read the cached file, or download it. It is cached only once verified, and gzipped once."""
    path = cache_dir / dataset / f"{file.name}.gz"
    try:
        return _read_verified(path, file)
    except BadFile as reason:
        if not isinstance(reason.__cause__, FileNotFoundError):
            print(f"The cached {path} is damaged: {reason}. Downloading it again.", file=sys.stderr)
    urls = list(dict.fromkeys(f"{mirror.rstrip('/')}/{path.name}" for mirror in mirrors))
    faults: dict[str, BadFile] = {}
    for url in urls:
        try:
            verified = verify(_download(url, _byte_limit(file)), file)
        except BadFile as fault:
            faults[url] = fault
            print(f"Cannot use {url}: {fault}.", file=sys.stderr)
            if isinstance(fault, BrokenTransfer) and urls.count(url) < TRIES:
                urls.append(url)
        else:
            with atomic_write(path) as output:
                output.write(verified.gzipped or _gzipped_idx(verified.array))
            return verified
    tried = "".join(f"\n  {url}: {fault}" for url, fault in faults.items())
    raise InputError(
        f"Cannot download {DATASETS[dataset].title}'s {file.name}.gz. "
        f"Tried:{tried or ' nothing, as the list of mirrors is empty.'}\n"
        f"Get the files of this set another way, put them in FOLDER/{dataset}/, and run again "
        "with data_dir=FOLDER. In the workflow, that needs data_source=auto, and you can also name "
        "other mirrors."
    )


def _download(url: str, limit: int) -> bytes:
    # Most runs download nothing, and need not wait for these.
    import requests
    from urllib3 import Retry, exceptions

    retry = Retry(
        TRIES - 1,
        other=0,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        backoff_factor=BACKOFF_SECONDS,
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            session.headers["Accept-Encoding"] = "identity"
            with session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
                if response.status_code != 200:
                    raise BadFile(f"the server answered {response.status_code} {response.reason}")
                return _read_body(response.raw, url.rpartition("/")[2], limit)
    except (requests.RequestException, ValueError) as error:
        cause: BaseException = error
        # The system's short message is wrapped in several long ones.
        while inner := cause.__cause__ or cause.__context__:
            cause = inner
        raise BadFile(f"the request failed ({cause})") from error
    except exceptions.HTTPError as error:
        raise BrokenTransfer("the transfer stalled or was cut short") from error


def _read_body(stream: Any, name: str, limit: int) -> bytes:
    from tqdm import tqdm

    body = bytearray()
    checked_at, checked_size = time.monotonic(), 0
    with tqdm(desc=name, total=stream.length_remaining, unit="B", unit_scale=True) as progress:
        # read1 returns whatever has arrived, so a trickle cannot keep us from the checks below.
        # Content-Encoding is left undecoded: `verify` unpacks gzip, within a bound.
        while chunk := stream.read1(2**16, decode_content=False):
            body += chunk
            progress.update(len(chunk))
            if len(body) > limit:
                raise BadFile("it is larger than the published file")
            if (elapsed := time.monotonic() - checked_at) > TIMEOUT_SECONDS:
                if len(body) - checked_size < MIN_BYTES_PER_SECOND * elapsed:
                    raise BadFile(f"the server sent under {MIN_BYTES_PER_SECOND:,} bytes a second")
                checked_at, checked_size = time.monotonic(), len(body)
    return bytes(body)


def _read_verified(path: Path, expected: IdxFile) -> Verified:
    try:
        with path.open("rb") as file:
            data = file.read(_byte_limit(expected) + 1)
    except OSError as error:
        raise BadFile(f"it cannot be read ({error.strerror})") from error
    return verify(data, expected)


def verify(data: bytes, expected: IdxFile) -> Verified:
    """Unpack `data` as often as it was gzipped. Raise BadFile unless it is the expected file."""
    content, gzipped = _unpack(data, _byte_limit(expected))
    array = decode_idx(content)
    checksum = sha256(content).hexdigest()
    is_published_gzip = gzipped is not None and sha256(gzipped).hexdigest() == expected.gzip_sha256
    if checksum != expected.sha256 and not is_published_gzip:
        raise BadFile(_explain_mismatch(checksum, expected))
    if array.shape != expected.shape:
        raise BadFile(f"its shape is {array.shape}, not {expected.shape}")
    return Verified(array, checksum, gzipped)


def _unpack(data: bytes, limit: int) -> tuple[bytes, bytes | None]:
    gzipped = None
    for _ in range(MAX_GZIP_LAYERS):
        if len(data) > limit or not data.startswith(GZIP_MAGIC):
            break
        gzipped = data
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(gzipped)) as file:
                data = file.read(limit + 1)
        except EOFError as error:
            raise BadFile("it is cut short") from error
        except (gzip.BadGzipFile, zlib.error) as error:
            raise BadFile("its compressed data are damaged") from error
    if len(data) > limit:
        raise BadFile("it is larger than the published file")
    return data, gzipped


def _explain_mismatch(checksum: str, expected: IdxFile) -> str:
    # MNIST and Fashion-MNIST share their file names, so they are easily mixed up.
    for dataset in DATASETS.values():
        for split in dataset.splits.values():
            for file in split.files:
                if file.sha256 == checksum:
                    return f"it is {dataset.title}'s {file.name}"
    if expected.sha256 is None:
        return (
            "it is not the publisher's own .gz, the only form of this file whose checksum is "
            "known, so do not unpack or recompress it"
        )
    return f"its content has the checksum {checksum[:12]}..., not {expected.sha256[:12]}..."


def _byte_limit(expected: IdxFile) -> int:
    """Return the most bytes that `expected` can take, with room for gzip's overhead."""
    return expected.size + expected.size // 100 + 2**16


def decode_idx(data: bytes) -> Array:
    """Return the array as a view of `data`, so that a false header cannot exhaust the memory."""
    if not data:
        raise BadFile("it is empty")
    if data[:100].lstrip().startswith(b"<"):
        raise BadFile("it is a web page, not an IDX file")
    if len(data) < 4 or not data.startswith(IDX_MAGIC) or not 1 <= data[3] <= 3:
        raise BadFile("it is not an IDX file of images or labels")
    start = 4 + 4 * data[3]
    if len(data) < start:
        raise BadFile("its header is cut short")
    shape = struct.unpack(f">{data[3]}I", data[4:start])
    if prod(shape) != len(data) - start:
        raise BadFile(
            f"its header promises {prod(shape):,} values, but it holds {len(data) - start:,}"
        )
    if 0 in shape:
        raise BadFile("it holds no values")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


def encode_idx(array: Array) -> bytes:
    return IDX_MAGIC + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape) + array.tobytes()


def _gzipped_idx(array: Array) -> bytes:
    return gzip.compress(encode_idx(array), compresslevel=6, mtime=0)
