"""Deviations from the published points and their verdicts, on tables that are off by design."""

import numpy as np
import pandas as pd
import pytest

from made_up import made_up, near_published
from rffcurves.report.audit.findings import audit
from rffcurves.report.audit.published import matched_points, overlay
from rffcurves.report.audit.replication import least_deviation

FIGURE_4, BELKIN = "fig04_double_descent", "belkin_simulated"


@pytest.mark.parametrize(
    ("factor", "spread", "verdict"),
    [
        *((1.09, 0, "replicated"), (0.89, 0, "not replicated")),
        *((1.04, 0.02, "replicated"), (1.3, 0.05, "not replicated")),
        *((1.09, 0.02, "undecided"), (1.12, 0.02, "undecided"), (1, 0.08, "undecided")),
    ],
)
def test_a_verdict_needs_the_whole_spread_on_one_side(factor, spread, verdict):
    result = near_published(FIGURE_4, lambda at: factor + spread * (at.index % 3 - 1))
    table = audit([result]).replication
    assert table["points"].tolist() == [28, 28, 29, 29, 29, 29, 29, 29]
    deviations = table[["median_deviation", "p90_deviation"]]
    np.testing.assert_allclose(deviations, abs(factor - 1), atol=1e-12)
    students_t = 2.92  # Two degrees of freedom.
    width = table["deviation_high"] - table["median_deviation"]
    np.testing.assert_allclose(width, students_t * spread * (2 / 3) ** 0.5, rtol=0.1, atol=1e-12)
    assert set(table["verdict"]) == {verdict}


@pytest.mark.parametrize(("change", "compared"), [({"seed": 5}, True), ({"n_test": 7}, False)])
def test_changed_settings_are_not_compared(change, compared):
    findings = audit([made_up(FIGURE_4, lambda at: {}, **change)])
    assert findings.replication.empty == findings.claims.empty == (not compared)


def test_belkins_points_are_in_our_units():
    points = matched_points(made_up(BELKIN, lambda at: {}))
    values = points.set_index(["source", "quantity", "n_frequencies"])["value"].sort_index()
    for source in ("theory", "simulation"):
        assert values[source, "test_error_rate", 500] == pytest.approx(0.0702)
        assert values[source, "coef_norm", 30_000] == 67.95
    assert values["kernel_limit", "test_mse"].tolist() == [0.08633]
    assert set(points.loc[~points["counted"], "ratio"]) == {0.5} and (values > 0).all()
    assert overlay(points)["source"].value_counts().to_dict() == {
        "simulation": 79,
        "kernel_limit": 3,
    }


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
