"""IDX files of bytes, plain or gzipped, checked against the catalogue.

An IDX file is two zero bytes, a type byte (0x08 for uint8), the number of dimensions, each
dimension as a big-endian uint32, then the values in row order.
"""

import gzip
import io
import struct
import zlib
from dataclasses import dataclass
from hashlib import sha256
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.catalogue import DATASETS, IdxFile

IDX_MAGIC = b"\x00\x00\x08"
GZIP_MAGIC = b"\x1f\x8b"
MAX_GZIP_LAYERS = 3


class BadFile(Exception):
    """Why a file cannot be used, as a clause. The caller knows the file's origin and the cure."""


@dataclass(frozen=True, eq=False)
class Verified:
    """A file that passed its checks. `gzipped` is its innermost gzip layer, if it had one."""

    array: NDArray[np.uint8]
    sha256: str
    gzipped: bytes | None


def encode_idx(array: NDArray[np.uint8]) -> bytes:
    return IDX_MAGIC + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape) + array.tobytes()


def decode_idx(data: bytes) -> NDArray[np.uint8]:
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


def compress(data: bytes) -> bytes:
    """Gzip `data` with no time, name or operating system in the header."""
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=6, mtime=0) as file:
        file.write(data)
    return buffer.getvalue()


def byte_limit(expected: IdxFile) -> int:
    """Return the most bytes that `expected` can take, with room for gzip's overhead."""
    return expected.size + expected.size // 100 + 2**16


def read_verified(path: Path, expected: IdxFile) -> Verified:
    try:
        with path.open("rb") as file:
            data = file.read(byte_limit(expected) + 1)
    except OSError as error:
        raise BadFile(f"it cannot be read ({error.strerror})") from error
    return verify(data, expected)


def verify(data: bytes, expected: IdxFile) -> Verified:
    """Unpack `data` as often as it was gzipped. Raise BadFile unless it is the expected file."""
    content, gzipped = _unpack(data, byte_limit(expected))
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
