"""The table of models, its one recommendation, and the folds that it is scored on."""

import numpy as np
import pandas as pd
import pytest

from advised import pasted, row_errors, warned
from rffcurves import InputError, advise
from rffcurves.advice.holdout import Validation
from rffcurves.advice.user_data import from_arrays

rng = np.random.default_rng(0)
X, NOISE = rng.normal(size=(200, 5)), rng.normal(size=200)
y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * NOISE
frame = pd.DataFrame(X).add_prefix("x")


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_each_row_of_the_table_is_scikit_learns_and_can_be_pasted(classes):
    target = np.digitize(y, [0, 1][: classes - 1]).astype(str) if classes else y
    advice = advise(X, target, gamma=0.1, tolerance=0.3)
    assert [*advice.comparison] == ["guessing", "linear", "random_features", "nystroem", "boosting"]
    for name in ("guessing", "linear", "nystroem", "boosting"):
        found, errors = advice.comparison[name], row_errors(advice, X, target, name)
        mean, spread = (
            (found.error_rate, found.error_rate_se) if classes else (found.mse, found.mse_se)
        )
        assert (mean, spread) == pytest.approx((errors.mean(), errors.std(ddof=1) / np.sqrt(200)))
    expected = advice.pipeline(advice.recommended).fit(X, target).predict(X)
    assert np.array_equal(pasted(advice.recommended_code, X, target)["predictions"], expected)
    assert str(advice).count("+-") == (10 if classes else 5)
    with pytest.raises(InputError, match="model must be one of"):
        advice.pipeline("forest")


def test_boosting_comes_first_where_it_is_clearly_better(monkeypatch):
    monkeypatch.setattr("rffcurves.advice.rivals.ITERATIONS", (40,))
    steps = 3.0 * (X[:, 0] > 0) + 2 * (X[:, 1] > 0.3) + 0.1 * NOISE
    advice = advise(X, steps, gamma=0.1)
    assert advice.recommended == "boosting" and str(advice).count("Use ") == 1
    assert "Use gradient boosting: its MSE is" in str(advice)
    assert "HistGradientBoostingRegressor(" in str(advice) and "RBFSampler" not in str(advice)
    assert "RBFSampler(" in advice.code and advice.pipeline()[1].gamma == advice.gamma


def test_a_linear_model_is_named_where_it_does_as_well_or_better():
    line = X.sum(axis=1) + NOISE
    assert "a linear model" in " ".join(str(advise(X, line)).split("\n\n")[1].split())
    assert advise(X, line, gamma=1).recommended == "linear"
    assert "Use a linear model: random features are of no" in str(advise(X, line, gamma=1e6))


def test_boosting_that_would_take_minutes_is_left_out_with_a_note(monkeypatch, one_fold):
    monkeypatch.setattr("rffcurves.advice.rivals.BOOSTING_WORK", 1)
    advice = advise(X, y, gamma=0.1, tolerance=0.3)
    assert "boosting" not in advice.comparison and "Left out gradient boosting" in advice.notes[0]


def test_a_weak_signal_in_a_rare_class_gets_a_model_that_ranks():
    rows = np.random.default_rng(1).normal(size=(700, 6))
    labels = np.where(0.45 * rows[:, 0] + rows[:, 5] > 1.6, "buys", "browses")
    advice = advise(rows[:, :5], labels, gamma=0.02, tolerance=0.2)
    assert advice.baseline_mse > advice.simulated_mse > advice.baseline_mse / 1.2
    assert advice.n_components and advice.compared_by == "mse" and warned(advice, "rank them")


@pytest.mark.parametrize("seed", range(2))
def test_copies_count_once(seed):
    copies = np.random.default_rng(seed).permutation(np.arange(240) % 80)
    alone, advice = (
        advise(X[at], (y + NOISE)[at], gamma=0.1, tolerance=0.3) for at in (slice(80), copies)
    )
    found, expected = (each.comparison["random_features"] for each in (advice, alone))
    assert found.mse == pytest.approx(expected.mse, abs=2 * expected.mse_se)
    assert found.mse_se == pytest.approx(expected.mse_se, rel=0.35)
    assert advice.distinct_training_rows == 64 and not advice.warnings


def test_rows_that_share_their_features_by_chance_raise_no_alarm():
    rows = np.sign(X[:, :3])
    advice = advise(rows, rows[:, 0] + NOISE, gamma=0.1)
    assert not advice.warnings and not advice.notes and advice.distinct_training_rows == 8


def test_new_groups_get_an_honest_claim():
    site = np.arange(200) % 40
    rows = pd.DataFrame(X[site] + 0.01 * X).add_prefix("x")
    target = rows["x0"] + NOISE[site]
    random = advise(rows, target, gamma=1, tolerance=0.3)
    assert random.simulated_mse < 0.1 and "new groups or later times" in random.validation
    advice = advise(rows.assign(site=[f"site {at}a" for at in site]), target, group="site")
    found = advice.comparison["random_features"]
    assert found.mse == pytest.approx(NOISE[:40].var(), abs=2 * found.mse_se)
    assert found.mse_se > found.mse / 10
    assert advice.n_features_in == 5 and "whole groups of 'site'" in advice.validation


DAYS = pd.Series(pd.date_range("2023-12-01", periods=200)[rng.permutation(200)])


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%Y%m%d"])
def test_a_file_is_validated_on_its_latest_rows(form, tmp_path):
    """The target jumps in the last fifth of the days, which no earlier row foretells."""
    target = (y + 10 * (DAYS.rank() > 160)).where(DAYS.rank() > 2)
    frame.assign(day=DAYS.dt.strftime(form), y=target).to_csv(tmp_path / "days.csv", index=False)
    advice = advise(tmp_path / "days.csv", target="y", time="Day", gamma=0.1)
    assert (advice.rows, advice.validated_rows, advice.n_features_in) == (198, 40, 5)
    assert advice.simulated_mse > 80 and len(pasted(advice.code)["predictions"]) == 200


@pytest.mark.parametrize("days", [DAYS, DAYS.dt.date, DAYS.dt.to_period("D"), DAYS.astype(str)])
def test_with_both_new_groups_are_validated_at_later_times(days):
    site = np.arange(200) % 9
    data = from_arrays(frame.assign(day=days, site=site), y, None, {"group": "site", "time": "day"})
    folds = Validation.of(data, 0).folds
    assert sum(len(held) for _, held in folds) == 40
    for train, held in folds:
        assert DAYS[train].max() < DAYS[held].min() and not set(site[train]) & set(site[held])


def test_a_cell_that_flattens_its_column_is_named(one_fold):
    rows = frame.assign(x1=frame["x1"].mask(frame.index < 3, -9999))
    advice = advise(rows, np.r_[y[1:], 999999], gamma=0.1, tolerance=0.5)
    assert warned(advice, "Column 'x1' holds -9999") and warned(advice, "target holds 999999")


@pytest.mark.parametrize(
    ("role", "column", "words"),
    [
        ("group", 1, "only one value"),
        ("group", [None, *range(199)], "empty in 1 row"),
        ("time", np.resize(["01/02/2024", "02/01/2024"], 200), "the day or the month first"),
        ("time", np.resize(["spring", "autumn"], 200), "not dates of one form"),
    ],
)
def test_a_column_that_cannot_split_the_rows_is_refused(role, column, words):
    with pytest.raises(InputError, match=words):
        advise(frame.assign(by=column), y, **{role: "by"})
    with pytest.raises(InputError, match="must name a column of X"):
        advise(frame, y, **{role: np.arange(200)})
