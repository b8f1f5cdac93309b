"""Files on which a guess could go wrong give the right table, or a message with the option."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rffcurves.core.errors import InputError
from rffcurves.data.tables import read_table
from workbooks import workbook

SEEDS = st.integers(0, 2**16)
DATA = "a,b,y\n" + "".join(f"{row % 5}.5,{row % 7},{row}.25\n" for row in range(12))
Y = [row + 0.25 for row in range(12)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, target="y", **options):
        path = tmp_path_factory.getbasetemp() / "guesses.csv"
        if isinstance(content, dict):
            content = pd.DataFrame(content).to_csv(index=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, target, **options)

    return read


@given(
    seed=SEEDS,
    first=st.sampled_from([0, 1, 2, 400, 2019]),
    step=st.sampled_from([1, 2, 10]),
    count=st.integers(3, 7),
    team=st.booleans(),
    whole=st.booleans(),
)
def test_a_header_of_numbers_never_gives_another_column(
    read, seed, first, step, count, team, whole
):
    rng = np.random.default_rng(seed)
    values = rng.integers(1000, size=(20, count)) / (1 if whole else 1024)
    frame = pd.DataFrame(values, columns=first + step * np.arange(count))
    frame = frame.astype(int if whole else float)
    target = rng.choice(frame.columns)
    if team:
        frame.insert(0, "team", np.resize(["north", "south"], 20))
    content = frame.to_csv(index=False)
    try:
        table = read(content, target)
    except InputError as error:
        assert "ambiguous" in str(error) and "--header-row 1" in str(error) and first < 400
        table = read(content, target, header_row=1)
    assert table.y.tolist() == frame[target].tolist()


@given(seed=SEEDS, target=st.integers(1, 12))
def test_small_numbers_with_no_header_are_data(read, seed, target):
    values = np.random.default_rng(seed).integers(10, size=(20, 12))
    table = read(pd.DataFrame(values).to_csv(index=False, header=False), target)
    assert table.y.tolist() == values[:, target - 1].tolist()


@pytest.mark.parametrize(
    ("header", "target"), [("7,3,12", "3"), ("400.5,402.7,405.1", "402.7"), ("2019,2020,2021", "3")]
)
def test_a_first_line_that_could_be_names_or_data_is_refused(read, header, target):
    rows = "".join(f"{row},{row * row % 7},40\n" for row in range(9))
    with pytest.raises(InputError, match=r"Line 1 is ambiguous.*--header-row 1.*--header-row 0"):
        read(f"{header}\n{rows}", target)


@given(seed=SEEDS, column=st.sampled_from("ty"), rare=st.integers(4, 30))
def test_common_spellings_are_warned_of_and_can_be_kept(read, seed, column, rare):
    labels = np.random.default_rng(seed).permutation(["Mb"] * 40 + ["mb"] * rare + ["kb"] * 9)
    data = {"t": np.resize([0.5, 2, 1], len(labels)), "y": np.arange(len(labels)) % 11}
    merged, kept = (read(data | {column: labels}, keep_case=keep) for keep in (False, True))
    assert f"in {column!r}" in merged.warnings[0] and "--keep-case" in merged.warnings[0]
    found = kept.frame["t"] if column == "t" else np.array(kept.labels)[kept.targets.class_index]
    assert (list(found), kept.doubts) == (list(labels), ())


def test_stray_spellings_merge_with_a_note_only(read):
    table = read({"t": ["Rome"] * 30 + ["rome", "ROME"] + ["Rome "] * 9, "y": np.arange(41.0)})
    assert (set(table.frame["t"]), table.doubts) == ({"Rome"}, ())


def test_a_target_that_merges_into_one_class_names_the_option(read):
    with pytest.raises(InputError, match=r"in every row.*--keep-case"):
        read({"a": np.arange(8) / 3, "y": list("aA") * 4})


OTHER_SHEETS = {
    "old": "a,b,y\n" + "1,1,1\n" * 30,
    "codebook": "variable,meaning\ny,weight\na,length\nb,width",
    "ranges": "variable,least,most\n" + "a,0,5\n" * 30 + "y,0,12",
    "list": "y,weight\na,length\nb,width",
    "about": "y\nMade in May",
    "blank": "",
}


@given(order=st.permutations([*OTHER_SHEETS, "data"]), title=st.sampled_from(["", "Weights\n\n"]))
def test_the_visible_sheet_with_the_target_in_its_header_is_read(read, order, title):
    book = workbook(["old"], **{name: OTHER_SHEETS.get(name, title + DATA) for name in order})
    assert read(book).y.tolist() == Y
    assert read(book, sheet="OLD").y.tolist() == [1] * 30


def test_two_sheets_that_fit_are_warned_of(read):
    book = workbook(spring=DATA, autumn=DATA + "1,1,1\n")
    table = read(book)
    assert table.y.tolist() == Y and "--sheet" in table.warnings[0]
    assert read(book, sheet="autumn").doubts == ()
    with pytest.raises(InputError, match=r"no sheet 'autum'\. Did you mean 'autumn'"):
        read(book, sheet="autum")


@given(sizes=st.lists(st.integers(2, 6), min_size=2, max_size=4), top=st.integers(0, 2))
def test_a_merged_cell_counts_in_each_of_its_rows(read, sizes, top):
    lines, merged = ["Sites"] * top + ["site,depth,y"], ["A1:C1"] * bool(top)
    for at, size in enumerate(sizes):
        merged += [f"{c}{len(lines) + 1}:{c}{len(lines) + size}" for c in "AB"]
        lines += [f"site {'abcd'[at]},{at}.5,0.5", *(f",,{-row}" for row in range(1, size))]
    book, site = workbook(merged=merged, data="\n".join(lines)), np.repeat(range(len(sizes)), sizes)
    assert read(book).frame["depth"].tolist() == (site + 0.5).tolist()
    assert read(book, "site").targets.class_index.tolist() == site.tolist()


def test_a_header_that_is_merged_over_two_rows_is_one_header(read):
    book = workbook(merged=["A1:A2", "B1:B2", "C1:C2"], data=DATA.replace("y\n", "y\n,,\n"))
    assert read(book).y.tolist() == Y


@given(seed=SEEDS, digits=st.integers(3, 12), before=st.sampled_from([0, 300]))
def test_codes_with_a_leading_zero_are_categories_wherever_it_first_shows(
    read, seed, digits, before
):
    codes = [f"{first}{'7' * (digits - 1)}" for first in (0, 1, 9)]
    cells = [codes[1]] * before + np.random.default_rng(seed).permutation(codes * 5).tolist()
    data = {"zip": cells, "a": np.arange(len(cells)) % 4 / 2, "y": np.arange(len(cells)) % 13 / 4}
    table = read(data)
    assert table.frame["zip"].tolist() == cells and repr(codes[0]) in table.notes[0]
    assert read(data, "zip").labels == tuple(codes)
    assert read(data, "zip", task="regression").y.tolist() == list(map(float, cells))


@pytest.mark.parametrize("cells", [["05", "12", "34"], ["0", "007", "12", "9"], ["00.5", "01.5"]])
def test_a_stray_leading_zero_leaves_a_quantity(read, cells):
    table = read({"a": cells * 3, "y": np.arange(3 * len(cells)) / 7})
    assert table.X[:, 0].tolist() == list(map(float, cells * 3))


def test_codes_that_never_repeat_are_left_out_with_the_cure(read):
    table = read({"case": [f"{7 * row:04}" for row in range(12)], "a": Y[::-1], "y": Y})
    assert table.feature_names == ("a",) and "without leading zeros" in table.notes[0]


@given(
    labels=st.sets(
        st.sampled_from(['12" pipe, red', 'a "b"', '3"', "C:\\", 'x\\"y', "n"]), min_size=2
    ),
    delimiter=st.sampled_from(",;\t"),
    escapes=st.booleans(),
)
def test_quotes_may_be_doubled_or_escaped(read, labels, delimiter, escapes):
    cells = ['5" nail', *sorted(labels)] * 3
    frame = pd.DataFrame({"size": cells, "y": np.arange(len(cells)) / 4})
    style = {"doublequote": False, "escapechar": "\\"} if escapes else {}
    content = frame.to_csv(index=False, sep=delimiter, quoting=csv.QUOTE_NONNUMERIC, **style)
    assert read(content).frame["size"].tolist() == cells


@pytest.mark.parametrize(
    ("header", "last"),
    [
        ("Price,Open,y\nTicker,ABC,ABC\nDate,,", 3),
        ("when,y,y\n,mean,most", 2),
        ("when,a,y\n,length,weight\n,cm,kg", 3),
    ],
)
def test_a_header_of_several_lines_is_named_as_the_cause(read, header, last):
    rows = "".join(f"2020-01-0{day},{day}.5,{day % 3}\n" for day in range(1, 9))
    with pytest.raises(InputError, match=f"header seems to take up lines 1 to {last}"):
        read(f"{header}\n{rows}")
