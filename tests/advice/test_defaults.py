"""What `advise` must get right without being asked."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rffcurves import advise
from rffcurves.advice import choice as by_theory
from rffcurves.advice.choice import known_columns
from rffcurves.advice.user_data import from_arrays

X, X_new, NOISE = np.random.default_rng(0).normal(size=(3, 150, 2))


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize(
    ("values", "effect", "is_named"),
    [
        (30, 3, True),
        (300, 3, True),
        (30, 0, False),
        (300, 0, False),
        (30, 0.3, False),
        (4, 3, False),
    ],
)
def test_only_many_values_that_matter_look_like_groups(values, effect, is_named, task):
    rng, shop = np.random.default_rng(1), np.arange(1200) % values
    y = effect * rng.normal(size=values)[shop] + rng.normal(size=1200)
    y = y if task == "regression" else np.digitize(y, [-1, 1])
    data = from_arrays(pd.DataFrame({"shop": [f"shop {at}x" for at in shop]}), y, task, {})
    within = pd.DataFrame(data.targets.values).groupby(shop).var().mean().sum()
    assert list(known_columns(data, np.arange(1200), within)) == ["shop"] * is_named
    assert not list(known_columns(data, shop, within)), "copies of a row are no group"


@pytest.mark.parametrize("factor", [1 / 2, 1, 48])
def test_a_theory_that_is_far_off_gives_way_to_the_search(factor, monkeypatch):
    def predict_plane(*arguments, true=by_theory.predict_plane):
        plane = true(*arguments)
        return replace(plane, mse=factor * plane.mse)

    monkeypatch.setattr(by_theory, "predict_plane", predict_plane)
    monkeypatch.setattr(by_theory, "largest_size", lambda _: 200)
    advice = advise(X, y := np.sin(2 * X[:, 0]) + 0.3 * NOISE[:, 0], gamma=0.5)
    assert advice.method == ("theory" if factor == 1 else "search")
    assert any("search of real fits" in note for note in advice.notes) == (factor != 1)
    assert advice.predicted_mse == pytest.approx(advice.simulated_mse, rel=0.25)
    assert advice.pipeline().fit(X, y).score(X_new, np.sin(2 * X_new[:, 0])) > 0.8


@pytest.mark.parametrize("has_gap", [False, True])
def test_float32_rows_get_the_model_that_was_validated(has_gap):
    rows, y = np.float32(X), np.sin(X[:, 0]) * X[:, 1]
    if has_gap:
        rows = np.c_[rows, np.float32([np.nan, *[1] * 149])]
    advice = advise(rows, y, gamma=0.1)
    assert advice.alpha <= 1e-6, "float32 cannot solve for such an alpha"
    wide = rows.astype(float)
    expected = advice.pipeline().fit(wide, y).predict(wide)
    model = pickle.loads(pickle.dumps(advice.pipeline().fit(rows, y)))
    exec(advice.code, names := {"X": rows, "y": y})
    for predictions in (model.predict(rows), names["predictions"]):
        np.testing.assert_allclose(predictions, expected, atol=1e-5)


def test_later_rows_that_repeat_earlier_ones_are_counted():
    rows = np.r_[0:140, 0:10]
    frame = pd.DataFrame(X[rows], columns=["a", "b"]).assign(day=range(150))
    advice = advise(frame, X[rows, 0] + NOISE[rows, 0], time="day", gamma=0.1)
    assert "30 of 150 rows" in advice.validation and "10 repeat" in advice.validation
