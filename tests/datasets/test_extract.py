import gzip

import numpy as np
import pytest

from rffcurves.base.errors import InputError
from rffcurves.datasets import images as extract
from rffcurves.datasets.catalogue import DATASETS, EXTRACTS
from rffcurves.datasets.images import FOLDER, read_images, write_extract
from rffcurves.datasets.sources import Images


def load(dataset, split="train", data_dir=None):
    return read_images(dataset, split, "data_dir" if data_dir else "extract", data_dir=data_dir)


@pytest.mark.parametrize(
    ("arguments", "covered"),
    [
        (("mnist", "train", [3, 7], 2048), True),
        (("fashion-mnist", "train", (8, 9), 10), True),
        (("mnist", "train", [3, 7], 2049), True),
        (("mnist", "train", range(10), "all"), True),
        (("mnist", "train", range(10), 2048), True),
        (("mnist", "test", [3, 7], "all"), True),
        (("fashion-mnist", "train", [4, 9], 2048), False),
        (("fashion-mnist", "test", [8, 9], 100), False),
        (("kannada-mnist", "train", [8, 9], 100), False),
    ],
)
def test_what_the_extract_covers(arguments, covered):
    dataset, split, classes, size = arguments
    images = Images(dataset=dataset, split=split, classes=tuple(classes), pool_size=size)
    assert images.source(images.portions[0], has_data_dir=False) == (
        "extract" if covered else "download"
    )


@pytest.mark.parametrize("key", EXTRACTS)
def test_the_extract_holds_what_the_catalogue_says(unpacked_once, key):
    images, entry = load(*key), EXTRACTS[key]
    assert tuple(np.unique(images.labels)) == entry.classes
    whole = DATASETS[key[0]].splits[key[1]].class_counts
    assert all(images.pool(label, None).shape == (whole[label], 784) for label in entry.classes)


def test_only_the_licensed_extracts_are_shipped_and_they_are_small():
    sizes = {path.name: path.stat().st_size for path in FOLDER.iterdir()}
    assert set(sizes) == {"README.md", *(entry.name for entry in EXTRACTS.values())}
    assert {dataset for dataset, _ in EXTRACTS} == {"mnist", "fashion-mnist"}
    assert sum(sizes.values()) < 25e6


@pytest.mark.parametrize("damage", ["missing", "cut", "one pixel"])
def test_a_damaged_extract_is_noticed(tmp_path, monkeypatch, damage):
    name = EXTRACTS["mnist", "test"].name
    path, data = tmp_path / name, (FOLDER / name).read_bytes()
    if damage == "cut":
        path.write_bytes(data[:-1000])
    elif damage == "one pixel":
        path.write_bytes(gzip.compress(gzip.decompress(data)[:-1] + b"\x01", compresslevel=1))
    monkeypatch.setattr(extract, "FOLDER", tmp_path)
    with pytest.raises(InputError, match=r"damaged.*reinstall"):
        load("mnist", "test")


@pytest.mark.slow
@pytest.mark.parametrize("key", EXTRACTS)
def test_the_extract_is_cut_from_the_full_files(full_data, tmp_path, key):
    full, shipped, entry = load(*key, full_data), load(*key), EXTRACTS[key]
    assert shipped.checksums == full.checksums
    for label in entry.classes:
        expected = full.images[full.labels == label]
        np.testing.assert_array_equal(shipped.pool(label, None), expected, strict=True)

    write_extract(full.images, full.labels, *key, tmp_path / "rebuilt")
    # Compared unpacked, because zlib and zlib-ng compress the same bytes differently.
    rebuilt = gzip.decompress((tmp_path / "rebuilt").read_bytes())
    assert rebuilt == gzip.decompress((FOLDER / entry.name).read_bytes())
