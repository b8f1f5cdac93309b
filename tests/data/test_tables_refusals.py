"""A file that cannot be read gets a message with the place and the cure."""

import gzip

import pytest

from rffcurves.core.errors import InputError
from rffcurves.data.tables import read_table

GOOD = "a,b,y\n1,2,3\n4,5,6\n"

# The content, the options, and the parts that the message must have.
REFUSED = {
    **{
        f"missing {cell}": (
            f"{GOOD}{cell},8,9\n",
            {},
            ["missing", "line 4, column 'a'", "--drop a"],
        )
        for cell in ["", "NA", "NaN", "?", "-inf", "#N/A", "#DIV/0!"]
    },
    "missing in the first row": ("a,b,y\nNA,NA,NA\n1,2,3\n", {}, ["missing", "line 2"]),
    "missing target": (GOOD + "7,8,\n", {}, ["missing", "line 4, column 'y'"]),
    "missing label": ("a,y\n1,u\n2,\n3,v\n", {}, ["missing", "line 3, column 'y'"]),
    "missing truth value": ("a,y\nTRUE,1\n,2\n", {}, ["missing", "line 3"]),
    "line after a quoted break": ('n,a,y\n"u\nv",1,2\nw,,3\n', {"drop": ["n"]}, ["line 4"]),
    "overflow": (GOOD + "1e999,8,9\n", {}, ["'1e999'", "line 4", "too large"]),
    "word among numbers": (GOOD + "7,about 8,9\n", {}, ["'about 8'", "line 4, column 'b'"]),
    "word in the target": (GOOD + "7,8,n.d.\n", {}, ["'n.d.'", "line 4", "not a number"]),
    "underscore": (GOOD + "1_0,8,9\n", {}, ["'1_0'"]),
    "superscript": (GOOD + "10²,8,9\n", {}, ["'10²'"]),
    "text feature": ("home town,y\nRome,1\nOslo,2\n", {}, ["text", "--drop 'home town' [drop]"]),
    "three labels": ("a,y\n1,u\n2,v\n3,u\n4,v\n5,w\n", {}, ["3 labels", "'w', at line 6"]),
    "one label": ("a,y\n1,u\n2,U\n", {}, ["in every row"]),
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
    "footer": (GOOD + "\nSource: a survey\n", {}, ["footer", "line 5"]),
    "padded footer": (GOOD + "Source: a survey,,\n", {}, ["footer", "line 4"]),
    "totals in the index": (",a,y\n0,1,2\n1,3,4\nTotal,4,6\n", {}, ["totals", "line 4"]),
    "unlabelled totals": (GOOD + "1,1,1\n2,2,2\n8,10,12\n", {}, ["totals", "line 6"]),
    "empty": ("", {}, ["empty"]),
    "header only": ("a,b,y\n", {}, ["no rows"]),
    "old Excel": (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, ["Excel", "CSV"]),
    "gzip": (gzip.compress(GOOD.encode()), {}, ["gzip"]),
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
