"""What a figure says about how far its curves and points can be trusted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from drawings import drawn, legend, line, markers
from experiments import build, define
from rffcurves import plot_curves, simulated_curves
from rffcurves.experiments.describe import assignment
from rffcurves.pipeline.aggregate import at_best_penalty
from runner import SMALL

BEST = {"x": "n_frequencies", "y": "test_mse", "best": "penalty"}
GRID = {"n_frequencies": [5, 30, 300], "penalty": [1e-3, 0.03, 0.1, 1], "data_draws": 3, "runs": 6}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    experiment = define(SMALL | GRID | {"plot": BEST})
    return build(experiment, tmp_path_factory.mktemp("marks")), experiment.plot


def points(**columns):
    return pd.DataFrame({"source": "theory", "quantity": "test_mse", **columns})


@pytest.mark.slow
def test_a_note_is_shown_as_typed_even_without_a_title(tuned):
    result, plot = tuned
    figure = drawn(result, replace(plot, title=""), None, "", "Off by $5 or $^6.")
    assert figure.get_suptitle() == r"Off by \$5 or \$^6."


@pytest.mark.slow
def test_points_that_do_not_pass_are_framed_even_outside_the_panel(tuned):
    result, plot = tuned
    outcome = ["passes", "unchecked", "fails"]
    theirs = points(n_frequencies=[5, 30, 300], value=[0.5, 0.4, 90], penalty=1, outcome=outcome)
    figure = drawn(result, replace(plot, y_limits=(0.1, 2)), theirs)
    assert_allclose(line(figure.axes[0], "unchecked"), [[30], [0.4]])
    assert_allclose(line(figure.axes[0], "fails"), [[300], [2]])
    assert {"point that fails", "point too noisy to check"} <= set(legend(figure))
    assert figure.axes[0].texts[-1].get_text().strip() == "their peak 90"
    skipped = drawn(result, replace(plot, y_limits=(0.1, 2)), theirs.assign(outcome=None))
    assert "point that fails" not in legend(skipped)
    assert not any("their" in text.get_text() for text in skipped.axes[0].texts)


def test_points_may_lie_on_the_curve_of_the_best_penalty(tuned):
    result, plot = tuned
    theirs = points(n_frequencies=[5, 30], value=[0.5, 0.4], penalty=["best", "0.1"])
    (axes,) = drawn(result, plot, theirs).axes
    assert_allclose(line(axes, "published test_mse theory best λ"), [[5], [0.5]])
    panels = drawn(result, replace(plot, lines=None), theirs).axes
    assert [each.get_title() for each in panels] == ["λ = 0.1", "best λ"]
    (axes,) = drawn(result, replace(plot, lines=None), theirs[:1]).axes
    assert_allclose(line(axes, "published test_mse theory"), [[5], [0.5]])


def band(axes, name):
    """Return the lower and the upper edge of a band at each x."""
    (found,) = [each for each in axes.collections if each.get_label() == f"_{name}"]
    corners = pd.DataFrame(np.vstack([path.vertices for path in found.get_paths()]))
    return corners.groupby(0)[1].agg(["min", "max"]).to_numpy().T


def test_a_mean_over_draws_has_its_standard_error_and_a_band(tuned):
    result, plot = tuned
    keys = ["source", "n_frequencies", "penalty"]
    expected = result.tables["draws"].groupby(keys)[["test_mse", "delta_cos"]].sem()
    for table in (result.curves, result.tables["best"]):
        rows = table[table["source"] != "simulation"].set_index(keys)
        assert_allclose(rows[["test_mse_sem", "delta_cos_sem"]], expected.loc[rows.index], 1e-6)
    rows = result.curves.query("source == 'theory' and penalty == 1")
    half = 2 * np.hypot(rows["test_mse_sem"], rows.get("test_mse_uncertainty", 0))
    figure = drawn(result, plot)
    edges = band(figure.axes[0], "test_mse theory λ = 1")
    assert_allclose(edges, [rows["test_mse"] - half, rows["test_mse"] + half])
    assert any(words.startswith("± 2 s.e. from data draws") for words in legend(figure))


def test_a_band_adds_the_uncertainty_of_any_source_and_never_stretches_the_axis():
    rows = pd.DataFrame({"source": "other", "penalty": [1, 2, 3, 4], "test_mse": [1, 2, 2, 1]})
    rows = rows.assign(test_mse_sem=[0.03, None, 0, 0], test_mse_uncertainty=[0.04, 0.1, np.inf, 0])
    axes = plot_curves(rows, ax=Figure().subplots())
    low, high = band(axes, "test_mse other")
    assert_allclose([low, np.minimum(high, 99)], [[0.9, 1.8, 0, 1], [1.1, 2.2, 99, 1]])
    assert 0.7 < axes.get_ylim()[0] < 0.9 and 4 < axes.get_ylim()[1] < 5
    assert "± 2 s.e. from data draws and estimated error" in legend(axes)
    exact = rows.assign(test_mse_sem=None, test_mse_uncertainty=0)
    assert not plot_curves(exact, ax=Figure().subplots()).collections


@given(
    st.lists(st.permutations([1.0, 2, 3, 4]), min_size=1, max_size=4), st.sampled_from([0, 0.01])
)
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_best_penalty_is_marked_if_a_better_one_may_lie_beyond(errors, least):
    penalties = [least, 0.1, 1, 10]
    curves = pd.concat(
        pd.DataFrame({"source": "theory", "n_frequencies": N, "penalty": penalties, "test_mse": y})
        for N, y in enumerate([[1.0] * 4, *errors])
    )
    curves = curves.reset_index(drop=True).assign(n_train=9)
    marked = at_best_penalty(curves)["at_range_end"].tolist()
    assert marked == [False, *(y[-1] == 1 or (y[0] == 1 and least > 0) for y in errors)]


def test_the_figure_marks_those_penalties(tuned):
    result, plot = tuned
    ends = result.tables["best"].query("source == 'kernel_limit' and at_range_end")
    figure = drawn(result, plot)
    marked = line(figure.axes[0], "test_mse kernel_limit best λ at an end")
    assert_allclose(marked, ends[["n_frequencies", "test_mse"]].T)
    assert "best penalty at an end of its range" in legend(figure)


@pytest.mark.parametrize("lines", ["penalty", None])
def test_the_gap_of_one_fit_and_of_the_mean_fit(tuned, lines):
    result, plot = tuned
    tables = {key: table.query("penalty == 1") for key, table in result.tables.items()}
    plot = replace(plot, style="gap", lines=lines)
    single, mean = drawn(replace(result, tables=tables), plot).axes
    fits = tables["runs"].pivot(index="run", columns="n_frequencies", values="test_mse")
    theory = tables["draws"].query("source == 'theory'")
    theory = theory.pivot(index="data_draw", columns="n_frequencies", values="test_mse")
    gaps, group = (np.tile(theory, (2, 1)) - fits) / fits.mean(), "λ = 1" if lines else ""
    assert_allclose(markers(single, f"test_mse_rms {group}")[1], (gaps**2).mean() ** 0.5)
    assert_allclose(markers(mean, f"test_mse {group}"), [fits.columns, gaps.mean(), 2 * gaps.sem()])


def test_the_fits_of_a_kernel_function_are_called_what_they_are():
    X = np.random.default_rng(0).normal(size=(20, 3))
    keys = {"n_frequencies": [5, 9], "penalty": 1, "runs": 2}
    for model, is_said in (({"kernel": lambda A, B: (1 + A @ B.T) ** 2}, True), ({}, False)):
        axes = plot_curves(simulated_curves(X, X[:, 0], **keys, **model), ax=Figure().subplots())
        assert any("normal features" in words for words in legend(axes)) == is_said


@pytest.mark.parametrize(
    ("N", "words"), [(24.17315, "24.2"), (1234.56, "1,235"), (250000, "250,000")]
)
def test_a_size_has_three_digits_or_is_whole(N, words):
    assert assignment("n_frequencies", N) == f"N = {words}"


@pytest.mark.slow
def test_the_controls_of_the_trace_are_what_plain_matrices_give(tmp_path):
    keys = {"extends": "kernel_convergence", "n_train": [8, 64], "runs": 40}
    result = build(define(keys), tmp_path)
    last, rng = result.curves.iloc[-1], np.random.default_rng(0)
    for control, p in (("fixed_columns", 8), ("growing_columns", 64)):
        Z = rng.normal(size=(40, 64, p)) @ rng.normal(size=(40, p, 32)) / np.sqrt(p)
        S = np.concatenate([np.cos(Z), np.sin(Z)], axis=2)
        plain = np.mean(1 / (np.linalg.svd(S, compute_uv=False) ** 2 / 64 + 0.01))
        assert last[f"{control}_trace"] == pytest.approx(plain, rel=0.12)
    assert last["fixed_columns_trace_gap"] > 2 * last["growing_columns_trace_gap"]
    gap = 1 - last["kernel_limit_trace"] / last["trace"]
    assert last["kernel_limit_trace_gap"] == pytest.approx(gap, rel=0.01)


@pytest.mark.slow
def test_a_control_that_is_singular_is_left_empty_with_a_warning(tmp_path):
    keys = {"extends": "kernel_convergence", "n_train": [2, 300], "penalty": 1e-12, "runs": 2}
    result = build(define(keys), tmp_path)
    assert result.curves["fixed_columns_trace_gap"].isna().tolist() == [False, True]
    assert result.curves["theory_trace_gap"].notna().all()
    assert any("control on 2 columns" in each for each in result.provenance["warnings"])
