"""The estimators that tune themselves, against the scikit-learn pipelines that they stand for."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rffcurves import RFFRidgeClassifierCV, RFFRidgeCV
from rffcurves.base.errors import InputError, TooLargeError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def wave(n, columns=3, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return X, 50 + np.sin(2 * X[:, 0]) + X[:, -1] ** 2 / 3 + noise * rng.normal(size=n)


def pasted(model, ridge):
    sampler = RBFSampler(
        gamma=model.gamma_, n_components=model.n_components_, random_state=model.random_state
    )
    return make_pipeline(sampler, ridge(alpha=model.alpha_))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* copies of its training rows")
@parametrize_with_checks([RFFRidgeCV(32), RFFRidgeClassifierCV(32)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [40, 600])
@pytest.mark.parametrize("outputs", [1, 2])
def test_is_rbf_sampler_and_ridge(n, outputs):
    X, y = wave(n)
    y = y if outputs == 1 else np.c_[y, X[:, 1]]
    model = RFFRidgeCV(128, random_state=4).fit(X, y)
    theirs = pasted(model, Ridge).fit(X, y)
    np.testing.assert_allclose(model.predict(X / 2), theirs.predict(X / 2), atol=5e-3, strict=True)
    assert model.coef_.shape == theirs[-1].coef_.shape
    assert np.shape(model.intercept_) == np.shape(theirs[-1].intercept_)


@pytest.mark.parametrize("names", [["cat", "Dog"], ["b", "A", "c", "D"]])
def test_is_rbf_sampler_and_ridge_classifier(names):
    X, index = make_blobs(300, centers=len(names), cluster_std=2, random_state=1)
    y = np.array(names)[index]
    model = RFFRidgeClassifierCV(64, random_state=2).fit(X, y)
    theirs = pasted(model, RidgeClassifier).fit(X, y)
    np.testing.assert_array_equal(model.classes_, theirs.classes_)
    assert model.coef_.shape == theirs[-1].coef_.shape
    assert model.intercept_.shape == theirs[-1].intercept_.shape
    np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=5e-3)
    assert np.mean(model.predict(X) == theirs.predict(X)) > 0.99
    assert list(model.path_)[3:] == ["validation_mse", "validation_error_rate"]


def test_the_choice_is_on_the_path_and_near_its_best():
    model = RFFRidgeCV(256, tolerance=0.05, random_state=0).fit(*wave(400))
    errors = model.path_.set_index(["gamma", "n_components", "alpha"])["validation_mse"]
    assert errors.index.is_unique
    assert errors[model.gamma_, model.n_components_, model.alpha_] < 1.053 * errors.min()


@pytest.mark.parametrize(("gamma", "expected"), [(0.1234567, 0.1234567), ("scale", None)])
def test_a_fixed_gamma_is_the_only_one_tried(gamma, expected):
    X, y = wave(100)
    model = RFFRidgeCV(32, gamma, random_state=0).fit(X, y)
    assert model.path_["gamma"].unique() == pytest.approx([expected or 1 / (3 * X.var())])


def test_it_warns_only_while_the_error_is_falling(recwarn):
    with pytest.warns(ConvergenceWarning, match="still falling at max_components=16"):
        RFFRidgeCV(16, random_state=0).fit(*wave(500))
    model = RFFRidgeCV(random_state=0).fit(*wave(150, columns=1, noise=0.5))
    assert not recwarn and model.path_["n_components"].max() < 4096


def test_containers_and_units_do_not_change_the_fit():
    X, y = wave(200)
    expected = RFFRidgeCV(64, random_state=0).fit(X, y).predict(X)
    for convert in (sparse.csr_array, pd.DataFrame, np.float32):
        found = RFFRidgeCV(64, random_state=0).fit(convert(X), y).predict(convert(X))
        np.testing.assert_allclose(found, expected, atol=5e-3)
    for unit in (1e-45, 1e45):
        found = RFFRidgeCV(64, random_state=0).fit(X * 1e4, y * unit).predict(X * 1e4)
        np.testing.assert_allclose(found / unit, expected, atol=5e-3)


def test_a_constant_target_is_predicted():
    X, _ = wave(30)
    np.testing.assert_allclose(RFFRidgeCV(random_state=0).fit(X, np.full(30, 0.7)).predict(X), 0.7)


@pytest.mark.parametrize(
    "setting",
    [
        {"max_components": 0},
        {"max_components": 2.5},
        {"gamma": -1},
        {"gamma": "auto"},
        {"tolerance": 1},
        {"tolerance": "small"},
        {"random_state": 2**32},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        RFFRidgeCV(**setting).fit(*wave(20))


def test_bad_targets_are_named():
    X, y = wave(20)
    with pytest.raises(InputError, match="continuous"):
        RFFRidgeClassifierCV().fit(X, y)
    with pytest.raises(InputError, match="one class"):
        RFFRidgeClassifierCV().fit(X, ["a"] * 20)


def test_a_search_beyond_memory_is_refused():
    with pytest.raises(TooLargeError, match="max_components"):
        RFFRidgeCV(10**13).fit(*wave(20))


class Named(RFFRidgeClassifierCV):
    def __init__(self, name):
        super().__init__(16, random_state=0)
        self.name = name


def test_a_subclass_with_a_required_argument_is_unpickled():
    X, y = make_blobs(60, centers=2, random_state=1)
    model = Named("mine").fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.name == "mine"
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))


def test_the_pickle_of_two_classes_with_a_matrix_of_weights_gets_a_vector():
    X, y = make_blobs(60, centers=2, random_state=1)
    model = RFFRidgeClassifierCV(16, random_state=0).fit(X, y)
    weights, model.coef_ = model.coef_, model.coef_[None]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).coef_, weights, strict=True)
