"""The stages from a pool to a table, against the library's own functions."""

import numpy as np
import pandas as pd
import pytest

from examples import assert_close
from experiments import build, define, steps
from rffcurves import kernel_curves, simulated_curves, theory_curves
from rffcurves.base.arrays import pooled_sem
from rffcurves.base.errors import InputError
from rffcurves.config.load import load_config
from rffcurves.experiments.draws import draw_samples
from rffcurves.pipeline.aggregate import combine, variance_by_run
from rffcurves.store.pools import read_pool
from runner import SMALL


def rows_of(setup, folder, draw):
    pool, _ = read_pool(next(folder.glob("results/_work/_pools/*.npz")))
    found = draw_samples(setup, setup.grid, pool, draw)
    return found.X, found.targets[0].values, found.test.X, found.test.targets.values


def tasks(experiment):
    return [task for job in steps(experiment)[1] for task in job.order["tasks"]]


@pytest.mark.parametrize(
    "more", [{}, {"classes": [0, 4, 9], "test_split": "test", "label_noise": 0.1}]
)
def test_tables_are_means_of_the_library_over_shared_data_draws(more, tmp_path):
    result = build(define(SMALL | more), tmp_path)
    (setup,) = result.setups
    draws = [rows_of(setup, tmp_path, draw) for draw in range(2)]
    grid = {"n_frequencies": setup.grid.n_frequencies, "penalty": setup.grid.penalty}
    runs = [simulated_curves(*draws[r % 2], **grid, runs=4).query(f"run == {r}") for r in range(4)]
    for source, tables in {
        "theory": [theory_curves(*data, **grid) for data in draws],
        "kernel_limit": [kernel_curves(*data, **grid) for data in draws],
        "simulation": [run.drop(columns="run") for run in runs],
    }.items():
        mean = pd.concat(tables).groupby(list(grid)).mean()
        if source == "theory":  # The first draw's gaps stand for all.
            shares = (tables[0]["test_mse_uncertainty"] / tables[0]["test_mse"]).to_numpy()
            mean["test_mse_uncertainty"] = shares * mean["test_mse"]
        assert_close(result.curves[result.curves["source"] == source], mean, 1e-9)


@pytest.mark.parametrize("points_per_job", [1, 4, 7])
@pytest.mark.parametrize("more", [{}, {"noise_variance": [0, 0.1], "n_test": None}])
@pytest.mark.slow
def test_results_do_not_depend_on_the_jobs_or_the_name(points_per_job, more, tmp_path):
    whole, split = (
        define(SMALL | more),
        define(SMALL | more | {"points_per_job": points_per_job}, "b"),
    )
    assert len(steps(split)[1]) > len(steps(whole)[1])
    for task in tasks(split):
        assert np.prod([stop - start for start, stop in task["block"]]) <= points_per_job
    expected, found = build(whole, tmp_path), build(split, tmp_path, order=reversed)
    for curves in (found.curves, expected.curves):
        # A prediction's spread over draws can be no more accurate than the prediction itself.
        predicted = curves["source"] != "simulation"
        for name in curves.filter(regex="_sem$"):
            curves.loc[predicted, name] += curves[name.removesuffix("_sem")]
    pd.testing.assert_frame_equal(found.curves, expected.curves, rtol=1e-5, atol=1e-11)


@pytest.mark.parametrize(
    ("more", "expected"),
    [({}, 0.2035136302), ({"noise_variance": 0.1, "n_test": None}, 0.1069754473)],
)
def test_the_draws_of_data_and_noise_never_change(more, expected, tmp_path):
    """Stored results depend on them. These are the outputs of the first release."""
    curves = build(define(SMALL | {"pool_size": 2048} | more), tmp_path).curves
    simulated = curves.query("source == 'simulation'")
    assert simulated["test_mse"].iloc[-1] == pytest.approx(expected, rel=1e-8)


@pytest.mark.slow
def test_without_noise_the_test_error_is_the_training_error(tmp_path):
    curves = build(define(SMALL | {"noise_variance": [0, 1], "n_test": None}), tmp_path).curves
    clean, noisy = (curves[curves["noise_variance"] == value] for value in (0, 1))
    assert_close(clean, {"test_mse": clean["train_mse"]})
    assert (noisy["test_mse"] > noisy["train_mse"]).all()


@pytest.mark.slow
def test_a_dense_axis_and_a_cap_on_simulations_change_no_other_row(tmp_path):
    plain = build(define(SMALL), tmp_path).curves.query("source != 'simulation' or ratio < 1")
    result = build(define(SMALL | {"dense": "ratio", "simulate_up_to": 30}, "b"), tmp_path)
    pd.testing.assert_frame_equal(
        result.curves, plain.reset_index(drop=True), rtol=1e-5, atol=1e-11
    )
    line = result.tables["dense"].query("source == 'theory' and penalty == 1")
    data = [rows_of(result.setups[0], tmp_path, draw) for draw in range(2)]
    each = [theory_curves(*rows, n_frequencies=line["n_frequencies"], penalty=1) for rows in data]
    assert len(line) > 100
    assert_close(line, {"test_mse": (each[0]["test_mse"] + each[1]["test_mse"]) / 2}, 1e-5)


