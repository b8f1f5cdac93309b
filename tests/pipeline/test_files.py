"""A user's file as the data of an experiment."""

import numpy as np
import pandas as pd
import pytest

from experiments import build, define, steps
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


def test_the_theory_on_few_columns_leaves_its_warning_in_the_provenance(table, tmp_path, capsys):
    table.to_csv("own.csv", index=False)
    (warning,) = build(define(OWN), tmp_path).provenance["warnings"]
    assert "columns" in warning and f"Warning: mine: {warning}" in capsys.readouterr().err


def test_a_file_name_is_no_formula_in_a_spreadsheet(table, tmp_path):
    built(table, tmp_path, dataset="=1+1.csv")
    combine(["results/mine/curves.csv"], "all.csv")
    assert set(pd.read_csv("all.csv")["dataset"]) == {"./=1+1.csv"}


def test_a_job_asks_for_more_memory_with_more_classes(table):
    def needs(classes):
        table.assign(y=np.resize([f"c{at}" for at in range(classes)], 120)).to_csv("own.csv")
        return steps(define(OWN))[1][0].needs.size

    assert needs(12) > 1.02 * needs(2)
