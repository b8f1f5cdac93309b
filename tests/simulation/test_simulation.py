"""The simulation and the kernel limit against scikit-learn."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from examples import assert_close, gaussian, images
from rffcurves import kernel_curves, simulated_curves
from rffcurves.base.arrays import Targets
from rffcurves.base.budget import Budget
from rffcurves.base.grid import Grid
from rffcurves.base.streams import Stream, generator
from rffcurves.maps.fourier import KERNELS
from rffcurves.maps.model import Model, Samples
from rffcurves.maps.model import TestSets as Sets
from rffcurves.simulation.features import draw_frequencies, split_rows
from rffcurves.simulation.runs import simulate
from small_blocks import use_small_blocks

both_maps = pytest.mark.parametrize("features", ["cos_sin", "phase"])
KERNEL_MATRICES = {
    "gaussian": rbf_kernel,
    "laplacian": laplacian_kernel,
    "cauchy": lambda A, B, gamma: np.prod(1 / (1 + gamma * (A[:, None] - B) ** 2), axis=2),
}
STREAMS = {
    "PILOT_ROWS": 640873750,
    "PILOT_CHECK": 102024940,
    "FREQUENCIES": 804179510,
    "PHASES": 597766326,
    "DATA_DRAW": 12376168,
    "NOISE": 248394997,
    "GAUSSIAN_DATA": 25182242,
    "OUTPUT_DRAWS": 410674710,
    "PROBES": 501732829,
    "LABEL_NOISE": 584235223,
    "TEACHER": 724844519,
    "TEST_ROWS": 153937865,
    "TRAINING_ROWS": 907564536,
    "VALIDITY": 222303251,
}
ERRORS = {
    ("gaussian", "cos_sin"): 0.6617124341,
    ("gaussian", "phase"): 1.02885426,
    ("laplacian", "cos_sin"): 1.37599841,
    ("cauchy", "cos_sin"): 0.2873034098,
}


def plain_features(X, drawn):
    angles = X @ drawn.W.T
    if drawn.phases is None:
        return np.hstack([np.cos(angles), np.sin(angles)])
    return np.cos(angles + drawn.phases)


def errors(predict, train, y, test, y_test):
    row = {"train_mse": np.mean((predict(train) - y) ** 2)}
    row["test_mse"] = np.mean((predict(test) - y_test) ** 2)
    return row | {"test_error_rate": np.mean(predict(test) * y_test < 0)}


def one_fit_a_point(data, n_frequencies, penalty, seed=0, **model):
    X, y, X_test, y_test = data
    rows = []
    for N in n_frequencies:
        drawn = next(draw_frequencies(Model(**model), X.shape[1], [N], seed, 0))
        train, test = plain_features(X, drawn), plain_features(X_test, drawn)
        for alpha in len(X) * np.array(penalty):
            if alpha:
                weights = Ridge(alpha, fit_intercept=False, solver="svd").fit(train, y).coef_
            else:
                weights = np.linalg.lstsq(train, y)[0]
            rows.append(errors(lambda rows, w=weights: rows @ w, train, y, test, y_test))
    return pd.DataFrame(rows)


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    if request.param == "many blocks":
        use_small_blocks(monkeypatch)


@both_maps
@pytest.mark.parametrize(
    ("penalty", "tolerance"),
    [([1e-5, 1], 1e-8), (np.logspace(-5, 2, 8), 1e-8), ([1e-7], 1e-6), ([0, 1e-12], 1e-6)],
)
def test_equals_ridge_by_svd(penalty, tolerance, features, blocks):
    grid = {"n_frequencies": [1, 30, 60, 61, 120, 300], "penalty": penalty, "features": features}
    expected = one_fit_a_point(images(120, 70), **grid)
    assert_close(simulated_curves(*images(120, 70), **grid, runs=1), expected, tolerance)


@pytest.mark.parametrize("kernel", KERNELS)
def test_equals_ridge_on_nearly_singular_features(kernel, blocks):
    data, grid = gaussian(150, 40, p=2), {"n_frequencies": [20, 75, 400], "kernel": kernel}
    for penalty, tolerance in ((1e-5, 1e-8), (1e-7, 1e-6)):
        expected = one_fit_a_point(data, **grid, penalty=[penalty])
        assert_close(simulated_curves(*data, **grid, penalty=penalty, runs=1), expected, tolerance)


@given(
    sizes=st.lists(st.integers(0, 60), min_size=1, max_size=5),
    penalties=st.lists(st.sampled_from([0, 1e-6, 1e-3, 0.1, 1, 10]), min_size=1, max_size=6),
    seed=st.integers(0, 2**40),
    features=st.sampled_from(["cos_sin", "phase"]),
)
@pytest.mark.slow
def test_a_row_does_not_depend_on_the_rest_of_the_grid(sizes, penalties, seed, features):
    data, rest = gaussian(30, 20), {"seed": seed, "features": features}
    table = simulated_curves(*data, n_frequencies=sizes, penalty=penalties, runs=3, **rest)
    alone = simulated_curves(*data, n_frequencies=sizes[-1], penalty=penalties[-1], runs=2, **rest)
    assert_close(table.query("run == 1").iloc[-1], alone.iloc[-1:])


@both_maps
@pytest.mark.parametrize("gamma", [0.5, 30])
@pytest.mark.slow
def test_many_scales_of_noise_give_what_each_gives_alone(features, gamma, blocks):
    X, y, X_test, y_test = images(40, 45)
    noise, scales = (
        np.random.default_rng(0).normal(size=X_test.shape) / 28,
        np.geomspace(3, 1e-5, 30),
    )
    grid, model = (
        Grid(n_frequencies=(0, 10, 60), penalty=(1e-6, 1)),
        Model(gamma, features=features),
    )

    def outputs(rows, *noisy, **axes):
        test = Sets(rows, Targets(y_test[:, None]), *noisy)
        samples = Samples(X, (Targets(y[:, None]),), test)
        found = simulate(samples, replace(grid, **axes), model, 0, 0, Budget(), keep=True)
        return found["outputs"][0]

    together = outputs(X_test, noise, tuple(scales), noise_variance=tuple(scales**2))
    for at in range(0, 30, 3):
        alone = outputs(X_test + scales[at] * noise)[0]
        np.testing.assert_allclose(together[at], alone, rtol=0, atol=1e-11)


def test_images_are_projected_alike_with_their_rare_columns_apart():
    X = images(400, 2)[0]
    split, drawn = split_rows(X, 400), next(draw_frequencies(Model(), 784, [9], 0, 0))
    assert not isinstance(split, np.ndarray) and split.shape == X.shape
    np.testing.assert_allclose(drawn.project(split[7:90]), X[7:90] @ drawn.W.T, rtol=0, atol=1e-14)


def test_runs_and_seeds_differ():
    grid = {"n_frequencies": 9, "penalty": 1, "runs": 3}
    tables = [simulated_curves(*gaussian(30, 20), **grid, seed=seed) for seed in (0, 1)]
    assert pd.concat(tables)["test_mse"].nunique() == 6


@both_maps
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.slow
def test_each_feature_map_converges_to_its_kernel(kernel, features):
    X, model = gaussian(12, 0, p=3)[0], Model(0.7, kernel, features)
    K = KERNEL_MATRICES[kernel](X, X, gamma=0.7)
    for N in (1000, 400_000):
        mapped = next(draw_frequencies(model, 3, [N], 0, 0)).features(X)
        gram = mapped @ mapped.T * 2 / (model.per_frequency * N)
        assert np.abs(gram - K).max() < 5 / np.sqrt(N)  # Each term has a variance under 1.


@both_maps
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_kernel_limit_is_kernel_ridge(kernel, features):
    X, y, X_test, y_test = gaussian(40, 25, p=5)
    X[-3:] = X[:3]
    grid = {"n_frequencies": [10, 90], "penalty": [1e-4, 1], "gamma": 0.7}
    table = kernel_curves(X, y, X_test, y_test, **grid, kernel=kernel, features=features)
    share = 1 if features == "cos_sin" else 0.5
    for _, row in table.iterrows():
        K, cross = (
            share * row["ratio"] * KERNEL_MATRICES[kernel](rows, X, gamma=0.7)
            for rows in (X, X_test)
        )
        fit = KernelRidge(row["penalty"], kernel="precomputed").fit(K, y)
        assert_close(row, errors(fit.predict, K, y, cross, y_test), 1e-8)


def test_the_random_streams_never_change():
    """Stored results depend on these. Each is the output of the release that added it."""
    assert {each.name: generator(7, each, 2).integers(10**9) for each in Stream} == STREAMS
    for (kernel, features), expected in ERRORS.items():
        grid = {"n_frequencies": 9, "penalty": 0.1, "kernel": kernel, "features": features}
        table = simulated_curves(*images(20, 10), **grid, runs=2, seed=7)
        assert table["test_mse"][1] == pytest.approx(expected, rel=1e-8)
