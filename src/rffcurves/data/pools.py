"""The pool of an experiment: all the rows from which its training and test sets are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.schema.data import Images
from rffcurves.core.targets import Array, Targets
from rffcurves.data.table_pool import TablePool

if TYPE_CHECKING:
    from rffcurves.data.images import ImageSet


@dataclass(frozen=True)
class ImagePool:
    """Images as bytes, to save memory. The model's inputs are `(rows - offset) * scale`."""

    rows: Array
    targets: Targets
    offset: Array
    scale: Array
    for_testing: Array
    """Which rows come from a test split or an image set of their own. They are never trained on."""

    @property
    def strata(self) -> Array:
        """The group of each row, here its class. A draw takes equally many of each, if it can."""
        return self.targets.class_index

    def inputs(self, train: Array, test: Array) -> tuple[Array, Array]:
        X, X_test = self.rows[train] - self.offset, self.rows[test] - self.offset
        X *= self.scale
        X_test *= self.scale
        return X, X_test


@dataclass(frozen=True)
class GaussianPool:
    """Just the rows of one data draw. They are the model's inputs as they are."""

    rows: Array
    targets: Targets
    for_testing: Array
    strata: Array
    target_variance: float
    """That of the law, which a few rows would show only roughly."""

    def inputs(self, train: Array, test: Array) -> tuple[Array, Array]:
        return self.rows[train], self.rows[test]


Pool = ImagePool | TablePool | GaussianPool


def image_pool(data: Images, splits: Sequence["ImageSet"]) -> ImagePool:
    """Take the classes from the split of each portion. The first gives the mean and the scale."""
    blocks = [
        images.pool(label, portion.size)
        for portion, images in zip(data.portions, splits, strict=True)
        for label in data.classes
    ]
    counts = [len(block) for block in blocks]
    labels = np.repeat(data.classes * len(splits), counts)
    rows, training = np.vstack(blocks), sum(counts[: len(data.classes)])
    if data.divide_by:
        scale = 1 / data.divide_by
    else:
        scale = np.sqrt(data.squared_norm / rows[:training].var(axis=0).sum())
    targets, offset = Targets.from_labels(labels, data.classes), rows[:training].mean(axis=0)
    return ImagePool(rows, targets, offset, np.asarray(scale), np.arange(len(rows)) >= training)


def draw_rows(
    pool: Pool, n_train: int, n_test: int, rng: np.random.Generator | None, test_start: int = 0
) -> tuple[Array, Array]:
    """Return the positions of the training and of the test rows. Only an `rng` shuffles them.

    `test_start` sets that many rows aside for training, even if `n_train` is smaller. So calls that
    differ only in `n_train` get the same test rows, and each training set holds the smaller ones.

    The copies of a table's row stay on one side, unless a test file has made the split.
    """
    strata, apart = pool.strata, pool.for_testing

    def shuffled(side: bool) -> list[Array]:
        members = [np.flatnonzero((strata == at) & (apart == side)) for at in np.unique(strata)]
        return [rows if rng is None else rng.permutation(rows) for rows in members]

    training = shuffled(False)
    reserved = max(n_train, test_start)
    if apart.any():
        for key, needed, side in (("n_train", reserved, False), ("n_test", n_test, True)):
            if needed > (count := np.count_nonzero(apart == side)):
                raise InputError(
                    f"{key} is {needed}, but {'test_' * side}dataset has only {count} rows. "
                    f"Set {key} to {count} or less."
                )
    elif reserved + n_test > len(strata):
        raise InputError(
            f"n_train {reserved} and n_test {n_test} need more than the {len(strata)} rows that "
            "there are. Lower n_train or n_test."
        )
    elif isinstance(pool, TablePool) and n_test:
        training = [_copies_together(training[0], pool.first_copy, reserved, n_test)]
    starts = _shares(reserved, training)
    left = [rows[start:] for rows, start in zip(training, starts, strict=True)]
    testing = shuffled(True) if apart.any() else left
    train, test = (
        np.concatenate([rows[:k] for rows, k in zip(groups, _shares(n, groups), strict=True)])
        for n, groups in ((n_train, training), (n_test, testing))
    )
    return train, test


def _copies_together(order: Array, first_copy: Array, n_train: int, n_test: int) -> Array:
    """Return `n_train` rows and then at least `n_test` others, none a copy of one of the former.

    Copies follow their first row in `order`, so a set of any size is as likely to be trained on.
    """
    places = np.argsort(order)[first_copy]
    order = np.argsort(places, kind="stable")
    spare = len(order) - n_train - n_test
    is_trained = np.isin(places[order], places[order[:n_train]])
    if is_trained.sum() - n_train > spare:
        # The rest of the last set would be missed. Smaller sets take its place, as far as they fit.
        sizes, room = np.bincount(places), n_train
        chosen = np.zeros(len(sizes), dtype=bool)
        for place in np.flatnonzero(sizes):
            chosen[place] = sizes[place] <= room
            room -= sizes[place] * chosen[place]
        if room:
            left = np.flatnonzero(~chosen & (sizes > 0))
            chosen[left[sizes[left].argmin()]] = True
        is_trained = chosen[places[order]]
    if len(test := order[~is_trained]) < n_test:
        raise InputError(
            f"n_train {n_train} leaves {len(test)} of the {len(order)} rows for n_test {n_test}, "
            "since the copies of a row stay on one side. Lower n_train or n_test."
        )
    return np.concatenate([order[is_trained][:n_train], test])


def _shares(count: int, groups: list[Array]) -> Array:
    """Return how many of `count` rows each group supplies.

    The groups take turns, starting with the last one, and a group that is used up is skipped.
    """
    turns = np.concatenate([np.arange(len(rows)) for rows in groups])
    owners = np.repeat(np.arange(len(groups)), [len(rows) for rows in groups])
    return np.bincount(owners[np.lexsort((-owners, turns))[:count]], minlength=len(groups))
