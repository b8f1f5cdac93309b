"""Files on which a guess could go wrong give the right table, or a message with the option."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.tables.labels import code_labels
from rffcurves.tables.matching import MatchColumns
from rffcurves.tables.read import read_table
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


@pytest.mark.parametrize("column", "ty")
@pytest.mark.parametrize(
    "codes", ["kb Kb", "Rr RR rr", "q Q", "Mbps MBps", "AaBb AABB", "red Red", "yes yEs"]
)
def test_case_that_may_have_a_meaning_is_asked_about(read, column, codes):
    first, *others = codes.split()
    labels = [first] * 40 + others + ["x"] * 9
    data = {"t": np.resize([0.5, 2, 1], len(labels)), "y": np.arange(len(labels)) % 11}
    data[column] = labels
    with pytest.raises(InputError, match=rf"line 42, column '{column}'.*--keep-case.*--no-keep-"):
        read(data)
    for keep, expected in ((True, labels), (False, [first] * (len(labels) - 9) + ["x"] * 9)):
        table = read(data, keep_case=keep)
        classes = table.labels and np.array(table.labels)[table.targets.class_index]
        assert list(table.frame["t"] if column == "t" else classes) == expected


@pytest.mark.parametrize("word", ["no", "yes", "male", "são tomé", "driver's seat", "straße"])
def test_the_usual_spellings_of_a_word_merge(read, word):
    spellings = [word, word, word.upper(), word.title(), word.capitalize()] * 5
    table = read({"t": spellings, "y": np.arange(25.0)})
    assert (table.frame["t"].nunique(), table.doubts) == (1, ())


def test_case_is_compared_with_the_training_rows_too(read):
    old = {"t": ["MV", "Volt"] * 5, "y": np.arange(10.0)}
    new = pd.DataFrame({"t": ["VOLT", "mV"], "y": [1, 2]})
    table, content = read(old), new.to_csv(index=False)
    with pytest.raises(InputError, match=r"'mV' .* from 'MV' of the training rows.*keep_case"):
        read(content, like=table)
    with pytest.raises(InputError, match=r"'mV' .* from 'MV' of the training rows.*keep_case"):
        MatchColumns().fit(table.frame).transform(new)
    assert list(MatchColumns().fit(table.frame).transform(new[:1])["t"]) == ["Volt"]
    assert list(MatchColumns(keep_case=False).fit(table.frame).transform(new)["t"]) == [
        "Volt",
        "MV",
    ]
    with pytest.warns(AccuracyWarning, match="lack 'VOLT', 'mV'"):
        MatchColumns(keep_case=True).fit(table.frame).transform(new)
    for keep, expected in ((True, ["VOLT", "mV"]), (False, ["Volt", "MV"])):
        assert list(read(content, like=table, keep_case=keep).frame["t"]) == expected
        assert list(read(content, like=read(old, keep_case=keep)).frame["t"]) == expected


def test_labels_in_an_array_keep_their_case():
    assert code_labels("y", ["q", "Q", "Male", "male"]).classes == ("Male", "male", "Q", "q")


def test_sodium_is_a_label_among_text_and_a_gap_among_numbers(read):
    table = read({"a": [1.5, "Na", 2, 3, 4, 5, 6], "y": ["Na", "K"] * 3 + ["NA"]})
    assert (table.labels, table.X[:, 0].tolist()) == (("K", "Na"), [1.5, 3, 2, 3, 4, 5])


def test_stray_spellings_merge_with_a_note_only(read):
    table = read({"t": ["Rome"] * 30 + ["rome", "ROME"] + ["Rome "] * 9, "y": np.arange(41.0)})
    assert (set(table.frame["t"]), table.doubts) == ({"Rome"}, ())


OTHER_SHEETS = {
    "old": "a,b,y\n" + "1,1,1\n" * 30,
    "codebook": "variable,meaning\ny,weight\na,length\nb,width",
    "ranges": "variable,least,most\n" + "a,0,5\n" * 30 + "y,0,12",
    "list": "y,weight\na,length\nb,width",
    "about": "y\nMade in May",
    "blank": "",
}


@settings(max_examples=10)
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


@settings(max_examples=10)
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


@pytest.mark.parametrize(("seed", "digits", "before"), [(0, 3, 300), (1, 5, 0), (2, 12, 300)])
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


@settings(max_examples=10)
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
