"""A paper's points are read like any user's table, and keep their line numbers."""

import numpy as np
import pytest

from rffcurves.base.errors import InputError
from rffcurves.pipeline.points import read_points
from workbooks import workbook

CLEAN = (
    "quantity,source,penalty,value,remark\ntest_mse,theory,1e-3,0.25,07\ntrain_mse,theory,,1.5,\n"
)
SAVED = {
    "clean": (CLEAN, 1, [2, 3]),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), 1, [2, 3]),
    "tabs and capitals": (CLEAN.replace(",", " \t").replace("value", "Value"), 1, [2, 3]),
    "title and empty rows": ("Figure 2, left\n\n" + CLEAN.replace("07\n", "07\n,,,,\n"), 3, [4, 6]),
    "index": ("," + CLEAN.replace("\ntest", "\n0,test").replace("\ntrain", "\n1,train"), 1, [2, 3]),
    "empty columns": (CLEAN.replace("\n", ",,\r\n"), 1, [2, 3]),
    "utf-16": (CLEAN.encode("utf-16"), 1, [2, 3]),
    "workbook": (workbook(About="Our points", Points="\n" + CLEAN), 2, [3, 4]),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "points.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_points(path, ["value", "penalty", "draws"], ["quantity", "source"])

    return read


@pytest.mark.parametrize(("content", "header", "lines"), SAVED.values(), ids=SAVED)
def test_gives_the_clean_points_by_line(read, content, header, lines):
    points = read(content)
    assert (points.attrs["header_line"], list(points.index)) == (header, lines)
    assert list(points) == ["quantity", "source", "penalty", "value", "remark"]
    np.testing.assert_equal(points[["penalty", "value"]].to_numpy(), [[1e-3, 0.25], [np.nan, 1.5]])
    assert points[["quantity", "remark"]].to_numpy().tolist() == [
        ["test_mse", "07"],
        ["train_mse", ""],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("quantity,value\ntest_mse,low\ntest_mse,2\n", "'low' .line 2, column 'value'"),
        ("quantity,value\ntest_mse,1\ntest_mse,15%\n", "'15%' .line 3, column 'value'"),
        ("quantity,value,Value\ntest_mse,1,2\n", "Columns 2, 3 are all named 'value'"),
        ("quantity;value\ntest_mse;1,234\n", "line 2.* ambiguous.*UTF-8 CSV"),
        ("quantity,value\ntest_mse,1\ntest_mse,1,5\n", "line 3 has 3.*UTF-8 CSV"),
        ("1,2\n3,4\n", "No line names a column 'quantity'. Save"),
        ("", "empty"),
    ],
)
def test_a_refusal_names_the_place_and_offers_no_option(read, content, message):
    with pytest.raises(InputError, match=f"points.csv: .*{message}") as caught:
        read(content)
    assert " --" not in str(caught.value)
