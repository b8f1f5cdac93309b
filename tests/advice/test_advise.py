"""`advise` on a short table. The advice is held against scikit-learn on the same folds."""

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from advised import pasted, prepared, row_errors, warned
from rffcurves import advise
from rffcurves.advice import advisor
from rffcurves.base.arrays import Targets
from rffcurves.base.errors import InputError

rng = np.random.default_rng(0)
X = rng.normal(size=(160, 12))
y = 50 + 10 * (np.sin(X[:, 0]) + X[:, 1] / 2 + 0.4 * rng.normal(size=160))


@pytest.fixture(scope="module")
def advice(less_work):
    return advise(X, y)


def test_the_kernel_error_is_exact_kernel_ridge_at_its_best_alpha(advice):
    def error(alpha):
        ridge = KernelRidge(kernel="rbf", gamma=advice.gamma, alpha=alpha)
        centred = TransformedTargetRegressor(ridge, transformer=StandardScaler(with_std=False))
        return row_errors(advice, X, y, centred).mean()

    assert advice.kernel_mse == pytest.approx(error(advice.kernel_alpha))
    assert advice.kernel_mse < min(error(advice.kernel_alpha * k) for k in (0.01, 0.3, 3.3, 100))


def test_a_pickle_names_only_the_public_class(advice):
    stored = pickle.dumps(advice)
    assert b"rffcurves." not in stored
    assert str(pickle.loads(stored)) == str(advice)
    assert pickle.loads(stored).comparison == advice.comparison


