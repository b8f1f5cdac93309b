import gzip
import struct
import tracemalloc
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rffcurves.datasets.catalogue import IdxFile
from rffcurves.datasets.images import BadFile, decode_idx, encode_idx, verify

CONTENT = b"\0\0\x08\x02" + b"\0\0\0\x02" + b"\0\0\0\x03" + bytes([1, 2, 3, 4, 5, 255])
FILE = IdxFile("file", (2, 3), sha256(CONTENT).hexdigest())
PACKED = gzip.compress(CONTENT, mtime=0)


def test_the_layout_is_big_endian_and_in_row_order():
    assert decode_idx(CONTENT).tolist() == [[1, 2, 3], [4, 5, 255]]


@given(arrays(np.uint8, array_shapes(max_dims=3, max_side=9)), st.integers(0, 3))
def test_round_trip_through_layers_of_gzip(array, layers):
    data = encode_idx(array)
    file = IdxFile("file", array.shape, sha256(data).hexdigest())
    assert file.size == len(data)
    for _ in range(layers):
        data = gzip.compress(data)
    np.testing.assert_array_equal(verify(data, file).array, array, strict=True)


@pytest.mark.parametrize("whole", [CONTENT, PACKED], ids=["plain", "gzipped"])
def test_every_truncation_is_refused(whole):
    for length in range(len(whole)):
        with pytest.raises(BadFile):
            verify(whole[:length], FILE)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"\n<html>", "web page"),
        (b"label,pixel1", "not an IDX file"),
        (b"\0\0\x0d" + CONTENT[3:], "not an IDX file"),
        (CONTENT[:6], "header is cut short"),
        (CONTENT + b"\0", "promises 6 values, but it holds 7"),
        (b"\0\0\x08\x03" + bytes(4) + b"\xff" * 8, "no values"),
        (CONTENT[:-1] + b"\0", "checksum"),
        (PACKED[:-8] + bytes(8), "damaged"),
        (PACKED[:10] + b"\xff" * 20, "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_reason(data, reason):
    with pytest.raises(BadFile, match=reason):
        verify(data, FILE)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\0\0\x08\x03" + struct.pack(">3I", 10**6, 28, 28), "promises 784,000,000 values"),
        (gzip.compress(CONTENT + bytes(5 * 10**6), 1), "larger than the published file"),
    ],
    ids=["header", "gzip"],
)
def test_a_file_that_would_be_huge_is_refused_before_allocating(data, reason):
    tracemalloc.start()
    try:
        with pytest.raises(BadFile, match=reason):
            verify(data, FILE)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_a_file_known_only_by_its_gzip_sum_needs_that_very_gzip():
    file = IdxFile("file", (2, 3), gzip_sha256=sha256(PACKED).hexdigest())
    assert verify(PACKED, file).sha256 == FILE.sha256
    assert verify(gzip.compress(PACKED), file).gzipped == PACKED
    for other in (CONTENT, gzip.compress(CONTENT, mtime=1)):
        with pytest.raises(BadFile, match="do not unpack or recompress"):
            verify(other, file)
