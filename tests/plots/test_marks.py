"""What a figure says about how far its curves and points can be trusted."""

from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from drawings import drawn, legend, line
from experiments import build, define
from runner import SMALL

BEST = {"x": "n_frequencies", "y": "test_mse", "best": "penalty"}
GRID = {"n_frequencies": [5, 30, 300], "penalty": [1e-3, 0.03, 0.1, 1], "data_draws": 3, "runs": 6}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    experiment = define(SMALL | GRID | {"plot": BEST})
    return build(experiment, tmp_path_factory.mktemp("marks")), experiment.plot


def points(**columns):
    return pd.DataFrame({"source": "theory", "quantity": "test_mse", **columns})


def test_a_note_is_shown_as_typed_even_without_a_title(tuned):
    result, plot = tuned
    figure = drawn(result, replace(plot, title=""), None, "", "Off by $5 or $^6.")
    assert figure.get_suptitle() == r"Off by \$5 or \$^6."


def test_points_that_do_not_pass_are_framed_even_outside_the_panel(tuned):
    result, plot = tuned
    outcome = ["passes", "unchecked", "fails"]
    theirs = points(n_frequencies=[5, 30, 300], value=[0.5, 0.4, 90], penalty=1, outcome=outcome)
    figure = drawn(result, replace(plot, y_limits=(0.1, 2)), theirs)
    assert_allclose(line(figure.axes[0], "unchecked"), [[30], [0.4]])
    assert_allclose(line(figure.axes[0], "fails"), [[300], [2]])
    assert {"point that fails", "point too noisy to check"} <= set(legend(figure))
    assert "point that fails" not in legend(drawn(result, plot, theirs.assign(outcome=None)))


def test_points_may_lie_on_the_curve_of_the_best_penalty(tuned):
    result, plot = tuned
    theirs = points(n_frequencies=[5, 30], value=[0.5, 0.4], penalty=["best", "0.1"])
    (axes,) = drawn(result, plot, theirs).axes
    assert_allclose(line(axes, "published test_mse theory best λ"), [[5], [0.5]])
    panels = drawn(result, replace(plot, lines=None), theirs).axes
    assert [each.get_title() for each in panels] == ["λ = 0.1", "best λ"]
    (axes,) = drawn(result, replace(plot, lines=None), theirs[:1]).axes
    assert_allclose(line(axes, "published test_mse theory"), [[5], [0.5]])
