"""`plot_curves` draws the values that it is given, and the example notebook runs."""

import json
from io import BytesIO

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose

from drawings import drawn, legend, line, markers, marks
from experiments import build, define
from rffcurves import (
    InputError,
    kernel_curves,
    load_images,
    plot_curves,
    simulated_curves,
    theory_curves,
)
from runner import ROOT, SMALL

DATA = load_images("mnist", classes=[3, 7], n_train=60, n_test=40)
GRID = {"ratio": [2, 0.1, 0.5, 0.3], "penalty": [1e-4, 1]}
THEORY, FITS = theory_curves(*DATA, **GRID), simulated_curves(*DATA, **GRID, runs=5)
ONE = THEORY.query("penalty == 1")


@pytest.fixture(autouse=True)
def no_windows():
    mpl.use("agg")
    yield
    plt.close("all")


def test_runs_become_means_with_two_standard_errors():
    ax = plot_curves({"predicted": THEORY, "fits": FITS}, x="ratio", y="test_mse", lines="penalty")
    runs = FITS.query("penalty == 1").pivot(index="ratio", columns="run", values="test_mse")
    expected = runs.index, runs.to_numpy().mean(axis=1), 2 * runs.to_numpy().std(1, ddof=1) / 5**0.5
    assert_allclose(markers(ax, "test_mse simulation λ = 1"), expected)
    rising = ONE.sort_values("ratio")
    assert_allclose(line(ax, "test_mse theory λ = 1"), rising[["ratio", "test_mse"]].T)
    assert legend(ax) == ["λ = 10⁻⁴", "λ = 1", "predicted", "fits ± 2 s.e.", "2N = n"]
    assert (ax.get_xlabel(), ax.get_ylabel(), marks(ax)) == ("N/n", "test MSE", [0.5])


def test_the_axes_and_lines_are_found_from_the_table():
    ax = plot_curves(THEORY)
    assert (ax.get_xlabel(), ax.get_ylabel(), marks(ax)) == ("N/n", "test MSE", [0.5])
    assert legend(ax) == ["λ = 10⁻⁴", "λ = 1", "2N = n"]
    ax = plot_curves(theory_curves(*DATA[:2], **GRID, features="phase"), x="n_frequencies")
    assert (ax.get_ylabel(), marks(ax), legend(ax)[-1]) == ("train MSE", [60], "N = n")


def test_tables_of_one_source_get_colours_and_their_names_stay_text():
    ax = plot_curves({"_mine": ONE, "$^$": ONE.assign(test_mse=2)})
    assert [name.strip("\N{ZERO WIDTH SPACE}") for name in legend(ax)[:2]] == ["_mine", r"\$^\$"]
    assert len({each.get_color() for each in ax.lines[:2]}) == 2
    ax.figure.savefig(BytesIO())


def test_tables_that_were_put_together_keep_their_sources():
    both = pd.concat([ONE, FITS.query("penalty == 1 and run == 0")])
    ax = plot_curves(both, y=["test_mse", "train_mse"])
    assert legend(ax) == ["test", "train", "theory", "simulation"]
    assert markers(ax, "train_mse simulation train")[2].size == 0


def test_a_second_call_adds_to_the_axes():
    ax = plot_curves(ONE, x="ratio")
    wider = kernel_curves(*DATA, ratio=[0.01, 50], penalty=1)
    assert plot_curves(wider, x="ratio", ax=ax) is ax
    plot_curves({"again": ONE}, x="ratio", ax=ax)
    assert sorted(legend(ax)) == ["2N = n", "again", "kernel limit", "theory"]
    assert ax.get_xlim()[0] < 0.01 and ax.get_xlim()[1] > 50
    first, again = (each for each in ax.lines if each.get_label() == "_test_mse theory")
    assert not mpl.colors.same_color(first.get_color(), again.get_color())


def test_without_a_penalty_zeros_are_shown_and_the_divergence_is_not_bridged():
    unpenalised = theory_curves(*DATA, ratio=[0.1, 0.4, 2], penalty=0)
    ax = plot_curves(unpenalised, y="train_mse")
    expected = np.insert(unpenalised["train_mse"].to_numpy(), 2, np.nan)
    assert_allclose(line(ax, "train_mse theory"), [[0.1, 0.4, 0.5, 2], expected])


