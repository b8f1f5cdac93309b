"""What `advise` must get right without being asked."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rffcurves import InputError, advise
from rffcurves.advice.holdout import known_columns
from rffcurves.advice.user_data import from_arrays

X, _, NOISE = np.random.default_rng(0).normal(size=(3, 150, 2))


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


@pytest.mark.parametrize("has_gap", [False, True])
def test_float32_rows_get_the_model_that_was_validated(has_gap, one_fold):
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


def by_day(rows):
    frame = pd.DataFrame(X[rows], columns=["a", "b"]).assign(day=range(len(rows)))
    return advise(frame, X[rows, 0] + NOISE[rows, 0], time="day", gamma=0.1)


def test_later_copies_of_training_rows_are_not_validated():
    advice, y = by_day(np.r_[0:140, 0:10]), X[:, 0] + NOISE[:, 0]
    assert (advice.training_rows, advice.validated_rows) == (120, 20)
    assert "20 of 150 rows" in advice.validation and "less 10 that repeat" in advice.validation
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(day=0)
    for name, errors in advice.comparison.items():
        found = advice.pipeline(name).fit(frame[:120], y[:120]).predict(frame[120:140])
        assert errors.mse == pytest.approx(np.mean((found - y[120:140]) ** 2), rel=1e-3), name


def test_latest_rows_that_are_all_copies_are_refused():
    with pytest.raises(InputError, match="none is left to validate on"):
        by_day(np.r_[0:120, 0:30])
