"""Deviations from the published points and their verdicts, on tables that are off by design."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from made_up import made_up, near_published
from rffcurves.report.audit.findings import audit
from rffcurves.report.audit.replication import compare, least_deviation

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
def test_a_verdict_needs_the_whole_spread_on_one_side(factor, spread, verdict):
    table = audit([near_published(FIGURE_4, alternating(factor, spread))]).replication
    assert table["points"].tolist() == [28, 28, 29, 29, 29, 29, 29, 29]
    deviations = table[["median_deviation", "p90_deviation"]]
    np.testing.assert_allclose(deviations, abs(factor - 1), atol=1e-12)
    assert set(table["verdict"]) == {verdict}


@pytest.mark.parametrize("draws", [4, 30, 120])
def test_an_interval_holds_our_draws_and_the_papers_thirty(draws):
    result = near_published(FIGURE_4, alternating(1.02, 0.1), data_draws=draws, runs=draws)
    redrawn = audit([result]).replication["deviation_high"] - 0.02
    result.tables["published"]["redrawn"] = False
    together = audit([result]).replication["deviation_high"] - 0.02
    width = stats.t.ppf(0.95, draws - 1) * 0.1 * (draws / (draws - 1)) ** 0.5
    np.testing.assert_allclose(together, width * (1 / draws + 1 / 30) ** 0.5, rtol=0.1)
    # Independent errors of the paper's points partly cancel in a median.
    assert ((redrawn > 0.9 * width / draws**0.5) & (redrawn < 1.05 * together)).all()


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
    drawn = points.drop_duplicates(["published_as", "quantity", "n_frequencies"])
    assert drawn["published_as"].value_counts().to_dict() == {"simulation": 79, "kernel_limit": 3}


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1.01, "replicated"), (1.1, "undecided"), (1.3, "not replicated")]
)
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
