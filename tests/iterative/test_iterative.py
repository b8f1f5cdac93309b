"""The iterative method against the exact one, and its parts against dense matrices."""

import re
import tracemalloc
from functools import cache, partial
from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern

import oracle
import rffcurves
from examples import assert_close, gaussian, images
from rffcurves import kernel_curves
from rffcurves.base.arrays import Targets
from rffcurves.base.budget import Budget
from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.base.grid import Grid
from rffcurves.iterative import basis, solve, tiles
from rffcurves.iterative import cost as costs
from rffcurves.iterative import tiles as panels
from rffcurves.iterative.basis import Lanczos
from rffcurves.library import arguments
from rffcurves.maps import model as samples
from rffcurves.maps.model import MAPS, Model, Solver
from rffcurves.prediction import predict
from rffcurves.theory.problem import merge_repeats

pytestmark = pytest.mark.filterwarnings(
    "error:The iterative method missed",
    "ignore:The (kernel is nearly|iterative method has not settled)",
)
GRID = {"ratio": [0, 0.05, 0.3, 0.49, 0.5, 1, 5], "penalty": [0, 1e-3, 1]}
BOTH = ["theory", "kernel_limit"]
theory_curves = partial(rffcurves.theory_curves, check=False)
both_functions = pytest.mark.parametrize("curves", [theory_curves, kernel_curves])


@pytest.fixture(autouse=True)
def without_the_exact_method(monkeypatch):
    monkeypatch.setattr(solve, "exact_seconds", lambda *_: np.inf)


@cache
def wide_digits():
    """Ten classes at the bandwidth of Belkin et al., where one basis serves every point."""
    return images(700, 300, 2.1, classes=tuple(range(10)))


def assert_covered(table, exact, share=0.95):
    finite = np.isfinite(exact["test_mse"])
    assert set(table) == {*exact, "test_mse_uncertainty"} - {"kernel_rank"}
    assert not table.drop(columns="train_mse").isna().any(axis=None)
    assert (exact["train_mse"][table["train_mse"].isna()] < 1e-2).all()
    assert (np.isinf(table["test_mse"]) == ~finite).all()
    gap = (table["test_mse"] - exact["test_mse"])[finite].abs()
    assert (gap <= 2 * table["test_mse_uncertainty"][finite] + 1e-12).mean() >= share


@pytest.mark.parametrize("features", ["cos_sin", "phase"])
@both_functions
@pytest.mark.slow
def test_agrees_with_the_exact_method_from_a_partial_basis(curves, features, monkeypatch):
    sizes, stage = [], basis.Basis.stage
    monkeypatch.setattr(basis.Basis, "stage", lambda own, k: sizes.append(k) or stage(own, k))
    grid = GRID | {"features": features}
    exact = curves(*wide_digits(), **grid)
    table = curves(*wide_digits(), **grid, method="iterative", tolerance=0.04)
    assert max(sizes) < 500
    assert_covered(table, exact, 0.9)
    assert (table["test_mse_uncertainty"] <= 0.04 * table["test_mse"]).all()
    pd.testing.assert_frame_equal(table[list(exact)].fillna(exact), exact, rtol=0.08, atol=0.005)


@pytest.mark.slow
@settings(max_examples=12)
@given(
    n=st.integers(2, 150),
    n_test=st.integers(1, 40),
    seed=st.integers(0, 1000),
    gamma=st.sampled_from([0.2, 1, 30]),
    features=st.sampled_from(["cos_sin", "phase"]),
    repeats=st.integers(0, 5),
    unit=st.sampled_from([1, 1e-50, 1e50]),
)
def test_small_problems_are_within_the_tolerance(n, n_test, seed, gamma, features, repeats, unit):
    X, y, X_test, y_test = gaussian(n + repeats, n_test, seed=seed)
    X[n:] = X[np.arange(repeats) % n]
    data = X, unit * y, X_test, unit * y_test
    grid = {"ratio": [0.2, 2], "penalty": [1e-3, 1], "gamma": gamma, "features": features}
    for curves in (theory_curves, kernel_curves):
        table, exact = curves(*data, **grid, method="iterative", seed=seed), curves(*data, **grid)
        np.testing.assert_allclose(table["test_mse"], exact["test_mse"], rtol=0.04)


