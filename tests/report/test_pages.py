"""The audit and the report, on Figure 4's real theory and on tables with known deviations."""

import base64
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from experiments import build, define
from rffcurves.config.load import load_config
from rffcurves.plots.figure import save_figure
from rffcurves.report.audit import claims
from rffcurves.report.audit.findings import audit
from rffcurves.report.audit.replication import least_deviation
from rffcurves.report.page import write_report
from runner import SMALL

CONFIG = load_config({})


@pytest.fixture(scope="module")
def figure_4(tmp_path_factory):
    """The shipped settings, with fewer runs in the table."""
    name = "fig04_double_descent"
    result = build(define({"runs": 6}, name), tmp_path_factory.mktemp("audit"))
    provenance = result.provenance | {"settings": CONFIG.experiments[name].settings}
    return replace(result, provenance=provenance)


def report(results, plots, folder):
    figures = [folder / f"{result.name}.png" for result in results]
    for result, figure in zip(results, figures, strict=True):
        save_figure(result.curves, result.settings, plots[result.name], [figure])
    write_report(results, figures, plots, folder / "report.html")
    return (folder / "report.html").read_text("utf-8")


def test_figure_4_replicates_but_for_one_panel(figure_4):
    theory = audit([figure_4]).replication.query("source == 'theory'").set_index("penalty")
    assert theory["points"].tolist() == [28, 29, 29, 29]
    assert theory.index[theory["verdict"] != "replicated"].tolist() == [1]


@pytest.mark.parametrize(("factor", "verdict"), [(1.09, "replicated"), (0.89, "not replicated")])
def test_deviations_are_relative_to_the_published_points(figure_4, factor, verdict):
    points = audit([figure_4]).points[figure_4.name]
    curves = figure_4.curves.copy()
    curves.loc[points.index, "test_mse"] = factor * points["value"]
    table = audit([replace(figure_4, curves=curves)]).replication
    np.testing.assert_allclose(table[["median_deviation", "p90_deviation"]], abs(factor - 1))
    assert set(table["verdict"]) == {verdict}


@pytest.mark.parametrize(("change", "compared"), [({"seed": 5}, True), ({"gamma": 0.6}, False)])
def test_changed_settings_are_not_compared(figure_4, change, compared):
    changed = replace(figure_4, provenance={"settings": figure_4.settings | change})
    findings = audit([changed])
    assert findings.replication.empty == findings.claims.empty == (not compared)


def test_the_claims_fail_on_curves_that_contradict_them(figure_4):
    real = audit([figure_4]).claims
    assert real["holds"].all() and real["claim"].nunique() == 3
    curves = figure_4.curves.copy()
    simulated = curves["source"] == "simulation"
    curves.loc[simulated, "test_mse"] = curves.loc[simulated, "train_mse"] = 1 + curves["ratio"]
    assert (
        not audit([replace(figure_4, curves=curves)]).claims.groupby("claim")["holds"].all().any()
    )


def test_the_order_of_delta_is_measured():
    grid = pd.MultiIndex.from_product([[0.45, 0.55], [1e-7, 1e-6]], names=["ratio", "penalty"])
    curves = grid.to_frame(index=False).assign(delta_cos=[1e7, 1e6, 100, 1])
    assert [check.value for check in claims.order_of_delta(curves)] == pytest.approx([-1, -2])


def test_the_least_deviation_of_scattered_points():
    assert least_deviation(pd.Series([1.0, 3.0, 100.0])) == pytest.approx(0.5, abs=0.002)


def test_the_report_stands_alone(figure_4, tmp_path):
    plots = {figure_4.name: CONFIG.experiments[figure_4.name].plot}
    page = report([figure_4], plots, tmp_path)
    assert page.index("3 of 4") < page.index("<img") < page.index('id="provenance"')
    assert "not replicated at λ = 1" in page and page.count("<img") == 2
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("data:", "#")) for link in links) and "<script" not in page
    assert f"data:text/csv;base64,{base64.b64encode(figure_4.csv).decode()}" in links


def test_a_users_text_stays_text(tmp_path):
    target = "<script>alert(1)</script> $\\frac$ {{ 6 * 7 }}"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["a", "b", target])
    table.to_csv(tmp_path / "<b>.csv", index=False)
    own = {"dataset": str(tmp_path / "<b>.csv"), "target": target, "classes": None, "penalty": 1}
    experiment = define(SMALL | own)
    page = report([build(experiment, tmp_path)], {"mine": experiment.plot}, tmp_path)
    assert "<script" not in page and "<b>" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{ 6 * 7 }}" in page