def test_a_wider_tolerance_needs_fewer_features(advice):
    loose, tight = (advise(X, y, gamma=0.02, tolerance=share) for share in (0.9, 0.01))
    assert 0 < loose.n_components < tight.n_components
    errors = tight.plane.groupby("n_components")["predicted_mse"].min()
    assert tight.simulated_mse <= 1.012 * errors.min() < errors[tight.n_components // 2]
    assert advice.gamma_picked and not loose.gamma_picked


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_nothing_beats_the_mean_of_pure_noise(seed):
    noise = np.random.default_rng(seed).normal(size=len(X)) ** (1 + 2 * (seed % 2))
    advice = advise(X, noise)
    assert (advice.n_components, advice.alpha, advice.recommended) == (0, None, "guessing")
    assert warned(advice, "do not beat guessing the mean") and "Guess the mean" in str(advice)
    assert row_errors(advice, X, noise).mean() == pytest.approx(advice.predicted_mse)
    assert pasted(advice.code, X, noise)["predictions"] == pytest.approx(noise.mean())


def test_a_useless_gamma_is_blamed(one_fold):
    assert warned(advise(X, y, gamma=1e12), "leave it out")


def test_a_constant_column_changes_only_the_draw_of_features(advice):
    other = advise(np.c_[X, np.full(len(X), 0.1)], y, gamma=advice.gamma)
    assert other.kernel_mse == pytest.approx(advice.kernel_mse)
    assert other.comparison["linear"].mse == pytest.approx(advice.comparison["linear"].mse)


@pytest.mark.parametrize("convert", [pd.DataFrame, np.ndarray.tolist, np.int32, np.float32])
def test_other_containers_and_types(convert, one_fold):
    whole = np.round(10 * X[:80]), np.round(y[:80])
    converted = [convert(part) for part in whole]
    advice = advise(*converted, gamma=0.02)
    # The lines to paste have one more step for float32.
    apart = dict.fromkeys(["code", "recommended_code"] if convert is np.float32 else [])
    assert advice.to_dict() | apart == advise(*whole, gamma=0.02).to_dict() | apart
    found, expected = (pasted(advice.code, *data)["predictions"] for data in (converted, whole))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_unequal_text_classes():
    labels = pd.Series(np.where(X[:, 0] > 0.8, "it's rare", "common"), dtype="category")
    advice = advise(X[:, :4], labels, gamma=0.1)
    assert advice.simulated_error_rate == pytest.approx(
        row_errors(advice, X[:, :4], np.array(labels)).mean()
    )
    assert set(pasted(advice.code, X[:, :4], labels)["predictions"]) == set(labels)
    assert advice.simulated_error_rate < advice.baseline_error_rate
    assert advice.baseline_error_rate == pytest.approx(np.mean(X[:, 0] > 0.8), abs=1 / 40)


def test_a_rare_class_reaches_the_validation_part_and_is_flagged():
    rare = X[:, 0] >= np.sort(X[:, 0])[-4]
    assert warned(advise(X, rare, gamma=0.05), "rarest class has only 4 of the 160")


def test_one_column(one_fold):
    data = X[:, :1], np.sin(3 * X[:, 0]) + X[:, -1] / 5
    advice = advise(*data)
    assert (advice.method, advice.tolerance) == ("search", 0.01)
    assert row_errors(advice, *data).mean() == pytest.approx(advice.simulated_mse, rel=1e-2)
    assert advice.simulated_mse < 0.3 * advice.baseline_mse


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_signal_in_the_faint_directions_is_found(seed, monkeypatch):
    """As in spectra, all columns move together, and the target is in their small differences."""
    monkeypatch.setattr(advisor, "MAX_COMPONENTS", 4096)
    monkeypatch.setattr(advisor, "SHORT", 2000)
    rng = np.random.default_rng(seed)
    faint = rng.normal(size=(400, 4))
    rows = rng.normal(size=(400, 1)) + 1e-4 * faint @ rng.normal(size=(4, 20))
    target = faint.sum(axis=1) + 0.1 * rng.normal(size=400) + 2 * rows[:, 0]
    advice = advise(rows[:100], target[:100])
    model = advice.pipeline(advice.recommended).fit(rows[:100], target[:100])
    assert model.score(rows[100:], target[100:]) > 0.99


def test_two_columns(one_fold):
    advice = advise(X[:, :2], y)
    assert advice.simulated_mse < advice.baseline_mse


def test_an_exact_fit_does_not_call_for_endless_features(one_fold):
    switches = X[:, :2] > 0
    advice = advise(switches, switches[:, 0] ^ switches[:, 1])
    assert advice.n_components == 24, "the least size that is tried"
    assert advice.simulated_mse < 1e-3 * advice.baseline_mse


def test_exact_kernel_ridge_is_better_than_more_features_than_rows(advice, monkeypatch):
    monkeypatch.setattr(advisor, "MAX_COMPONENTS", 256)
    close = advise(X[:30], X[:30].sum(axis=1), gamma=0.01)
    assert close.n_components > close.training_rows and close.exact_is_better
    assert not advice.exact_is_better
    assert close.pipeline("nystroem")[1].n_components == 30


def test_gamma_scale_is_scikit_learns(one_fold):
    advice = advise(X, y, gamma="scale")
    rows, folds = prepared(advice, X, y)
    assert advice.gamma == pytest.approx(1 / (12 * rows[folds[0].train].var()))
    assert not advice.gamma_picked


def test_the_pasted_model_is_trained_on_all_the_rows(advice):
    model = pasted(advice.code, X, y)["model"]
    assert model[0].n_samples_seen_ == len(X)
    assert np.array_equal(model.predict(X), advice.pipeline().fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("names", "task"),
    [
        (np.array(["low", "Mid", "high"]), None),
        (np.array([7, 3, 5], dtype=object), "classification"),
        (np.array([0.5, 1, 1.5]), "classification"),
        (pd.Categorical([7, 3, 5]), None),
        (pd.cut([1, 2, 3], 3), None),
    ],
)
def test_three_classes(names, task, one_fold):
    labels = names[np.digitize(X[:, 0] + X[:, -1] / 4, [-0.5, 0.5])]
    advice = advise(X[:, :8], labels, task=task, gamma=0.02)
    run = pasted(advice.code, X[:, :8], labels)
    assert np.mean(run["predictions"] == run["targets"]) > 0.7
    codes = Targets.from_labels(np.ravel(labels).tolist()).class_index
    assert advice.simulated_error_rate == pytest.approx(row_errors(advice, X[:, :8], codes).mean())
    assert advice.simulated_error_rate < advice.baseline_error_rate - 0.2


@pytest.mark.parametrize("gap", [None, pd.NA])
def test_a_list_of_targets_with_a_gap(gap, one_fold):
    target = [gap, *y[1:60]]
    advice, whole = advise(X[:60], target, gamma=0.02), advise(X[1:60], y[1:60], gamma=0.02)
    found = pasted(advice.code, X[:60], target)["predictions"][1:]
    np.testing.assert_allclose(found, pasted(whole.code, X[1:60], y[1:60])["predictions"])


@pytest.mark.parametrize("named", [True, False])
def test_a_frame_with_text_gaps_and_columns_to_leave_out(named, one_fold):
    frame = pd.DataFrame(X[:, :3], index=np.arange(160)[::-1], columns=["a", "b", "c"]).assign(
        c=np.where(X[:, 2] > 1, np.nan, X[:, 2]),
        town=np.where(X[:, 3] > 1, None, np.where(X[:, 3] > 0, "Ayr", "Ely")),
        floor=pd.Categorical(np.arange(160) % 3),
        lift=X[:, 4] > 0,
        name=[f"flat {row}a" for row in range(160)],
        sold=pd.date_range("2020", periods=160),
    )
    frame = frame if named else frame.set_axis(range(10, 18), axis=1)
    target = np.where(np.arange(160) < 4, np.nan, y + 20 * (X[:, 3] > 0))
    advice = advise(frame, target, gamma=0.05)
    assert (advice.rows, advice.n_features_in) == (156, 10)
    for words in ("4 rows with no target", "free text", "dates", "median", "0/1 column"):
        assert words in " ".join(advice.notes)
    assert row_errors(advice, frame[4:], target[4:]).mean() == pytest.approx(
        advice.simulated_mse, rel=1e-5
    )
    model = advice.pipeline().fit(frame[4:], target[4:])
    assert np.array_equal(model.predict(frame), pasted(advice.code, frame, target)["predictions"])


def test_a_column_that_gives_the_target_away_is_flagged(one_fold):
    frame = pd.DataFrame(X).add_prefix("x").assign(tax=y / 5)
    assert warned(advise(frame, y, gamma=0.02, tolerance=0.5), "worked out from 'tax' alone")


@pytest.mark.parametrize(
    ("rows", "columns", "folds", "largest"),
    [
        (2000, 10, 5, 16384),
        (2000, 20_000, 5, 2048),
        (2001, 10, 5, 1024),
        (25_000, 10, 1, 4096),
        (26_000, 10, 1, 2048),
        (26_000, 10, 5, 1024),
    ],
)
def test_the_search_stops_at_the_documented_sizes(rows, columns, folds, largest, monkeypatch):
    monkeypatch.setattr(advisor, "MAX_COMPONENTS", 4096)
    monkeypatch.setattr(advisor, "SHORT", 2000)
    fold = SimpleNamespace(train=range(rows * 4 // 5))
    table = SimpleNamespace(X=np.broadcast_to(0, (rows, columns)), folds=[fold] * folds)
    assert advisor._largest_size(table) == largest


def test_the_smallest_table_gets_rough_advice():
    advice = advise(X[:20], y[:20], drop=None)
    assert warned(advice, "Only 20 distinct rows validate")
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["rows"] == 20


@pytest.mark.parametrize(
    ("data", "settings", "words"),
    [
        ((X[:19], y[:19]), {}, "at least 20 rows"),
        ((X, 0 * y), {}, "Choose a target that varies"),
        ((X, y == y.max()), {}, "Add rows with its rarer values"),
        ((0 * X, y), {}, "Every feature is constant"),
        ((X * 1e-200, y), {}, "Column 0 varies by less"),
        ((X, y * 1e-200), {}, "smaller units"),
        ((X * 1e200, y), {}, "keep the others under"),
        ((X, y[1:]), {}, "one value for each"),
        ((X[:, 0], y), {}, "reshape"),
        ((np.where(X > 2, np.inf, X), y), {}, "holds inf"),
        ((pd.DataFrame({"age": [*range(159), "old"]}), y), {}, r"'old' \(row 159, column 'age'"),
        ((pd.DataFrame({"t": pd.array(["u", None] * 80, "string")}), y), {}, "astype"),
        ((pd.DataFrame({"wait": pd.to_timedelta(y, "D")}), y), {}, "'wait' of X holds durations"),
        ((X, np.ma.masked_greater(y, 60)), {}, "y has masked values"),
        ((X, ["a", 1] * 80), {}, "mix of text and numbers"),
        ((X, ["a", "b"] * 80), {"task": "regression"}, "y is text"),
        ((X, y), {"task": "classification"}, "too many for classes"),
        ((X, y), {"task": "ranking"}, "regression or classification"),
        ((pd.DataFrame(X),), {"target": "price"}, "pass the targets themselves"),
        (("data.csv",), {}, "name the column"),
        ((X, y), {"delimiter": ";"}, "for files only"),
        ((X, y), {"gamma": np.nan}, "gamma must"),
        ((X, y), {"tolerance": 5}, "For 5%, give 0.05"),
        ((X, y), {"seed": 2**32}, "seed must"),
        ((X, y), {"keep_case": True}, "for files only"),
    ],
)
def test_refusals_name_the_cause(data, settings, words):
    with pytest.raises(InputError, match=words):
        advise(*data, **settings)
