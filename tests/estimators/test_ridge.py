import pickle
import tracemalloc
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rffcurves import AccuracyWarning, RFFRidge, simulated_curves
from rffcurves.base.errors import InputError, TooLargeError
from rffcurves.maps.model import MAPS
from rffcurves.simulation import features as feature_matrix
from small_blocks import use_small_blocks

rng = np.random.default_rng(0)
X, X_test = rng.normal(size=(2, 60, 5)) / 2
y, y_test = np.sin(2 * X[:, 0]), np.sin(2 * X_test[:, 0])


@parametrize_with_checks([RFFRidge()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kernel", "features"),
    [
        *product(["gaussian"], [*MAPS, np.arctan]),
        *product(["laplacian", "cauchy"], ["cos_sin", "phase"]),
    ],
)
def test_is_run_0_of_the_simulation(kernel, features):
    model = {"gamma": 0.7, "kernel": kernel, "features": features}
    grid = {"n_frequencies": [0, 7, 30, 60, 200], "penalty": [0, 1e-9, 0.1]}
    runs = simulated_curves(X, y, X_test, y_test, **grid, **model, runs=1, seed=5)
    for row in runs.itertuples():
        fit = RFFRidge(row.n_frequencies, row.penalty, **model, random_state=5, fit_intercept=False)
        fit.fit(X, y)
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
        {"kernel": np.inner},
        {"features": "cos"},
        {"fit_intercept": "no"},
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


def plain_ridge(model, rows, targets, weights):
    """scikit-learn's Ridge on the model's own features."""
    total = len(rows) if weights is None else weights.sum()
    ridge = Ridge(total * model.penalty, fit_intercept=model.fit_intercept, solver="svd")
    return ridge.fit(model._frequencies.features(rows), targets, weights)


@pytest.mark.parametrize("small_blocks", [False, True])
@pytest.mark.parametrize("weights", [None, np.arange(60) % 4 / 2])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(("count", "penalty"), [*product([10, 30, 70], [1e-11, 0.01])])
def test_equals_ridge(count, penalty, fit_intercept, weights, small_blocks, monkeypatch):
    if small_blocks:
        use_small_blocks(monkeypatch)
    targets = np.c_[y, 7 + X[:, 1]]
    model = RFFRidge(count, penalty, random_state=0, fit_intercept=fit_intercept)
    model.fit(sparse.csr_array(X), targets, weights)
    theirs = plain_ridge(model, X, targets, weights)
    np.testing.assert_allclose(model.coef_, theirs.coef_, atol=1e-6, strict=True)
    np.testing.assert_allclose(model.intercept_, theirs.intercept_, atol=1e-6)
    expected = theirs.predict(model._frequencies.features(X_test))
    np.testing.assert_allclose(model.predict(X_test), expected, atol=1e-6, strict=True)


@given(
    cuts=st.lists(st.integers(1, 59), max_size=4, unique=True).map(sorted),
    count=st.sampled_from([0, 4, 50]),
    penalty=st.sampled_from([0, 1e-9, 0.1]),
    fit_intercept=st.booleans(),
    starts_with_fit=st.booleans(),
)
def test_partial_fits_add_up_to_one_fit(cuts, count, penalty, fit_intercept, starts_with_fit):
    model = RFFRidge(count, penalty, random_state=3, fit_intercept=fit_intercept)
    weights = 1 + np.arange(60) % 3
    expected = clone(model).fit(X, y + 5, weights).predict(X_test)
    for at, rows in enumerate(np.split(np.arange(60), cuts)):
        add = model.fit if starts_with_fit and not at else model.partial_fit
        add(X[rows], y[rows] + 5, weights[rows])
    np.testing.assert_allclose(model.predict(X_test), expected, atol=1e-6)


def test_a_stream_goes_on_from_a_pickle():
    model = pickle.loads(pickle.dumps(RFFRidge(9, random_state=0).partial_fit(X[:20], y[:20])))
    model.set_params(penalty=0.01).partial_fit(X[20:], y[20:])
    np.testing.assert_allclose(model.coef_, RFFRidge(9, 0.01, random_state=0).fit(X, y).coef_)


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
@pytest.mark.parametrize(("penalty", "fit_intercept"), [*product([0, 0.1], [False, True])])
def test_a_stream_goes_on_from_a_mapped_file_and_leaves_it(mode, penalty, fit_intercept, tmp_path):
    model, path = RFFRidge(9, penalty, random_state=0, fit_intercept=fit_intercept), tmp_path / "m"
    joblib.dump(clone(model).partial_fit(X[:30], y[:30]), path)
    stored = path.read_bytes()
    loaded = joblib.load(path, mmap_mode=mode).partial_fit(X[30:], y[30:])
    np.testing.assert_allclose(loaded.predict(X_test), model.fit(X, y).predict(X_test), atol=1e-9)
    assert path.read_bytes() == stored


@pytest.mark.slow
def test_a_stream_in_worker_processes():
    model = RFFRidge(200, random_state=0)  # joblib maps its sums, since they exceed 1 MB.
    both, targets = MultiOutputRegressor(model, n_jobs=2), np.c_[y, X[:, 1]]
    both.partial_fit(X[:30], targets[:30])
    both.partial_fit(X[30:], targets[30:])
    np.testing.assert_allclose(both.predict(X_test), model.fit(X, targets).predict(X_test))


def test_the_pickle_of_a_fit_holds_neither_sums_nor_rows():
    for count in (25, 100):
        model = RFFRidge(count).fit(X, y)
        stored = pickle.dumps(model)
        assert len(stored) < 8 * 7 * count + 1000
        with pytest.raises(InputError, match="stored copy"):
            pickle.loads(stored).partial_fit(X, y)
        model.partial_fit(X, y)


def test_a_stream_refuses_what_it_cannot_continue():
    model = RFFRidge(50).partial_fit(X, y)
    with pytest.raises(InputError, match="2 outputs"):
        model.partial_fit(X, X[:, :2])
    with pytest.raises(InputError, match="penalty=0 is too small"):
        model.set_params(penalty=0).partial_fit(X, y)
    with pytest.raises(InputError, match="gamma has changed"):
        model.set_params(gamma=2).partial_fit(X, y)


@pytest.mark.parametrize(
    ("penalty", "offset", "gap"), [(0.1, 0, (1e-12, 1e-5)), (1e-6, 0, (0, 0)), (0.1, 1e5, (0, 0))]
)
def test_float32_is_used_only_where_it_is_accurate(penalty, offset, gap, monkeypatch):
    use_small_blocks(monkeypatch)
    rows = np.float32(X + offset)
    single, double = (
        RFFRidge(20, penalty, random_state=0).fit(rows.astype(dtype), y).predict(rows)
        for dtype in (np.float32, np.float64)
    )
    assert gap[0] <= np.abs(single - double).max() <= gap[1]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_gamma_scale_is_scikit_learns(convert):
    rows = np.where(X > 0, X + 1, 0)
    assert RFFRidge(3, gamma="scale").fit(convert(rows), y).gamma_ == pytest.approx(
        1 / (5 * rows.var())
    )


def test_by_default_the_origin_of_the_target_does_not_matter():
    model = RFFRidge(random_state=0)
    centred = clone(model).fit(X, y).predict(X_test)
    np.testing.assert_allclose(model.fit(X, y + 1000).predict(X_test), centred + 1000, atol=1e-8)
    assert model.score(X_test, y_test + 1000) > 0.7


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_pickle_keeps_its_own_intercept(fit_intercept):
    model = pickle.loads(pickle.dumps(RFFRidge(5, fit_intercept=fit_intercept)))
    assert bool(model.fit(X, y + 3).intercept_) is fit_intercept


@pytest.mark.parametrize("weights", [-np.ones(60), np.zeros(60), np.ones(59), [np.nan] * 60])
def test_bad_weights_are_named(weights):
    with pytest.raises(InputError, match="sample_weight"):
        RFFRidge().fit(X, y, weights)


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(feature_matrix, "CACHE_BYTES", 0)
    rows = rng.normal(size=(100_000, 3)).astype(np.float32)
    tracemalloc.start()
    RFFRidge(100, gamma="scale").fit(rows, rows[:, 0]).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200 * len(rows) / 5


@pytest.mark.parametrize("features", [*MAPS, np.arctan])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_map_streams_through_a_pickle_to_plain_ridge(features, dtype):
    rows = (30 * X).astype(dtype)  # Unbounded features are large on these.
    model = RFFRidge(20, 0.01, features=features, random_state=1)
    model = pickle.loads(pickle.dumps(model.partial_fit(rows[:9], y[:9])))
    model.partial_fit(sparse.csr_array(rows[9:]), y[9:])
    expected = plain_ridge(model, rows, y, None).predict(model._frequencies.features(X_test))
    np.testing.assert_allclose(model.predict(X_test), expected, atol=1e-3)
    np.testing.assert_allclose(clone(model).fit(rows, y).predict(X_test), expected, atol=1e-3)


@given(power=st.integers(-55, 55), method=st.sampled_from(["fit", "partial_fit"]))
def test_the_unit_of_the_weights_does_not_matter_in_float32(power, method):
    model, weights = RFFRidge(20, random_state=0), 1 + np.arange(60) % 3
    expected = clone(model).fit(X, y, weights).predict(X_test)
    getattr(model, method)(np.float32(X), y, weights * 10.0**power)
    np.testing.assert_allclose(model.predict(X_test), expected, atol=1e-5)


@given(seed=st.integers(0, 99), convert=st.sampled_from([np.asarray, sparse.csr_array]))
def test_gamma_scale_counts_a_weight_as_so_many_rows(seed, convert):
    counts, model = np.random.default_rng(seed).integers(4, size=60), RFFRidge(3, gamma="scale")
    expected = 1 / (5 * np.repeat(np.maximum(X, 0), counts, axis=0).var())
    assert model.fit(convert(np.maximum(X, 0)), y, counts).gamma_ == pytest.approx(expected)


def test_a_stream_says_when_its_first_batch_cannot_give_the_scale(recwarn):
    model = RFFRidge(5, gamma="scale")
    for first in ((X[:1], y[:1]), (X[:3], y[:3], [0, 1, 0])):
        with pytest.raises(InputError, match="one row has no scale"):
            model.partial_fit(*first)
    clone(model).partial_fit(X[:20], y[:20]).partial_fit(X[20:], y[20:])
    with pytest.warns(AccuracyWarning, match="on the first batch") as caught:
        model.partial_fit(X[:5] / 10, y[:5]).partial_fit(X, y).partial_fit(X, y)
    assert len(caught) == 1 and caught[0].filename == __file__ and not recwarn


def test_a_refused_fit_leaves_the_model_as_it_was():
    model = RFFRidge(5, random_state=0)
    with pytest.raises(InputError):
        model.fit(X, y, -np.ones(60))
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X, y).predict(X)
    with pytest.raises(InputError):
        model.fit(X[:, :2], y, -np.ones(60))
    np.testing.assert_array_equal(model.predict(X), before)
