import errno
import gzip
from pathlib import Path

import pytest

from mirror_server import tiny_dataset
from rffcurves.base.errors import InputError
from rffcurves.datasets.catalogue import DATASETS
from rffcurves.datasets.images import read_from_folder

NAME = "train-images-idx3-ubyte"


@pytest.fixture
def packed(monkeypatch):
    """The gzipped training images of two sets whose files have the same names."""
    return {
        dataset: tiny_dataset(monkeypatch, dataset)[f"{NAME}.gz"]
        for dataset in ("mnist", "fashion-mnist")
    }


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def read(folder, dataset="mnist"):
    file = DATASETS[dataset].splits["train"].images
    return read_from_folder(folder, dataset, file).array.tobytes()


def pixels(data):
    return gzip.decompress(data)[16:]


@pytest.mark.parametrize(
    ("path", "layers"),
    [
        (f"mnist/{NAME}.gz", 1),
        (f"mnist/{NAME}", 0),
        (f"mnist/{NAME}.gz", 0),
        (f"mnist/{NAME}.gz", 2),
        (f"mnist/{NAME}.gz.gz", 2),
        ("mnist/train-images.idx3-ubyte", 0),
        ("mnist/train-images.idx3-ubyte/train-images.idx3-ubyte", 0),
        (f"mnist/{NAME}/train-images.idx3-ubyte", 0),
        (f"MNIST/raw/{NAME}", 0),
        (f"raw/{NAME}", 0),
        (f"{NAME}.gz", 1),
        (f"Mnist/{NAME.upper()}.GZ", 1),
    ],
)
def test_layouts_that_people_have(packed, tmp_path, path, layers):
    data = gzip.decompress(packed["mnist"])
    for _ in range(layers):
        data = gzip.compress(data)
    save(tmp_path / "mes données" / path, data)
    assert read(tmp_path / "mes données") == pixels(packed["mnist"])


@pytest.mark.parametrize("folder", ["FashionMNIST/raw", "fashion_mnist", "Fashion-MNIST"])
def test_each_set_is_read_from_its_own_folder(packed, tmp_path, folder):
    save(tmp_path / "MNIST/raw" / f"{NAME}.gz", packed["mnist"])
    save(tmp_path / folder / f"{NAME}.gz", packed["fashion-mnist"])
    for dataset, data in packed.items():
        assert read(tmp_path, dataset) == pixels(data)


def test_a_tilde_is_the_home_folder(packed, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    save(tmp_path / "data/mnist" / f"{NAME}.gz", packed["mnist"])
    assert read(Path("~/data")) == pixels(packed["mnist"])


def test_a_read_only_folder_is_read_and_left_as_it_was(packed, tmp_path):
    path = tmp_path / f"{NAME}.gz"
    save(path, packed["mnist"])
    path.chmod(0o444)
    tmp_path.chmod(0o555)
    try:
        assert read(tmp_path) == pixels(packed["mnist"])
    finally:
        tmp_path.chmod(0o755)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == packed["mnist"]


@pytest.mark.parametrize(
    ("wanted", "found", "title"),
    [("mnist", "fashion-mnist", "Fashion-MNIST"), ("fashion-mnist", "mnist", "MNIST")],
)
def test_the_other_sets_file_is_refused_by_name(packed, tmp_path, wanted, found, title):
    save(tmp_path / wanted / f"{NAME}.gz", packed[found])
    with pytest.raises(InputError, match=f"{NAME}.gz: it is {title}'s {NAME}"):
        read(tmp_path, wanted)


def test_a_half_unpacked_copy_is_refused_unless_a_good_one_lies_beside_it(packed, tmp_path):
    save(tmp_path / NAME, gzip.decompress(packed["mnist"])[:116])
    with pytest.raises(InputError, match="header promises 23,520 values, but it holds 100"):
        read(tmp_path)
    save(tmp_path / f"{NAME}.gz", packed["mnist"])
    assert read(tmp_path) == pixels(packed["mnist"])


def test_a_missing_file_is_named_with_where_to_get_it_and_put_it(packed, tmp_path):
    with pytest.raises(InputError, match=f"no copy of MNIST's {NAME}") as caught:
        read(tmp_path)
    assert f"nowhere/{NAME}.gz in {tmp_path / 'mnist'}" in str(caught.value)


@pytest.mark.parametrize("name", ["absent", "a-file", "~no-such-user/data"])
def test_data_dir_must_be_a_folder(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("a-file").touch()
    with pytest.raises(InputError, match="not a folder"):
        read(Path(name))


@pytest.mark.parametrize("method", ["iterdir", "open"])
def test_a_lack_of_permission_is_explained(packed, tmp_path, monkeypatch, method):
    def deny(path, *args):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    save(tmp_path / f"{NAME}.gz", packed["mnist"])
    # File modes would not do: they do not bind root.
    with monkeypatch.context() as patch, pytest.raises(InputError, match="Permission denied"):
        patch.setattr(Path, method, deny)
        read(tmp_path)
