"""Text files, saved in many ways, give the numbers of the clean file."""

import csv
import gzip
import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rffcurves.base.errors import InputError
from rffcurves.tables.options import Reading
from rffcurves.tables.read import read_cells, read_columns, read_table
from workbooks import workbook, zipped

CLEAN = "âge,size,price\n31,-1.75,1200.5\n45,0.5,80\n28,2,13.25\n"
BODY = CLEAN.split("\n", 1)[1]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
X = [[31, -1.75], [45, 0.5], [28, 2]]
Y = [1200.5, 80, 13.25]


@pytest.fixture
def read(tmp_path):
    def read(content, target="price", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, target, **options)

    return read


def with_first_column(*cells):
    return "".join(f"{a}{b}\n" for a, b in zip(cells, CLEAN.splitlines(), strict=True))


# Each way of saving, and a part of the note that it must cause.
SAVED = {
    "clean": (CLEAN, None),
    "tabs": (CLEAN.replace(",", "\t"), None),
    "pipes": (CLEAN.replace(",", "|"), "'|'"),
    "colons": (CLEAN.replace(",", ":"), "':'"),
    "aligned": (CLEAN.replace(",", "   "), "' '"),
    "spaces": (CLEAN.replace(",", " , "), None),
    "decimal commas": (GERMAN, "comma as the decimal mark"),
    "decimal commas and tabs": (GERMAN.replace(";", "\t"), "comma as the decimal mark"),
    "thousands points": (GERMAN.replace("1200", "1.200"), "thousands"),
    "thousands spaces": (GERMAN.replace("1200", "1\u202f200"), "thousands"),
    "thousands commas": (CLEAN.replace("1200.5", '"1,200.5"'), "thousands"),
    "thousands apostrophes": (CLEAN.replace("1200", "1’200"), "thousands"),
    "typography": (CLEAN.replace("-", "−").replace("80", "\u00a080"), None),
    "bom": (CLEAN.encode("utf-8-sig"), None),
    "utf-16": (CLEAN.encode("utf-16"), "utf-16"),
    "utf-16-be": (("\ufeff" + CLEAN).encode("utf-16-be"), "utf-16"),
    "utf-16-le, unmarked": (CLEAN.encode("utf-16-le"), "utf-16-le"),
    "utf-16-be, unmarked": (CLEAN.encode("utf-16-be"), "utf-16-be"),
    "gzip": (gzip.compress(GERMAN.encode("cp1252")), "cp1252"),
    "zip": (zipped({"README.txt": "", "__MACOSX/._a.csv": "", "in/a.csv": CLEAN}), "'in/a.csv'"),
    "workbook": (workbook(Data=CLEAN), None),
    "second sheet": (workbook(Notes="Made in May", Data="Houses\n\n" + CLEAN), "sheet 'Data'"),
    "pounds": ('âge,size,price\n31,-1.75,"£1,200.50"\n45,0.5,£80\n28,2,13.25', "'£' in 'price'"),
    "euros": (GERMAN.replace("5\n", "5 €\n").replace("80", "80 €"), "'€'"),
    "percent": ("âge,size,price\n31,-1.75%,1200.5\n45,0.5 %,80\n28,2%,13.25", "'%' in 'size'"),
    "kilograms": ("âge,size,price\n31,-1.75 kg,1200.5\n45,0.5kg,80\n28,2 kg,13.25", "'kg'"),
    "accounting": (CLEAN.replace("-1.75", "(1.75)"), None),
    "trailing minus": (CLEAN.replace("-1.75", "1.75-"), None),
    "footer": (CLEAN + "\nSource: a survey\n", "line 6, a footer"),
    "padded footer": (GERMAN + "Source: a survey;;\n", "line 5, a footer"),
    "row with no target": (CLEAN + "50,1,\n", "no target: line 5"),
    "names": (with_first_column("who,", "Al\0,", "#1 fan,", "Average,"), "names or free text"),
    "dates": (with_first_column("on,", "1.2.2024,", "1.2.2024,", "3 Mar 2024,"), "holds dates"),
    "cp1252": (CLEAN.encode("cp1252"), "cp1252"),
    "decomposed accent": (CLEAN.replace("â", "a\u0302"), None),
    "crlf": (CLEAN.replace("\n", "\r\n"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "cr, with lf in a cell": (CLEAN.replace("\n", "\r").replace("size", '"size\n"'), None),
    "sep line": ("sep=;\n" + GERMAN, "line 1"),
    "title": ("Houses, by price\n\n" + CLEAN, "line 1, above the header on line 3"),
    "title that is the target": ("Price,,\n,,\n" + CLEAN, "line 1"),
    "export details": ("Target,price,\nRows,3,\n" + CLEAN, "lines 1, 2"),
    "long preamble": ("Made by a logger\n" * 80 + CLEAN, "and 74 more"),
    "group names": ("in,in,out\n" + CLEAN, "line 1"),
    "comments": ("# age, size, price\n" + CLEAN + "#1,2,3\n", "line 6"),
    "savetxt": ("# " + CLEAN, None),
    "savetxt with spaces": ("# " + CLEAN.replace(",", " "), "' '"),
    "units": (CLEAN.replace("price\n", "price\nyears,m2,EUR\n"), "line 2"),
    "empty rows": (CLEAN.replace("80\n", "80\n\n  \n") + ",,\n", "lines 4, 5, 7"),
    "empty columns": (CLEAN.replace("\n", ",,\n"), "column 5, which is empty"),
    "delimiter after the data only": ("âge,size,price\n" + BODY.replace("\n", ",\n"), None),
    "empty first column": (with_first_column(",", ",", ",", ","), "column 1, which is empty"),
    "quoted lines": ("".join(f'"{line}"\n' for line in CLEAN.splitlines()), "whole line"),
    "single quotes": ("'âge','size','price'\n" + BODY, None),
    "pandas index": (with_first_column(",", "7,", "0,", "7,"), "saved index"),
    "index saved twice": (with_first_column(",Unnamed: 0,", "0,5,", "1,2,", "2,9,"), "column 2"),
    "R row names": (with_first_column("", '"Fiat",', '"Audi",', '"Kia",'), "saved index"),
    "id": (with_first_column("ID,", "3,", "1,", "2,"), "'ID'"),
    "number sign": (with_first_column("#,", "1,", "2,", "3,"), "'#'"),
}


@pytest.mark.parametrize(("content", "note"), SAVED.values(), ids=SAVED)
def test_gives_the_clean_table_and_says_what_it_did(read, content, note):
    table = read(content, " PRICE ")
    assert (table.X.tolist(), table.y.tolist()) == (X, Y)
    assert (table.feature_names, table.target_name) == (("âge", "size"), "price")
    assert table.labels is None
    assert note in " ".join(table.notes) if note else table.notes == ()


@pytest.mark.parametrize(
    ("names", "encoding"),
    [("цена,возраст", "cp1251"), ("価格,年齢", "cp932")],
)
def test_other_encodings_need_the_option_and_the_user_is_told(read, names, encoding):
    content = f"{names},price\n{BODY}".encode(encoding)
    assert read(content, encoding=encoding).feature_names == tuple(names.split(","))
    try:
        told = " ".join(read(content).notes)
    except InputError as error:
        told = str(error)
    assert "--encoding" in told


def test_an_accent_far_down_a_file_decides_its_encoding(read):
    table = read(("a,price\n" + "1,rose\n" * 50_000 + "2,rosé\n").encode("cp1252"))
    assert table.labels == ("rose", "rosé")


def test_options_override_detection(read):
    content = "a\tb\tc\nż\tb\ty\n1,234\t2\t3\n".encode("cp1250")
    table = read(content, "y", delimiter="\\t", decimal=",", encoding="cp1250", header_row=2)
    assert (table.feature_names, table.X.tolist()) == (("ż", "b"), [[1.234, 2]])


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("x;price\n1,234;1\n", ",", 1.234),
        ("x;price\n1,234;1\n", ".", 1234),
        ("x;price\n1.234;1\n", ",", 1234),
        ("x;price\n1,234;0,125\n", None, 1.234),
        ("x;price\n1.234;1,5\n", None, 1234),
        ("x,price\n1.234,1\n", None, 1.234),
        ('x,price\n"1,234",1.5\n', None, 1234),
        ('x,price\n"12,34,567",1\n', None, 1234567),
        ('x,price\n"1,5",1\n', None, 1.5),
    ],
)
def test_decimal_mark(read, content, decimal, expected):
    assert read(content, decimal=decimal).X.tolist() == [[expected]]


