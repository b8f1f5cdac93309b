"""`advise` on a long table. What it measures is held against scikit-learn on the same rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from advised import pasted
from rffcurves import advise
from rffcurves.advice import rivals
from rffcurves.advice.diagram import advice_diagram
from rffcurves.advice.holdout import Holdout
from rffcurves.base.arrays import Targets
from rffcurves.estimators.trials import validation_folds
from rffcurves.plots.style import png_bytes, print_style

ROWS = 600
rng = np.random.default_rng(0)
X = rng.normal(size=(ROWS, 4))
town = rng.choice(["Ayr", "Ely", "Rye"], ROWS)
frame = pd.DataFrame(X).add_prefix("x").assign(town=town, x3=np.where(X[:, 3] > 1, np.nan, X[:, 3]))
y = 50 + 10 * (np.sin(2 * X[:, 0]) * X[:, 1] + (town == "Ely") + 0.3 * rng.normal(size=ROWS))


@pytest.fixture(scope="module", autouse=True)
def small_scale(less_work):
    """Hold out one part, as of a long table."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rffcurves.advice.advisor.MAX_COMPONENTS", 128)
        patch.setattr("rffcurves.estimators.trials.ENOUGH_ROWS", 1)
        yield


@pytest.fixture(scope="module")
def advice(small_scale):
    return advise(frame, y)


def test_every_error_is_that_of_scikit_learn(advice):
    [(train, held)] = validation_folds(Targets(y[:, None]), 0)

    def error(model, offset=0):
        model.fit(frame.iloc[train], y[train] - offset)
        return np.mean((model.predict(frame.iloc[held]) + offset - y[held]) ** 2)

    prepare = advice.pipeline()[0]
    features = Nystroem(gamma=advice.gamma, n_components=advice.n_components, random_state=0)
    nystroem = make_pipeline(prepare, features, Ridge(alpha=advice.nystroem_alpha))
    exact = make_pipeline(
        prepare, KernelRidge(advice.kernel_alpha, kernel="rbf", gamma=advice.gamma)
    )
    assert advice.simulated_mse == pytest.approx(error(advice.pipeline()), rel=1e-3)
    assert advice.nystroem_mse == pytest.approx(error(nystroem))
    assert advice.kernel_mse == pytest.approx(error(exact, y[train].mean()))
    assert advice.baseline_mse == pytest.approx(np.mean((y[held] - y[train].mean()) ** 2))


def test_the_pasted_lines_are_the_pipeline_on_all_the_rows(advice):
    names = pasted(advice.code, frame, y)
    expected = pickle.loads(pickle.dumps(advice)).pipeline().fit(frame, y).predict(frame)
    assert np.array_equal(names["predictions"], expected)


def test_it_fills_the_fields_and_says_what_it_did(advice):
    assert (advice.method, advice.rows, advice.tolerance) == ("search", ROWS, 0.01)
    floats = ("alpha", "gamma", "predicted_mse", "kernel_mse", "kernel_alpha", "avoid_alpha")
    assert {type(getattr(advice, name)) for name in floats} == {float}
    assert type(advice.n_components) is int and type(advice.within_tolerance) is bool
    assert {"n_components", "alpha", "gamma", "predicted_mse"} <= set(advice.plane)
    assert advice.simulated_mse <= 1.012 * advice.plane["predicted_mse"].min()
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["avoid"] is None
    assert "Validated on 120 of 600 rows at random" in str(advice)


def test_it_warns_while_the_error_is_still_falling(monkeypatch):
    monkeypatch.setattr("rffcurves.advice.advisor.MAX_COMPONENTS", 32)
    monkeypatch.setattr("rffcurves.advice.rivals.CLEAR", np.inf)  # Keep the random features.
    advice = advise(X, np.sin(X[:, 0]) + X[:, 1] ** 2)
    assert not advice.within_tolerance
    assert "RFFRidgeCV(max_components=64)" in " ".join(advice.warnings)


@pytest.mark.parametrize(
    ("task", "estimator"), [(None, "RFFRidgeCV"), ("classification", "RFFRidgeClassifierCV")]
)
def test_the_estimator_to_go_on_with_suits_the_task(task, estimator, monkeypatch):
    """A target of two numbers gets error rates, yet is still a regression."""
    monkeypatch.setattr("rffcurves.advice.advisor.MAX_COMPONENTS", 32)
    monkeypatch.setattr("rffcurves.advice.rivals.CLEAR", np.inf)  # Keep the random features.
    advice = advise(X, np.where(X[:, 0] * X[:, 1] > 0, 2.5, 0.5), task=task)
    assert f"rffcurves.{estimator}(" in " ".join(advice.warnings)


def test_exact_kernel_ridge_on_part_of_the_rows_says_so(monkeypatch):
    monkeypatch.setattr("rffcurves.advice.rivals.EXACT_ROWS", 50)
    advice = advise(frame, y, gamma="scale")
    assert advice.kernel_rows == 50
    assert advice.kernel_mse > advice.simulated_mse
    assert not advice.exact_is_better


def test_many_classes_and_the_progress_bar(capsys):
    labels = np.array(list("abcde"))[np.digitize(X[:, 0], [-1, -0.3, 0.3, 1])]
    advice = advise(X, labels, progress=True)
    assert "search" in capsys.readouterr().err
    [(train, held)] = validation_folds(Targets.from_labels(labels), 0)
    accuracy = advice.pipeline().fit(X[train], labels[train]).score(X[held], labels[held])
    assert advice.simulated_error_rate == pytest.approx(1 - accuracy)


def test_a_weak_gain_is_no_gain():
    advice = advise(frame, y, gamma=1e6)
    assert (advice.n_components, advice.alpha, advice.nystroem_mse) == (0, None, None)
    assert advice.pipeline().fit(frame, y).predict(frame[:1]) == pytest.approx(y.mean())
    assert not any(line.get_marker() == "*" for line in advice_diagram(advice).axes[0].lines)


def test_the_diagram_marks_what_was_measured_and_clips_nothing(advice):
    with print_style():
        figure = advice_diagram(advice)
        png_bytes(figure)
        drawn = figure.get_tightbbox()
    assert figure.bbox_inches.contains(*drawn.min) and figure.bbox_inches.contains(*drawn.max)
    for axes, setting in zip(figure.axes, ("n_components", "gamma", "alpha"), strict=True):
        points = [line.get_xydata().tolist() for line in axes.lines]
        assert [[getattr(advice, setting), advice.simulated_mse]] in points


@pytest.mark.parametrize(("gamma", "alpha"), [(0.003, 1e-6), (0.3, 1e-3), (30, 1)])
def test_nystroem_stays_accurate_on_repeated_rows_and_nearly_singular_kernels(gamma, alpha):
    rows, train, held = X[:, :2].round(1), np.arange(500), np.arange(500, ROWS)
    targets = Targets(y[:, None])
    holdout = Holdout(rows[train], targets[train], rows[held], targets[held])
    model = make_pipeline(Nystroem(gamma=gamma, n_components=200, random_state=0), Ridge(alpha))
    expected = np.mean((model.fit(rows[train], y[train]).predict(rows[held]) - y[held]) ** 2)
    outputs = rivals.nystroem(holdout, gamma, 200)(alpha)
    assert holdout.losses(outputs).mse == pytest.approx(expected, rel=1e-3)
