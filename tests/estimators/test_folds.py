"""Which rows are held out, and which stay together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rffcurves.base.arrays import Targets
from rffcurves.datasets.copies import copy_groups, joined
from rffcurves.estimators.trials import ENOUGH_ROWS, latest_rows, validation_folds

seeds = st.integers(0, 999)


@given(n=st.integers(2, 30) | st.integers(1990, 12_000), seed=st.integers(0, 99))
def test_folds_are_disjoint_stratified_and_large_enough(n, seed):
    targets = Targets.from_labels(np.arange(n) % 7 == 0, (False, True))
    folds = validation_folds(targets, seed)
    validated = np.concatenate([fold.validation for fold in folds])
    assert len(set(validated)) == len(validated) >= min(n, ENOUGH_ROWS)
    for train, validation in folds:
        assert sorted([*train, *validation]) == list(range(n)) and len(train) and len(validation)
        assert (
            abs(targets.class_index[validation].sum() - targets.class_index.sum() / min(n, 5)) < 1
        )


@given(units=st.integers(2, 60), classes=st.integers(2, 4), seed=seeds)
def test_groups_stay_whole_and_every_row_is_validated_once(units, classes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(units), rng.integers(1, 9, units)))
    targets = Targets.from_labels(rng.integers(classes, size=len(groups)), range(classes))
    folds = validation_folds(targets, seed, groups)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(groups)))
    for train, held in folds:
        assert len(train) and len(held) and not set(groups[train]) & set(groups[held])


@given(
    seed=seeds,
    is_measured_again=st.booleans(),
    form=st.sampled_from([np.float32, sparse.csr_array]),
)
def test_copies_are_found_in_any_order_and_with_any_targets(seed, is_measured_again, form):
    rng = np.random.default_rng(seed)
    origin = rng.integers(60, size=150)
    X, y = np.maximum(rng.normal(1, size=(60, 5)), 0)[origin], rng.normal(size=(60, 1))[origin]
    X[::2] *= np.where(X[::2] == 0, -1, 1)  # −0 is 0.
    y = y + is_measured_again * rng.normal(size=y.shape)
    assert copy_groups(form(X), Targets(y)).tolist() == pd.factorize(origin)[0].tolist()


@given(seed=seeds, has_classes=st.booleans())
def test_rows_that_agree_by_chance_are_no_copies(seed, has_classes):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(4, size=(300, 3)), rng.normal(size=(300, 1))
    targets = Targets.from_numbers(np.sign(y) if has_classes else y)
    assert len(set(copy_groups(X, targets))) == 300


def test_copies_of_rows_with_few_values_are_told_by_their_targets():
    rng, origin = np.random.default_rng(0), np.arange(600) % 200
    X, y = rng.integers(6, size=(200, 3))[origin], rng.normal(size=(200, 1))[origin]
    assert copy_groups(X, Targets(y)).tolist() == origin.tolist()


def test_a_few_copies_move_no_other_row():
    targets, groups = Targets(np.zeros((300, 1))), np.arange(300) % 290
    for alone, fold in zip(*(validation_folds(targets, 0, g) for g in (None, groups)), strict=True):
        assert set(alone.validation) ^ set(fold.validation) <= set(range(290, 300))
        assert not set(groups[fold.train]) & set(groups[fold.validation])


def test_groups_that_share_a_copy_are_joined():
    assert joined(np.array([0, 0, 1, 1, 2]), np.array([0, 1, 1, 2, 3])).tolist() == [0, 0, 0, 0, 1]


@given(seed=seeds, values=st.sampled_from([2, 20, 10**6]))
def test_the_latest_rows_come_after_all_others(seed, values):
    times = np.random.default_rng(seed).integers(values, size=200)
    is_late = latest_rows(times)
    assert times[is_late].min() > times[~is_late].max()
    assert values == 2 or is_late.mean() == pytest.approx(0.2, abs=0.06)
