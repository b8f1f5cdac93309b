import os
import subprocess
import sys

import numpy as np
import pytest

from rffcurves.datasets.catalogue import DATASETS
from rffcurves.datasets.images import ImageSet, read_images

HEAVY = {"pandas", "sklearn", "matplotlib", "requests", "tqdm"}
HEAVY |= {"rffcurves.datasets.images", "rffcurves.tables.cells"}
# Every pixel of an image is its row number.
FIVE = ImageSet(
    np.arange(5, dtype=np.uint8).repeat(784).reshape(5, 784),
    np.array([7, 3, 7, 7, 3], dtype=np.uint8),
    checksums={},
    source="data_dir",
)


@pytest.mark.parametrize(
    ("label", "size", "rows"), [(7, 2, [0, 2]), (7, None, [0, 2, 3]), (3, 2, [1, 4])]
)
def test_a_pool_is_the_first_images_of_its_class(label, size, rows):
    np.testing.assert_array_equal(FIVE.pool(label, size), FIVE.images[rows], strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("datasets.images", {"requests", "tqdm"}),
        ("pipeline.graph", {"scipy", "pandas"}),
        ("pipeline.theory", HEAVY),
        ("pipeline.simulate", HEAVY),
    ],
)
def test_imports_stay_light(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, rffcurves.{module}; print(*sys.modules)"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        text=True,
    )
    assert unwanted.isdisjoint(loaded.split())


def test_the_catalogue_is_consistent():
    for dataset in DATASETS.values():
        for split in dataset.splits.values():
            assert split.labels.shape == (sum(split.class_counts),)
            assert split.images.shape == (*split.labels.shape, 28, 28)
            assert all(len(file.sha256 or file.gzip_sha256) == 64 for file in split.files)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "split"),
    [
        ("mnist", "train"),
        ("mnist", "test"),
        ("fashion-mnist", "train"),
        ("fashion-mnist", "test"),
        ("kannada-mnist", "test"),
    ],
)
def test_the_catalogue_describes_the_real_files(full_data, tmp_path, dataset, split):
    expected = DATASETS[dataset].splits[split]
    loaded = read_images(
        dataset, split, "data_dir", data_dir=full_data, cache_dir=tmp_path, mirrors=[]
    )
    assert tuple(np.bincount(loaded.labels)) == expected.class_counts
    assert loaded.images.shape == (sum(expected.class_counts), 784)
    assert loaded.checksums == {file.name: file.sha256 for file in expected.files}
