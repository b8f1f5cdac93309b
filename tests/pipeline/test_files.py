"""A user's file as the data of an experiment."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments import build, define, steps
from rffcurves import kernel_curves, simulated_curves, theory_curves
from rffcurves.core.errors import InputError
from rffcurves.core.targets import Targets
from rffcurves.data.table_pool import table_pool
from rffcurves.pipeline.combine import combine
from runner import SMALL

OWN = SMALL | {"dataset": "own.csv", "target": "y", "classes": None, "penalty": [0.01, 1]}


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


def test_a_theory_that_is_far_off_leaves_its_warning_in_the_provenance(tmp_path, capsys):
    """The rows are two tight clusters, as collapsed embeddings are."""
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 400)
    X = (np.outer(y, rng.normal(size=256)) + 0.1 * rng.normal(size=(400, 256))) / 16
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "own.csv", index=False)
    keys = {"n_train": 300, "n_frequencies": 60, "penalty": 1e-3, "sources": ["theory"]}
    warning = build(define(OWN | keys | {"preprocess": "none"}), tmp_path).provenance["warnings"][
        -1
    ]
    assert "missed real fits" in warning and f"Warning: mine: {warning}" in capsys.readouterr().err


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


@pytest.mark.parametrize("cell", ["low", "", "NA", "5%", "TRUE"])
@pytest.mark.parametrize(("column", "row", "name"), [("a", 3, "own"), ("y", 83, "test")])
def test_numbers_as_given_may_have_no_text_or_gap(table, tmp_path, cell, column, row, name):
    table = table.astype(object)
    table.loc[row, column] = cell
    with pytest.raises(InputError, match=rf"{name}.csv: .*\(line 5, column '{column}'\)"):
        split(table[:80], table[80:], tmp_path, preprocess="none")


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