@pytest.mark.parametrize(
    "model",
    [{"features": name} for name, each in MAPS.items() if each.parts == 1]
    + [{"features": lambda z: z / (1 + np.exp(-z))}, {"kernel": Matern(nu=1.5)}],
    ids=lambda model: str(*model.values())[:9],
)
@both_functions
def test_every_map_is_within_its_uncertainty(curves, model):
    data, grid = gaussian(400, 200, p=60), {"ratio": [0, 0.1, 0.9, 3], "penalty": [0.01, 1]} | model
    table = curves(*data, **grid, method="iterative", tolerance=0.04)
    assert_covered(table, curves(*data, **grid), 0.85)
    assert (table["test_mse_uncertainty"] <= 0.04 * table["test_mse"]).all()


@pytest.mark.parametrize(
    ("scale", "model", "cause"),
    [
        (1e10, {"features": "relu"}, "works in float32"),
        (1e-10, {"features": "relu"}, "works in float32"),
        (1, {"kernel": lambda A, B: 1 + cdist(A, B)}, "not positive semidefinite"),
        (1, {"kernel": lambda A, B: A @ B.T + A[:, :1] ** 2}, "not symmetric"),
    ],
)
def test_a_kernel_that_it_cannot_take_is_refused(scale, model, cause):
    X, y, *_ = gaussian(200, 1)
    with pytest.raises(InputError, match=cause):
        kernel_curves(scale * X, y, ratio=1, penalty=0.1, method="iterative", **model)


@both_functions
@pytest.mark.slow
def test_with_no_test_set_the_train_mse_meets_the_tolerance(curves):
    X, y, *_ = images(400, 2, 2.0)
    table = curves(X, y, **GRID, method="iterative")
    assert "test_mse_uncertainty" not in table
    assert_close(table, curves(X, y, **GRID)[["train_mse"]], 0.04)


@pytest.fixture
def in_few_bits(monkeypatch):
    """Take the kernel for too large to keep in float32, and round it as 16 bits would many rows."""
    monkeypatch.setattr(costs.PredictionCost, "tile_bytes", np.inf)
    monkeypatch.setattr(tiles, "LEVELS", 2**10)
    given_up, original = [], tiles.Tiles.use_float32
    monkeypatch.setattr(tiles.Tiles, "use_float32", lambda own: given_up.append(original(own)))
    return given_up


@both_functions
@pytest.mark.parametrize("features", ["relu", "cos_sin"])
def test_a_kernel_of_integers_counts_its_rounding(curves, features, in_few_bits):
    data, grid = images(150, 150, 2.0), {"ratio": [0.2, 0.5, 1, 5], "penalty": [1e-3, 1]}
    table = curves(*data, **grid, features=features, method="iterative")
    gap = (table["test_mse"] - curves(*data, **grid, features=features)["test_mse"]).abs()
    assert not in_few_bits and (gap / table["test_mse"]).max() > 1e-4
    assert (gap < 2 * table["test_mse_uncertainty"]).all()


def test_integers_give_way_to_floats_where_they_are_too_coarse(in_few_bits):
    data, grid = gaussian(150, 100, p=5), {"ratio": 5, "penalty": 1e-4}
    table = kernel_curves(*data, **grid, method="iterative")
    assert in_few_bits
    assert_close(table, kernel_curves(*data, **grid)[["test_mse"]], 0.02)


@both_functions
def test_a_target_of_zeros(curves):
    X, y, X_test, y_test = gaussian(100, 10)
    table = curves(X, 0 * y, X_test, y_test, ratio=[0.1, 2], penalty=0.1, method="iterative")
    assert_close(table, {"test_mse": 1, "train_mse": 0, "coef_norm": 0})


@pytest.mark.parametrize("kernel", ["laplacian", "cauchy"])
def test_the_limit_of_other_kernels(kernel):
    data, grid = gaussian(300, 50), GRID | {"kernel": kernel}
    assert_covered(kernel_curves(*data, **grid, method="iterative"), kernel_curves(*data, **grid))


