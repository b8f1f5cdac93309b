"""One suite for every map of the registry, and for a user's function and kernel."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process.kernels import Matern

from examples import gaussian, images
from rffcurves import InputError, kernel_curves, simulated_curves, theory_curves
from rffcurves.maps.activations import ClosedForm
from rffcurves.maps.model import MAPS, Model, feature_map
from rffcurves.simulation.features import draw_frequencies


def swish(z):
    return z / (1 + np.exp(-z))


FEATURES = [*MAPS, swish]
SETTINGS = [*({"features": each} for each in FEATURES), {"kernel": Matern(1.0, nu=1.5)}]
NAMES = [*MAPS, "function", "kernel"]
CLOSED = [name for name, each in MAPS.items() if issubclass(each, ClosedForm)]


def awkward_rows():
    """Rows of many lengths, with a copy, a multiple, an opposite and a row of zeros."""
    X = gaussian(12, 0, p=5)[0] * np.geomspace(0.2, 2, 12)[:, None]
    return np.vstack([X, X[5], 2 * X[6], -X[7], np.zeros(5)])


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.slow
def test_its_mean_gram_matrix_is_its_kernel(features):
    X, model, N = awkward_rows(), Model(0.8, features=features), 5000
    draws = [each.features(X) for each in draw_frequencies(model, 5, [N] * 40, 0, 0)]
    grams = np.array([F @ F.T / (N * model.map.scale) for F in draws])
    K = model.map.between(X, X)
    assert np.all(np.abs(grams.mean(0) - K) <= 5 * grams.std(0) / np.sqrt(40) + 1e-12)
    np.testing.assert_allclose(model.map.prepare(X).diagonal, K.diagonal(), 1e-12, 1e-14)
    assert draws[0].shape[1] == N * model.per_frequency
    assert np.abs(draws).max() <= model.map.bound


@pytest.mark.parametrize("settings", SETTINGS, ids=NAMES)
def test_its_draws_are_nested(settings):
    data, fixed = gaussian(30, 10), {"penalty": 0.1, "runs": 2} | settings
    together = simulated_curves(*data, n_frequencies=[7, 50, 1500], **fixed)
    for N in (7, 50):
        alone = simulated_curves(*data, n_frequencies=N, **fixed)
        np.testing.assert_allclose(together.query(f"n_frequencies == {N}"), alone, 1e-9)


@pytest.mark.filterwarnings("ignore::rffcurves.AccuracyWarning")
@pytest.mark.parametrize("settings", SETTINGS, ids=NAMES)
@pytest.mark.slow
def test_its_theory_meets_its_real_fits(settings):
    """The theory's own error falls as n grows. It is allowed 5% here, beside the runs' noise.

    The features of `quadratic` have heavy tails, and at this size its `coef_norm` is 12% off.
    """
    data, runs = images(200, 200), 16
    allowed = 0.15 if settings.get("features") == "quadratic" else 0.05
    grid = {"ratio": [0.25, 3], "penalty": [0.01, 1]} | settings
    fits = simulated_curves(*data, **grid, runs=runs).groupby(["ratio", "penalty"])
    theory = theory_curves(*data, **grid).set_index(["ratio", "penalty"])
    for name in ("train_mse", "test_mse", "test_error_rate", "coef_norm"):
        gap = np.abs(fits[name].mean() - theory[name])
        assert np.all(gap <= allowed * theory[name] + 3 * fits[name].sem()), name


@pytest.mark.parametrize("settings", SETTINGS, ids=NAMES)
@pytest.mark.slow
def test_its_theory_tends_to_its_kernel_limit(settings):
    data, grid = gaussian(40, 20, p=60), {"ratio": 1e7, "penalty": 1e5} | settings
    theory, limit = theory_curves(*data, **grid), kernel_curves(*data, **grid)
    for name in ("train_mse", "test_mse", "coef_norm"):
        np.testing.assert_allclose(theory[name], limit[name], 1e-4)


@pytest.mark.parametrize("features", FEATURES)
def test_its_kernel_keeps_five_digits_in_float32(features):
    X, found = awkward_rows(), feature_map(features)
    rows = found.prepare(X, np.float32)
    size = np.sqrt(np.outer(rows.diagonal, rows.diagonal))
    assert np.all(np.abs(found.kernel(rows, rows) - found.between(X, X)) <= 1e-5 * size)


@pytest.mark.parametrize("name", CLOSED)
@given(seed=st.integers(0, 99), gamma=st.floats(0.01, 4))
def test_the_series_gives_each_closed_form(name, seed, gamma):
    X, closed = gaussian(8, 0, p=20, seed=seed)[0], feature_map(name, gamma=gamma)
    K = closed.between(X, X)
    series = feature_map(closed.activate, gamma=gamma).between(X, X)
    np.testing.assert_allclose(series, K, 0, 1e-9 * K.max())


@pytest.mark.parametrize("angle", [1e-3, 1e-6, 1e-9])
def test_the_arcsine_keeps_its_digits_on_nearly_parallel_rows(angle):
    X = np.array([[1, 0], [np.cos(angle), np.sin(angle)]])
    assert 1 - feature_map("sign").between(X, X)[0, 1] == pytest.approx(2 * angle / np.pi, 1e-6)


@pytest.mark.parametrize("columns", [2, 3, 5])
@pytest.mark.parametrize(
    ("name", "function"), [("sign", np.sign), ("relu", lambda z: np.maximum(z, 0))]
)
def test_the_error_of_a_series_is_bounded(name, function, columns):
    X, *_ = gaussian(100, 0, p=columns)
    series = feature_map(function)
    error = np.abs(series.between(X, X) - feature_map(name).between(X, X)).max()
    assert error <= series.entry_error < 5 * error


def test_a_penalty_under_the_error_of_a_series_is_refused():
    data = gaussian(200, 200, p=3, labels=False)
    with pytest.raises(InputError, match="has not converged"):
        kernel_curves(*data, ratio=2, penalty=1e-5, features=np.sign)
    own, named = (kernel_curves(*data, ratio=2, penalty=1, features=f) for f in (np.sign, "sign"))
    np.testing.assert_allclose(own["test_mse"], named["test_mse"], 0.01)
