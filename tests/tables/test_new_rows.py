"""A second file, of test rows or of new rows, is read as the training rows were."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rffcurves import InputError, read_table

rng = np.random.default_rng(0)
TRAINING = pd.DataFrame(
    {
        "town": np.resize(["Rome", "Oslo", None], 60),
        "rooms": np.resize(["1", "2", "3+", "2"], 60),
        "zip": np.resize(["01001", "90210"], 60),
        "area": np.where(np.arange(60) % 7, rng.normal(size=60), np.nan),
        "share": [f"{row % 9}%" for row in range(60)],
        "y": np.resize(["low", "mid", "high", "mid", "low"], 60),
    }
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def save(frame, **style):
        path = tmp_path_factory.mktemp("rows") / "rows.csv"
        frame.to_csv(path, index=False, **style)
        return path

    return save


@pytest.fixture(scope="module")
def table(save):
    return read_table(save(TRAINING), "y")


@settings(max_examples=12)
@given(
    rows=st.lists(st.integers(0, 59), min_size=1, max_size=4),
    order=st.permutations(list(TRAINING)),
    shout=st.booleans(),
    target=st.sampled_from(["y", None]),
)
def test_any_few_rows_in_any_order_of_columns_get_their_training_values(
    save, table, rows, order, shout, target
):
    new = TRAINING.loc[rows, order].assign(extra="x")
    if shout:
        new = new.assign(town=new["town"].str.upper(), y=new["y"].replace("high", "HIGH"))
        new = new.rename(columns=str.upper)
    again = read_table(save(new, sep=";", decimal=","), target, like=table)
    assert again.feature_names == table.feature_names
    np.testing.assert_array_equal(again.X, table.X[rows])
    np.testing.assert_array_equal(again.y, table.y[rows] if target else [])


def test_with_no_target_every_named_column_is_kept(save):
    table = read_table(save(TRAINING[:1].assign(id=1, on="2024-01-02")))
    assert list(table.frame) == [*TRAINING, "id", "on"]
    assert (table.y.size, table.warnings, table.frame.loc[0, "town"]) == (0, (), "Rome")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns=["zip", "area"]), "have 'zip', 'area', but this file"),
        (lambda new: new.assign(area="large"), "'large' .line 2, column 'area'"),
        (lambda new: new.assign(share=0.05), "'share' has the unit None, but '%'"),
        (lambda new: new.assign(y="top"), "training rows lack: .'top'"),
    ],
)
def test_refusals(save, table, change, message):
    with pytest.raises(InputError, match=message):
        read_table(save(change(TRAINING[:5])), "y", like=table)


def test_categories_that_were_not_trained_on_are_named(save, table):
    new = read_table(save(TRAINING[:5].assign(town="Lima")), like=table)
    assert "'Lima' in 'town'" in new.warnings[0]


def test_columns_without_names_must_be_as_many(save, tmp_path):
    values = rng.normal(size=(9, 5))
    table = read_table(save(pd.DataFrame(values[:, :4]), header=False), "4")
    new = read_table(save(pd.DataFrame(values[:, :3]), header=False), like=table)
    np.testing.assert_array_equal(new.X, table.X)
    with pytest.raises(InputError, match=r"5 columns without names.* have 4"):
        read_table(save(pd.DataFrame(values), header=False), "4", like=table)

    for width in (3, 4):
        np.savez(tmp_path / f"{width}.npz", X=values[:, :width], y=values[:, 4])
    table = read_table(tmp_path / "3.npz", "y")
    np.testing.assert_array_equal(read_table(tmp_path / "3.npz", like=table).X, table.X)
    with pytest.raises(InputError, match=r"4 columns without names.* have 3"):
        read_table(tmp_path / "4.npz", "y", like=table)
