"""A file that cannot be read gets a message with the place and the cure."""

import gzip

import pytest

from rffcurves.base.errors import InputError
from rffcurves.tables.read import read_table

GOOD = "a,b,y\n1,2,3\n4,5,6\n"

# The content, the options, and the parts that the message must have.
REFUSED = {
    "infinity": (GOOD + "-inf,8,9\n", {}, ["infinite", "line 4, column 'a'", "--drop a"]),
    "no target at all": ("a,y\n1,\n2,NA\n", {}, ["missing in every row"]),
    "line after a quoted break": ('n,a,y\n"u\nv",1,2\nw,x,3\n', {"drop": ["n"]}, ["line 4"]),
    "all bad columns at once": (GOOD + "1,2,3\nx,z,3\n", {}, ["column 'a'", "column 'b'"]),
    "word far down": (GOOD + "1,2,3\n" * 500 + "1,oops,3\n", {}, ["'oops' (line 504"]),
    "frequent word": (GOOD + "1,2,3\n1,n.d.,3\n" * 20, {}, ["'n.d.' (line 5"]),
    "zero byte in a number": (GOOD + "1\x002,8,9\n" + "1,2,3\n" * 30, {}, ["line 4, column 'a'"]),
    "word among truth values": ("a,y\nTRUE,1\nFALSE,2\nmaybe,3\n", {}, ["'maybe' (line 4"]),
    "two currencies": ("a,y\n$1,1\n$2,2\n€3,3\n", {}, ["'€3' (line 4", "another unit"]),
    "bare number among percentages": ("a,y\n1%,1\n2%,2\n0.03,3\n", {}, ["'0.03' (line 4"]),
    "text for a regression": ("a,y\n1,u\n2,v\n", {"task": "regression"}, ["holds text", "--task"]),
    "unknown task": (GOOD, {"task": "ranking"}, ["'ranking'"]),
    "a class for each row": (
        "a,y\n" + "".join(f"1,{row}.5\n" for row in range(30)),
        {"task": "classification"},
        ["30 different values"],
    ),
    "overflow": (GOOD + "1e999,8,9\n", {}, ["'1e999'", "line 4", "too large"]),
    "word among numbers": (GOOD + "7,about 8,9\n", {}, ["'about 8'", "line 4, column 'b'"]),
    "word in the target": (GOOD + "7,8,n.d.\n", {}, ["'n.d.'", "line 4", "not a number"]),
    "underscore": (GOOD + "1_0,8,9\n", {}, ["'1_0'"]),
    "superscript": (GOOD + "10²,8,9\n", {}, ["'10²'"]),
    "only names": ("town,y\nRome,1\nOslo,2\n", {}, ["no feature", "Left out 'town'"]),
    "one label": ("a,y\n1,u\n2,u\n", {}, ["in every row"]),
    "short row": (GOOD + "7,8\n1,1,1\n", {}, ["3 columns", "line 4 has 2"]),
    "long row": (GOOD + "7,8,9,5\n", {}, ["3 columns", "line 4 has 4"]),
    "unquoted decimal commas": ("a,y\n1,2,5\n1,3,5\n", {}, ["line 2 has 3"]),
    "open quote": ('a,y,n\n1,2,"u\n3,4,v\n', {"drop": ["n"]}, ["line 2", "quote"]),
    "stray quotes": ('a,y,n\n1,2,"u\n3,4,"v\n5,6,w\n', {"drop": ["n"]}, ["line 2", "quote"]),
    "duplicate names": ("a,a,y\n1,2,3\n", {}, ["1, 2", "'a'"]),
    "unknown target": ("a,yy\n1,2\n", {}, ["Did you mean 'yy'?"]),
    "unknown drop": (GOOD, {"drop": ["bb"]}, ["Did you mean 'b'?"]),
    "dropped target": (GOOD, {"drop": ["Y"]}, ["is the target"]),
    "no feature": ("y\n1\n2\n", {}, ["no feature"]),
    "ambiguous comma": ("a;y\n1,234;5\n", {}, ["'1,234'", "line 2", "--decimal , [decimal]"]),
    "ambiguous point": ("a;y\n1.234;5\n", {}, ["'1.234'", "--decimal . [decimal]"]),
    "two decimal marks": ("a;y\n1.5;1\n2,5;2\n", {}, ["'2,5'", "line 3", "decimal point"]),
    "no header": ("1,2,3\n4,5,6\n", {}, ["--header-row", "or 0"]),
    "header in the middle": ("7,8,9\n" + GOOD, {}, ["line 1 above it looks like data"]),
    "repeated header": (GOOD + GOOD, {}, ["repeated", "line 4"]),
    "footer with a comma": (GOOD + "\nSource: a survey, May\n", {}, ["footer", "line 5"]),
    "row of means": ("t,a,y\nu,1,2\nu,3,4\nAverage,2,3\n", {}, ["means", "line 4"]),
    "totals in the index": (",a,y\n0,1,2\n1,3,4\nTotal,4,6\n", {}, ["totals", "line 4"]),
    "unlabelled totals": (GOOD + "1,1,1\n2,2,2\n8,10,12\n", {}, ["totals", "line 6"]),
    "empty": ("", {}, ["empty"]),
    "header only": ("a,b,y\n", {}, ["no rows"]),
    "one row with no header": ("1,2,3\n", {}, ["no rows", "--header-row 0"]),
    "old Excel": (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, ["Excel", "CSV"]),
    "cut gzip": (gzip.compress(GOOD.encode())[:-9], {}, ["cut short"]),
    "binary": (bytes(range(256)), {}, ["binary"]),
    "wrong encoding": ("a,y\n1,é\n".encode("cp1252"), {"encoding": "utf-8"}, ["line 2", "utf-8"]),
    "unknown encoding": (GOOD, {"encoding": "klingon"}, ["'klingon'", "--encoding"]),
    "wrong delimiter": (GOOD, {"delimiter": ";"}, ["--delimiter"]),
    "long delimiter": (GOOD, {"delimiter": ";;"}, ["one character"]),
    "bad decimal": (GOOD, {"decimal": ";"}, ["--decimal"]),
    "bad header row": (GOOD, {"header_row": 9}, ["line 9", "[header_row]"]),
}


@pytest.mark.parametrize(("content", "options", "parts"), REFUSED.values(), ids=REFUSED)
def test_message(tmp_path, content, options, parts):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError) as caught:
        read_table(path, "y", **options)
    where, message = str(caught.value).split(": ", 1)
    assert where == str(path)
    assert [part for part in parts if part not in message] == [], message


def test_folder_and_absent_file(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path, "y")
    with pytest.raises(InputError, match="Check the path"):
        read_table(tmp_path / "absent.csv", "y")
