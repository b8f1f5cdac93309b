"""The estimators' validation: splitters, groups, weights, copies of rows, and wild cells."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rffcurves import AccuracyWarning, InputError, RFFRidgeClassifierCV, RFFRidgeCV

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
few, seeds = settings(max_examples=6), st.integers(0, 999)


def wave(n, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + noise * rng.normal(size=n)


X, y = wave(100)
GROUPS, WEIGHTS = np.arange(100) % 10, 1.0 + np.arange(100) % 3


def fitted(*data, size=128, **options):
    return RFFRidgeCV(size, random_state=0).fit(*data, **options)


def claimed(model):
    errors = model.path_.set_index(["gamma", "n_components", "alpha"])["validation_mse"]
    return errors[model.gamma_, model.n_components_, model.alpha_]


def fresh_error(model, noise=0.5):
    rows, targets = wave(1000, 1000, noise)
    return np.mean((model.predict(rows) - targets) ** 2)


def same_as(model, ridge):
    sampler = RBFSampler(gamma=model.gamma_, n_components=model.n_components_, random_state=0)
    return make_pipeline(sampler, ridge)


@pytest.mark.parametrize("cv", [4, TimeSeriesSplit(3), GroupKFold(3), [(GROUPS < 5, GROUPS > 7)]])
def test_a_splitter_and_weights_give_scikit_learns_errors_and_fit(cv):
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    model = RFFRidgeCV(32, random_state=0, cv=cv).fit(X, y, WEIGHTS, groups)
    theirs, squares, weights = same_as(model, Ridge(model.alpha_)), [], []
    splitter = KFold(cv) if isinstance(cv, int) else cv
    for train, held in splitter if isinstance(cv, list) else splitter.split(X, y, groups):
        theirs.fit(X[train], y[train], ridge__sample_weight=WEIGHTS[train])
        squares += [*(theirs.predict(X[held]) - y[held]) ** 2]
        weights += [*WEIGHTS[held]]
    assert claimed(model) == pytest.approx(np.average(squares, weights=weights), rel=1e-3)
    theirs.fit(X, y, ridge__sample_weight=WEIGHTS)
    np.testing.assert_allclose(model.predict(X), theirs.predict(X), atol=5e-3)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5, 2: 0.5}])
def test_class_weights_are_ridge_classifiers(class_weight):
    labels = np.digitize(y, [-1.5, 0])
    model = RFFRidgeClassifierCV(32, random_state=0, class_weight=class_weight).fit(X, labels)
    theirs = same_as(model, RidgeClassifier(model.alpha_, class_weight=class_weight)).fit(X, labels)
    np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_the_unit_of_the_weights_goes_into_alpha(unit):
    model, plain = fitted(X, y, unit * WEIGHTS), fitted(X, y, WEIGHTS)
    assert model.alpha_ / unit == pytest.approx(plain.alpha_)
    np.testing.assert_allclose(model.predict(X), plain.predict(X), atol=5e-3)


def test_rows_without_weight_are_as_if_absent():
    model = fitted(np.r_[X, 9 * X], np.r_[y, -y], np.repeat([1, 0], 100))
    np.testing.assert_allclose(model.predict(X), fitted(X, y).predict(X), atol=5e-3)


def test_metadata_routing_brings_groups_and_weights():
    with config_context(enable_metadata_routing=True):
        model = RFFRidgeCV(16, random_state=0).set_fit_request(sample_weight=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, model.set_score_request(sample_weight=True))
        given = {"groups": GROUPS, "sample_weight": WEIGHTS}
        run = cross_validate(pipeline, X, y, cv=GroupKFold(2), params=given, return_estimator=True)
    train, _ = next(GroupKFold(2).split(X, y, GROUPS))
    rows = StandardScaler().fit_transform(X[train])
    expected = fitted(rows, y[train], WEIGHTS[train], GROUPS[train], size=16)
    assert run["estimator"][0][-1].path_.equals(expected.path_)


@few
@given(seed=seeds, cv=st.sampled_from([None, 4]))
@pytest.mark.slow
def test_groups_give_an_honest_claim(seed, cv):
    """Each group has an offset of its own, which only its own rows can tell."""
    rng, groups = np.random.default_rng(seed), np.arange(200) % 40
    rows, offsets = rng.normal(size=(2, 40, 4))[:, groups]
    rows += 0.01 * rng.normal(size=rows.shape)
    model = RFFRidgeCV(64, random_state=0, cv=cv)
    assert (
        claimed(model.fit(rows, offsets[:, 0], groups=groups.astype(str))) > offsets[:, 0].var() / 2
    )
    assert claimed(model.fit(rows, offsets[:, 0])) < offsets[:, 0].var() / 10


@few
@given(seed=seeds, most=st.integers(3, 6), form=st.sampled_from([np.asarray, sparse.csr_array]))
@pytest.mark.slow
def test_copies_do_not_make_it_learn_the_noise(seed, most, form):
    rows, targets = wave(80, seed, noise=1)
    rng = np.random.default_rng(seed)
    copies = rng.permutation(np.repeat(np.arange(80), rng.integers(most - 1, most + 1, 80)))
    alone, copied = fitted(rows, targets), fitted(form(rows[copies]), targets[copies])
    assert fresh_error(copied, 1) < 1.3 * fresh_error(alone, 1)


def test_an_oversampled_class_is_ranked_as_well():
    rows, targets = wave(2200, noise=1)
    labels, first = targets > 1.8, np.arange(200)
    scores = []
    for train in (first, np.r_[first, np.tile(first[labels[:200]], 7)]):
        model = RFFRidgeClassifierCV(128, random_state=0).fit(rows[train], labels[train])
        scores.append(roc_auc_score(labels[200:], model.decision_function(rows[200:])))
    assert scores[1] > scores[0] - 0.03 > 0.7


def test_a_splitter_that_parts_copies_is_warned_of():
    with pytest.warns(AccuracyWarning, match="copies of its training rows") as caught:
        RFFRidgeCV(8, cv=KFold(2)).fit(np.r_[X, X], np.r_[y, y])
    assert caught[0].filename == __file__


@few
@given(seed=seeds, cells=st.integers(1, 4), value=st.sampled_from([-9999, 999999, 1e12]))
@pytest.mark.slow
def test_wild_cells_cost_little(seed, cells, value):
    (rows, targets), rng = wave(300, seed), np.random.default_rng(seed)
    clean = fresh_error(fitted(rows, targets))
    rows[rng.integers(300, size=cells), rng.integers(4, size=cells)] = value
    assert fresh_error(fitted(rows, targets)) < 1.25 * clean


@pytest.mark.parametrize("offset", [500, 20240101])
def test_a_column_far_from_the_others_costs_little(offset):
    (rows, targets), shift = wave(1300), np.array([0, 0, 0, offset])
    scores = [
        fitted(A[:300], targets[:300]).score(A[300:], targets[300:]) for A in (rows, rows + shift)
    ]
    assert scores[1] > scores[0] - 0.03


@pytest.mark.parametrize(
    ("settings", "given", "words"),
    [
        ({}, {"groups": np.zeros(100)}, "needs 2 groups"),
        ({"cv": 11}, {"groups": GROUPS}, "needs 11 groups"),
        ({}, {"groups": GROUPS[1:]}, "one value for each"),
        ({}, {"groups": [None, *GROUPS[1:]]}, "missing in 1 row"),
        ({}, {"sample_weight": -WEIGHTS}, "no negative weight"),
        ({"cv": 1}, {}, "cv: 1 is not valid"),
        ({"cv": "five"}, {}, "cv"),
        ({"cv": []}, {}, "no split"),
        ({"cv": [([0, 1], [100])]}, {}, "does not fit the 100 rows"),
        ({"cv": GroupKFold(2)}, {}, "groups"),
    ],
)
def test_a_refused_refit_names_the_cause_and_keeps_the_model(settings, given, words):
    model = fitted(X, y, size=4)
    before = model.predict(X)
    with pytest.raises(InputError, match=words):
        model.set_params(**settings).fit(X[:, :2], y, **given)
    np.testing.assert_array_equal(model.predict(X), before)
