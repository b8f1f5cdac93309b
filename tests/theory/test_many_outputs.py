"""`simulate` on matrix targets, label copies and test sets, against one plain fit a point."""

import sys
import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController, threadpool_limits

from rffcurves.base import linalg as threads
from rffcurves.base.arrays import Targets
from rffcurves.base.budget import Budget
from rffcurves.base.errors import InputError, TooLargeError
from rffcurves.base.grid import Grid
from rffcurves.maps import model as arrays
from rffcurves.maps.model import Model, Samples
from rffcurves.simulation import solvers as triangle
from rffcurves.simulation.cost import RunCost
from rffcurves.simulation.features import draw_frequencies
from rffcurves.simulation.runs import simulate
from small_blocks import use_small_blocks


def make_samples(n, n_test, classes, *, columns=12, copies=2, scales=(0.1, 1.0), seed=0):
    """With no classes, the target is two columns of numbers."""
    rng = np.random.default_rng(seed)
    X, X_test, noise = (
        rng.normal(size=(k, columns)) / np.sqrt(columns) for k in (n, n_test, n_test)
    )

    def targets(rows):
        if not classes:
            return Targets(rng.normal(size=(rows, 2)))
        return Targets.from_labels(rng.integers(classes, size=rows), range(classes))

    test = arrays.TestSets(X_test, targets(n_test), noise, scales)
    return Samples(X, tuple(targets(n) for _ in range(copies)), test)


def make_grid(samples, sizes, penalties):
    return Grid(
        label_noise=tuple(range(len(samples.targets))),
        noise_variance=samples.test.scales,
        n_frequencies=tuple(sizes),
        penalty=tuple(penalties),
    )


def plain_point(samples, copy, test_set, N, penalty, model):
    drawn = next(draw_frequencies(model, samples.X.shape[1], [N], 3, 1))

    def features(X):
        angles = X @ drawn.W.T
        if drawn.phases is None:
            return np.hstack([np.cos(angles), np.sin(angles)])
        return np.cos(angles + drawn.phases)

    train, test = features(samples.X), features(list(samples.test.rows())[test_set])
    (n, d), targets = train.shape, samples.targets[copy]
    rows = np.vstack([train, np.sqrt(n * penalty) * np.eye(d)])
    weights = np.linalg.lstsq(rows, np.pad(targets.values, ((0, d), (0, 0))))[0]
    unit_norm = np.sqrt(N if model.features == "cos_sin" else N / 2)
    point = {"coef_norm": unit_norm * np.linalg.norm(weights), "outputs": test @ weights}
    for side, mapped, truth in (("train", train, targets), ("test", test, samples.test.targets)):
        found = mapped @ weights
        point[f"{side}_mse"] = np.sum((found - truth.values) ** 2) / len(truth)
        if truth.classes:
            chosen = found.argmax(axis=1) if truth.outputs > 1 else found[:, 0] > 0
            wrong = np.mean(chosen != truth.class_index)
            point[f"{side}_error_rate"] = wrong if N else 1 - 1 / len(truth.classes)
    return point


def assert_equals_plain_fits(samples, sizes, penalties, model, tolerance=1e-6):
    grid, shares = make_grid(samples, sizes, penalties), []
    found = simulate(samples, grid, model, 3, 1, Budget(progress=shares.append), keep=True)
    assert sum(shares) == pytest.approx(1)
    for at in product(*map(range, grid.shape)):
        expected = plain_point(samples, *at[:2], sizes[at[2]], penalties[at[3]], model)
        assert set(found) == set(expected)
        for name, value in expected.items():
            floor = tolerance * np.abs(value).max() + 1e-12
            np.testing.assert_allclose(found[name][at], value, 0, floor, err_msg=f"{name} {at}")


@pytest.mark.parametrize("small_blocks", [False, True])
@pytest.mark.parametrize("features", ["cos_sin", "phase"])
@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("penalties", [[0, 0.1], [1e-12, 1e-7, 1e-4, 1e-2, 1, 10]])
def test_every_column_equals_a_plain_fit(penalties, classes, features, small_blocks, monkeypatch):
    if small_blocks:
        use_small_blocks(monkeypatch)
    samples = make_samples(50, 45, classes)
    assert_equals_plain_fits(
        samples, [25, 0, 1, 9, 50, 51, 70, 9], penalties, Model(features=features)
    )


@pytest.mark.parametrize("small_blocks", [False, True])
@pytest.mark.parametrize("penalties", [[1e-10, 1], np.geomspace(1e-11, 1e-9, 17)])
def test_features_of_low_rank(penalties, small_blocks, monkeypatch):
    if small_blocks:
        use_small_blocks(monkeypatch)
    samples = make_samples(40, 10, 0, columns=1, copies=1, scales=(0.0,))
    assert_equals_plain_fits(samples, [2, 15, 20, 85], penalties, Model(), 1e-5)


