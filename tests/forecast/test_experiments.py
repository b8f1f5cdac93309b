"""The source `forecast` in the workflow: its jobs, tables, figures and refusals."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from drawings import drawn, legend, line
from experiments import build, define, steps
from rffcurves import InputError, forecast_from_spectrum, load_images, theory_curves
from rffcurves.datasets.pools import gaussian_law
from rffcurves.pipeline.aggregate import at_best_penalty
from rffcurves.report.findings import audit

SETTINGS = {"features": "relu", "n_frequencies": [10, 40], "alpha": 0.1, "sources": ["forecast"]}
SETTINGS |= {"pilot_rows": 150, "data_draws": 1, "sweep": {"n_train": [25, 100, 50_000]}}
DIGITS = SETTINGS | {"dataset": "mnist", "classes": [4, 9]}
LINEAR = SETTINGS | {"dataset": "gaussian", "dimension": 60, "features": "linear", "decay": 1}
LINEAR |= {"teacher_decay": 2}
OVER_N = {"x": "n_train", "lines": "n_frequencies", "y": "test_mse"}


def built(definition, folder):
    experiment = define(definition)
    return build(experiment, folder), experiment.plot


def test_one_pilot_for_each_draw_serves_a_whole_sweep():
    sweep = {"n_train": [25, 100, 50_000], "gamma": [0.5, 2]}
    _, jobs = steps(define(DIGITS | {"pilot_rows": None, "data_draws": 3, "sweep": sweep}))
    assert len(jobs) == 6 and all("/forecast." in job.path for job in jobs)
    assert {len(task["serves"]) for job in jobs for task in job.order["tasks"]} == {3}


def test_a_known_spectrum_needs_no_pilot_and_has_clean_test_labels(tmp_path):
    result, _ = built(LINEAR | {"label_noise": [0, 0.5], "gamma": 2}, tmp_path)
    k = np.arange(1, 61)
    spectrum = 4 / k / np.sum(1 / k), k**-2.0 / np.sum(k**-2.0)
    grid = {"n_train": [25, 100, 50_000], "n_frequencies": [10, 40], "alpha": 0.1}
    for noise, rows in result.curves.groupby("label_noise"):
        expected = forecast_from_spectrum(*spectrum, noise, **grid)
        assert_allclose(rows["test_mse"], expected["test_mse"] - noise, 1e-6)
        assert_allclose(rows[["train_mse", "penalty"]], expected[["train_mse", "penalty"]], 1e-6)


def test_teacher_decay_sets_each_columns_share():
    spreads, direction = gaussian_law(define(LINEAR).setups[0].data, 0, 1)
    assert_allclose((spreads * direction) ** 2, np.arange(1, 61) ** -2.0)


@pytest.mark.parametrize("data", ["mnist", "file", "tanh", "linear"])
def test_real_fits_with_label_noise_are_near_the_forecast(data, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 20))).add_prefix("x")
    table.assign(y=table["x0"] + table["x1"].abs()).to_csv(tmp_path / "rows.csv", index=False)
    rows = {
        "mnist": DIGITS,
        "file": SETTINGS | {"dataset": "rows.csv", "target": "y"},
        "tanh": LINEAR | {"features": "tanh"},
        "linear": LINEAR,
    }[data]
    both = {"sources": ["simulation", "forecast"], "label_noise": 0.2, "pilot_rows": 300}
    both |= {"data_draws": 4, "runs": 16, "n_test": 300, "sweep": {"n_train": [150, 600]}}
    curves = built(rows | both, tmp_path)[0].curves
    fits, forecast = (curves[curves["source"] == source] for source in both["sources"])
    error = np.hypot(fits["test_mse_sem"].to_numpy(), forecast["test_mse_uncertainty"].to_numpy())
    gap = np.abs(fits["test_mse"].to_numpy() - forecast["test_mse"].to_numpy())
    assert np.all(gap < 3 * error) and np.all(error < 0.2 * fits["test_mse"])


def test_beside_a_forecast_the_bars_count_the_noise_of_the_rows(tmp_path):
    fits = LINEAR | {"n_frequencies": 400, "data_draws": 4, "runs": 8, "n_train": 20, "sweep": None}
    alone, _ = built(fits | {"sources": ["simulation"]}, tmp_path)
    beside, _ = built(fits | {"sources": ["simulation", "forecast"]}, tmp_path)
    by_draw = beside.tables["runs"].groupby("data_draw")["test_mse"].mean()
    assert beside.curves["test_mse_sem"][0] == pytest.approx(by_draw.sem())
    assert by_draw.sem() > 2 * alone.curves["test_mse_sem"][0]


@pytest.mark.slow
def test_pilots_that_share_their_rows_are_no_surer_than_one(tmp_path):
    pool = DIGITS | {"pool_size": 75, "check": False}
    one, four = (built(pool | {"data_draws": k}, tmp_path)[0].curves for k in (1, 4))
    assert_allclose(four["test_mse_uncertainty"], one["test_mse_uncertainty"], 1e-4)


@pytest.mark.parametrize("sizes", [{}, {"n_frequencies": None, "ratio": [0.3, 2]}])
@pytest.mark.slow
def test_dense_rows_give_smooth_lines_through_the_swept_ones(sizes, tmp_path):
    result, plot = built(LINEAR | sizes | {"dense": "n_train", "plot": OVER_N}, tmp_path)
    name = "N/n = 2" if sizes else "N = 40"
    n, errors = line(drawn(result, plot).axes[0], f"test_mse forecast {name}")
    assert len(n) >= 120 and np.all(np.diff(n) > 0)
    assert_allclose(errors[np.isin(n, [25, 100, 50_000])], result.curves["test_mse"][1::2])
    assert sizes or np.sum(np.abs(n / 40 - 1) < 0.1) > 20


def test_both_ways_and_infinity(tmp_path):
    keys = {"n_frequencies": [10, 40, "inf"], "plot": OVER_N | {"style": "both_ways"}}
    result, plot = built(LINEAR | keys | {"dense": "n_train"}, tmp_path)
    left, right = drawn(result, plot).axes
    assert len(line(left, "test_mse forecast N = ∞")[0]) >= 120
    assert len(line(right, "test_mse forecast n = 25")[0]) >= 90
    stored = (tmp_path / "results/mine/provenance.json").read_text("utf-8")
    assert json.loads(stored, parse_constant=pytest.fail)["settings"]["n_frequencies"][2] == "inf"
    assert result.setups[0].grid.n_frequencies == (10, 40, np.inf)


@pytest.mark.slow
def test_a_map_leaves_cells_out_of_reach_blank(tmp_path):
    keys = {"n_frequencies": [10, 40, 1000], "alpha": [1e-4, 1e-3], "check": False}
    keys |= {"plot": {"style": "map", "y": "test_mse", "best": "alpha"}}
    result, plot = built(DIGITS | keys, tmp_path)
    best = result.tables["best"].set_index(["n_train", "n_frequencies"])["test_mse"]
    assert best.isna().tolist() == [False] * 5 + [True] + [False] * 2 + [True]
    (warning,) = result.provenance["warnings"]
    assert warning.startswith("4 of 18 points are out of the pilot's reach")
    figure = drawn(result, plot)
    assert {"blank: out of the pilot's reach", "N = n"} <= set(legend(figure))
    assert "at the best α" in figure.get_suptitle()


def test_a_best_penalty_next_to_an_unknown_one_is_unknown():
    errors = [np.nan, 1, 2, np.nan, 2, 1]
    table = pd.DataFrame({"n_frequencies": [1] * 3 + [2] * 3, "alpha": [1, 2, 3] * 2})
    best = at_best_penalty(table.assign(source="forecast", n_train=9, test_mse=errors))
    assert_allclose(best["test_mse"], [np.nan, 1])


@pytest.mark.slow
def test_the_theory_takes_alpha_and_infinity(tmp_path):
    keys = {"sources": None, "sweep": None, "n_train": 40, "n_frequencies": [10, "inf"], "runs": 1}
    curves = built(DIGITS | keys | {"alpha": [0.1, 1], "dense": "penalty"}, tmp_path)[0].curves
    data = load_images("mnist", classes=[4, 9], n_train=40)
    theory = theory_curves(*data, n_frequencies=[10, np.inf], alpha=[0.1, 1], features="relu")
    assert_allclose(curves[["penalty", "test_mse"]][:4], theory[["penalty", "test_mse"]], 1e-6)
    assert curves.query("source == 'simulation'")["n_frequencies"].tolist() == [10, 10]


@pytest.mark.parametrize(
    ("rows", "factor", "verdict"),
    [(LINEAR, 1.01, "replicated"), (DIGITS, 1.01, "undecided"), (DIGITS, 3, "not replicated")],
)
def test_published_points_are_judged(rows, factor, verdict, tmp_path):
    """So small a pilot is too uncertain to confirm anything."""
    keys = rows | {"n_frequencies": [10, 40, "inf"], "pilot_rows": 400, "plot": OVER_N}
    keys |= {"check": False}
    ours = built(keys, tmp_path)[0].curves
    points = ours[["n_train", "n_frequencies", "source"]].assign(quantity="test_mse", draws=100)
    points.assign(value=factor * ours["test_mse"].fillna(1)).to_csv(tmp_path / "p.csv", index=False)
    result, _ = built(keys | {"published": str(tmp_path / "p.csv")}, tmp_path)
    assert set(audit([result]).replication["verdict"]) == {verdict}
    skipped = result.tables["published"]["skip"].dropna().tolist()
    assert skipped == ["out of the pilot's reach"] * (rows is DIGITS)


def test_a_forecast_that_is_far_off_is_refused_unless_real_fits_show_it(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_cauchy(size=(400, 3))
    pd.DataFrame(X).add_prefix("x").assign(y=np.sign(X[:, 0]) + 0.1 * X[:, 1].clip(-9, 9)).to_csv(
        tmp_path / "wild.csv", index=False
    )
    wild = SETTINGS | {"dataset": "wild.csv", "target": "y", "alpha": 1e-6, "n_test": 50}
    wild |= {"features": "quadratic", "sweep": {"n_train": [25, 100]}}
    with pytest.raises(InputError, match=r"forecast is far off.*check: false"):
        built(wild, tmp_path)
    assert not (tmp_path / "results/mine").exists()
    result, _ = built(wild | {"sources": ["forecast", "simulation"], "runs": 1}, tmp_path)
    assert result.provenance["far_off"].startswith("The forecast is far off")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"test_dataset": "fashion-mnist"}, "test_dataset: gives test rows of another kind"),
        ({"test_scaling": "own"}, "test_scaling: gives test rows of another kind"),
        ({"noise_variance": 1}, "noise_variance: gives test rows of another kind"),
        ({"plot": {"y": "test_error_rate"}}, "A forecast has no error rate"),
        ({"sources": ["forecast", "simulation"]}, "n_train 50000"),
        ({"pilot_rows": 20_000}, "pilot_rows is 20,000, but there are 11,791"),
        ({"penalty": 1}, "either alpha or penalty"),
        ({"alpha": None}, "penalty: is missing"),
        ({"alpha": None, "penalty": 1, "n_frequencies": "inf"}, "inf only with alpha"),
        ({"dense": "n_train", "sweep": None, "n_train": 9}, "n_train is not swept"),
        ({"dense": "n_train", "sources": ["theory"]}, "only a forecast is dense"),
        ({"alpha": [1, 2], "plot": {"style": "map"}}, "needs exactly two axes"),
        ({"plot": {"style": "both_ways"}}, "both_ways needs plot.x and plot.lines"),
    ],
)
@pytest.mark.slow
def test_a_bad_config_is_refused_before_any_job(change, said):
    with pytest.raises(InputError, match=said):
        define(DIGITS | change)
