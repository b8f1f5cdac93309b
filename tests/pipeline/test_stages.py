"""The stages from a pool to a table, against the library's own functions."""

import numpy as np
import pandas as pd
import pytest

from examples import assert_close
from experiments import build, define
from rffcurves import kernel_curves, simulated_curves, theory_curves
from rffcurves.config.load import load_config
from rffcurves.data.pools import Pool, image_pool
from rffcurves.numerics.streams import Stream, generator
from rffcurves.pipeline.aggregate import pooled_sem, variance_by_run
from rffcurves.pipeline.combine import combine
from rffcurves.pipeline.plan import plan
from rffcurves.pipeline.resources import compute_needs
from rffcurves.store.arrays import read_arrays
from runner import SMALL


def test_tables_are_means_of_the_library_over_shared_data_draws(tmp_path):
    result = build(define(SMALL), tmp_path)
    pool = Pool(**read_arrays(tmp_path / "pool.npz")[0])
    draws = [pool.draw(60, 40, generator(0, Stream.DATA_DRAW, draw)) for draw in range(2)]
    grid = {name: result.settings[name] for name in ("n_frequencies", "penalty")}
    runs = [simulated_curves(*draws[r % 2], **grid, runs=4).query(f"run == {r}") for r in range(4)]
    for source, tables in {
        "theory": [theory_curves(*data, **grid) for data in draws],
        "kernel_limit": [kernel_curves(*data, **grid) for data in draws],
        "simulation": [run.drop(columns="run") for run in runs],
    }.items():
        mean = pd.concat(tables).groupby(list(grid)).mean()
        assert_close(result.curves[result.curves["source"] == source], mean, 1e-9)


@pytest.mark.parametrize("points_per_job", [1, 4, 7])
@pytest.mark.parametrize("more", [{}, {"noise_variance": [0, 0.1], "n_test": None}])
def test_results_do_not_depend_on_the_jobs_or_the_name(points_per_job, more, tmp_path):
    whole, split = (
        define(SMALL | more),
        define(SMALL | more | {"points_per_job": points_per_job}, "b"),
    )
    assert len(plan(split)) > len(plan(whole))
    for part in plan(split):
        assert np.prod([stop - start for start, stop in part.block]) <= points_per_job
    expected, found = build(whole, tmp_path), build(split, tmp_path, order=reversed)
    pd.testing.assert_frame_equal(found.curves, expected.curves, rtol=1e-5, atol=1e-11)


@pytest.mark.parametrize(
    ("more", "expected"),
    [({}, 0.2035136302), ({"noise_variance": 0.1, "n_test": None}, 0.1069754473)],
)
def test_the_draws_of_data_and_noise_never_change(more, expected, tmp_path):
    """Stored results depend on them. These are the outputs of the first release."""
    simulated = build(define(SMALL | more), tmp_path).curves.query("source == 'simulation'")
    assert simulated["test_mse"].iloc[-1] == pytest.approx(expected, rel=1e-8)


def test_without_noise_the_test_error_is_the_training_error(tmp_path):
    curves = build(define(SMALL | {"noise_variance": [0, 1], "n_test": None}), tmp_path).curves
    clean, noisy = (curves[curves["noise_variance"] == value] for value in (0, 1))
    assert_close(clean, {"test_mse": clean["train_mse"]})
    assert (noisy["test_mse"] > noisy["train_mse"]).all()


def test_a_draw_is_balanced_disjoint_and_scaled():
    rng = np.random.default_rng(0)
    pool = image_pool(rng.integers(256, size=(20, 9)), rng.integers(256, size=(20, 9)), 1.5)
    X, y, X_test, y_test = pool.draw(24, 16, rng)
    rows = np.vstack([X, X_test])
    assert y.sum() == y_test.sum() == 0 and len(np.unique(rows, axis=0)) == 40
    np.testing.assert_allclose(rows.mean(axis=0), 0, atol=1e-12)
    assert np.mean(np.sum(rows**2, axis=1)) == pytest.approx(1.5)


def test_the_standard_error_leaves_out_the_spread_between_data_draws():
    by_draw = np.array([[1, 2, 3], [101, 103, 105.0]])
    assert pooled_sem(by_draw.T.ravel(), draws=2) == pytest.approx(np.sqrt((1 + 4) / 2 / 6))


def test_the_simulated_variance_is_unbiased_within_data_draws():
    outputs = np.random.default_rng(0).normal(size=(10, 7))
    expected = np.mean([outputs[draw::2].var(axis=0, ddof=1) for draw in range(2)])
    assert variance_by_run(outputs, draws=2).mean() == pytest.approx(expected)


def test_the_default_jobs_fan_out_on_one_thread_each():
    experiments = load_config({}).experiments
    assert len(plan(experiments["fig01_kernel_correction"])) >= 8
    assert {compute_needs(e, part).threads for e in experiments.values() for part in plan(e)} == {1}


def test_needs_grow_with_the_sizes():
    small, large = (define(SMALL | {"n_train": n, "pool_size": "all"}) for n in (100, 10_000))
    less, more = (compute_needs(each, plan(each)[0]) for each in (small, large))
    assert more.threads > less.threads and more.runtime() > less.runtime()
    assert less.mem_mb() < 1000 and 5 * 800 < more.mem_mb() < 8 * 800


def test_a_file_name_is_no_formula_in_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=list("abcy"))
    table.to_csv("=1+1.csv", index=False)
    own = {"dataset": "=1+1.csv", "target": "y", "classes": None, "penalty": 1}
    build(define(SMALL | own), tmp_path)
    combine(["mine/curves.csv"], "all.csv")
    assert set(pd.read_csv("all.csv")["dataset"]) == {"./=1+1.csv"}