@given(
    n=st.integers(1, 12),
    sizes=st.lists(st.integers(0, 14), min_size=1, max_size=4),
    penalties=st.lists(st.sampled_from([1e-9, 1e-5, 0.01, 1]), min_size=1, max_size=6),
    features=st.sampled_from(["cos_sin", "phase"]),
)
def test_any_small_grid_equals_plain_fits(n, sizes, penalties, features):
    samples = make_samples(n, 3, 3, copies=1, scales=(0.0,))
    assert_equals_plain_fits(samples, sizes, penalties, Model(features=features))


def test_full_rank_fits_at_no_penalty_take_no_svd(monkeypatch):
    monkeypatch.setattr(triangle, "LARGEST_SVD", 0)
    samples = make_samples(200, 5, 3, copies=1, scales=(0.0,))
    assert_equals_plain_fits(samples, [50, 100, 101], [0], Model(0.1), 1e-5)


def test_an_svd_past_32_bit_sizes_is_refused(monkeypatch):
    assert 4 * triangle.LARGEST_SVD**2 + 7 * triangle.LARGEST_SVD < 2**31
    monkeypatch.setattr(triangle, "LARGEST_SVD", 39)
    samples = make_samples(60, 5, 2, columns=1)
    with pytest.raises(InputError, match="SVD of size 40, and the limit is 39"):
        simulate(samples, make_grid(samples, [20], [0]), Model(), 0, 0, Budget(), keep=False)


@pytest.mark.skipif(sys.platform == "darwin", reason="threadpoolctl cannot see Apple's BLAS")
def test_large_gram_matrices_are_made_on_one_thread(monkeypatch):
    seen = []

    def watch(module, name):
        routine = getattr(module, name)

        def watched(*arguments, **options):
            pools = ThreadpoolController().select(user_api="blas").info()
            seen.append((name, max(pool["num_threads"] for pool in pools)))
            return routine(*arguments, **options)

        monkeypatch.setattr(module, name, watched)

    watch(blas, "dsyrk")
    watch(lapack, "dpotrf")
    monkeypatch.setattr(threads, "LARGEST_THREADED", 15)
    samples = make_samples(30, 5, 2)
    with threadpool_limits(2):
        simulate(samples, make_grid(samples, [10, 20], [1]), Model(), 0, 0, Budget(), keep=False)
    assert seen == [("dsyrk", 1), ("dpotrf", 1)] * 2


def test_the_budget_is_kept():
    samples = make_samples(60, 5, 2, columns=1)
    grid = make_grid(samples, [20], [0])
    cost = RunCost(60, 5, 1, 1, grid, Model())
    for memory, message in ((1000, "This simulation"), (cost.bytes(), "so small a penalty")):
        with pytest.raises(TooLargeError, match=message):
            simulate(samples, grid, Model(), 0, 0, Budget(memory), keep=False)
    simulate(samples, grid, Model(), 0, 0, Budget(cost.bytes() + cost.spare_bytes()), keep=False)


def peak_and_estimate(samples, sizes, penalties, keep=False):
    grid, (n, columns) = make_grid(samples, sizes, penalties), samples.X.shape
    tracemalloc.start()
    simulate(samples, grid, Model(), 0, 0, Budget(), keep=keep)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cost = RunCost(n, len(samples.test.X), columns, samples.targets[0].outputs, grid, Model())
    return peak, cost.bytes(keep=keep) + cost.spare_bytes()


@pytest.mark.parametrize(
    ("n", "n_test", "columns", "sizes", "penalties", "keep"),
    [
        (600, 50, 12, [300, 400], [1e-3], False),
        (100, 2000, 12, [20, 80, 500], np.geomspace(1e-3, 1, 20), True),
        (300, 50, 1, [150], [0], False),
        (200, 50, 1, [2000], [0], False),
    ],
)
def test_the_estimate_covers_what_is_allocated(n, n_test, columns, sizes, penalties, keep):
    samples = make_samples(n, n_test, 4, columns=columns)
    peak, estimate = peak_and_estimate(samples, sizes, penalties, keep)
    assert estimate / 10 < peak < estimate


def test_memory_does_not_grow_as_points_times_frequencies():
    samples = make_samples(20, 20, 2, copies=1, scales=(0.0,))
    sizes, penalties = range(10_000, 20_000, 250), np.geomspace(1, 100, 50)
    all_weights = 8 * 2 * sum(sizes) * len(penalties)
    assert peak_and_estimate(samples, sizes, penalties)[0] < all_weights / 5
