"""The theory's map of a short table, held against real fits."""

from itertools import cycle

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

from advised import prepared, row_errors
from rffcurves import advise, theory_curves
from rffcurves.advice import advisor, theory_map
from rffcurves.advice.diagram import advice_diagram
from rffcurves.plots.style import png_bytes, print_style

rng = np.random.default_rng(0)
X = rng.normal(size=(160, 12))
y = 50 + 10 * (np.sin(X[:, 0]) + X[:, 1] / 2 + 0.4 * rng.normal(size=160))


@pytest.fixture(scope="module", autouse=True)
def short_tables(less_work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(advisor, "SHORT", 2000)
        patch.setattr(theory_map, "ALPHAS", theory_map.ALPHAS[::10])
        patch.setattr(theory_map, "FITS", 5)
        yield


@pytest.fixture(scope="module")
def advice(short_tables):
    return advise(X, y, gamma=0.02)


def fresh_fits(advice, X, y, seeds):
    """Return the mean error of scikit-learn's fits on the folds in turn, one for each seed."""
    (rows, folds), errors = prepared(advice, X, y), []
    for seed, (train, held) in zip(seeds, cycle(folds)):
        model = advice.pipeline()[1:].set_params(rbfsampler__random_state=seed)
        errors += [*(model.fit(rows[train], y[train]).predict(rows[held]) - y[held]) ** 2]
    return np.mean(errors)


def test_the_prediction_is_the_maps_and_the_real_error_that_of_fresh_features(advice):
    errors = advice.plane.set_index(["n_components", "alpha"])["predicted_mse"]
    assert advice.predicted_mse == errors[advice.n_components, advice.alpha] != advice.simulated_mse
    assert advice.predicted_mse == pytest.approx(advice.simulated_mse, rel=0.1)
    assert advice.simulated_mse == pytest.approx(fresh_fits(advice, X, y, range(1, 6)), rel=1e-8)
    assert advice.method == "search" and not advice.notes


@pytest.mark.slow
@pytest.mark.parametrize("load", [load_diabetes, load_breast_cancer])
def test_real_fits_get_the_predicted_error(load):
    data = [part[:300] for part in load(return_X_y=True)]
    advice = advise(*data)
    assert advice.predicted_mse != advice.simulated_mse
    assert fresh_fits(advice, *data, range(20, 30)) == pytest.approx(advice.predicted_mse, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 6])
def test_a_lucky_draw_of_features_does_not_beat_the_mean_of_pure_noise(seed, monkeypatch):
    """By the search's own trials, it would at these seeds."""
    monkeypatch.setattr(advisor, "MAX_COMPONENTS", 4096)
    rng = np.random.default_rng(seed)
    assert advise(rng.normal(size=(100, 6)), rng.normal(size=100)).recommended == "guessing"


@pytest.mark.slow
def test_a_short_table_that_needs_many_features_gets_them(monkeypatch):
    monkeypatch.setattr(advisor, "MAX_COMPONENTS", 4096)
    images, digits = (part[:300] for part in load_digits(return_X_y=True))
    advice = advise(images, digits.astype(str))
    assert advice.simulated_mse < 1.1 * advice.kernel_mse


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rffcurves.AccuracyWarning")
def test_the_prediction_is_near_that_of_the_theory_with_phases(advice):
    (rows, folds), size, errors = prepared(advice, X, y), advice.n_components, []
    for train, held in folds:
        point = {"n_frequencies": size, "penalty": advice.alpha * size / (2 * len(train))}
        centred = y - y[train].mean()
        data = rows[train], centred[train], rows[held], centred[held]
        errors += [*theory_curves(*data, **point, gamma=advice.gamma, features="phase")["test_mse"]]
    assert advice.predicted_mse == pytest.approx(np.mean(errors), rel=0.01)


def test_real_fits_suffer_in_the_range_to_avoid(advice):
    def error(size):
        changes = {"rbfsampler__n_components": size, "ridge__alpha": advice.avoid_alpha}
        return row_errors(advice, X, y, **changes).mean()

    low, high = advice.avoid
    assert low < advice.training_rows < high
    assert error(advice.training_rows) > 5 * max(error(low // 2), error(4 * high))


@pytest.mark.parametrize(("factor", "where"), [(0.5, np.s_[:]), (3, np.s_[:, 0])])
def test_a_map_that_is_far_off_is_not_shown(factor, where, monkeypatch, one_fold):
    def predict(*arguments, true=theory_map._predict):
        errors = true(*arguments)
        errors[where] *= factor
        return errors

    monkeypatch.setattr(theory_map, "_predict", predict)
    advice = advise(X, y, gamma=0.02)
    assert "real fits in place of the theory's map" in advice.notes[0]
    assert advice.avoid is None and advice.predicted_mse == advice.simulated_mse
    assert "gamma" in advice.plane


def test_advice_beyond_the_maps_edge_gets_no_map(one_fold):
    advice = advise(X[:, :2], X[:, 0] + X[:, 1] ** 2, gamma=0.001)
    assert advice.alpha < 1e-6 and "where the map ends" in advice.notes[0]


def test_the_diagram_marks_the_advice_and_clips_nothing(advice):
    with print_style():
        figure = advice_diagram(advice)
        png_bytes(figure)
        drawn = figure.get_tightbbox()
    assert figure.bbox_inches.contains(*drawn.min) and figure.bbox_inches.contains(*drawn.max)
    lines = [line.get_xydata().tolist() for line in figure.axes[0].lines]
    assert [[advice.n_components, advice.alpha]] in lines
    assert [advice.avoid[0], advice.avoid_alpha] in [line[0] for line in lines]


@pytest.mark.parametrize(("scale", "shift"), [(1e50, 0), (1e-50, 0), (1, 1e8)])
@pytest.mark.slow
def test_errors_are_in_the_units_of_the_target(advice, scale, shift):
    other = advise(X * scale + shift, y * scale + shift, gamma=0.02)
    assert (other.n_components, other.alpha) == (advice.n_components, advice.alpha)
    assert other.predicted_mse / scale**2 == pytest.approx(advice.predicted_mse, rel=1e-5)
    assert other.simulated_mse / scale**2 == pytest.approx(advice.simulated_mse, rel=1e-5)
    assert ("in units of" in advice_diagram(other).axes[0].get_title()) == (scale != 1)


@pytest.mark.slow
def test_a_diagram_is_the_same_file_each_time(advice, tmp_path):
    for name in ("first.svg", "second.svg"):
        advice.save_diagram(tmp_path / name)
    assert (tmp_path / "first.svg").read_bytes() == (tmp_path / "second.svg").read_bytes()
