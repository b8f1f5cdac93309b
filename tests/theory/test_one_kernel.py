"""The theory of an activation or a kernel function, and what any theory says of single fits."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel, sigmoid_kernel

import oracle
from examples import assert_close, digits, gaussian, images
from rffcurves import (
    InputError,
    corrected_kernel,
    kernel_curves,
    simulated_curves,
    theory_curves,
    theory_outputs,
)
from rffcurves.base.arrays import Targets
from rffcurves.base.budget import Budget
from rffcurves.base.grid import Grid
from rffcurves.maps import model as samples
from rffcurves.maps.model import Model, Solver, feature_map
from rffcurves.prediction import predict
from rffcurves.simulation.features import draw_frequencies

pytestmark = pytest.mark.filterwarnings("ignore::rffcurves.AccuracyWarning")
CURVES = [theory_curves, kernel_curves, partial(simulated_curves, runs=1)]


@given(
    features=st.sampled_from(["linear", "relu", "sign", "quadratic", "tanh"]),
    columns=st.sampled_from([4, 40]),
    repeats=st.integers(0, 5),
    seed=st.integers(0, 99),
)
def test_equals_the_formulas_as_written(features, columns, repeats, seed):
    X, y, *test = gaussian(25, 15, columns, seed)
    X[:repeats] = X[-1]
    # At a smaller penalty, a singular kernel leaves the oracle's inverses under six digits.
    grid = {"n_frequencies": [2, 12.5, 25, 400], "penalty": [1e-3, 0.1, 30]}
    slow = oracle.one_kernel_curves(feature_map(features).between, X, y, *test, **grid)
    assert_close(theory_curves(X, y, *test, **grid, features=features), slow)


def test_many_outputs_equal_the_formulas_as_written():
    data, grid = digits(60, 100), {"n_frequencies": [20, 200], "penalty": [0.01]}
    slow = oracle.one_kernel_curves(feature_map("relu").between, *data, **grid)
    ours = theory_curves(*data, **grid, features="relu")
    assert_close(ours, slow.drop(columns="test_error_rate"))
    np.testing.assert_allclose(ours["test_error_rate"], slow["test_error_rate"], atol=0.01)


def test_label_copies_and_noisy_test_rows_equal_separate_calls():
    X, y, noise, _ = gaussian(40, 40)
    copies, scales = (y, np.roll(y, 1)), (0, 0.01, 1)
    test = samples.TestSets(X, Targets.from_numbers(y), noise, scales)
    given = samples.Samples(X, tuple(map(Targets.from_numbers, copies)), test)
    axes = {"n_frequencies": (10, 90), "penalty": (1e-3, 1)}
    grid = Grid(label_noise=(0, 1), noise_variance=scales, **axes)
    sources = {"theory": theory_curves, "kernel_limit": kernel_curves}
    found = predict(given, grid, Model(features="relu"), list(sources), Solver(), 0, Budget())
    for source, curves in sources.items():
        for copy, at in np.ndindex(2, 3):
            alone = curves(X, copies[copy], test.at(scales[at]), y, **axes, features="relu")
            together = {name: values[copy, at].ravel() for name, values in found[source].items()}
            assert_close(together, alone.iloc[:, 3:].filter(regex="^(?!.*uncertainty)"))


@pytest.mark.parametrize(("features", "rank"), [("relu", 30), ("linear", 6), ("quadratic", 22)])
def test_no_penalty_is_the_limit_of_small_ones(features, rank):
    data = gaussian(30, 20, p=6, labels=False)
    grid = {"n_frequencies": [0, rank / 2, 2 * rank], "features": features}
    zero, small = (theory_curves(*data, **grid, penalty=each) for each in (0, 1e-13))
    for name in ("train_mse", "test_mse", "coef_norm", "degrees_of_freedom"):
        np.testing.assert_allclose(zero[name], small[name], 1e-5, 1e-8)
    np.testing.assert_allclose(zero["degrees_of_freedom"], [0, rank / 2, rank])
    assert set(zero["kernel_rank"]) == {rank}
    peak = theory_curves(*data, n_frequencies=rank, penalty=0, features=features).iloc[0]
    assert peak["coef_norm"] == np.inf and np.isinf(peak["test_mse"]) == (rank == 30)


@pytest.mark.parametrize("curves", CURVES)
@pytest.mark.parametrize("settings", [{"features": "linear"}, {"kernel": linear_kernel}])
def test_a_singular_kernel_gives_least_squares_past_its_rank(curves, settings):
    X, y, X_test, y_test = data = gaussian(50, 20, p=5, labels=False)
    weights = np.linalg.lstsq(X, y)[0]
    found = curves(*data, n_frequencies=[6, 200], penalty=0, **settings)
    np.testing.assert_allclose(found["train_mse"], np.mean((X @ weights - y) ** 2))
    np.testing.assert_allclose(found["test_mse"], np.mean((X_test @ weights - y_test) ** 2))


@pytest.mark.parametrize("curves", CURVES)
def test_test_rows_may_leave_the_span_of_the_training_rows(curves):
    X, y, *test = gaussian(50, 20, p=5, labels=False)
    X[:, 0] = 0
    grid = {"n_frequencies": [2, 40], "features": "linear"}
    zero, small = (curves(X, y, *test, **grid, penalty=each) for each in (0, 1e-9))
    np.testing.assert_allclose(zero["test_mse"], small["test_mse"], 1e-5)


@pytest.mark.parametrize("features", ["sign", "step", "relu"])
def test_rows_on_one_ray_lower_the_rank(features):
    X, y, *test = gaussian(30, 20, labels=False)
    X[:4] = 3 * X[4:8]
    grid = {"n_frequencies": [10, 90], "features": features}
    zero, small = (theory_curves(X, y, *test, **grid, penalty=each) for each in (0, 1e-9))
    assert set(zero["kernel_rank"]) == {26}
    np.testing.assert_allclose(zero["test_mse"], small["test_mse"], 1e-5)


def test_a_numerically_singular_kernel_refuses_no_penalty():
    data, kernel = gaussian(80, 20, p=2), partial(rbf_kernel, gamma=0.01)
    for curves in CURVES[:2]:
        with pytest.raises(InputError, match="numerically singular"):
            curves(*data, ratio=3, penalty=0, kernel=kernel)
        assert np.isfinite(curves(*data, ratio=3, penalty=1e-6, kernel=kernel)["test_mse"]).all()


@pytest.mark.parametrize("curves", CURVES)
def test_a_stored_matrix_serves_as_a_kernel(curves):
    X, y, X_test, y_test = gaussian(30, 20)
    K, rows = rbf_kernel(np.vstack([X, X_test])), np.arange(50)[:, None]

    def stored(A, B):
        return K[A.astype(int), B.astype(int).T]

    grid = {"ratio": [0.5, 2], "penalty": 0.01}
    found = curves(rows[:30], y, rows[30:], y_test, **grid, kernel=stored)
    assert_close(found, curves(X, y, X_test, y_test, **grid, kernel=rbf_kernel))


@pytest.mark.parametrize("curves", CURVES)
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": np.log}, "features returned nan at -"),
        ({"features": np.sum}, r"features returned the shape \(\)"),
        ({"features": lambda z: max(z, 0)}, "must act on each entry"),
        ({"features": lambda z: 1j * z}, "not real numbers"),
        ({"features": "rleu"}, "relu"),
        ({"features": "relu", "kernel": "cauchy"}, "is for Fourier features"),
        ({"kernel": rbf_kernel, "gamma": 2}, "do not apply"),
        ({"kernel": lambda A, B: np.sum(A @ B.T, axis=1)}, "returned the shape"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, "returned nan"),
        ({"kernel": lambda A, B: rbf_kernel(A, B + 0.1)}, "not symmetric"),
        ({"kernel": np.eye(50)}, "not a matrix"),
        ({"kernel": cdist}, "not positive semidefinite"),
        ({"kernel": partial(sigmoid_kernel, gamma=5)}, "not positive semidefinite"),
    ],
)
def test_a_bad_function_is_named(curves, settings, message):
    with pytest.raises(InputError, match=message):
        curves(*gaussian(30, 20), ratio=2, penalty=0.1, **settings)


@pytest.mark.parametrize("features", [lambda z: np.sin(50 * z), lambda z: np.exp(z**2 / 4)])
def test_a_series_that_does_not_converge_is_refused(features):
    with pytest.raises(InputError, match="does not converge"):
        theory_curves(*gaussian(30, 20), ratio=2, penalty=0.1, features=features)


def real_fits(X, y, X_test, features, N, penalty, runs=200):
    """Return each run's resolvent, and its outputs on the test rows."""
    resolvents, outputs, n = [], [], len(X)
    for drawn in draw_frequencies(Model(features=features), X.shape[1], [N] * runs, 0, 0):
        train, test = drawn.features(X), drawn.features(X_test)
        resolvents.append(np.linalg.inv(train @ train.T / n + penalty * np.eye(n)))
        outputs.append(test @ (train.T @ (resolvents[-1] @ y)) / n)
    return np.array(resolvents), np.array(outputs)


