"""Ordinary tables: categories, gaps, classes, and columns that deserve a word."""

import gzip

import numpy as np
import pandas as pd
import pytest

from rffcurves.base.arrays import Targets
from rffcurves.base.errors import InputError
from rffcurves.tables.coding import MOST_CATEGORIES, preprocessor
from rffcurves.tables.read import check_columns, read_table

rng = np.random.default_rng(0)
A, B, NOISE = rng.normal(size=(3, 200))


@pytest.fixture
def read(tmp_path):
    def read(content, target="y", **options):
        path = tmp_path / "data.csv"
        text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
        path.write_text(text, encoding="utf-8")
        table = read_table(path, target, **options)
        assert check_columns(path, target, **options)[0] >= table.X.shape[1]
        return table

    return read


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "?", " ? ", "#N/A", "#DIV/0!", "null"])
def test_gaps_and_categories(read, gap):
    table = read(f"town,a,y\nRome,1,1\nOslo,{gap},2\n rome,2,3\n{gap},9,4\nRome,5,{gap}\n")
    assert table.feature_names == ("a", "town_Oslo", "town_Rome", "town_nan")
    assert table.X.tolist() == [[1, 0, 1, 0], [2, 1, 0, 0], [2, 0, 1, 0], [9, 0, 0, 1]]
    assert table.y.tolist() == [1, 2, 3, 4]
    assert table.frame.isna().sum().to_dict() == {"town": 1, "a": 1}
    for part in ("no target: line 6", "1 missing values in 'a'", "Coded 'town'", "of its own"):
        assert part in " ".join(table.notes)


def test_the_preprocessor_learns_from_the_training_rows_alone(read):
    frame = read("t,a,y\nu,1,1\nv,3,2\nu,,3\nw,100,4\nw,,5\n").frame
    fitted = preprocessor(frame).fit(frame[:3])
    assert fitted.transform(frame[3:]).tolist() == [[100, 0, 0], [2, 0, 0]]


def test_a_category_may_share_its_name_with_a_column(read):
    assert read("t_u,t,y\n1,u,1\n2,u,2\n3,v,3\n").feature_names == ("t_u", "t_u", "t_v")


def test_rare_categories_share_a_column(read):
    table = read({"t": [f"kind {row % 80}x" for row in range(200)], "y": A})
    assert table.X.shape[1] == MOST_CATEGORIES
    assert np.all(table.X.sum(axis=1) == 1)


@pytest.mark.parametrize(
    "cells",
    [
        ["#FF0000", "#00FF00", "red"],
        ["#ml", "#ai", "#ml"],
        ["0", "1", "2", "3+"],
        ["1st", "2nd"],
        ["4WD", "4WD", "FWD"],
        ["0", "0", "0", "a", "b"],
    ],
)
def test_categories_that_look_like_something_else(read, cells):
    table = read({"t": cells * 6, "y": A[: 6 * len(cells)]})
    assert table.frame["t"].tolist() == cells * 6


def test_a_lone_category_named_average_is_data(read):
    table = read("t,a,y\nGood,1,2\nPoor,3,4\nGood,2,7\nPoor,2,1\nAverage,9,3\n")
    assert table.y.tolist() == [2, 4, 7, 1, 3]


def test_ticket_numbers_are_left_out(read):
    tickets = [f"PC {row}" if row % 4 == 0 else str(7 * row) for row in range(200)]
    assert read({"ticket": tickets, "a": A, "y": B}).feature_names == ("a",)


def test_spaces_then_a_tab_and_quoted_names_with_no_header(read):
    lines = ['1.5   8   30.\t"old \'van"', '2.5   ?   40.\t"new car 2"', '3.0   4   50.\t"cab"']
    table = read("\n".join(lines), "1")
    assert (table.X.tolist(), table.y.tolist()) == ([[8, 30], [6, 40], [4, 50]], [1.5, 2.5, 3])


@pytest.mark.parametrize("labels", [["cat", "Dog", "cat"], ["eel", "cat", "Dog", "cat"]])
def test_labels_are_coded_as_those_of_an_array(read, labels):
    table, expected = read({"a": A[: len(labels)], "y": labels}), Targets.from_labels(labels)
    assert table.labels == table.targets.classes == expected.classes
    assert table.labels[:2] == ("cat", "Dog")
    assert np.array_equal(table.targets.values, expected.values)


def test_the_task_decides_what_numbers_are(read):
    data = {"a": A, "y": np.arange(200) % 3}
    assert read(data).labels is None
    assert "--task classification" in read(data).notes[0]
    assert read(data, task="regression").notes == ()
    table = read(data, task="classification")
    assert (table.labels, table.y[:3].tolist()) == ((0, 1, 2), np.eye(3).tolist())
    signs = {"a": A, "y": np.sign(B)}
    assert read(signs).targets.classes == (-1, 1)
    assert read(signs, task="regression").targets.classes == ()


def test_two_amounts_stay_labels_unless_the_task_is_regression(read):
    content = "a,y\n1,0%\n2,100%\n3,0%\n"
    assert read(content).labels == ("0%", "100%")
    assert read(content, task="regression").y.tolist() == [0, 100, 0]


def test_a_counter_is_kept_with_a_note(read):
    table = read({"instant": range(1, 201), "y": A})
    assert table.X[:, 0].tolist() == list(range(1, 201))
    assert "count the rows" in table.notes[0]


def test_numbers_far_down_are_read_like_those_at_the_top(read):
    start = "a;y\n" + "1;2\n" * 500
    assert read(start + "1.234;0,5\n").X[-1, 0] == 1234
    with pytest.raises(InputError, match="ambiguous"):
        read(start + "1.234;5\n")


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        ({"y": A + B}, "'a', 'b'"),
        ({"y": np.exp(A)}, "'a'"),
        ({"y": np.where(B > 0.2, "up", "down")}, "'b'"),
        ({"y": 1 * (A * B > 0), "alive": np.where(A * B > 0, "yes", "no")}, "'alive'"),
        ({"y": A + B + 0.05 * rng.normal(size=200)}, None),
        ({"y": np.where(A + NOISE > 0, "up", "down"), "t": np.where(A > 0, "u", "v")}, None),
    ],
)
def test_warns_of_columns_that_give_the_target_away(read, columns, named):
    warnings = read({"a": A, "b": B, "noise": NOISE, **columns}).warnings
    assert [text.split(" from ")[1].split(" alone")[0] for text in warnings] == [named] * bool(
        named
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_checking_columns_reads_only_the_start(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr("rffcurves.tables.files.START", 2**14)
    text = "größe,t,y\n" + f'1.5,"{"é" * 50}\n{"€" * 50}",2\n' * 3000
    # The end is cut off, so that reading all of it would fail.
    (path := tmp_path / "long.csv.gz").write_bytes(gzip.compress(text.encode(encoding), 1)[:-20])
    assert check_columns(path, "y") == (1 + MOST_CATEGORIES, 1)
    assert check_columns(path, "größe", drop=["t"]) == (1, 1)
    with pytest.raises(InputError, match="Did you mean 'größe'"):
        check_columns(path, "y", drop=["gröse"])
    with pytest.raises(InputError, match="cut short"):
        read_table(path, "y")