@pytest.mark.slow
def test_the_draws_average_to_the_curves(tmp_path):
    result = build(define(SMALL), tmp_path)
    by_draw = result.tables["draws"].query("source == 'theory'")
    means = by_draw.groupby(["n_frequencies", "penalty"])[["test_mse"]].mean()
    assert set(by_draw["data_draw"]) == {0, 1}
    assert_close(result.curves.query("source == 'theory'"), means, 1e-9)


@pytest.mark.slow
def test_the_combined_table_tells_experiments_apart(tmp_path):
    swept = SMALL | {"sweep": {"gamma": [0.1, "scale"]}, "plot": {"lines": "gamma"}}
    results = [build(define(swept, "a"), tmp_path), build(define(SMALL, "b"), tmp_path)]
    combine([tmp_path / "results" / name / "curves.csv" for name in "ab"], tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    assert table.groupby(["experiment", "gamma"]).size().to_dict() == dict.fromkeys(
        [("a", "0.1"), ("a", "scale"), ("b", "0.5")], 27
    )
    assert "kernel" not in table
    np.testing.assert_allclose(table["test_mse"], pd.concat(r.curves["test_mse"] for r in results))


@pytest.mark.parametrize(
    ("key", "values"), [("gamma", [10**-1.5, 0.1]), ("runs", [2, 4]), ("drop", [[], ["x0"]])]
)
@pytest.mark.slow
def test_every_row_of_a_sweep_keeps_its_swept_value(key, values, tmp_path):
    rows = np.random.default_rng(0).normal(size=(100, 4))
    pd.DataFrame(rows).add_prefix("x").to_csv(path := tmp_path / "own.csv", index=False)
    own = SMALL | {"dataset": str(path), "target": "x3", "classes": None, "penalty": 1}
    result = build(define(own | {"sweep": {key: values}, "plot": {"lines": key}}), tmp_path)
    assert list(result.curves.groupby(key).size()) == [9, 9]
    combine([tmp_path / "results/mine/curves.csv"], tmp_path / "all.csv")
    assert len(pd.read_csv(tmp_path / "all.csv")) == 18


def test_the_standard_error_leaves_out_the_spread_between_data_draws():
    by_draw = np.array([[1, 2, 3], [101, 103, 105.0]])
    assert pooled_sem(by_draw.T.ravel(), [0, 1] * 3) == pytest.approx(np.sqrt((1 + 4) / 2 / 6))


def test_the_simulated_variance_is_unbiased_within_data_draws():
    outputs = np.random.default_rng(0).normal(size=(10, 7, 3))
    expected = 3 * np.mean([outputs[draw::2].var(axis=0, ddof=1) for draw in range(2)])
    assert variance_by_run(outputs, draws=2).mean() == pytest.approx(expected)


def test_the_default_jobs_fan_out_on_one_thread_each():
    config = load_config()
    jobs = {name: steps(config.experiments[name])[1] for name in config.build}
    for rule in ("theory", "simulate"):
        assert sum(f"/{rule}." in job.path for job in jobs["fig01_kernel_correction"]) > 1
    assert {job.needs.threads for each in jobs.values() for job in each} == {1}


def test_needs_grow_with_the_sizes():
    less, more = (
        steps(define(SMALL | {"n_train": n, "pool_size": "all"}))[1][0].needs for n in (100, 10_000)
    )
    assert more.threads > less.threads and more.runtime() > less.runtime()
    assert less.mem_mb() < 1000 and 4 * 800 < more.mem_mb() < 8 * 800


def test_a_file_of_the_extract_is_sized_by_its_own_split():
    graph = steps(define(SMALL))[0]
    train, test = (graph.cut_extract(f"mnist{part}-extract.idx.gz") for part in ("", "-test"))
    assert train.needs.size == pytest.approx(6 * test.needs.size, rel=1e-3)
    assert "mnist.test.download" in test.inputs[0]


def test_needs_follow_the_columns_the_outputs_and_the_method(tmp_path):
    def needs(**changes):
        return max(job.needs.size for job in steps(define(SMALL | changes))[1])

    for columns in (3, 3000):
        pd.DataFrame(np.eye(4, columns)).add_prefix("x").to_csv(tmp_path / f"{columns}.csv")
    own = {"target": "x0", "classes": None, "n_train": 3000}
    narrow, wide = (needs(**own, dataset=str(tmp_path / f"{p}.csv")) for p in (3, 3000))
    assert wide - narrow > 8 * 3000 * 3000
    assert needs(classes="all", n_test=5000) > needs(n_test=5000)
    large = {"classes": "all", "n_train": 20_000, "sources": ["theory"]}
    assert needs(**large, method="iterative") < needs(**large) / 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"n_frequencies": 1e13}, "14 days for one job"),
        ({"n_frequencies": 1e9, "runs": 100_000}, "365 in all"),
        ({"penalty": {"log10": [0, 1], "points": 9999}, "points_per_job": 1}, "limit is 20,000"),
    ],
)
def test_endless_work_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        steps(define(SMALL | changes))
