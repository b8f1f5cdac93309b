"""Test images that stand apart: another set, the first few of a split, a scale of their own."""

import numpy as np
import pytest

from experiments import build, define
from rffcurves import InputError, load_images
from rffcurves.datasets.images import read_images
from runner import SMALL

pytestmark = pytest.mark.usefixtures("unpacked_once")


def first(dataset, split, size):
    images = read_images(dataset, split, "extract")
    return np.vstack([images.pool(label, size) for label in (8, 9)]).astype(float)


def assert_same_rows(found, expected):
    np.testing.assert_allclose(*(np.sort(each, axis=0) for each in (found, expected)), atol=1e-12)


@pytest.mark.parametrize(
    ("apart", "scaling"),
    [({"test_split": "test"}, "own"), ({"test_dataset": "Fashion MNIST"}, "training")],
)
def test_the_test_rows_and_their_scale(apart, scaling):
    sizes = {"n_train": 40, "pool_size": 20, "n_test": 30, "test_pool_size": 15}
    X, _, X_test, y_test = load_images(
        "mnist", classes=[8, 9], test_scaling=scaling, **sizes, **apart
    )
    train = first("mnist", "train", 20)
    test = first(*(("mnist", "test") if "test_split" in apart else ("fashion-mnist", "train")), 15)
    for found, rows, by in ((X, train, train), (X_test, test, test if scaling == "own" else train)):
        assert_same_rows(found, (rows - by.mean(axis=0)) / np.sqrt(by.var(axis=0).sum()))
    assert y_test.sum() == 0


def test_both_sets_are_in_the_provenance(tmp_path):
    keys = {"classes": [8, 9], "pool_size": 60, "test_dataset": "fashion-mnist", "data_draws": 1}
    result = build(define(SMALL | keys | {"sources": ["kernel_limit"]}), tmp_path)
    assert len(set(result.provenance["data"]["checksums"].values())) == 4


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"test_pool_size": 30}, "test_pool_size: needs test_split"),
        ({"test_split": "test", "test_pool_size": 5}, "n_test: is 40, but test_pool_size leaves"),
        ({"test_split": "test", "test_pool_size": 5000}, "test_pool_size: is 5000"),
        ({"test_dataset": "rows.csv"}, "test_dataset: must be an image set"),
        ({"test_scaling": "own", "n_test": 1}, "at least 2 test rows"),
        ({"test_dataset": "fashion-mnist", "noise_variance": 1, "n_test": None}, "noise_variance"),
    ],
)
def test_refusals(change, words):
    with pytest.raises(InputError, match=words):
        define(SMALL | change)
