"""A user's file as the data of an experiment."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments import build, define, steps
from rffcurves import kernel_curves, simulated_curves, theory_curves
from rffcurves.base.arrays import Targets
from rffcurves.base.errors import InputError
from rffcurves.datasets.pools import draw_rows
from rffcurves.pipeline import prepare_file as stage
from rffcurves.pipeline.aggregate import combine
from rffcurves.pipeline.prepare_file import check_file, prepare_file, table_pool
from rffcurves.store.pools import read_pool
from rffcurves.store.receipts import file_checksum
from runner import SMALL

OWN = SMALL | {"dataset": "own.csv", "target": "y", "classes": None, "penalty": [0.01, 1]}
OWN |= {"data_draws": 1, "runs": 2}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4)), columns=list("abcy"))


def built(table, folder, **changes):
    table.to_csv(changes.get("dataset", "own.csv"), index=False)
    return build(define(OWN | changes), folder).curves


def test_a_0_1_target_is_two_classes_if_an_error_rate_is_plotted(table, tmp_path):
    plot = {"plot": {"y": "test_error_rate"}}
    coded = built(table.assign(y=1 * (table["a"] > 0)), tmp_path, **plot)
    named = built(table.assign(y=np.where(table["a"] > 0, "Dog", "cat")), tmp_path)
    pd.testing.assert_frame_equal(coded, named)
    assert coded["test_error_rate"].max() < 0.25


def test_three_classes_text_columns_and_gaps(table, tmp_path):
    table["kind"] = np.resize(["flat", "house", "barn"], 120)
    table["y"] = table["kind"].map({"flat": "low", "house": "high", "barn": "mid"})
    table.loc[::7, "a"] = np.nan
    curves = built(table, tmp_path).query("n_frequencies == 90")
    assert curves["test_error_rate"].max() < 0.05


def test_gaps_are_filled_from_the_training_rows_alone():
    frame = pd.DataFrame({"a": [1, 2, 3, np.nan, 100, 200, 300]})
    X, _ = table_pool(frame, Targets(np.zeros((7, 1))), 1).inputs(np.arange(4), np.arange(4, 7))
    assert X[3] == X[1]


def test_a_huge_target_is_refused(table, tmp_path):
    with pytest.raises(InputError, match="1e\\+60"):
        built(table.assign(y=table["y"] * 1e170), tmp_path)


def test_a_wrong_target_is_refused_before_any_job(table):
    table.to_csv("own.csv", index=False)
    with pytest.raises(InputError, match=r"experiments\.mine: .*price"):
        steps(define(OWN | {"target": "price"}))


def test_too_few_rows(table, tmp_path):
    with pytest.raises(InputError, match="more than the 50 rows"):
        built(table[:50], tmp_path)


@pytest.mark.slow
def test_a_far_off_theory_is_refused_alone_and_warned_of_beside_a_simulation(tmp_path, capsys):
    """The rows are two tight clusters, as collapsed embeddings are."""
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 400)
    X = (np.outer(y, rng.normal(size=256)) + 0.1 * rng.normal(size=(400, 256))) / 16
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "own.csv", index=False)
    keys = OWN | {"n_train": 300, "n_frequencies": 60, "penalty": 1e-3, "preprocess": "none"}
    with pytest.raises(InputError, match=r"far off.*Add simulation"):
        build(define(keys | {"sources": ["theory"]}), tmp_path)
    warning = build(define(keys | {"data_draws": 1}), tmp_path).provenance["warnings"][-1]
    assert "far off" in warning and f"Warning: mine: {warning}" in capsys.readouterr().err


def test_a_file_name_is_no_formula_in_a_spreadsheet(table, tmp_path):
    built(table, tmp_path, dataset="=1+1.csv")
    combine(["results/mine/curves.csv"], "all.csv")
    assert set(pd.read_csv("all.csv")["dataset"]) == {"./=1+1.csv"}


def test_a_job_asks_for_more_memory_with_more_classes(table):
    def needs(classes):
        table.assign(y=np.resize([f"c{at}" for at in range(classes)], 120)).to_csv("own.csv")
        return steps(define(OWN))[1][0].needs.size

    assert needs(12) > 1.02 * needs(2)


SPLIT = OWN | {"test_dataset": "test.csv", "n_train": 80, "n_test": 40, "data_draws": 1}


def split(train, test, folder, **changes):
    train.to_csv("own.csv", index=False)
    test.to_csv("test.csv", index=False)
    return build(define(SPLIT | changes), folder)


@pytest.mark.filterwarnings("ignore::rffcurves.AccuracyWarning")
@pytest.mark.parametrize("target", [lambda y: 7 + 3 * y, np.sign])
@pytest.mark.slow
def test_numbers_as_given_give_the_values_of_the_library(table, tmp_path, target):
    table = (table * [1, 0.2, 2, 1] + [0, 5, 0, 0]).assign(y=target(table["y"]))
    train, test = table[:80], table[80:]
    ours = split(train, test[list("ycab")], tmp_path, preprocess="none", gamma=0.3).curves
    data = train[list("abc")], train["y"], test[list("abc")], test["y"]
    grid = {"n_frequencies": OWN["n_frequencies"], "penalty": OWN["penalty"], "gamma": 0.3}
    for source, theirs in {
        "theory": theory_curves(*data, **grid),
        "kernel_limit": kernel_curves(*data, **grid),
        "simulation": simulated_curves(*data, **grid, runs=OWN["runs"]),
    }.items():
        axes = ["n_frequencies", "penalty"]
        means = theirs.groupby(axes, as_index=False)[["train_mse", "test_mse"]].mean()
        both = ours[ours["source"] == source].merge(means, on=axes)
        assert len(both) == 6
        for name in ("train_mse", "test_mse"):
            np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], rtol=1e-5)


@pytest.fixture(scope="module")
def as_given(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("as_given")):
        for name in ("own.csv", "test.csv"):
            Path(name).touch()
        return define(SPLIT | {"preprocess": "none"}).setups


@pytest.mark.parametrize("cell", ["low", "", "NA", "5%", "TRUE"])
@pytest.mark.parametrize(("column", "row", "name"), [("a", 3, "own"), ("y", 83, "test")])
def test_numbers_as_given_may_have_no_text_or_gap(table, as_given, cell, column, row, name):
    table = table.astype(object)
    table.loc[row, column] = cell
    table[:80].to_csv("own.csv", index=False)
    table[80:].to_csv("test.csv", index=False)
    with pytest.raises(InputError, match=rf"{name}.csv: .*\(line 5, column '{column}'\)"):
        check_file(as_given)


def test_test_rows_get_the_coding_mean_and_scale_of_the_training_file():
    train = pd.DataFrame({"a": [1.0, 3, 1, 3], "t": list("vvww")})
    test = pd.DataFrame({"a": [np.nan, 102], "t": list("wu")})
    y, y_test = Targets(np.array([[1.0], [2], [4], [5]])), Targets(np.array([[3.0], [103]]))
    pool = table_pool(train, y, 3, (test, y_test))
    X, X_test = pool.inputs(np.arange(4), np.arange(4, 6))
    np.testing.assert_allclose(X_test, [[0, -1, 1], [100, -1, -1]])
    np.testing.assert_array_equal(X, table_pool(train, y, 3).inputs(np.arange(4), [])[0])
    assert pool.targets.values[:, 0].tolist() == [-2, -1, 1, 2, 0, 100]


@pytest.mark.parametrize(
    ("labels", "change", "message"),
    [
        (["u", "v"], lambda test: test.drop(columns="b"), "test.csv: .* have 'b', but"),
        (["u", "v"], lambda test: test.assign(y="w"), "test.csv: .*training rows lack: .'w'"),
        ([-1, 1], lambda test: test.assign(y=0), "test.csv: The target holds 0"),
        (["u", "v"], lambda test: test[:30], "n_test is 40, but test_dataset has only 30 rows"),
    ],
)
def test_a_test_file_that_does_not_fit_is_refused(table, tmp_path, labels, change, message):
    table["y"] = np.resize(labels, 120)
    with pytest.raises(InputError, match=message):
        split(table[:80], change(table[80:]), tmp_path)


def test_the_test_file_never_makes_up_for_too_few_training_rows(table, tmp_path):
    with pytest.raises(InputError, match="n_train is 80, but dataset has only 60 rows"):
        split(table[:60], table[60:], tmp_path)


def test_the_provenance_has_both_files_and_the_warnings_of_the_reader(table, tmp_path):
    table["y"] = table["a"] ** 3
    origin = split(table[:80], table[80:], tmp_path).provenance["data"]
    assert list(origin["checksums"]) == ["own.csv", "test.csv"]
    assert origin["rows"] == {"train": 80, "test": 40}
    assert [text[:50] for text in origin["warnings"]] == [
        "own.csv: The target can be worked out from 'a' alo"
    ]


@pytest.mark.slow
def test_an_edit_of_either_file_is_computed_anew_and_its_old_pool_goes(table, tmp_path):
    train, test, seen = table[:80], table[80:], set()
    table.to_csv("other.csv", index=False)
    build(define(OWN | {"dataset": "other.csv"}), tmp_path)
    for files in ((train, test), (train, test + 1), (train + 2, test + 1)):
        for norm in (1, 2):
            seen.add(split(*files, tmp_path, squared_norm=norm).curves["test_mse"].sum())
        assert len(list(Path("results/_work/_pools").iterdir())) == 3
    assert len(seen) == 6


def test_the_test_file_has_no_say_in_the_training_errors(table, tmp_path):
    table["t"] = np.resize(list("mno"), 120)
    train, test = table[:80], table[80:]
    first, second = (
        split(train, each, tmp_path, label_noise=0.5).curves["train_mse"]
        for each in (test, test.assign(y=9 * test["y"], a=test["a"] + 5, t="b"))
    )
    np.testing.assert_allclose(first, second, rtol=1e-9)


def test_numbers_as_given_cannot_be_scaled(table):
    table.to_csv("own.csv", index=False)
    with pytest.raises(InputError, match="squared_norm: preprocess: none"):
        define(OWN | {"preprocess": "none", "squared_norm": 2}, build=["mine"])


def repeated(sizes, seed=0):
    """A pool with so many copies of each row, scattered, and the original of each row."""
    rng = np.random.default_rng(seed)
    origin = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    frame = pd.DataFrame(rng.normal(size=(len(sizes), 3)), columns=list("abc"))
    frame.loc[::3, "a"] = np.nan
    return table_pool(
        frame.iloc[origin], Targets(rng.normal(size=(len(sizes), 1)))[origin], 1
    ), origin


def test_noise_cannot_be_learned_from_copies(table, tmp_path):
    keys = {"n_train": 200, "n_test": 100, "n_frequencies": 200, "gamma": 8, "penalty": 0.1}
    pd.concat([table] * 3).to_csv("own.csv", index=False)
    result = build(define(OWN | keys | {"sources": ["simulation"]}), tmp_path)
    assert result.curves["train_mse"].item() < 0.1 < 0.9 * table["y"].var()
    assert result.curves["test_mse"].item() > 0.9 * table["y"].var()
    assert result.provenance["data"]["notes"][-1].startswith("240 rows are copies")


@given(st.lists(st.integers(1, 4), min_size=25, max_size=40), st.integers(0, 99), st.data())
def test_training_sets_are_nested_and_have_no_copy_among_the_test_rows(sizes, seed, data):
    pool, origin = repeated(sizes)
    largest = data.draw(st.integers(1, sum(sizes) - 4))
    n_test, previous, tests = sum(sizes) - largest - data.draw(st.integers(0, 3)), set(), set()
    for n in sorted({1, (largest + 1) // 2, largest}):
        try:
            train, test = draw_rows(pool, n, n_test, np.random.default_rng(seed), largest)
        except InputError:
            assert sum(sizes) - largest - n_test < 3
            return
        assert previous < set(train) and len({*train, *test}) == n + n_test
        assert not set(origin[train]) & set(origin[test])
        previous, tests = set(train), tests | {tuple(test)}
    assert len(tests) == 1


def test_a_file_with_a_few_copies_can_be_used_whole():
    pool, origin = repeated([1] * 60 + [3] * 20)
    for seed in range(30):
        train, test = draw_rows(pool, 70, 50, np.random.default_rng(seed))
        assert len({*train, *test}) == 120 and not set(origin[train]) & set(origin[test])


def test_a_row_with_many_copies_is_trained_on_as_often_as_any():
    pool, origin = repeated([8] * 20 + [1] * 160)
    draws = [draw_rows(pool, 160, 100, np.random.default_rng(seed)) for seed in range(200)]
    shares = np.mean([[np.mean(origin[rows] < 20) for rows in draw] for draw in draws], axis=0)
    np.testing.assert_allclose(shares, 0.5, atol=0.04)


def test_without_copies_a_draw_is_the_start_of_a_permutation():
    train, test = draw_rows(repeated([1] * 50)[0], 10, 15, np.random.default_rng(3), 20)
    order = np.random.default_rng(3).permutation(50).tolist()
    assert (train.tolist(), test.tolist()) == (order[:10], order[20:35])


def test_the_rows_that_a_test_file_shares_are_counted(table, tmp_path):
    [warning] = split(table[:87], table[80:], tmp_path).provenance["data"]["warnings"]
    assert warning.startswith("test.csv: 7 of its 40 rows are copies of rows of own.csv")


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        (lambda t: (t[:80], t[90:]), SPLIT, "n_test is 40, but test_dataset has only 30 rows"),
        (lambda t: (t, t[::-1]), SPLIT, "same rows as dataset own.csv.*Remove test_dataset"),
        (lambda t: (t[:80], t[80:].assign(a=np.inf)), SPLIT, "^test.csv: 'inf' .line 2"),
        (lambda t: (t.assign(u=["kB", "kb"] * 60), t), OWN, "^own.csv: .*keep_case"),
        (lambda t: (t.assign(a=1, b=1, c=1), t), OWN, "Every feature .* is constant"),
        (lambda t: (t.assign(y=np.sign(t["y"])), t), OWN | {"label_noise": 2}, "from 0 to 1"),
        (
            lambda t: (pd.concat([t[:30]] * 4), t),
            OWN | {"n_train": 81, "n_test": 38},
            "n_train 81 leaves 36 of the 120 rows .* copies",
        ),
        (
            lambda t: (t, t),
            {"kind": "gram_spectrum", "dataset": "own.csv", "target": "y"}
            | {"n_train": 121, "n_frequencies": 9},
            "more than the 120 rows",
        ),
    ],
)
@pytest.mark.slow
def test_what_a_job_would_refuse_is_found_beforehand(table, files, keys, message):
    for name, rows in zip(("own.csv", "test.csv"), files(table), strict=True):
        rows.to_csv(name, index=False)
    with pytest.raises(InputError, match=message):
        check_file(define(keys).setups)


@pytest.mark.slow
def test_the_check_reads_a_file_once_until_it_changes(table, monkeypatch):
    reads, read = [], stage.read_file
    monkeypatch.setattr(stage, "read_file", lambda *a, **k: reads.append(a) or read(*a, **k))
    for shift in (1, 2):
        (table + shift).to_csv("own.csv", index=False)
        for keys in ({}, {"squared_norm": 2}, {"n_train": 30}):
            check_file(define(OWN | keys).setups)
        assert len(reads) == shift


def test_an_edit_that_is_undone_never_reaches_the_pool(table, monkeypatch):
    table.to_csv("own.csv", index=False)
    order = {
        "data": {"dataset": "own.csv", "target": "y"},
        "checksums": [file_checksum(Path("own.csv"))],
        "outdates": {"files": "file", "contents": "file"},
    }
    read = stage.read_file

    def read_during_an_edit(*arguments, **options):
        (table + 1).to_csv("own.csv", index=False)
        found = read(*arguments, **options)
        table.to_csv("own.csv", index=False)
        return found

    monkeypatch.setattr(stage, "read_file", read_during_an_edit)
    prepare_file(order, "pool.npz")
    np.testing.assert_allclose(read_pool("pool.npz")[0].rows, table[list("abc")])
    table[1:].to_csv("own.csv", index=False)
    with pytest.raises(InputError, match=r"own\.csv was edited"):
        prepare_file(order, "pool.npz")
