"""Deviations from the published points and their verdicts, on tables that are off by design."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments import build, define
from made_up import made_up, near_published
from rffcurves import load_images
from rffcurves.report.findings import audit
from rffcurves.report.replication import compare, least_deviation, point_outcomes

FIGURE_4, BELKIN = "fig04_double_descent", "belkin_simulated"


def alternating(factor, spread):
    return lambda at: factor + spread * (-1) ** at.index


@pytest.mark.parametrize(
    ("factor", "spread", "verdict"),
    [
        *((1.09, 0, "replicated"), (0.89, 0, "not replicated")),
        *((1.04, 0.1, "replicated"), (1.3, 0.1, "not replicated")),
        *((1.09, 0.05, "undecided"), (1.12, 0.1, "undecided"), (1, 0.4, "undecided")),
    ],
)
@pytest.mark.slow
def test_a_verdict_needs_the_whole_spread_on_one_side(factor, spread, verdict):
    table = audit([near_published(FIGURE_4, alternating(factor, spread))]).replication
    assert table["points"].tolist() == [28, 28, 29, 29, 29, 29, 29, 29]
    deviations = table[["median_deviation", "p90_deviation"]]
    np.testing.assert_allclose(deviations, abs(factor - 1), atol=1e-12)
    assert set(table["verdict"]) == {verdict}


@pytest.mark.parametrize("draws", [4, 30, 120])
@pytest.mark.slow
def test_an_interval_holds_our_draws_and_the_papers_thirty(draws):
    result = near_published(FIGURE_4, alternating(1.02, 0.1), data_draws=draws, runs=draws)
    redrawn = audit([result]).replication["deviation_high"] - 0.02
    result.tables["published"]["redrawn"] = False
    together = audit([result]).replication["deviation_high"] - 0.02
    width = stats.t.ppf(0.95, draws - 1) * 0.1 * (draws / (draws - 1)) ** 0.5
    np.testing.assert_allclose(together, width * (1 / draws + 1 / 30) ** 0.5, rtol=0.1)
    # Independent errors of the paper's points partly cancel in a median.
    assert ((redrawn > 0.9 * width / draws**0.5) & (redrawn < 1.05 * together)).all()


@pytest.mark.slow
def test_an_interval_covers_the_truth_when_the_papers_points_were_redrawn():
    """Both sides have noise of 15% for each draw, and the true deviation is the bound itself."""
    rng, verdicts = np.random.default_rng(0), []
    exact = near_published(FIGURE_4, lambda at: 1.1, dense=None)
    points = exact.tables["published"].query("source == 'theory' and penalty == 10")
    for _ in range(60):
        noise = rng.normal(1, 0.15, 30)
        draws = exact.tables["draws"].copy()
        draws["test_mse"] *= noise[draws["data_draw"]]
        curves = exact.curves.assign(test_mse=exact.curves["test_mse"] * noise.mean())
        theirs = points.assign(value=points["value"] * rng.normal(1, 0.15 / 30**0.5, len(points)))
        tables = exact.tables | {"draws": draws, "curves": curves, "published": theirs}
        verdicts += [row["verdict"] for row in compare(replace(exact, tables=tables))]
    assert max(map(verdicts.count, ("replicated", "not replicated"))) <= 6


@pytest.mark.slow
def test_more_runs_sharpen_our_side_of_an_interval_only():
    def width(runs):
        noise = np.random.default_rng(0).normal(1, 0.1, runs)
        result = near_published(FIGURE_4, lambda at: noise[at.index], runs=runs, dense=None)
        table = audit([result]).replication.query("source == 'simulation'")
        return (table["deviation_high"] - table["median_deviation"]).mean()

    assert width(30) > width(300) > 0.67 * 0.09 / 30**0.5


@pytest.mark.parametrize(
    ("change", "compared"),
    [({"runs": 60}, True), ({"data_draws": 5}, True), ({"n_test": 7}, False)],
)
@pytest.mark.slow
def test_changed_settings_are_not_compared(change, compared):
    findings = audit([made_up(FIGURE_4, lambda at: {}, **change)])
    assert findings.replication.empty == findings.claims.empty == (not compared)


def test_belkins_points_are_in_our_units():
    points = made_up(BELKIN, lambda at: {}).tables["published"]
    values = points.set_index(["source", "quantity", "n_frequencies"])["value"].sort_index()
    for source in ("theory", "simulation"):
        assert values[source, "test_error_rate", 500] == pytest.approx(0.0702)
        assert values[source, "coef_norm", 30_000] == 67.95
    assert values["kernel_limit", "test_mse"].tolist() == [0.08633]
    assert set(points.loc[points["skip"].notna(), "ratio"]) == {0.5} and (values > 0).all()
    drawn = points.assign(source=points["published_as"].fillna(points["source"]))
    drawn = drawn.drop_duplicates(["source", "quantity", "n_frequencies"])
    assert drawn["source"].value_counts().to_dict() == {"simulation": 79, "kernel_limit": 3}


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1.01, "replicated"), (1.1, "undecided"), (1.3, "not replicated")]
)
@pytest.mark.slow
def test_one_draw_has_an_assumed_spread(factor, verdict):
    table = audit([near_published(BELKIN, lambda at: factor)]).replication
    errors = table[table["quantity"] == "test_mse"].set_index("source")
    assert errors["points"].to_dict() == {"kernel_limit": 1, "simulation": 19, "theory": 19}
    assert set(errors["verdict"]) == {verdict} and set(table["paper"]) == {"belkin"}


def test_an_uncertain_iterative_prediction_decides_nothing():
    result = near_published(BELKIN, lambda at: 1.01)
    curves = result.curves
    curves["test_mse_uncertainty"] = 0.2 * curves["test_mse"].where(curves["source"] == "theory")
    verdicts = audit([result]).replication.query("quantity == 'coef_norm'").set_index("source")
    assert verdicts.loc[["theory", "simulation"], "verdict"].tolist() == ["undecided", "replicated"]


def test_the_least_deviation_of_scattered_points():
    assert least_deviation(pd.Series([1.0, 3.0, 100.0])) == pytest.approx(0.5, abs=0.002)


@pytest.mark.parametrize("factor", [0.37, 3, 10, -1])
@pytest.mark.slow
def test_one_point_that_is_clearly_off_decides(factor):
    result = near_published(FIGURE_4, alternating(1, 0.1))
    points = result.tables["published"]
    is_peak = (points["ratio"] == 0.5) & (points["penalty"] == 0.001)
    points.loc[is_peak, "value"] *= factor
    table = audit([result]).replication
    missed = table[table["verdict"] != "replicated"]
    assert missed[["penalty", "verdict", "failing", "worst_point"]].to_numpy().tolist() == 2 * [
        [0.001, "not replicated", "n_frequencies=250", "n_frequencies=250"]
    ]
    np.testing.assert_allclose(missed["worst_deviation"], abs(1 / factor - 1))
    assert ((point_outcomes(result) == "fails") == is_peak).all()


def test_a_point_whose_noise_could_hide_a_factor_of_three_is_named():
    noise = np.exp(2 * np.random.default_rng(0).normal(size=30))
    result = near_published(
        FIGURE_4, lambda at: np.where(at.ratio == 0.5, noise[at.index] / noise.mean() / 3, 1)
    )
    table = audit([result]).replication.query("penalty == 1")
    assert set(table["unchecked"]) == {"n_frequencies=250"} and table["failing"].isna().all()
    assert set(table["verdict"]) == {"replicated"} and table["worst_deviation"].max() < 1e-9


@pytest.mark.parametrize(("draws", "could"), [(400, True), (1, False), (np.nan, False)])
@pytest.mark.slow
def test_an_undecided_says_whether_more_draws_could_decide(draws, could):
    result = near_published(FIGURE_4, alternating(1, 0.12), data_draws=4, runs=4)
    result.tables["published"]["draws"] = draws
    table = audit([result]).replication
    assert set(table["verdict"]) == {"undecided"}
    assert set(table["more_draws_could_decide"]) == {could}


FIXED = {"classes": [7, 9], "n_train": 60, "pool_size": 30}
FIXED |= {"test_split": "test", "test_pool_size": 30}


@pytest.fixture(scope="module", params=[["theory"], ["theory", "simulation"]], ids=" and ".join)
def on_fixed_rows(request, tmp_path_factory):
    """Return the verdict on a series of three points against the theory, and 100 plain fits."""
    X, y, X_test, y_test = load_images("mnist", **FIXED)
    rng, sizes, fits = np.random.default_rng(0), [10, 30, 90], []
    for size in sizes * 100:
        W = rng.normal(size=(784, size))
        S, T = (np.hstack([np.cos(rows @ W), np.sin(rows @ W)]) for rows in (X, X_test))
        outputs = T @ S.T @ np.linalg.solve(S @ S.T + 60 * 0.01 * np.eye(60), y)
        fits.append(np.mean((outputs - y_test) ** 2))
    folder = tmp_path_factory.mktemp("fixed")
    lines = "".join(f"{size},test_mse,theory,1\n" for size in sizes)
    (folder / "theirs.csv").write_text(f"n_frequencies,quantity,source,value\n{lines}")
    keys = FIXED | {"dataset": "mnist", "n_frequencies": sizes, "penalty": 0.01, "data_draws": 1}
    keys |= {"sources": request.param, "published": str(folder / "theirs.csv")}
    result = build(define(keys), folder)

    def judged(values, **columns):
        points = result.tables["published"].assign(value=values, **columns)
        return compare(replace(result, tables=result.tables | {"published": points}))[0]

    return judged, np.reshape(fits, (100, 3))


@pytest.mark.parametrize("columns", [{"draws": 1}, {"published_as": "simulation"}])
@pytest.mark.slow
def test_right_single_fits_are_seldom_rejected_by_the_theory(on_fixed_rows, columns):
    judged, fits = on_fixed_rows
    verdicts = [judged(each, **columns)["verdict"] for each in fits[:40]]
    assert verdicts.count("not replicated") <= 2


@pytest.mark.slow
def test_a_right_mean_replicates_and_a_prediction_on_fixed_rows_is_exact(on_fixed_rows):
    judged, fits = on_fixed_rows
    assert judged(fits.mean(axis=0), draws=100)["verdict"] == "replicated"
    assert judged(fits.mean(axis=0) * [1, 1, 2], draws=100)["failing"] == "n_frequencies=90"
    exact = judged(fits[0])
    assert exact["deviation_low"] == exact["deviation_high"]
