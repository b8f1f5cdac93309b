"""`advise` in Python. The advice is held against scikit-learn, through the lines that it prints."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rffcurves import Advice, advise, theory_curves
from rffcurves.advice.holdout import Score
from rffcurves.advice.limit import ALPHAS
from rffcurves.core.errors import InputError

rng = np.random.default_rng(0)
X = rng.normal(size=(160, 12))
y = 50 + 10 * (np.sin(X[:, 0]) + X[:, 1] / 2 + 0.4 * rng.normal(size=160))


def pasted(advice, X, y, seed=0, **changes):
    """Run the lines with another draw of the features, or other settings. Return their names."""
    code = advice.code.replace("random_state=0),", f"random_state={seed}),")
    for name, value in changes.items():
        code = code.replace(f"{name}={getattr(advice, name)!r},", f"{name}={value!r},")
    names = {"X": X, "y": y}
    exec(code, names)
    return names


def warned(advice, words):
    return any(words in warning for warning in advice.warnings)


@pytest.fixture(scope="module")
def advice():
    return advise(X, y)


@pytest.fixture(scope="module")
def prepared(advice):
    names = pasted(advice, X, y)
    scaler, offset = StandardScaler().fit(names["X_train"]), names["y_train"].mean()
    train = scaler.transform(names["X_train"]), names["y_train"] - offset
    return *train, scaler.transform(names["X_valid"]), names["y_valid"] - offset


@pytest.mark.parametrize("load", [load_diabetes, load_breast_cancer])
def test_the_pasted_lines_get_the_predicted_error(load):
    data = load(return_X_y=True, as_frame=True)
    advice = advise(*data)
    runs = [pasted(advice, *data, seed)["mse"] for seed in range(20)]
    assert np.mean(runs[:10]) == pytest.approx(advice.simulated_mse, rel=1e-8)
    assert np.mean(runs[10:]) == pytest.approx(advice.predicted_mse, rel=0.1)
    assert not advice.warnings


def test_the_goal_is_exact_kernel_ridge_at_its_best_alpha(advice, prepared):
    X_train, y_train, X_valid, y_valid = prepared
    ridge = KernelRidge(kernel="rbf", gamma=advice.gamma, alpha=ALPHAS)
    outputs = ridge.fit(X_train, np.tile(y_train[:, None], len(ALPHAS))).predict(X_valid)
    errors = np.mean((outputs - y_valid[:, None]) ** 2, axis=0)
    assert advice.kernel_mse == pytest.approx(errors.min())
    assert advice.kernel_alpha == ALPHAS[errors.argmin()]
    assert advice.baseline_mse == pytest.approx(np.mean(y_valid**2))


def test_one_feature_fewer_misses_the_tolerance(advice, prepared):
    def errors(size):
        grid = {"n_frequencies": size, "penalty": ALPHAS * size / (2 * advice.training_rows)}
        return theory_curves(*prepared, **grid, gamma=advice.gamma, features="phase")["test_mse"]

    assert isinstance(advice, Advice)
    at, fewer = errors(advice.n_components), errors(advice.n_components - 1)
    assert at.min() <= 1.05 * advice.kernel_mse < fewer.min()
    assert advice.predicted_mse == pytest.approx(at.min(), rel=1e-3)
    assert advice.alpha == ALPHAS[at.argmin()]


def test_a_wider_tolerance_needs_fewer_features(advice):
    loose = advise(X, y, gamma=advice.gamma, tolerance=0.3)
    assert 0 < loose.n_components < advice.n_components
    assert "was given" in str(loose)
    assert f"gamma={advice.gamma} was picked" in str(advice)


def test_real_fits_suffer_in_the_range_to_avoid(advice):
    def error(size):
        settings = {"n_components": size, "alpha": advice.avoid_alpha}
        return np.mean([pasted(advice, X, y, seed, **settings)["mse"] for seed in range(5)])

    low, high = advice.avoid
    assert low < advice.training_rows < high
    assert error(advice.training_rows) > 5 * max(error(low // 2), error(4 * high))


@pytest.mark.parametrize("seed", range(4))
def test_nothing_beats_the_mean_of_pure_noise(seed):
    noise = np.random.default_rng(seed).normal(size=len(X))
    advice = advise(X, noise)
    assert (advice.n_components, advice.alpha) == (0, None)
    assert warned(advice, "Nothing beats guessing the mean")
    assert pasted(advice, X, noise)["mse"] == pytest.approx(advice.predicted_mse)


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
    assert "1 column(s) unscaled" in other.notes[0]


@pytest.mark.parametrize("convert", [pd.DataFrame, np.ndarray.tolist, np.int32, np.float32])
def test_other_containers_and_types(convert):
    whole = np.round(10 * X[:80]), np.round(y[:80])
    converted = [convert(part) for part in whole]
    advice = advise(*converted, gamma=0.02)
    assert advice.to_dict() == advise(*whole, gamma=0.02).to_dict()
    assert pasted(advice, *converted)["mse"] == pasted(advice, *whole)["mse"]


def test_unequal_text_classes():
    labels = pd.Series(np.where(X[:, 0] > 0.8, "it's rare", "common"), dtype="category")
    advice = advise(X[:, :4], labels)
    rates = [pasted(advice, X[:, :4], labels, seed)["error_rate"] for seed in range(10)]
    assert advice.simulated_error_rate == pytest.approx(np.mean(rates))
    assert advice.simulated_error_rate < advice.baseline_error_rate
    assert advice.baseline_error_rate == pytest.approx(np.mean(X[:, 0] > 0.8), abs=1 / 40)


def test_a_rare_class_reaches_the_validation_part_and_is_flagged():
    rare = X[:, 0] >= np.sort(X[:, 0])[-4]
    assert warned(advise(X, rare, gamma=0.05), "rarest class has only 1 of the 40")


def test_the_theory_fails_on_one_column_and_real_fits_find_a_remedy():
    data = X[:, :1], np.sin(3 * X[:, 0]) + X[:, -1] / 5
    advice = advise(*data)
    assert advice.simulated_mse > 1.1 * advice.predicted_mse
    (warning,) = (text for text in advice.warnings if "differ by more than 10%" in text)
    size, alpha, error = re.search(r"=(\d+) and alpha=(\S+) they reach (\S+):", warning).groups()
    settings = {"n_components": int(size), "alpha": float(alpha)}
    runs = [pasted(advice, *data, seed, **settings)["mse"] for seed in range(10)]
    assert np.mean(runs) == pytest.approx(float(error), rel=1e-3)
    assert np.mean(runs) < min(advice.simulated_mse, advice.baseline_mse)


def test_two_columns():
    advice = advise(X[:, :2], y)
    assert advice.simulated_mse < advice.baseline_mse


@pytest.mark.parametrize("ratio", [0.85, 0.95, 1.09, 1.11])
def test_a_gap_over_a_tenth_is_flagged(ratio, monkeypatch):
    def real_fits(holdout, gamma, choice, *_):
        return Score(ratio * choice.mse, None)

    monkeypatch.setattr("rffcurves.advice.by_theory.real_fits", real_fits)
    assert warned(advise(X, y, gamma=0.02), "differ by more than 10%") == (abs(ratio - 1) > 0.1)


def test_repeated_rows_move_the_peak_and_are_flagged():
    advice = advise(np.tile(X[:30], (5, 1)), np.tile(y[:30], 5) + X[:150, -1], gamma=0.05)
    assert advice.distinct_training_rows == 30
    assert warned(advice, "remove the copies")


def test_an_exact_fit_does_not_call_for_endless_features():
    switches = X[:, :2] > 0
    advice = advise(switches, switches[:, 0] ^ switches[:, 1])
    assert 0 < advice.n_components < 20
    assert "negligible" in str(advice)


def test_nystroem_is_scikit_learns_at_the_same_size(prepared):
    X_train, y_train, X_valid, y_valid = prepared
    advice = advise(X, y, tolerance=0.6)
    errors = []
    for seed in range(10):
        features = Nystroem(gamma=advice.gamma, n_components=advice.n_components, random_state=seed)
        model = make_pipeline(features, Ridge(alpha=advice.nystroem_alpha)).fit(X_train, y_train)
        errors.append(np.mean((model.predict(X_valid) - y_valid) ** 2))
    assert advice.nystroem_mse == pytest.approx(np.mean(errors))
    assert not advice.exact_is_better


def test_exact_kernel_ridge_is_recommended_over_more_features_than_rows():
    advice = advise(X, y, tolerance=0.01)
    assert advice.n_components > advice.training_rows
    assert "Exact kernel ridge is the better tool" in str(advice)


def test_gamma_scale_is_scikit_learns(prepared):
    advice = advise(X, y, gamma="scale")
    assert advice.gamma == pytest.approx(1 / (12 * prepared[0].var()))
    assert not advice.gamma_picked


def test_the_pasted_model_is_trained_on_all_the_rows(advice):
    model = pasted(advice, X, y)["model"]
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
    rates = [pasted(advice, X[:, :8], labels, seed)["error_rate"] for seed in range(10)]
    assert advice.simulated_error_rate == pytest.approx(np.mean(rates))
    assert advice.simulated_error_rate < advice.baseline_error_rate - 0.2
    assert advice.predicted_mse == pytest.approx(advice.simulated_mse, rel=0.1)


@pytest.mark.parametrize("gap", [None, pd.NA])
def test_a_list_of_targets_with_a_gap(gap):
    target = [gap, *y[1:60]]
    advice, whole = advise(X[:60], target, gamma=0.02), advise(X[1:60], y[1:60], gamma=0.02)
    assert pasted(advice, X[:60], target)["mse"] == pasted(whole, X[1:60], y[1:60])["mse"]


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
    runs = [pasted(advice, frame, target, seed) for seed in range(10)]
    assert np.mean([run["mse"] for run in runs]) == pytest.approx(advice.simulated_mse)
    model = advice.pipeline().fit(frame[4:], target[4:])
    assert np.array_equal(model.predict(frame[4:]), runs[0]["model"].predict(runs[0]["inputs"]))


def test_a_column_that_gives_the_target_away_is_flagged():
    frame = pd.DataFrame(X).add_prefix("x").assign(tax=y / 5)
    assert warned(advise(frame, y, gamma=0.02, tolerance=0.5), "worked out from 'tax' alone")


def test_advice_stops_at_what_can_be_checked(monkeypatch):
    monkeypatch.setattr("rffcurves.advice.plane.FIT_VALUES", 200 * sum(X.shape))
    advice = advise(X, y, tolerance=0.001)
    assert (advice.n_components, advice.within_tolerance) == (200, False)
    assert warned(advice, "Reaching the tolerance takes about")


def test_the_smallest_table_gets_rough_advice():
    advice = advise(X[:20], y[:20], drop=None)
    assert warned(advice, "Only 5 rows validate")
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
    ],
)
def test_refusals_name_the_cause(data, settings, words):
    with pytest.raises(InputError, match=words):
        advise(*data, **settings)
