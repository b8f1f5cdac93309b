"""Which targets are classes, and how their labels are checked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rffcurves.base.errors import InputError
from rffcurves.tables.labels import are_labels, code_labels

CONTAINERS = st.sampled_from([list, np.array, pd.Series, pd.DataFrame])
MEASURED = np.random.default_rng(0).normal(size=400)


@given(classes=st.integers(2, 100), container=CONTAINERS)
def test_digits_as_text_are_classes_and_as_numbers_are_not(classes, container):
    index = np.arange(200) % classes
    assert not are_labels(container(index))
    digits = container(index.astype(str))
    assert are_labels(digits)
    coded = code_labels("y", digits)
    assert [int(coded.classes[at]) for at in coded.class_index] == index.tolist()


@pytest.mark.parametrize(
    ("y", "task", "expected"),
    [
        (["cat", None, "dog"], None, True),
        (["0.5", "1", "1.5"] * 9, None, True),
        (np.array([b"0", b"1"]), None, True),
        (pd.Series(["1", None, "2"], dtype="string"), None, True),
        (pd.Categorical([1, 2]), None, True),
        (pd.Categorical([1, 2]), "regression", False),
        ([1, 2], "classification", True),
        ([1, None, 2], None, False),
        ([True, False], None, False),
        (MEASURED[:15].astype(str), None, False),
        (MEASURED.round(1).astype(str), None, False),
        (np.arange(30).astype(str), None, False),
        (np.eye(3).astype(str), None, False),
    ],
)
def test_what_counts_as_labels(y, task, expected):
    assert are_labels(y, task) is expected


def test_text_is_not_regressed_by_force():
    with pytest.raises(InputError, match="y is text"):
        are_labels(["a", "b"], "regression")


@pytest.mark.parametrize(
    ("labels", "classes", "message"),
    [
        (["a", None, "b"], (), "y holds None at index 1"),
        (["a", "c"], ("a", "b"), "training rows lack: .'c'"),
        ([["a", "b"], ["b", "a"]], (), "one column"),
        ([f"row {at}" for at in range(21)], (), "21 different values in 21 rows"),
        (["a", "a"], (), "second class"),
    ],
)
def test_refusals(labels, classes, message):
    with pytest.raises(InputError, match=message):
        code_labels("y", labels, classes)
