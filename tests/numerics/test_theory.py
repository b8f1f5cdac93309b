"""The theory against independent values, the formulas as written, and its own direct solver."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from examples import assert_close, gaussian, images
from rffcurves import corrected_kernel, simulated_curves, theory_curves
from rffcurves.core.model import Model
from rffcurves.numerics.samples import HeldOut
from rffcurves.numerics.theory import equations, interpolated, solve

REFERENCE = pd.read_csv(Path(__file__).with_name("reference_values.csv"))
CASES = ["dataset", "classes", "n_train", "n_test", "features"]
both_maps = pytest.mark.parametrize("features", ["cos_sin", "phase"])


def solved(data, sizes, penalties, solver, features="cos_sin"):
    X, y, *test = data
    points = np.repeat(sizes, len(penalties)) * 1.0, np.tile(penalties, len(sizes)) * 1.0
    columns = solve.theory(X, y, HeldOut(*test), *points, Model(features=features), solver=solver)
    return {name: values[0] for name, values in columns.items()}


@pytest.fixture
def direct_points(monkeypatch):
    """The points that the direct solver is given."""
    seen, original = [], solve.DirectPoint

    def recording(problem, point, tolerance):
        seen.append(point)
        return original(problem, point, tolerance)

    monkeypatch.setattr(solve, "DirectPoint", recording)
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
def test_interpolation_equals_the_direct_solver(squared_norm, features, direct_points):
    data = images(120, 70, squared_norm)
    axes = [0.5, 5, 30, 59, 60, 61, 119, 120, 121, 400, 1e5], [0, 1e-7, 1e-5, 1e-3, 0.1, 1, 100]
    fast = solved(data, *axes, "interpolated", features)
    assert len(direct_points) < 20, "most of the 77 points should be interpolated"
    assert_close(fast, solved(data, *axes, "direct", features))


def test_a_large_grid_takes_few_decompositions(monkeypatch, direct_points):
    nodes, original = [], interpolated.Spectrum
    monkeypatch.setattr(interpolated, "Spectrum", lambda *a: nodes.append(a) or original(*a))
    grid = {"n_frequencies": np.geomspace(2, 2000, 60), "penalty": np.geomspace(1e-7, 100, 60)}
    table = theory_curves(*images(200, 100), **grid)
    assert len(nodes) <= 12 and not direct_points
    for _, row in table.sample(8, random_state=0).iterrows():
        point = {name: [row[name]] for name in grid}
        assert_close(row, oracle.curves(*images(200, 100), **point))


def test_too_few_nodes_cost_time_and_not_accuracy(monkeypatch, direct_points):
    monkeypatch.setattr(interpolated, "MAX_NODES", 4)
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
    repeats=st.integers(0, 5),
    sizes=st.lists(st.floats(0.5, 300), min_size=1, max_size=5),
    exponents=st.lists(st.floats(-4, 2), min_size=1, max_size=5),
)
def test_equals_the_formulas_as_written(
    n, n_test, seed, gamma, features, labels, repeats, sizes, exponents
):
    X, y, *test = gaussian(n + repeats, n_test, seed=seed, labels=labels)
    X[n:] = X[np.arange(repeats) % n]
    grid = {"n_frequencies": sizes, "penalty": 10.0 ** np.array(exponents)}
    grid |= {"gamma": gamma, "features": features}
    assert_close(theory_curves(X, y, *test, **grid), oracle.curves(X, y, *test, **grid))


@both_maps
def test_matches_simulation(features):
    data = images(300, 200)
    grid = {"n_frequencies": [40, 100, 600], "penalty": [0, 1e-3, 1], "features": features}
    theory = theory_curves(*data, **grid)
    runs = simulated_curves(*data, **grid, runs=40).groupby(["n_frequencies", "penalty"])
    for name in ("train_mse", "test_mse", "test_error_rate"):
        gap = np.abs(theory[name].to_numpy() - runs[name].mean())
        assert (gap <= 4 * runs[name].sem() + 0.02 * runs[name].mean()).all(), name


def test_the_corrected_kernel_predicts_the_mean_resolvent():
    X, n, N, penalty = images(60, 2)[0], 60, 30, 0.05
    rng, mean = np.random.default_rng(0), 0
    for _ in range(1000):
        angles = X @ rng.normal(size=(784, N))
        features = np.hstack([np.cos(angles), np.sin(angles)])
        mean += np.linalg.inv(features @ features.T / n + penalty * np.eye(n)) / 1000

    def error(K):
        gap = np.linalg.inv(K + penalty * np.eye(n)) - mean
        return np.linalg.norm(gap, 2) / np.linalg.norm(mean, 2)

    assert error(corrected_kernel(X, n_frequencies=N, penalty=penalty)) < 0.06
    assert error(N / n * oracle.split_kernels(X, X, 0.5).sum(axis=0)) > 0.2
