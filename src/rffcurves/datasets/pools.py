"""The pool of an experiment: all the rows from which its training and test sets are drawn.

It holds images, a user's table or generated rows. Every computing job imports this module, so it
imports none of the readers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.errors import InputError
from rffcurves.base.streams import Stream, generator
from rffcurves.datasets.sources import Gaussian, Images
from rffcurves.maps.model import feature_map


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Images of shape (m, 784) and their m labels, in file order.

    `checksums` maps the published file names to the SHA-256 of the full, decompressed files,
    whichever `source` the images came from.
    """

    images: Array
    labels: Array
    checksums: dict[str, str]
    source: str

    def pool(self, label: int, size: int | None) -> Array:
        """Return the first `size` images of a class, or all of them if `size` is None."""
        return self.images[np.flatnonzero(self.labels == label)[:size]]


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
class TablePool:
    """A user's table. A missing number is NaN, and a text column holds a code for each value."""

    rows: Array
    targets: Targets
    is_text: Array
    squared_norm: Array
    """The mean ‖x‖² to scale to, or NaN to use the rows as they are."""
    for_testing: Array
    """Which rows come from a test file. They are the last ones, and are never trained on."""
    first_copy: Array
    """For each row, the position of the first of its copies, which is its own if it has none."""

    @property
    def strata(self) -> Array:
        return np.zeros(len(self.rows), dtype=int)

    def inputs(self, train: Array, test: Array) -> tuple[Array, Array]:
        """Return the training and the test rows as the model's inputs.

        Missing values and text are coded by what the training rows hold. Each column is then
        standardised over the training file, and all are scaled to a mean ‖x‖² of `squared_norm`.
        """
        if np.isnan(self.squared_norm):
            return self.rows[train], self.rows[test]
        X = self._coded(train) if self.is_text.any() or np.isnan(self.rows).any() else self.rows
        own = X[: np.count_nonzero(~self.for_testing)]
        varies = np.ptp(own, axis=0) > 0
        if not varies.any():
            raise InputError("Every feature of the dataset is constant. Add one that varies.")
        offset, scale = own.mean(axis=0), np.zeros(X.shape[1])
        scale[varies] = np.sqrt(self.squared_norm / varies.sum()) / own[:, varies].std(axis=0)
        return (X[train] - offset) * scale, (X[test] - offset) * scale

    def _coded(self, train: Array) -> Array:
        # These are slow to import, and most jobs do without them.
        import pandas as pd

        from rffcurves.tables.coding import preprocessor

        frame = pd.DataFrame(self.rows).add_prefix("x")
        frame = frame.astype(dict.fromkeys(frame.columns[self.is_text], str))
        return np.asarray(preprocessor(frame).fit(frame.iloc[train]).transform(frame), dtype=float)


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


def image_pool(data: Images, splits: Sequence[ImageSet]) -> ImagePool:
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


def gaussian_law(data: Gaussian, seed: int, draw: int) -> tuple[Array, Array]:
    """Return each column's standard deviation, and the direction of the teacher or the classes."""
    k = np.arange(1.0, data.dimension + 1)
    variances = k**-data.decay
    spreads = np.sqrt(data.squared_norm * variances / variances.sum())
    direction = generator(seed, Stream.TEACHER, draw).normal(size=data.dimension)
    if data.teacher_decay is not None:
        direction = np.sign(direction) * k ** (-data.teacher_decay / 2) / spreads
    return spreads, direction


def gaussian_pool(data: Gaussian, n_train: int, n_test: int, seed: int, draw: int) -> GaussianPool:
    """Make the rows of one data draw, whose truth is known.

    Values of `decay`, `teacher` and `separation` share their random numbers, so compare well.
    """
    spreads, direction = gaussian_law(data, seed, draw)
    parts = ((Stream.TRAINING_ROWS, n_train), (Stream.TEST_ROWS, n_test))
    rows = np.vstack([generator(seed, s, draw).normal(size=(n, len(spreads))) for s, n in parts])
    rows *= spreads
    for_testing = np.arange(len(rows)) >= n_train

    if data.teacher is None:
        assert data.separation is not None
        index = np.r_[np.arange(n_train), np.arange(n_test)] % 2
        targets = Targets.from_labels(index * 2 - 1, (-1, 1))
        rows += targets.values * (data.separation / 2 * direction / np.linalg.norm(direction))
        return GaussianPool(rows, targets, for_testing, index, 1.0)
    activate = feature_map(data.teacher).activate
    values = activate(rows @ direction[:, None] / np.linalg.norm(direction * spreads))
    z = np.linspace(-8, 8, 16_000)
    weights, outputs = np.exp(-(z**2) / 2), activate(z[:, None].copy())[:, 0]
    variance = float(np.cov(outputs, aweights=weights, ddof=0))
    targets = Targets(values, (-1, 1) if data.has_classes else ())
    return GaussianPool(rows, targets, for_testing, np.zeros(len(rows), dtype=int), variance)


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