def test_the_users_settings_rule_and_stay():
    own = {"font.size": 17, "lines.linewidth": 4, "axes.prop_cycle": mpl.cycler(color="gm")}
    with mpl.rc_context(own | {"text.usetex": True}):
        before = dict(mpl.rcParams)
        ax = plot_curves(ONE)
        assert dict(mpl.rcParams) == before
        ax.figure.savefig(BytesIO())  # LaTeX would fail on the labels.
    curve = ax.lines[1]
    assert (ax.xaxis.label.get_size(), curve.get_linewidth()) == (17, 4)
    assert mpl.colors.same_color(curve.get_color(), "m")


@pytest.mark.slow
def test_a_table_of_the_workflow_is_drawn_as_the_workflow_draws_it(tmp_path):
    keys = {"x": "ratio", "y": "test_mse", "lines": "classes"}
    sweep = {"penalty": 0.01, "dense": "ratio", "sweep": {"classes": [[3, 7], [1, 8]]}}
    experiment = define(SMALL | sweep | {"plot": keys})
    result, path = build(experiment, tmp_path), tmp_path / "results" / "mine" / "curves.csv"
    (theirs,) = drawn(result, experiment.plot).axes
    from_path, from_frame = plot_curves(path, **keys), plot_curves(pd.read_csv(path), x="ratio")
    name = "test_mse simulation 1 v 8"
    assert_allclose(markers(from_path, name), markers(theirs, name))
    assert_allclose(markers(from_frame, name), markers(theirs, name))
    assert_allclose(line(from_path, "test_mse theory 3 v 7"), line(theirs, "test_mse theory 3 v 7"))
    assert marks(from_path) == [0.5]
    from_runs = plot_curves(str(path.with_name("runs.csv")), x="ratio")
    assert_allclose(markers(from_runs, name), markers(theirs, name))


@pytest.mark.parametrize(
    ("curves", "keys", "message"),
    [
        ([THEORY], {}, "expected a DataFrame"),
        ({}, {}, "the dict is empty"),
        ({"a": THEORY[:0]}, {}, "the table 'a' has no rows"),
        ("absent.csv", {}, "absent.csv cannot be read"),
        (pd.DataFrame({"a": [1]}), {}, "x: no column is a setting"),
        (THEORY, {"y": "test_mes"}, "Did you mean 'test_mse'"),
        (THEORY.filter(regex="^(?!test)"), {"y": "test_mse"}, "needs a test set"),
        ({"a": THEORY, "b": FITS}, {"y": "delta_cos"}, "'b' has no column 'delta_cos'"),
        (THEORY, {"y": []}, "the list is empty"),
        (THEORY, {"x": ["ratio"]}, "x: expected a column's name"),
        (THEORY, {"y": np.ones(8)}, "y: expected a column's name"),
        (THEORY, {"x": "ratio", "lines": "ratio"}, "named twice"),
        (THEORY.assign(kernel="gaussian"), {"x": "kernel"}, "not numeric"),
        (THEORY, {"ax": plt.Figure()}, "expected one matplotlib Axes"),
        (pd.concat(THEORY.assign(gamma=g) for g in (1, 2)), {}, "differ in penalty and gamma"),
        (pd.concat(ONE.assign(gamma=g) for g in range(13)), {"x": "ratio"}, "limit is 12 lines"),
    ],
)
def test_a_refusal_names_its_cause_and_opens_no_figure(curves, keys, message):
    with pytest.raises(InputError, match=message):
        plot_curves(curves, **keys)
    assert not plt.get_fignums()


@pytest.mark.slow
def test_the_notebook_runs_and_shows_the_peak(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook, names = json.loads((ROOT / "examples" / "double_descent.ipynb").read_bytes()), {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    ratios, theory = line(names["ax"], "test_mse theory")
    at, means, bars = markers(names["ax"], "test_mse simulation")
    assert ratios[theory.argmax()] == pytest.approx(0.5, abs=0.01) and at[means.argmax()] == 0.5
    assert (abs(np.interp(at, ratios, theory) - means) < 2 * bars).all()
    assert (tmp_path / "double_descent.pdf").read_bytes().startswith(b"%PDF")
