"""`advise` on a short table. The advice is held against scikit-learn on the same folds."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from advised import pasted, prepared, row_errors, warned
from rffcurves import Advice, advise, theory_curves
from rffcurves.advice import choice as by_theory
from rffcurves.base.arrays import Targets
from rffcurves.base.errors import InputError

rng = np.random.default_rng(0)
X = rng.normal(size=(160, 12))
y = 50 + 10 * (np.sin(X[:, 0]) + X[:, 1] / 2 + 0.4 * rng.normal(size=160))


@pytest.fixture(scope="module")
def advice(less_work):
    return advise(X, y)


@pytest.mark.parametrize("load", [load_diabetes, load_breast_cancer])
def test_real_fits_get_the_predicted_error(load, monkeypatch):
    def ten_fits(seed):
        return np.mean([row_errors(advice, *data, first_seed=at) for at in (seed, seed + 5)])

    monkeypatch.setattr(by_theory, "FITS", 10)
    data = [part[:300] for part in load(return_X_y=True)]
    advice = advise(*data)
    assert ten_fits(0) == pytest.approx(advice.simulated_mse, rel=1e-8)
    assert ten_fits(10) == pytest.approx(advice.predicted_mse, rel=0.1)
    assert not advice.warnings


def test_the_goal_is_exact_kernel_ridge_at_its_best_alpha(advice):
    def error(alpha):
        ridge = KernelRidge(kernel="rbf", gamma=advice.gamma, alpha=alpha)
        centred = TransformedTargetRegressor(ridge, transformer=StandardScaler(with_std=False))
        return row_errors(advice, X, y, centred).mean()

    assert advice.kernel_mse == pytest.approx(error(advice.kernel_alpha))
    assert advice.kernel_mse < min(error(advice.kernel_alpha * k) for k in (0.01, 0.3, 3.3, 100))


def test_the_next_smaller_size_misses_the_tolerance(advice):
    errors = advice.plane.pivot(index="n_components", columns="alpha", values="predicted_mse")
    fewer, at = errors.loc[: advice.n_components].to_numpy()[-2:]
    assert isinstance(advice, Advice)
    gain = advice.baseline_mse - advice.kernel_mse
    allowed = advice.kernel_mse + 0.05 * 0.8 * min(gain, advice.kernel_mse)
    assert at.min() <= allowed < fewer.min()
    assert (advice.predicted_mse, advice.alpha) == (at.min(), errors.columns[at.argmin()])


@pytest.mark.filterwarnings("ignore::rffcurves.AccuracyWarning")
def test_the_prediction_is_near_that_of_the_theory_with_phases(advice):
    (rows, folds), size, errors = prepared(advice, X, y), advice.n_components, []
    for train, held in folds:
        point = {"n_frequencies": size, "penalty": advice.alpha * size / (2 * len(train))}
        centred = y - y[train].mean()
        data = rows[train], centred[train], rows[held], centred[held]
        errors += [*theory_curves(*data, **point, gamma=advice.gamma, features="phase")["test_mse"]]
    assert advice.predicted_mse == pytest.approx(np.mean(errors), rel=0.01)


def test_a_wider_tolerance_needs_fewer_features(advice):
    loose, tight = (advise(X, y, gamma=0.02, tolerance=share) for share in (0.3, 0.05))
    assert 0 < loose.n_components < tight.n_components
    assert advice.gamma_picked and not loose.gamma_picked


def test_real_fits_suffer_in_the_range_to_avoid():
    def error(size):
        alpha = {"transformedtargetregressor__regressor__alpha": advice.avoid_alpha}
        return row_errors(advice, X, y, rbfsampler__n_components=size, **alpha).mean()

    advice = advise(X, y, gamma=0.02)
    low, high = advice.avoid
    assert low < advice.training_rows < high
    assert error(advice.training_rows) > 5 * max(error(low // 2), error(4 * high))


@pytest.mark.parametrize("seed", range(4))
def test_nothing_beats_the_mean_of_pure_noise(seed):
    noise = np.random.default_rng(seed).normal(size=len(X)) ** (1 + 2 * (seed % 2))
    advice = advise(X, noise)
    assert (advice.n_components, advice.alpha, advice.recommended) == (0, None, "guessing")
    assert warned(advice, "do not beat guessing the mean") and "Guess the mean" in str(advice)
    assert row_errors(advice, X, noise).mean() == pytest.approx(advice.predicted_mse)
    assert pasted(advice.code, X, noise)["predictions"] == pytest.approx(noise.mean())


@pytest.mark.parametrize("gamma", [1e-12, 1e12])
def test_a_useless_gamma_is_blamed(gamma):
    assert warned(advise(X, y, gamma=gamma), "leave it out")


@pytest.mark.parametrize(("scale", "shift"), [(1e50, 0), (1e-50, 0), (1, 1e8)])
def test_errors_are_in_the_units_of_the_target(advice, scale, shift, tmp_path):
    other = advise(X * scale + shift, y * scale + shift)
    assert (other.n_components, other.alpha) == (advice.n_components, advice.alpha)
    assert other.predicted_mse / scale**2 == pytest.approx(advice.predicted_mse, rel=1e-5)
    assert other.simulated_mse / scale**2 == pytest.approx(advice.simulated_mse, rel=1e-5)
    other.save_diagram(tmp_path / "diagram.svg")
    assert ("in units of" in (tmp_path / "diagram.svg").read_text("utf-8")) == (scale != 1)


def test_a_diagram_is_the_same_file_each_time(advice, tmp_path):
    for name in ("first.svg", "second.svg"):
        advice.save_diagram(tmp_path / name)
    assert (tmp_path / "first.svg").read_bytes() == (tmp_path / "second.svg").read_bytes()


def test_a_constant_column_changes_nothing(advice):
    other = advise(np.c_[X, np.full(len(X), 0.1)], y)
    assert other.predicted_mse == pytest.approx(advice.predicted_mse)


@pytest.mark.parametrize("convert", [pd.DataFrame, np.ndarray.tolist, np.int32, np.float32])
def test_other_containers_and_types(convert):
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
    advice = advise(X[:, :4], labels)
    assert advice.simulated_error_rate == pytest.approx(
        row_errors(advice, X[:, :4], np.array(labels)).mean()
    )
    assert set(pasted(advice.code, X[:, :4], labels)["predictions"]) == set(labels)
    assert advice.simulated_error_rate < advice.baseline_error_rate
    assert advice.baseline_error_rate == pytest.approx(np.mean(X[:, 0] > 0.8), abs=1 / 40)


def test_a_rare_class_reaches_the_validation_part_and_is_flagged():
    rare = X[:, 0] >= np.sort(X[:, 0])[-4]
    assert warned(advise(X, rare, gamma=0.05), "rarest class has only 4 of the 160")


def test_where_the_theory_fails_on_one_column_the_search_takes_over():
    data = X[:, :1], np.sin(3 * X[:, 0]) + X[:, -1] / 5
    advice = advise(*data)
    assert (advice.method, advice.tolerance) == ("search", 0.01)
    assert row_errors(advice, *data).mean() == pytest.approx(advice.simulated_mse, rel=1e-2)
    assert advice.simulated_mse < 0.3 * advice.baseline_mse


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_signal_in_the_faint_directions_is_found(seed):
    """As in spectra, all columns move together, and the target is in their small differences."""
    rng = np.random.default_rng(seed)
    faint = rng.normal(size=(400, 4))
    rows = rng.normal(size=(400, 1)) + 1e-4 * faint @ rng.normal(size=(4, 20))
    target = faint.sum(axis=1) + 0.1 * rng.normal(size=400) + 2 * rows[:, 0]
    advice = advise(rows[:100], target[:100])
    model = advice.pipeline(advice.recommended).fit(rows[:100], target[:100])
    assert model.score(rows[100:], target[100:]) > 0.99


def test_two_columns():
    advice = advise(X[:, :2], y)
    assert advice.simulated_mse < advice.baseline_mse


@pytest.mark.parametrize("ratio", [0.85, 1.09, 1.11])
def test_real_fits_a_tenth_above_the_theory_call_for_the_search(ratio, advice, monkeypatch):
    def real_fits(*arguments):
        found = fit(*arguments)
        return found._replace(
            squared=found.squared * ratio * advice.predicted_mse / advice.simulated_mse
        )

    def by_theory_alone(*arguments):
        found.append(by_theory.by_theory(*arguments))
        return replace(found[-1], is_doubtful=False)

    fit, found = by_theory.real_fits, []
    monkeypatch.setattr(by_theory, "real_fits", real_fits)
    monkeypatch.setattr("rffcurves.advice.advisor.by_theory", by_theory_alone)
    advise(X, y, gamma=advice.gamma)
    assert found[0].is_doubtful == warned(found[0], "trust the table") == (ratio > 1.1)


def test_an_exact_fit_does_not_call_for_endless_features():
    switches = X[:, :2] > 0
    advice = advise(switches, switches[:, 0] ^ switches[:, 1])
    assert 0 < advice.n_components < 20
    assert advice.simulated_mse < 1e-3 * advice.baseline_mse


def test_exact_kernel_ridge_is_better_than_more_features_than_rows():
    close = advise(X, y, gamma=0.02, tolerance=0.01)
    assert close.n_components > close.training_rows and close.exact_is_better
    assert not advise(X, y, gamma=0.02, tolerance=0.6).exact_is_better
    assert close.pipeline("nystroem")[1].n_components == len(X)


def test_gamma_scale_is_scikit_learns():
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
def test_three_classes(names, task):
    labels = names[np.digitize(X[:, 0] + X[:, -1] / 4, [-0.5, 0.5])]
    advice = advise(X[:, :8], labels, task=task, tolerance=0.2)
    run = pasted(advice.code, X[:, :8], labels)
    assert np.mean(run["predictions"] == run["targets"]) > 0.7
    codes = Targets.from_labels(np.ravel(labels).tolist()).class_index
    assert advice.simulated_error_rate == pytest.approx(row_errors(advice, X[:, :8], codes).mean())
    assert advice.simulated_error_rate < advice.baseline_error_rate - 0.2
    assert advice.predicted_mse == pytest.approx(advice.simulated_mse, rel=0.1)


@pytest.mark.parametrize("gap", [None, pd.NA])
def test_a_list_of_targets_with_a_gap(gap):
    target = [gap, *y[1:60]]
    advice, whole = advise(X[:60], target, gamma=0.02), advise(X[1:60], y[1:60], gamma=0.02)
    found = pasted(advice.code, X[:60], target)["predictions"][1:]
    np.testing.assert_allclose(found, pasted(whole.code, X[1:60], y[1:60])["predictions"])


@pytest.mark.parametrize("named", [True, False])
def test_a_frame_with_text_gaps_and_columns_to_leave_out(named):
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
    advice = advise(frame, target, tolerance=0.2)
    assert (advice.rows, advice.n_features_in) == (156, 10)
    for words in ("4 rows with no target", "free text", "dates", "median", "0/1 column"):
        assert words in " ".join(advice.notes)
    assert row_errors(advice, frame[4:], target[4:]).mean() == pytest.approx(advice.simulated_mse)
    model = advice.pipeline().fit(frame[4:], target[4:])
    assert np.array_equal(model.predict(frame), pasted(advice.code, frame, target)["predictions"])


def test_a_column_that_gives_the_target_away_is_flagged():
    frame = pd.DataFrame(X).add_prefix("x").assign(tax=y / 5)
    assert warned(advise(frame, y, gamma=0.02, tolerance=0.5), "worked out from 'tax' alone")


def test_advice_stops_at_what_can_be_checked(monkeypatch):
    monkeypatch.setattr("rffcurves.advice.choice.FIT_VALUES", 200 * sum(X.shape))
    advice = advise(X, y, gamma=0.02, tolerance=0.001)
    assert (advice.n_components, advice.within_tolerance) == (200, False)
    assert warned(advice, "Reaching the tolerance takes") == (
        advice.recommended == "random_features"
    )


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
