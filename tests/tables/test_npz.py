"""NPZ files."""

import tracemalloc
from zipfile import ZipFile

import numpy as np
import pytest

from rffcurves.base.errors import InputError
from rffcurves.tables.read import check_columns, read_table

X = np.array([[0.1, 2], [3, 4], [5, 6]])
Y = np.array([7, 8, 9])


@pytest.fixture
def read(tmp_path):
    def read(drop=(), **arrays):
        np.savez_compressed(tmp_path / "data.npz", **arrays)
        return read_table(tmp_path / "data.npz", "y", drop=drop)

    return read


@pytest.mark.parametrize("y", [Y, Y[:, None], Y[None, :], Y.astype("f4"), Y.astype(str)])
def test_other_arrays_are_features(read, y):
    table = read(X=X, flag=Y > 7, Y=y, names=np.array(["a", "b"]))
    assert table.X.tolist() == [[0.1, 2, 0], [3, 4, 1], [5, 6, 1]]
    assert (table.y.tolist(), table.y.dtype, table.labels) == ([7, 8, 9], np.float64, None)
    assert table.feature_names == ("X[0]", "X[1]", "flag")
    assert "'names' of shape (2,)" in table.notes[0]


@pytest.mark.parametrize(
    ("y", "labels"),
    [
        (["b", "a", "b"], ("a", "b")),
        ([b"b", b"a", b"b"], ("a", "b")),
        ([True, False, True], ("False", "True")),
    ],
)
def test_labels(read, y, labels):
    table = read(X=X, y=np.array(y))
    assert (table.y.tolist(), table.labels) == ([1, -1, 1], labels)


def test_structured_array(read):
    table = read(data=np.array([(1.5, "u"), (2.5, "v")], dtype=[("size", "f8"), ("y", "U1")]))
    assert (table.X.tolist(), table.y.tolist()) == ([[1.5], [2.5]], [-1, 1])
    assert table.feature_names == ("size",)


def test_drop_takes_arrays_and_columns(read):
    table = read(drop=["extra", "X[0]"], X=X, y=Y, extra=np.array([{}]))
    assert table.X.tolist() == [[2], [4], [6]]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": X.astype(object), "y": Y}, "pickled"),
        ({"X": X + 1j, "y": Y}, "complex128"),
        ({"X": X.T, "y": Y}, r"3 rows.*\(2, 3\)"),
        ({"X": X, "y": X}, "one value for each row"),
        ({"X": np.where(X == 4, np.inf, X), "y": Y}, r"index 1, column 'X\[1\]'"),
        ({"X": X, "yy": Y}, "Did you mean 'yy'"),
    ],
)
def test_refusals(read, arrays, message):
    with pytest.raises(InputError, match=message):
        read(**arrays)


@pytest.mark.parametrize("names", ["x_train y_train x_test y_test", "trainX trainY testX testY"])
def test_takes_the_training_arrays_and_flattens_images(tmp_path, names):
    images = np.arange(12, dtype="u1").reshape(3, 2, 2)
    path, target = tmp_path / "data.npz", names.split()[1]
    np.savez(path, **dict(zip(names.split(), [images, Y, images + 1, Y], strict=True)))
    assert read_table(path, target).X.tolist() == images.reshape(3, 4).tolist()
    assert check_columns(path, target) == (4, 1)


def test_a_name_with_test_in_it_is_a_feature(read):
    assert read(test_score=X[:, 0], age=X[:, 1], y=Y).feature_names == ("test_score", "age")


def test_a_header_that_claims_terabytes(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    with ZipFile(tmp_path / "data.npz", "w") as archive, archive.open("y.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="does not fit in memory"):
        read_table(tmp_path / "data.npz", "y")


def test_checking_columns_loads_no_values(tmp_path):
    """Each plan checks them, and `np.load` alone would load the whole array for its shape."""
    np.savez_compressed(tmp_path / "data.npz", X=np.zeros((20_000, 50)), y=np.zeros(20_000))
    tracemalloc.start()
    try:
        assert check_columns(tmp_path / "data.npz", "y") == (50, 1)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


def test_other_archives(tmp_path):
    path = tmp_path / "tables.zip"
    with ZipFile(path, "w") as archive:
        archive.writestr("train.csv", "a,y")
        archive.writestr("test.csv", "a,y")
    with pytest.raises(InputError, match="name one table"):
        read_table(path, "y")
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cut short"):
        read_table(path, "y")