@pytest.mark.slow
def test_label_copies_and_test_sets():
    X, y, *_ = images(200, 2, 2.0)
    clean, flipped = Targets.from_numbers(y), Targets.from_numbers(np.r_[-y[:30], y[30:]])
    noise = np.random.default_rng(0).normal(size=X.shape) / 28
    joint = samples.Samples(X, (clean, flipped), samples.TestSets(X, clean, noise, (0.3, 1, 2)))
    axes = {"label_noise": (0, 0.15), "noise_variance": (0.09, 1, 4)}
    grid = Grid(**axes, n_frequencies=(0, 40, 400), penalty=(1e-3, 1))
    ours, exact = (
        predict(joint, grid, Model(), BOTH, Solver(method), 0, Budget())
        for method in ("iterative", "exact")
    )
    for source in BOTH:
        assert {values.shape for values in ours[source].values()} == {grid.shape}
        np.testing.assert_allclose(ours[source]["test_mse"], exact[source]["test_mse"], rtol=0.04)


@both_functions
@pytest.mark.slow
def test_too_few_steps_give_a_warning_and_a_large_uncertainty(curves, monkeypatch):
    monkeypatch.setattr(costs, "MOST_STEPS", 4)
    data, grid = images(600, 200, 0.1), {"ratio": [0.45, 2], "penalty": 0}
    with pytest.warns(AccuracyWarning, match="missed tolerance=0.05") as caught:
        table = curves(*data, **grid, method="iterative", tolerance=0.05)
    assert caught[0].filename == __file__
    uncertainty, exact = table["test_mse_uncertainty"], curves(*data, **grid)["test_mse"]
    assert (uncertainty > 0.05 * exact).all()
    assert not ((table["test_mse"] - exact).abs() > 2 * uncertainty).any()


@both_functions
def test_a_penalty_under_the_rounding_of_float32_is_not_trusted(curves):
    data, grid = gaussian(200, 50, p=2), {"ratio": 2, "penalty": [1e-10, 0.1]}
    with pytest.warns(AccuracyWarning, match="at 1 of the 2 points.*penalty=1e-10"):
        table = curves(*data, **grid, method="iterative")
    assert list(table["test_mse"].isna()) == [True, False]


@pytest.mark.slow
def test_the_seed_decides_the_result_and_memory_and_threads_do_not(monkeypatch):
    monkeypatch.setattr(panels, "TILE", 64)
    monkeypatch.setattr(tiles, "SLAB", 2)
    joint, solver = arguments.samples(*images(300, 100, 2.0)), Solver("iterative", 0.05)
    grid = Grid(n_frequencies=(50, 400), penalty=(1e-3,))
    least = costs.PredictionCost.of(joint.sizes, grid, Model(), solver).basis_bytes(300)

    def result(seed=0, spare=1e9, threads=1):
        budget = Budget(least + spare, threads=threads)
        return predict(joint, grid, Model(), BOTH, solver, seed, budget)["theory"]["test_mse"]

    assert np.array_equal(result(), result(spare=0))
    assert np.array_equal(result(), result(spare=6 * 4 * 64**2))
    np.testing.assert_allclose(result(threads=2), result(), rtol=1e-4)
    assert not np.allclose(result(seed=1), result(), rtol=1e-5)


def test_little_memory_gives_a_smaller_basis_and_less_is_refused():
    joint, solver = arguments.samples(*images(600, 100, 0.1)), Solver("iterative", 0.05)
    grid = Grid(n_frequencies=(270,), penalty=(0.0,))
    least = costs.PredictionCost.of(joint.sizes, grid, Model(), solver).prediction_bytes(
        "iterative"
    )
    with pytest.warns(AccuracyWarning, match="missed tolerance.*filled the memory"):
        predict(joint, grid, Model(), ["theory"], solver, 0, Budget(least))
    with pytest.raises(MemoryError, match="needs about"):
        predict(joint, grid, Model(), ["theory"], solver, 0, Budget(least - 1))


def test_each_worker_has_one_thread_of_the_blas(monkeypatch):
    """With MKL or an OpenMP build, a limit that the caller sets does not reach the workers."""
    monkeypatch.setattr(panels, "TILE", 16)
    made, limited = (
        tiles.Tiles(merge_repeats(*gaussian(64, 1)[:2]), Model().map, 2, compact=False),
        set(),
    )
    limit = made._blas.limit
    made._blas.limit = lambda limits: limited.add(get_ident()) or limit(limits=limits)
    workers = set(made._map(lambda _: get_ident(), range(8)))
    assert get_ident() not in workers and workers <= limited


