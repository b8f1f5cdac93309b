"""A file past a limit of the reader is refused before it is loaded."""

import bz2
import gzip
import io
import lzma
import tracemalloc
from zipfile import ZipFile

import numpy as np
import pytest

from rffcurves.base.errors import InputError
from rffcurves.tables import files
from rffcurves.tables.read import check_columns, read_table
from workbooks import workbook, zipped

ROWS = b"a,y\n" + b"".join(b"%d.5,%d.25\n" % (row % 7, row) for row in range(9))


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "table").write_bytes(content)
        return tmp_path / "table"

    return save


@pytest.mark.parametrize(
    ("unit", "message"),
    [(b"1,2\n", "unpacks to more than the limit of 500 MB"), (b"long", "Line 11 is longer than")],
)
@pytest.mark.slow
def test_a_small_archive_of_endless_text_takes_little_memory(save, unit, message):
    path = save(gzip.compress(ROWS) + gzip.compress(unit * 2**18) * 480)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path, "y")
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "cure"),
    [(zipped({"a.csv": ROWS}), "Unpack it"), (workbook(one=ROWS.decode()), "as CSV")],
    ids=["zip", "xlsx"],
)
def test_the_limit_is_on_packed_files_alone(save, monkeypatch, content, cure):
    monkeypatch.setattr(files, "MOST_UNPACKED", 50)
    monkeypatch.setattr(files, "START", 20)
    with pytest.raises(InputError, match=f"unpacks to more than.*{cure}"):
        read_table(save(content), "y")
    assert len(read_table(save(ROWS), "y").y) == 9


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda text: zipped({"a.csv": text})])
@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_a_file_whose_start_is_under_a_line_is_still_checked(save, monkeypatch, pack, end):
    monkeypatch.setattr(files, "START", 100)
    names = ",".join(f"column {at}" for at in range(30)) + ",y"
    lines = [names, *(",".join([f"{row}.5"] * 31) for row in range(40))]
    path = save(pack(end.join(map(str.encode, lines))))
    assert check_columns(path, "y") == (30, 1)
    assert read_table(path, "y").y.tolist() == [row + 0.5 for row in range(40)]


def test_many_short_lines_count_towards_the_memory(save, monkeypatch):
    monkeypatch.setattr("rffcurves.tables.cells.available_memory", lambda: 1e8)
    with pytest.raises(InputError, match="does not fit in memory"):
        read_table(save(ROWS + b"1,2\n" * 10**6), "y")


def test_too_many_columns(save, tmp_path):
    with pytest.raises(InputError, match="100,001 columns, and the limit is 100,000"):
        read_table(save(b"1," * 100_000 + b"2\n"), "3")
    np.savez(tmp_path / "wide.npz", X=np.zeros((2, 1001, 1000), "u1"), y=[1, 2])
    with pytest.raises(InputError, match="limit is 1,000,000 columns"):
        read_table(tmp_path / "wide.npz", "y")


def test_a_stray_cell_far_from_the_table(save):
    book = ZipFile(io.BytesIO(workbook(one=ROWS.decode())))
    stray = b'<row r="900000"><c r="CA900000" s="1"><v>1</v></c></row></sheetData>'
    parts = {name: book.read(name).replace(b"</sheetData>", stray) for name in book.namelist()}
    with pytest.raises(InputError, match="900,000 rows and 79 columns"):
        read_table(save(zipped(parts)), "y")
    formatted = {name: part.replace(b'"1"><v>1</v></c>', b'"1"/>') for name, part in parts.items()}
    assert len(read_table(save(zipped(formatted)), "y").y) == 9


def test_a_huge_cell_is_named_briefly(save):
    with pytest.raises(InputError, match=r"'7{40}' \(line 11, column 'a'\) is not a number"):
        read_table(save(ROWS + b"7" * 10**6 + b",1\n"), "y")


@pytest.mark.parametrize(("module", "name"), [(lzma, "xz"), (bz2, "bzip2")])
def test_other_compressions_are_named(save, module, name):
    with pytest.raises(InputError, match=f"compressed with {name}. Unpack it"):
        read_table(save(module.compress(ROWS)), "y")
