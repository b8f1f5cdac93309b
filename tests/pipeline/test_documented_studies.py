"""The four studies that open docs/experiments.md run as written, and show what it says."""

import re
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

from drawings import drawn, line
from experiments import build
from rffcurves import simulated_curves, theory_curves
from rffcurves.config.load import load_config
from rffcurves.report.findings import audit
from runner import ROOT

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs" / "experiments.md").read_text("utf-8")


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name):
        blocks = re.findall("```yaml\n(.*?)```", PAGE, re.DOTALL)
        (block,) = (block for block in blocks if f"build: [{name}]" in block)
        experiment = load_config(yaml.safe_load(block)).experiments[name]
        result = build(experiment, tmp_path)
        return result, drawn(result, experiment.plot)

    return run


def median_gap(curves):
    theory, fits = (curves[curves["source"] == s]["test_mse"] for s in ("theory", "simulation"))
    return np.median(np.abs(theory.to_numpy() / fits.to_numpy() - 1))


@pytest.mark.slow
def test_three_descents(study):
    result, figure = study("three_descents")
    n, errors = line(figure.axes[0], "test_mse theory")
    peaks = n[1:-1][(errors[1:-1] > errors[:-2]) & (errors[1:-1] > errors[2:])]
    assert_allclose(peaks[-2:], [30, 300], rtol=0.3)
    assert median_gap(result.curves) < 0.05


@pytest.mark.slow
def test_power_laws(study):
    result, figure = study("power_laws")
    (axes,) = figure.axes
    assert axes.get_xscale() == axes.get_yscale() == "log" and "best λ" in figure.get_suptitle()
    slopes = []
    for decay, rows in result.tables["best"].groupby("decay"):
        n, errors = line(axes, f"test_mse theory decay = {decay}")
        assert_allclose(errors, rows["test_mse"])
        slopes.append(np.polyfit(np.log(n), np.log(errors), 1)[0])
    assert slopes[2] < slopes[1] < slopes[0] < 0


def test_a_given_split_gives_the_librarys_values_and_a_verdict(study, tmp_path):
    X = np.random.default_rng(0).normal(size=(500, 20)) / 4
    y = 0.2 + np.sin(X.sum(axis=1))
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table[:300].to_csv("train.csv", index=False)
    table[300:].iloc[:, ::-1].to_csv("test.csv", index=False)
    data, grid = (X[:300], y[:300], X[300:], y[300:]), {"n_frequencies": [50, 200], "penalty": 0.01}
    # The paper's fits are made here, with other frequencies than the workflow's.
    fits = simulated_curves(*data, **grid, runs=100, seed=1)
    theirs = fits.groupby("n_frequencies")["test_mse"].mean().to_numpy()
    points = pd.read_csv(StringIO(re.search("```csv\n(.*?)```", PAGE, re.DOTALL)[1]))
    points.assign(value=theirs, draws=100).to_csv("points.csv", index=False)

    result, _ = study("given_split")
    ours = result.curves.query("source == 'theory' and n_frequencies in (50, 200)")
    assert_allclose(ours["test_mse"], theory_curves(*data, **grid)["test_mse"], rtol=1e-6)
    assert audit([result]).replication["verdict"].tolist() == ["replicated"]


def test_relu_against_fourier_features(study):
    result, figure = study("two_maps")
    for name, peak in (("relu", 1), ("cos_sin", 0.5)):
        ratios, errors = line(figure.axes[0], f"test_mse theory {name} features")
        assert ratios[errors.argmax()] == pytest.approx(peak, rel=0.05)
    assert median_gap(result.curves) < 0.05
