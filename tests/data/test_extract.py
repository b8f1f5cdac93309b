import gzip
from pathlib import Path

import numpy as np
import pytest

from rffcurves.core.catalogue import EXTRACT_CLASSES, extract_covers, extract_path
from rffcurves.core.errors import InputError
from rffcurves.data import extract
from rffcurves.data.extract import write_extract
from rffcurves.data.images import read_images


def load(dataset, data_dir=None):
    source = "data_dir" if data_dir else "extract"
    return read_images(dataset, "train", source, data_dir=data_dir, cache_dir=Path(), mirrors=[])


@pytest.mark.parametrize(
    ("arguments", "covered"),
    [
        (("mnist", "train", [3, 7], 2048), True),
        (("fashion-mnist", "train", (8, 9), 10), True),
        (("mnist", "train", [3, 7], 2049), False),
        (("mnist", "train", [3, 7], None), False),
        (("mnist", "train", [4, 9], 2048), False),
        (("mnist", "test", [3, 7], 100), False),
        (("kannada-mnist", "train", [8, 9], 100), False),
    ],
)
def test_what_the_extract_covers(arguments, covered):
    assert extract_covers(*arguments) is covered


@pytest.mark.parametrize("dataset", EXTRACT_CLASSES)
def test_the_extract_holds_what_the_catalogue_says(dataset):
    images = load(dataset)
    assert tuple(np.unique(images.labels)) == EXTRACT_CLASSES[dataset]
    for label in EXTRACT_CLASSES[dataset]:
        assert images.pool(label, 2048).shape == (2048, 784)


def test_only_the_two_licensed_extracts_are_shipped_and_they_are_small():
    sizes = {path.name: path.stat().st_size for path in extract_path("mnist").parent.iterdir()}
    assert set(sizes) == {"README.md", "mnist-extract.idx.gz", "fashion-mnist-extract.idx.gz"}
    assert sum(sizes.values()) < 5.5e6


@pytest.mark.parametrize(("label", "size"), [(3, None), (3, 2049), (4, 10)])
def test_the_extract_does_not_pass_for_the_full_set(label, size):
    with pytest.raises(InputError, match="shipped extract has only"):
        load("mnist").pool(label, size)


@pytest.mark.parametrize("damage", ["missing", "cut", "one pixel"])
def test_a_damaged_extract_is_noticed(tmp_path, monkeypatch, damage):
    path, data = tmp_path / "extract", extract_path("mnist").read_bytes()
    if damage == "cut":
        path.write_bytes(data[:-1000])
    elif damage == "one pixel":
        path.write_bytes(gzip.compress(gzip.decompress(data)[:-1] + b"\x01", compresslevel=1))
    monkeypatch.setattr(extract, "extract_path", lambda dataset: path)
    with pytest.raises(InputError, match=r"damaged.*reinstall"):
        load("mnist")


def test_writing_gives_the_same_bytes_under_any_name(tmp_path):
    for name in ("first", "second"):
        write_extract(load("mnist"), "mnist", tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize(
    ("dataset", "message"), [("kannada-mnist", "not kannada-mnist"), ("fashion-mnist", "its own")]
)
def test_no_extract_is_cut_from_the_wrong_images(tmp_path, dataset, message):
    with pytest.raises(InputError, match=message):
        write_extract(load("mnist"), dataset, tmp_path / "extract")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("dataset", EXTRACT_CLASSES)
def test_the_extract_equals_the_pools_of_the_full_files(full_data, tmp_path, dataset):
    full, shipped = load(dataset, full_data), load(dataset)
    assert shipped.checksums == full.checksums
    for label in EXTRACT_CLASSES[dataset]:
        expected = full.images[full.labels == label][:2048]
        np.testing.assert_array_equal(shipped.pool(label, 2048), expected, strict=True)

    write_extract(full, dataset, tmp_path / "rebuilt")
    # Compared unpacked, because zlib and zlib-ng compress the same bytes differently.
    rebuilt = gzip.decompress((tmp_path / "rebuilt").read_bytes())
    assert rebuilt == gzip.decompress(extract_path(dataset).read_bytes())