def distance(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("features", ["cos_sin", "phase", "relu", "tanh"])
@pytest.mark.slow
def test_what_the_theory_says_of_single_fits(features):
    X, y, X_test, y_test = gaussian(100, 50, p=80)
    point = {"n_frequencies": 30, "penalty": 0.01, "features": features}
    resolvents, outputs = real_fits(X, y, X_test, features, 30, 0.01)
    theory = theory_curves(X, y, X_test, y_test, **point).iloc[0]

    freedom = 100 - 0.01 * np.trace(resolvents.mean(0))
    assert theory["degrees_of_freedom"] == pytest.approx(freedom, 0.005)
    predicted = np.linalg.inv(corrected_kernel(X, **point) + 0.01 * np.eye(100))
    assert distance(predicted, resolvents.mean(0)) < 0.1

    mean, variance = theory_outputs(X, y, X_test, **point)
    assert np.all(np.abs(mean - outputs.mean(0)) < 4 * np.sqrt(variance / len(outputs)))
    assert distance(variance, outputs.var(0)) < 0.15  # 200 runs give each within 10%.
    assert np.mean((mean - y_test) ** 2) == pytest.approx(theory["test_bias_squared"])
    assert variance.mean() == pytest.approx(theory["test_variance"])

    # The kernel limit has no variance, so its test MSE on the fits' mean output is their gap.
    def gap(penalty):
        limit = kernel_curves(X, y, X_test, outputs.mean(0), **point | {"penalty": penalty})
        return limit["test_mse"].item()

    effective, noise = theory["effective_penalty"], variance.mean() / len(outputs)
    assert gap(effective) < min(2 * noise, gap(effective / 2), gap(effective * 2))
    assert gap(point["penalty"]) > 2 * noise


@pytest.mark.parametrize("features", ["cos_sin", "relu"])
def test_outputs_have_a_column_for_each_class(features):
    X, Y, X_test, Y_test = digits(50, 30)
    point = {"ratio": 2, "penalty": 0.01, "features": features}
    mean, variance = theory_outputs(X, Y, X_test, **point)
    assert mean.shape == variance.shape == (30, 10)
    np.testing.assert_allclose(theory_outputs(X, Y[:, 3], X_test, **point)[1], variance[:, 3])
    total = np.sum((mean - Y_test) ** 2 + variance) / 30
    assert total == pytest.approx(theory_curves(X, Y, X_test, Y_test, **point)["test_mse"].item())
    assert not np.any(theory_outputs(X, Y, X_test, **point | {"ratio": 0}))


@pytest.mark.parametrize("features", ["cos_sin", "phase", "relu"])
def test_no_features_is_the_limit_of_few(features):
    table = theory_curves(*images(40, 20), n_frequencies=[0, 1e-7], penalty=0.1, features=features)
    np.testing.assert_allclose(table.iloc[0], table.iloc[1], 1e-5, 1e-3)