@pytest.mark.parametrize("options", [{}, {"header_row": 0}])
def test_no_header(read, options):
    table = read(GERMAN.split("\n", 1)[1], "3", **options)
    assert (table.X.tolist(), table.y.tolist(), table.feature_names) == (X, Y, ("1", "2"))


@pytest.mark.parametrize("header", ["400,410,420,price", "0,1,2,3", "a,b,c,2024", "# of a,b,c,y"])
def test_names_may_look_like_numbers_or_comments(read, header):
    *names, target = header.split(",")
    table = read(f"{header}\n5,6,7,8\n9,8,7,6\n", target)
    assert (table.feature_names, table.y.tolist()) == (tuple(names), [8, 6])


def test_names_that_differ_in_case_are_two_columns(read):
    table = read("t,T\n1,2\n3,4\n", "T")
    assert (table.feature_names, table.y.tolist()) == (("t",), [2, 4])


def test_labels(read):
    table = read("x,spam\n1,spam\n2,Ham\n3,SPAM \n4,spam\n", "spam")
    assert (table.y.tolist(), table.labels) == ([1, -1, 1, 1], ("Ham", "spam"))
    assert "Took 'spam', 'SPAM ' as one label." in table.notes


@pytest.mark.parametrize("labels", [("FALSE", "TRUE"), ("None", "Severe"), ("average", "good")])
def test_labels_that_look_like_something_else(read, labels):
    table = read(f"x,y\n1,{labels[1]}\n2,{labels[1]}\n5,{labels[0]}\n", "y")
    assert (table.y.tolist(), table.labels) == ([1, 1, -1], labels)


