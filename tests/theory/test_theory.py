"""The theory against independent values, the formulas as written, and its own direct solver."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

import oracle
from examples import assert_close, digits, gaussian, images
from rffcurves import corrected_kernel, kernel_curves, simulated_curves, theory_curves
from rffcurves.base.arrays import Targets
from rffcurves.base.budget import Budget
from rffcurves.base.grid import Grid
from rffcurves.library import arguments
from rffcurves.maps import model as samples
from rffcurves.maps.model import Model, Solver
from rffcurves.prediction import predict
from rffcurves.theory import equations, fourier, matrices
from rffcurves.theory import problem as prepared
from rffcurves.theory.problem import Problem
from rffcurves.theory.solve import exact_theory
from rffcurves.theory.spectrum import normal_tail

REFERENCE = pd.read_csv(Path(__file__).with_name("reference_values.csv"))
CASES = ["dataset", "classes", "n_train", "n_test", "features"]
both_maps = pytest.mark.parametrize("features", ["cos_sin", "phase"])


def solved(data, sizes, penalties, solver, features="cos_sin"):
    points = np.repeat(sizes, len(penalties)) * 1.0, np.tile(penalties, len(sizes)) * 1.0
    with patch.object(fourier, "_direct_is_cheaper", return_value=solver == "direct"):
        columns = exact_theory(Problem(arguments.samples(*data), Model(features=features)), *points)
    return {name: values[0, 0] for name, values in columns.items()}


@pytest.fixture
def direct_points(monkeypatch):
    """The points that the direct solver is given."""
    seen, original = [], fourier.DirectPoint

    def recording(problem, point):
        seen.append(point)
        return original(problem, point)

    monkeypatch.setattr(fourier, "DirectPoint", recording)
    return seen


@pytest.mark.parametrize("solver", ["direct", "interpolated"])
@pytest.mark.parametrize("rows", [rows for _, rows in REFERENCE.groupby(CASES)])
def test_reference_values(rows, solver):
    dataset, classes, n, n_test, features = rows.iloc[0][CASES]
    data = images(n, n_test, 1.0, dataset, tuple(map(int, classes.split())))
    axes = rows["n_frequencies"].unique(), rows["penalty"].unique()
    assert_close(solved(data, *axes, solver, features), rows.loc[:, "delta_cos":])


@both_maps
@pytest.mark.parametrize("squared_norm", [0.01, 0.1, 1, 10, 100])
@pytest.mark.slow
def test_interpolation_equals_the_direct_solver(squared_norm, features, direct_points):
    data = images(120, 70, squared_norm)
    axes = [0.5, 5, 30, 59, 60, 61, 119, 120, 121, 400, 1e5], [0, 1e-7, 1e-5, 1e-3, 0.1, 1, 100]
    fast = solved(data, *axes, "interpolated", features)
    assert len(direct_points) < 20, "most of the 77 points should be interpolated"
    assert_close(fast, solved(data, *axes, "direct", features))


def test_a_large_grid_takes_few_decompositions(monkeypatch, direct_points):
    nodes, original = [], fourier.DenseSpectrum
    monkeypatch.setattr(fourier, "DenseSpectrum", lambda *a: nodes.append(a) or original(*a))
    grid = {"n_frequencies": np.geomspace(1, 1000, 60), "penalty": np.geomspace(1e-7, 100, 60)}
    table = theory_curves(*images(100, 50), **grid)
    assert len(nodes) <= 12 and not direct_points
    for _, row in table.sample(8, random_state=0).iterrows():
        point = {name: [row[name]] for name in grid}
        assert_close(row, oracle.curves(*images(100, 50), **point))


def test_too_few_nodes_cost_time_and_not_accuracy(monkeypatch, direct_points):
    monkeypatch.setattr(fourier, "MAX_NODES", 4)
    axes = [5, 30, 50, 400], [1e-7, 1e-3, 1, 100]
    fast = solved(images(100, 50, 0.1), *axes, "interpolated")
    assert direct_points
    assert_close(fast, solved(images(100, 50, 0.1), *axes, "direct"))


@pytest.mark.parametrize("solver", ["direct", "interpolated"])
def test_an_unconverged_point_is_an_error(monkeypatch, solver):
    monkeypatch.setattr(equations, "MAX_STEPS", 1)
    with pytest.raises(ValueError, match="penalty"):
        solved(images(100, 50), [20, 50, 200], [1e-3, 1], solver)


@given(
    n=st.integers(2, 40),
    n_test=st.integers(1, 30),
    seed=st.integers(0, 1000),
    gamma=st.sampled_from([0.05, 0.5, 4]),
    features=st.sampled_from(["cos_sin", "phase"]),
    labels=st.booleans(),
    outputs=st.sampled_from([1, 1, 3]),
    repeats=st.integers(0, 5),
    sizes=st.lists(st.floats(0.5, 300), min_size=1, max_size=5),
    exponents=st.lists(st.floats(-4, 2), min_size=1, max_size=5),
)
def test_equals_the_formulas_as_written(
    n, n_test, seed, gamma, features, labels, outputs, repeats, sizes, exponents
):
    repeats = min(repeats, n - 1)  # If every row's labels cancel, the oracle has only rounding.
    X, y, *test = gaussian(n + repeats, n_test, seed=seed, labels=labels)
    if outputs > 1:
        y, test[1] = (np.c_[v, rows[:, : outputs - 1]] for rows, v in ((X, y), test))
    X[n:] = X[np.arange(repeats) % n]
    grid = {"n_frequencies": sizes, "penalty": 10.0 ** np.array(exponents)}
    grid |= {"gamma": gamma, "features": features}
    assert_close(theory_curves(X, y, *test, **grid), oracle.curves(X, y, *test, **grid))


@both_maps
@pytest.mark.parametrize("many", [False, True])
@pytest.mark.slow
def test_matches_simulation(features, many):
    data = digits(300, 200) if many else images(300, 200)
    grid = {"n_frequencies": [40, 100, 600], "penalty": [0, 1e-3, 1], "features": features}
    theory = theory_curves(*data, **grid)
    runs = simulated_curves(*data, **grid, runs=40).groupby(["n_frequencies", "penalty"])
    for name in ("train_mse", "test_mse", "test_error_rate", "coef_norm"):
        gap = np.abs(theory[name].to_numpy() - runs[name].mean())
        assert (gap <= 4 * runs[name].sem() + 0.02 * runs[name].mean()).all(), name


def test_the_corrected_kernel_predicts_the_mean_resolvent():
    X, n, N, penalty = images(60, 2)[0], 60, 30, 0.05
    X = np.linalg.qr(X.T, mode="r").T  # The same inner products, in fewer columns.
    rng, mean = np.random.default_rng(0), 0
    for _ in range(1000):
        angles = X @ rng.normal(size=(n, N))
        features = np.hstack([np.cos(angles), np.sin(angles)])
        mean += np.linalg.inv(features @ features.T / n + penalty * np.eye(n)) / 1000

    def error(K):
        gap = np.linalg.inv(K + penalty * np.eye(n)) - mean
        return np.linalg.norm(gap, 2) / np.linalg.norm(mean, 2)

    assert error(corrected_kernel(X, n_frequencies=N, penalty=penalty)) < 0.06
    assert error(N / n * oracle.split_kernels(X, X, 0.5).sum(axis=0)) > 0.2


@both_maps
def test_ten_classes_equal_the_formulas_as_written(features):
    data, axes = digits(60, 100), ([10, 30, 200], [1e-4, 0.1])
    expected = oracle.curves(*data, n_frequencies=axes[0], penalty=axes[1], features=features)
    rates = expected.pop("test_error_rate")
    for solver in ("direct", "interpolated"):
        ours = solved(data, *axes, solver, features)
        assert_close(ours, expected)
        # Three standard errors of the draws. The oracle also gives each row its own covariance.
        np.testing.assert_allclose(ours["test_error_rate"], rates, atol=0.008)


@pytest.mark.parametrize("penalties", [[1e-3, 1], np.r_[0, np.geomspace(1e-5, 1e3, 200)]])
@pytest.mark.slow
def test_the_kernel_limit_equals_one_solve(penalties):
    """Many penalties are interpolated, and few are not."""
    X, Y, *test = digits(90, 40)
    expected = [oracle.kernel_ridge(X, Y, *test, 90 * each / 45) for each in penalties]
    ours = kernel_curves(X, Y, *test, n_frequencies=45, penalty=penalties)
    assert_close(ours, pd.DataFrame(expected), 1e-9)


def test_the_kernel_limit_of_repeated_rows_equals_one_solve():
    X, Y, *test = digits(90, 40)
    X, Y = np.vstack([X, X[:9], X[:9]]), np.vstack([Y, Y[:9], Y[9:18]])
    penalties = np.geomspace(1e-3, 10, 90)
    expected = [oracle.kernel_ridge(X, Y, *test, 108 * each / 54) for each in penalties]
    ours = kernel_curves(X, Y, *test, n_frequencies=54, penalty=penalties)
    assert_close(ours, pd.DataFrame(expected))


def noisy_samples(data, scales):
    """Two copies of the labels, and the training rows with noise as the test sets."""
    X, y, *_ = data
    clean, other = Targets.from_numbers(y), Targets.from_numbers(np.r_[y[9::-1], y[10:]])
    noise = np.random.default_rng(0).normal(size=X.shape) / np.sqrt(X.shape[1])
    return samples.Samples(X, (clean, other), samples.TestSets(X, clean, noise, tuple(scales)))


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize("sizes", [(30,), (0, 5, 30, 1000)])
@pytest.mark.slow
def test_label_copies_and_test_sets_equal_separate_calls(sizes, many):
    scales = np.geomspace(1e-5, 3, 14)
    joint = noisy_samples(digits(60, 2) if many else images(60, 2), scales)
    axes = {"n_frequencies": sizes, "penalty": (1e-7, 1e-3, 1)}
    grid = Grid(label_noise=(0, 0.1), noise_variance=tuple(scales**2), **axes)
    sources = {"theory": partial(theory_curves, check=False), "kernel_limit": kernel_curves}
    found = predict(joint, grid, Model(), list(sources), Solver(), 0, Budget())
    for source, curves in sources.items():
        for copy, which in ((0, 0), (1, 7), (1, 13)):
            test = joint.test.at(scales[which]), joint.test.targets.values
            alone = curves(joint.X, joint.targets[copy].values, *test, **axes).loc[:, "train_mse":]
            ours = {name: values[copy, which].ravel() for name, values in found[source].items()}
            if many:  # Rounding can turn a draw or two.
                rates = alone.pop("test_error_rate")
                np.testing.assert_allclose(ours["test_error_rate"], rates, atol=1e-4)
            assert_close(ours, alone, 2e-6)


@pytest.mark.slow
def test_many_test_sets_share_the_decompositions_and_most_products(monkeypatch):
    nodes, original = [], fourier.DenseSpectrum
    monkeypatch.setattr(fourier, "DenseSpectrum", lambda *a: nodes.append(a) or original(*a))
    joint = noisy_samples(images(60, 2), np.geomspace(1e-5, 3, 56))
    problem = Problem(joint, Model())
    exact_theory(problem, np.geomspace(5, 500, 50), np.full(50, 1e-3))
    assert 0 < len(nodes) <= 12 and matrices.Matrices(problem).test.evaluations < 16


@pytest.mark.parametrize("accuracy", ["full", "rough"])
@pytest.mark.parametrize("features", ["cos_sin", "relu"])
def test_the_theory_takes_over_the_kernel_limits_decomposition(features, accuracy, monkeypatch):
    decomposed, original = [], prepared.eigendecompose
    for module in (prepared, matrices):
        monkeypatch.setattr(module, "eigendecompose", lambda K: decomposed.append(K) or original(K))
    grid = Grid(n_frequencies=(5, 20, 50, 200), penalty=(1e-5, 1e-3, 1))
    given = arguments.samples(*images(60, 30)), grid, Model(features=features)
    alone = predict(*given, ["theory"], Solver(accuracy=accuracy), 0, Budget())
    count = len(decomposed)
    both = predict(*given, ["theory", "kernel_limit"], Solver(accuracy=accuracy), 0, Budget())
    assert len(decomposed) == 2 * count
    assert_close(both["theory"], alone["theory"], 1e-6 if accuracy == "full" else 1e-3)


def test_the_normal_tail_equals_scipys():
    z = np.r_[-0.0, np.linspace(-12, 12, 24_001)].astype(np.float32)
    error = np.abs(normal_tail(z) / ndtr(-z.astype(float)) - 1)
    assert error[z < 5].max() < 2e-6 and error.max() < 1e-5


@pytest.mark.parametrize("sizes", [(30,), (5, 29, 30, 31, 200)])
@pytest.mark.parametrize("rows", ["fresh", "noisy", "training", "repeated", "few columns"])
def test_the_rough_theory_keeps_every_column_within_a_percent(sizes, rows):
    penalties = (1e-7, 1e-3, 1) if rows == "few columns" else (1e-10, 1e-7, 1e-3, 1, 1e6)
    data, grid = images(60, 60), Grid(n_frequencies=sizes, penalty=penalties)
    if rows == "noisy":
        scales = np.geomspace(1e-5, 3, 14)
        joint = noisy_samples(data, scales)
        grid = replace(grid, label_noise=(0, 0.1), noise_variance=tuple(scales**2))
    else:
        twice = [np.concatenate([part, part[:9]]) for part in data[:2]]
        other = {"training": data[:2] * 2, "few columns": gaussian(60, 60, p=3)}
        other["repeated"] = *twice, data[0][::-1] + 1e-4 * data[2], data[1][::-1]
        joint = arguments.samples(*other.get(rows, data))
    rough, fine = (
        predict(joint, grid, Model(), ["theory"], Solver(accuracy=each), 0, Budget())["theory"]
        for each in ("rough", "full")
    )
    assert rough.keys() == fine.keys()
    for name in fine:
        floor = 1e-3 if name == "test_error_rate" else 1e-12
        np.testing.assert_allclose(rough[name], fine[name], 0.01, floor, err_msg=name)
