"""Data draws, label noise and `load_images`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments import build, define
from rffcurves import InputError, load_images, theory_curves
from rffcurves.base.arrays import Targets
from rffcurves.datasets.pools import ImagePool, draw_rows
from rffcurves.experiments.draws import noisy_labels
from runner import SMALL

pytestmark = pytest.mark.usefixtures("unpacked_once")


def pool_of(counts):
    labels = np.repeat(range(len(counts)), counts)
    return ImagePool(labels[:, None], Targets.from_labels(labels), 0, 1, labels < 0)


@given(st.lists(st.integers(1, 12), min_size=2, max_size=5), st.data())
def test_training_sets_are_nested_balanced_and_apart_from_one_test_set(counts, data):
    pool, largest = pool_of(counts), data.draw(st.integers(1, sum(counts) - 1))
    n_test = data.draw(st.integers(1, sum(counts) - largest))
    previous, tests = set(), set()
    for n in range(1, largest + 1):
        train, test = draw_rows(pool, n, n_test, np.random.default_rng(0), largest)
        assert previous < set(train) and len({*train, *test}) == n + n_test
        taken = np.bincount(pool.strata[train], minlength=len(counts))
        assert all(
            k == whole or k >= taken.max() - 1 for k, whole in zip(taken, counts, strict=True)
        )
        previous, tests = set(train), tests | {tuple(test)}
    assert len(tests) == 1


@pytest.mark.parametrize("classes", [2, 5])
def test_label_noise_changes_that_share_to_every_other_class(classes):
    targets, rows = pool_of([400] * classes).targets, np.arange(0, 400 * classes, 2)
    clean = targets[rows].class_index
    some, more = (
        noisy_labels(targets, rows, share, np.random.default_rng(0)).class_index
        for share in (0.1, 0.5)
    )
    assert np.mean(some != clean) == 0.1 and np.mean(more != clean) == 0.5
    assert np.array_equal(some[some != clean], more[some != clean])
    assert set(more[clean == 0]) == set(range(classes))


def test_label_noise_on_numbers_is_a_share_of_their_variance():
    targets = Targets(np.random.default_rng(1).normal(scale=30, size=(20_000, 1)))
    noisy = noisy_labels(targets, np.arange(20_000), 0.25, np.random.default_rng(0))
    assert np.var(noisy.values - targets.values) == pytest.approx(0.25 * 900, rel=0.05)


def test_two_classes_are_centred_scaled_and_signed_in_their_order():
    whole_pool = {"pool_size": 500, "n_train": 500}
    X, y, X_test, y_test = load_images("MNIST", classes=(7, 1), squared_norm=1.5, **whole_pool)
    rows, ink = np.vstack([X, X_test]), X.sum(axis=1)
    assert y.sum() == y_test.sum() == 0 and ink[y == -1].mean() > ink[y == 1].mean()
    np.testing.assert_allclose(rows.mean(axis=0), 0, atol=1e-12)
    assert np.mean(np.sum(rows**2, axis=1)) == pytest.approx(1.5)


def test_ten_classes_with_the_whole_test_split():
    keys = {"n_train": np.int64(50), "n_test": 10_000, "test_split": "test", "divide_by": 255}
    _, y, X_test, y_test = load_images("mnist", classes="all", **keys)
    assert y.sum(axis=0).tolist() == [5] * 10 and y_test.sum(axis=0)[:2].tolist() == [980, 1135]
    assert np.ptp(X_test, axis=0).max() == pytest.approx(1)


@pytest.mark.slow
def test_it_is_draw_0_of_the_experiment(tmp_path):
    keys = {"classes": [2, 5, 8], "n_train": 60, "n_test": 40, "label_noise": 0.1, "pool_size": 99}
    result = build(define(SMALL | keys | {"sources": ["theory"]}, seed=4), tmp_path)
    expected = result.tables["draws"].query(
        "data_draw == 0 and n_frequencies == 90 and penalty == 1"
    )
    found = theory_curves(*load_images("mnist", **keys, seed=4), n_frequencies=90, penalty=1)
    assert found["test_mse"].item() == pytest.approx(expected["test_mse"].item(), rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"dataset": "mnsit"}, "Did you mean 'mnist'"),
        ({"classes": [3]}, "classes: "),
        ({"n_train": 10**5}, "n_train: "),
        ({"divide_by": 255, "squared_norm": 1}, "give either"),
        ({"data_dir": "nowhere"}, "not a folder"),
    ],
)
def test_a_bad_argument_is_named(changes, words):
    with pytest.raises(InputError, match=words):
        load_images(**{"dataset": "mnist", "classes": [3, 7], "n_train": 10} | changes)
