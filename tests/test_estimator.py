import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rffcurves import RFFRidge, simulated_curves
from rffcurves.core.errors import InputError, TooLargeError

rng = np.random.default_rng(0)
X, X_test = rng.normal(size=(2, 60, 5)) / 2
y, y_test = np.sin(2 * X[:, 0]), np.sin(2 * X_test[:, 0])


@parametrize_with_checks([RFFRidge()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "cauchy"])
@pytest.mark.parametrize("features", ["cos_sin", "phase"])
def test_is_run_0_of_the_simulation(kernel, features):
    model = {"gamma": 0.7, "kernel": kernel, "features": features}
    grid = {"n_frequencies": [0, 7, 30, 60, 200], "penalty": [0, 1e-9, 0.1]}
    runs = simulated_curves(X, y, X_test, y_test, **grid, **model, runs=1, seed=5)
    for row in runs.itertuples():
        fit = RFFRidge(row.n_frequencies, row.penalty, **model, random_state=5).fit(X, y)
        errors = [np.mean((fit.predict(A) - b) ** 2) for A, b in ((X, y), (X_test, y_test))]
        assert errors == pytest.approx([row.train_mse, row.test_mse], rel=1e-5, abs=1e-12)


def test_no_penalty_on_repeated_rows_fits_their_mean():
    fit = RFFRidge(200, 0, random_state=0).fit(np.vstack([X, X]), np.append(y - 1, y + 1))
    np.testing.assert_allclose(fit.predict(X), y, atol=1e-8)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), RFFRidge(gamma=0.05, random_state=0))
    search = GridSearchCV(pipeline, {"rffridge__n_frequencies": np.array([0, 2, 200])}, cv=3)
    assert search.fit(X, y).best_params_ == {"rffridge__n_frequencies": 200}
    assert search.score(X_test, y_test) > 0.7


@pytest.mark.parametrize("convert", [pd.DataFrame, np.ndarray.tolist, np.int32, np.float32])
def test_other_containers_and_types(convert):
    whole = np.round(4 * X)
    expected = RFFRidge(20, random_state=0).fit(whole, y).predict(whole)
    fit = RFFRidge(20, random_state=0).fit(convert(whole), pd.Series(y))
    np.testing.assert_array_equal(fit.predict(convert(whole)), expected)


def test_random_states():
    def weights(random_state):
        return RFFRidge(5, random_state=random_state).fit(X, y).coef_.tolist()

    shared = np.random.RandomState(1)
    assert weights(shared) == weights(np.random.RandomState(1)) != weights(shared)
    assert weights(None) != weights(None)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_frequencies": 2.5},
        {"penalty": -1},
        {"gamma": 0},
        {"kernel": "rbf"},
        {"features": "cos"},
        {"random_state": -1},
        {"random_state": "one"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        RFFRidge(**setting).fit(X, y)


def test_missing_values_are_refused():
    with pytest.raises(InputError, match="NaN"):
        RFFRidge().fit(np.where(X > 1, np.nan, X), y)


def test_a_fit_beyond_memory_is_refused():
    with pytest.raises(TooLargeError, match="GB"):
        RFFRidge(10**13).fit(X, y)
