"""`dataset: gaussian` has the law that it states, and linear ridge on it has its closed form."""

import numpy as np
import pytest

from experiments import build, define
from rffcurves.base.errors import InputError
from rffcurves.experiments.draws import draw_samples

BASE = {"dataset": "gaussian", "dimension": 5, "n_train": 20, "n_frequencies": 10, "penalty": 1}


def drawn(draw=0, **changes):
    (setup,) = define(BASE | changes).setups
    return draw_samples(setup, setup.grid, None, draw)


@pytest.mark.parametrize(("decay", "squared_norm", "draw"), [(0, 1, 0), (0.5, 30, 1), (2, 0.1, 3)])
def test_the_spectrum_and_the_teacher(decay, squared_norm, draw):
    samples = drawn(draw, n_train=20_000, n_test=2, decay=decay, squared_norm=squared_norm)
    X, y, law = samples.X, samples.targets[0].values, np.arange(1.0, 6) ** -decay
    np.testing.assert_allclose(X.var(axis=0), squared_norm * law / law.sum(), rtol=0.05)
    assert y.var() == pytest.approx(1, rel=0.05)
    np.testing.assert_allclose(X @ np.linalg.lstsq(X, y, rcond=None)[0], y, atol=1e-9)


def test_label_noise_is_a_share_of_the_teachers_true_variance():
    samples = drawn(teacher="relu", n_train=40_000, n_test=2, label_noise=[0, 2])
    clean, noisy = (each.values for each in samples.targets)
    assert clean.min() == 0 and (noisy - clean).var() == pytest.approx(1 - 1 / np.pi, rel=0.03)


def test_two_classes_lie_as_far_apart_as_asked():
    samples = drawn(separation=3, n_train=20_000, n_test=2)
    X, y = samples.X, samples.targets[0].values[:, 0]
    assert y.sum() == 0 and X[y > 0].var(axis=0).sum() == pytest.approx(1, rel=0.03)
    assert np.linalg.norm(X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)) == pytest.approx(3, 0.02)


def test_each_draw_is_fresh_and_a_sweep_of_n_is_nested():
    assert not np.isin(drawn(0).X, drawn(1).X).any()
    sweep = {"sweep": {"n_train": [4, 9]}, "plot": {"x": "n_train"}}
    small, large = (draw_samples(s, s.grid, None, 0) for s in define(BASE | sweep).setups)
    assert np.isin(small.X, large.X).all() and np.array_equal(small.test.X, large.test.X)
    assert not np.isin(large.test.X, large.X).any()


@pytest.mark.slow
def test_linear_ridge_on_isotropic_rows_has_its_closed_form(tmp_path):
    """The risk of Dobriban and Wager (2018), from the Stieltjes transform of Marchenko–Pastur."""
    n, p, noise, penalties = 300, 150, 0.5, np.array([0.01, 0.3, 3])
    keys = {"dimension": p, "n_train": n, "n_test": 500, "squared_norm": p, "label_noise": noise}
    # With N ≫ n linear features, the penalty λN is that of plain ridge regression at λ.
    keys |= {"features": "linear", "n_frequencies": 1e7, "penalty": (1e7 * penalties).tolist()}
    keys |= {"sources": ["theory", "kernel_limit"], "data_draws": 24}
    curves = build(define(BASE | keys), tmp_path).curves

    def stieltjes(z, c=p / n):
        return (np.sqrt((1 - c + z) ** 2 + 4 * c * z) - (1 - c + z)) / (2 * c * z)

    m, step = stieltjes(penalties), 1e-6
    slope = (stieltjes(penalties - step) - stieltjes(penalties + step)) / (2 * step)
    risk = penalties**2 * slope + noise * p / n * (m - penalties * slope)
    for _, rows in curves.groupby("source"):
        np.testing.assert_allclose(rows["test_mse"], risk, rtol=0.06)


@pytest.mark.parametrize("key", ["dimension", "decay", "teacher", "separation"])
@pytest.mark.slow
def test_each_key_can_be_swept(key, tmp_path):
    values = ["relu", "tanh"] if key == "teacher" else [1, 3]
    keys = {"sweep": {key: values}, "plot": {"lines": key}, "runs": 2, "data_draws": 1}
    curves = build(define(BASE | keys), tmp_path).curves
    assert curves[key].unique().tolist() == values and curves["test_mse"].is_unique


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"teacher": "relu", "separation": 1}, "either separation or teacher"),
        ({"classes": [1, 2]}, "classes: does not apply to gaussian data"),
        ({"dimension": None}, "dimension: is missing"),
        ({"teacher": "cos_sin"}, "teacher: 'cos_sin' is not valid"),
        ({"decay": -1}, "decay: -1 is not valid"),
        ({"separation": 1, "label_noise": 2}, "label_noise: is a share"),
        ({"plot": {"y": "test_error_rate"}}, "needs classes"),
    ],
)
def test_refusals(change, words):
    with pytest.raises(InputError, match=words):
        define(BASE | change)


def test_it_can_extend_an_experiment_on_images():
    (setup,) = define(
        {"extends": "fig04_double_descent", "dataset": "Gaussian", "dimension": 9}
    ).setups
    assert (setup.data.dimension, setup.data.teacher) == (9, "linear")
