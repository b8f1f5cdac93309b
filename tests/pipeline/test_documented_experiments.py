"""The experiments of docs/experiments.md run, and give the library's values."""

import re

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from drawings import drawn, legend, line
from experiments import build, define
from rffcurves import load_images, simulated_curves, theory_curves
from rffcurves.config.load import load_config
from runner import ROOT

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs" / "experiments.md").read_text("utf-8")
BLOCKS = {
    config["build"][0]: config
    for config in map(yaml.safe_load, re.findall("```yaml\n(.*?)```", PAGE, re.DOTALL))
}
RATIOS = [0.1, 0.2, 0.35, 0.5, 0.7, 1, 2]
SIZES = [round(150 * ratio) for ratio in RATIOS]


def varied(name, row, **keys):
    """Add a block that is made of a `row` of the page's table of things to vary."""
    given = yaml.safe_load(re.search(rf"\| {row} \| `(.*)` \|", PAGE)[1])
    keys = {"dataset": "mnist", "classes": [3, 7], "n_train": 150} | keys | given
    keys = {key: value for key, value in keys.items() if key not in given.get("sweep", ())}
    BLOCKS[name] = {"build": [name], "experiments": {name: keys}}


def against_ratio(lines, y="test_mse"):
    grid = {"ratio": RATIOS, "penalty": 1e-3, "dense": "ratio", "sources": ["theory", "simulation"]}
    return grid | {"plot": {"x": "ratio", "lines": lines, "y": y}}


BY_GAMMA = {"x": "gamma", "panels": "n_frequencies", "y": "test_mse"}
varied("bandwidth", "bandwidths", n_frequencies=[30, 200], penalty=0.01, plot=BY_GAMMA)
varied("pairs", "class pairs", **against_ratio("classes", "test_error_rate"))
varied("two_sets", "image sets", classes=[8, 9], **against_ratio("dataset"))
varied("noisy_labels", "shares of wrong labels", **against_ratio("label_noise"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One folder for all the blocks, so that they share their images."""
    return tmp_path_factory.mktemp("documented")


@pytest.fixture
def study(folder, tmp_path, monkeypatch):
    """Return a function that builds a block, on few runs. It must give one table and one figure."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        assert load_config(BLOCKS[name]).build == (name,)
        experiment = define(BLOCKS[name]["experiments"][name] | {"runs": 2, "data_draws": 2}, name)
        result = build(experiment, folder)
        return result, drawn(result, experiment.plot)

    return run


def images(dataset="mnist", classes=(3, 7), n_train=150, **keys):
    return load_images(dataset, classes=classes, n_train=n_train, **keys)


def assert_as_in_the_library(result, where, data, name="test_mse", **grid):
    """The library has data draw 0 and run 0, so those are compared."""
    theory = result.tables["draws"].query(f"source == 'theory' and data_draw == 0 and {where}")
    assert_allclose(theory[name], theory_curves(*data, **grid)[name], rtol=1e-5)
    if len(runs := result.tables["runs"]):
        fits = simulated_curves(*data, **grid, runs=1)
        assert_allclose(runs.query(f"run == 0 and {where}")[name], fits[name], rtol=1e-6)


def test_the_first_experiment(study):
    result, _ = study("threes_and_eights")
    grid = {"n_frequencies": [50, 100, 400], "penalty": np.logspace(-4, 2, 25)}
    assert_as_in_the_library(result, "penalty > 0", images(classes=[3, 8], n_train=200), **grid)


def test_error_against_n(study):
    result, figure = study("more_rows")
    X, y, *test = images(n_train=300, n_test=200)
    grid = {"n_frequencies": 50, "penalty": [1e-5, 0.1]}
    assert_as_in_the_library(result, "n_train == 300", (X, y, *test), **grid)
    # A smaller n trains on some of those rows, and is tested on the same ones.
    fewer = images(n_train=60)[:2]
    assert {row.tobytes() for row in fewer[0]} < {row.tobytes() for row in X}
    assert_as_in_the_library(result, "n_train == 60", (*fewer, *test), **grid)
    n, errors = line(figure.axes[0], "test_mse theory λ = 10⁻⁵")
    assert n[errors.argmax()] == 100 and errors.max() > 10 * errors[0]


def test_error_against_the_bandwidth(study):
    result, figure = study("bandwidth")
    for gamma in (0.1, 1):
        grid = {"n_frequencies": [30, 200], "penalty": 0.01, "gamma": gamma}
        assert_as_in_the_library(result, f"gamma == {gamma}", images(), **grid)
    assert "γ" not in figure.get_suptitle() and figure.axes[1].get_xlabel() == "bandwidth γ"
    gammas, errors = line(figure.axes[1], "test_mse theory")
    assert_allclose(gammas, np.logspace(-1.5, 0.5, 9))
    assert errors[-1] > 2 * errors[gammas <= 1].max()


def test_several_class_pairs(study):
    result, figure = study("pairs")
    grid = {"n_frequencies": SIZES, "penalty": 1e-3}
    for a, b in ((0, 1), (4, 9)):
        data = images(classes=[a, b])
        assert_as_in_the_library(result, f"classes == '{a} {b}'", data, "test_error_rate", **grid)
    assert legend(figure)[:3] == ["0 v 1", "3 v 7", "4 v 9"]
    assert figure.get_suptitle() == "MNIST, n = 150, λ = 10⁻³, γ = 0.5"
    dense = result.tables["dense"].query("classes == '4 9'")[["ratio", "test_error_rate"]]
    assert_allclose(line(figure.axes[0], "test_error_rate theory 4 v 9"), dense.T)


def test_mnist_beside_fashion_mnist(study):
    result, figure = study("two_sets")
    for dataset in ("mnist", "fashion-mnist"):
        data, grid = images(dataset, [8, 9]), {"n_frequencies": SIZES, "penalty": 1e-3}
        assert_as_in_the_library(result, f"dataset == '{dataset}'", data, **grid)
    assert legend(figure)[:2] == ["MNIST", "Fashion-MNIST"]
    assert figure.get_suptitle().startswith("8 v 9, n = 150")


def test_label_noise(study):
    result, figure = study("noisy_labels")
    peaks = []
    for share in (0, 0.1, 0.3):
        data, grid = images(label_noise=share), {"n_frequencies": SIZES, "penalty": 1e-3}
        assert_as_in_the_library(result, f"label_noise == {share}", data, **grid)
        peaks.append(line(figure.axes[0], f"test_mse theory label noise = {share}")[1].max())
    assert peaks[0] < peaks[1] < peaks[2]


def test_the_best_penalty(study):
    result, figure = study("tuned")
    ratios = np.logspace(-1, 0.3, 66)
    assert_as_in_the_library(result, "penalty > 0", images(), ratio=ratios, penalty=[1e-4, 3])
    best, searched = result.tables["best"], result.tables["dense"].groupby("ratio")["test_mse"]
    assert_allclose(line(figure.axes[0], "test_mse theory best λ"), [ratios, searched.min()])
    assert_allclose(best["test_mse"], searched.min())
    assert (
        best["penalty"].between(1e-4, 3, "neither").all() and (np.diff(best["test_mse"]) < 0).all()
    )


def test_a_figure_for_a_paper(study, tmp_path):
    (tmp_path / "matplotlibrc").write_text(re.search("```ini\n(.*?)```", PAGE, re.DOTALL)[1])
    _, figure = study("one_column")
    (axes,) = figure.axes
    assert figure.get_size_inches().tolist() == [3.4, 2.6] and not figure.get_suptitle()
    assert axes.xaxis.label.get_fontname() == "DejaVu Serif" and axes.lines[0].get_color() == "navy"