def test_two_numbers_stay_numbers_and_truth_values_become_them(read):
    table = read("x,y\nTRUE,2\nfalse,4\n", "y")
    assert (table.X.tolist(), table.y.tolist(), table.labels) == ([[1], [0]], [2, 4], None)


def test_dropped_columns_may_hold_anything(read):
    content = with_first_column("Note,", '"a, ""b""\n\n# c",', "NA,", '"1,5",')
    table = read(content, drop=["note"])
    assert (table.X.tolist(), table.notes) == (X, ("Dropped 'Note', as asked.",))


def test_an_id_that_does_not_count_rows_is_kept_with_a_note(read):
    table = read(with_first_column("id,", "17,", "4,", "9,"))
    assert table.X[:, 0].tolist() == [17, 4, 9]
    assert "--drop id" in table.notes[0]


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=3),
    marks=st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Données, 2024", "# a; b; c"]),
    index=st.booleans(),
    labelled=st.booleans(),
)
def test_round_trip(tmp_path_factory, rows, marks, encoding, end, quoting, title, index, labelled):
    # The last row settles the decimal mark, which 1,234 alone would not.
    frame = pd.DataFrame([*rows, (0.5, -2.0)], columns=["größe", "width, cm"])
    y = np.array([1.0] * len(rows) + [-1.0])
    frame["y"] = np.where(y > 0, "oui", "non") if labelled else y
    text = io.StringIO(newline="")
    text.write(title and title + end)
    frame.to_csv(
        text, sep=marks[0], decimal=marks[1], lineterminator=end, quoting=quoting, index=index
    )
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    table = read_table(path, "y")
    assert table.X.tolist() == [*map(list, rows), [0.5, -2.0]]
    assert table.y.tolist() == y.tolist()
    assert table.feature_names == ("größe", "width, cm")


def test_a_refusal_says_how_the_text_was_decoded(read):
    with pytest.raises(InputError, match="--encoding"):
        read(f"年齢,価格\n{BODY}".encode("cp932"), "価格")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_read(pack):
    source, sink = os.pipe()
    with os.fdopen(sink, "wb") as file:
        file.write(pack(CLEAN.encode()))
    with os.fdopen(source):
        assert read_table(f"/dev/fd/{source}", "price").X.tolist() == X


def test_named_columns_come_on_the_rows_with_a_target_even_if_dropped(tmp_path):
    (path := tmp_path / "a.csv").write_text("On;n;y\n1.2.2024;1,5;1\n2.2.2024;2;\n3.2.2024;;3\n")
    on, n = read_columns(path, "y", Reading(drop=("on",)), ["on", "n"])
    assert (on.name, on.tolist()) == ("On", ["1.2.2024", "3.2.2024"])
    np.testing.assert_array_equal(n, [1.5, np.nan])


def test_cells_as_written_keep_their_lines_and_a_named_word(tmp_path):
    (path := tmp_path / "a.csv").write_text("Title\n;Code;A;\n0; 01 ;0,5;\n\n1;x;Best;\n")
    cells = read_cells(path, ["a", "absent"], ["code"], {"a": {"best": "best"}})
    assert cells.to_dict("index") == {3: {"code": "01", "a": 0.5}, 5: {"code": "x", "a": "best"}}
    assert cells.attrs["header_line"] == 2
