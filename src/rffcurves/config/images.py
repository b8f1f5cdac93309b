"""Checking an experiment's images against the catalogue, before any of them are read."""

import re
from dataclasses import replace

from rffcurves.core.catalogue import DATASETS
from rffcurves.core.errors import ConfigError, suggest
from rffcurves.core.schema.data import Images, Portion


def dataset_name(text: str) -> str | None:
    """Return our name of an image set, however its case and separators are written."""
    letters = re.sub(r"[\s_-]", "", text.lower())
    return next((name for name in DATASETS if name.replace("-", "") == letters), None)


def complete_pool(images: Images, n_train: int, n_test: int) -> Images:
    """Check that the pool has enough images for one draw."""
    images = _with_test_side(images)
    train, *tests = images.portions
    # The test rows come from the same pool, unless they have a portion of their own.
    beside = 0 if tests else n_test
    for key, portion in zip(("pool_size", "test_pool_size"), images.portions, strict=False):
        if (portion.size or 0) > (fewest := _fewest(images, portion)):
            raise ConfigError(
                key,
                f"is {portion.size}, but {_title(portion)} has only {fewest} images of one of "
                f"these classes. Lower it, or {'use all' if key == 'pool_size' else 'remove it'}.",
            )
    if n_train + beside > (available := sum(images.counts(train))):
        cure = "use test_split: test" if images.pool_size == "all" else "raise pool_size"
        raise ConfigError(
            "n_train",
            f"n_train {n_train} and n_test {n_test} need {n_train + beside:,} images, but the pool "
            f"has {available:,}. Lower them{f', or {cure}' * bool(beside or train.size)}.",
        )
    if tests and n_test > (available := sum(images.counts(tests[0]))):
        whose = "test_pool_size leaves" if tests[0].size else f"{_title(tests[0])} has"
        raise ConfigError(
            "n_test",
            f"is {n_test}, but {whose} only {available:,} images of these classes. Lower it.",
        )
    return images


def _with_test_side(images: Images) -> Images:
    """Give `test_dataset` our spelling, and unset the test keys that repeat the training ones."""
    name = dataset_name(images.test_dataset or images.dataset)
    if name is None:
        advice = suggest(images.test_dataset, DATASETS)
        raise ConfigError("test_dataset", f"must be an image set, as dataset is. {advice}")
    split = None if images.test_split == images.split else images.test_split
    images = replace(
        images, test_dataset=None if name == images.dataset else name, test_split=split
    )
    if images.test_pool_size and len(images.portions) == 1:
        raise ConfigError("test_pool_size", "needs test_split or test_dataset. Add one of them.")
    return images


def _fewest(images: Images, portion: Portion) -> int:
    return min(images.counts(portion._replace(size=None)))


def _title(portion: Portion) -> str:
    return f"the {portion.split} split of {DATASETS[portion.dataset].title}"