@pytest.mark.slow
def test_progress_ends_at_100_and_memory_stays_within_the_estimate(capsys):
    data = wide_digits()
    tracemalloc.start()
    theory_curves(*data, **GRID, method="iterative", progress=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert re.findall(r"(\d+)%", capsys.readouterr().err)[-1] == "100"
    work = costs.PredictionCost(700, 300, 784, 21, outputs=10)
    assert peak < work.basis_bytes(work.most_columns())


@pytest.mark.parametrize("r", [1.0, 0.4])
@pytest.mark.parametrize("gamma", [0.5, 20])
def test_products_by_tiles_equal_dense_ones(gamma, r, monkeypatch):
    monkeypatch.setattr(panels, "TILE", 16)
    monkeypatch.setattr(tiles, "SLAB", 2)
    monkeypatch.setattr(tiles, "STRIP", 4)
    X, y, X_test, _ = gaussian(50, 37, p=4)
    train = merge_repeats(np.vstack([X, X[:5]]), np.r_[y, y[:5]])
    made = tiles.Tiles(train, Model(gamma).map, threads=2, compact=False)
    made.keep_within(4 * 4 * 16**2)
    made.move_to(r)
    made.use_test_rows(X_test)
    cos, sin = oracle.split_kernels(X, X, gamma) * np.outer(train.weight, train.weight)
    cross = oracle.split_kernels(X_test, X, gamma) * train.weight
    cross[0] += r * cross[1]
    V, G = (np.random.default_rng(0).normal(size=(n, 3)).astype(np.float32) for n in (50, 37))
    for ours, expected in (
        (made.times(V, sine=True), sin @ V),
        (made.times(V), (cos + r * sin) @ V),
        (made.project_sine(V.T), V.T @ sin @ V),
        (made.from_test(G), cross[0].T @ G),
        (made.to_test(V.T, sine=True), cross @ V),
    ):
        np.testing.assert_allclose(ours, expected, atol=2e-5 * np.abs(expected).max())


def test_products_on_rows_of_small_norm_keep_their_digits():
    """The kernel is then nearly a constant, which vectors that sum to zero do not see."""
    X, y, X_test, _ = gaussian(300, 20)
    made = tiles.Tiles(merge_repeats(X, y), Model(1e-4).map, threads=1, compact=False)
    made.use_test_rows(X_test)
    V = np.tile([[1], [-1]], (150, 1)).astype(np.float32)
    for ours, rows in ((made.times(V), X), (made.to_test(V.T, sine=False)[0], X_test)):
        expected = oracle.split_kernels(rows, X, 1e-4).sum(axis=0) @ V
        np.testing.assert_allclose(ours, expected, atol=3e-4 * np.abs(expected).max())


@pytest.mark.slow
def test_nearly_repeated_rows_cost_few_steps_far_past_the_transition(monkeypatch):
    """Their tiny eigenvalues rule tr M⁻¹, on which the test MSE hardly depends there."""
    sizes, stage = [], basis.Basis.stage
    monkeypatch.setattr(basis.Basis, "stage", lambda own, k: sizes.append(k) or stage(own, k))
    X, Y, *test = wide_digits()
    steps = np.geomspace(0.01, 0.5, 300)[:, None]
    data = np.vstack([X, X[:300] + steps * (X[300:600] - X[:300])]), np.vstack([Y, Y[:300]]), *test
    grid = {"ratio": [5, 20], "penalty": 1e-5}
    table = theory_curves(*data, **grid, method="iterative", tolerance=0.08)
    assert max(sizes) < 0.75 * len(data[0])
    assert_covered(table, theory_curves(*data, **grid), 1)


@pytest.mark.parametrize("rank", [0, 3, 60])
def test_the_basis_stays_orthonormal_when_the_krylov_space_runs_out(rank):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(60, rank))
    K = (factor @ factor.T + np.eye(60)).astype(np.float32)
    lanczos = Lanczos(K.__matmul__, np.c_[np.zeros(60), rng.normal(size=(60, 6))], 60)
    while not lanczos.is_full:
        lanczos.grow(2)
    np.testing.assert_allclose(lanczos.basis() @ lanczos.basis().T, np.eye(60), atol=1e-5)
    np.testing.assert_allclose(*map(np.linalg.eigvalsh, (lanczos.matrix(60), K)), rtol=1e-4)
