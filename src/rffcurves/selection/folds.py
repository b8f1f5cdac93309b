"""The rows on which a choice is validated. The search and the theory's advice share these folds."""

from math import ceil
from typing import NamedTuple

import numpy as np

from rffcurves.core.targets import Array, Targets

PARTS = 5
ENOUGH_ROWS = 2000
"""Parts are held out in turn until this many rows have been validated, or all of them."""
MOST_ROWS = 50_000
"""A long table is cut into more parts, of about this many rows. Validating on more rows would
hardly make the comparison of two settings more certain."""


class Fold(NamedTuple):
    train: Array
    validation: Array


def validation_folds(
    targets: Targets,
    seed: int,
    groups: Array | None = None,
    *,
    parts: int | None = None,
    enough: int | None = None,
) -> list[Fold]:
    """Deal the rows into parts at random, with each class spread evenly, and hold out some in turn.

    `groups` numbers the rows from 0, and the rows of one number stay in one part. They tell little
    more than one row does, so they count once towards `enough`. If `parts` is given, all of them
    are held out.
    """
    n = len(targets)
    groups = np.arange(n) if groups is None else groups
    units = int(groups.max()) + 1
    count = parts or min(units, max(PARTS, n // MOST_ROWS))
    if units > max(0.9 * n, 20 * count):
        # A few copies follow their first row, and leave the other rows where they would be.
        first = np.unique(groups, return_index=True)[1]
        part_of = _deal(targets, np.arange(n), count, seed)[first][groups]
    else:
        part_of = _deal(targets, groups, count, seed)[groups]
    used = parts or min(count, ceil((enough or ENOUGH_ROWS) * count / units))
    return [Fold(np.flatnonzero(part_of != k), np.flatnonzero(part_of == k)) for k in range(used)]


def _deal(targets: Targets, groups: Array, count: int, seed: int) -> Array:
    """Return the part of each group."""
    order = np.random.default_rng(seed).permutation(groups.max() + 1)
    if targets.classes:
        # A group goes with its rarest class, which is the one that a part could lack.
        index = targets.class_index
        rarest_first = np.argsort(np.bincount(index)[index], kind="stable")
        first = rarest_first[np.unique(groups[rarest_first], return_index=True)[1]]
        order = order[np.argsort(index[first][order], kind="stable")]
    return np.argsort(order) % count


def latest_rows(times: Array) -> Array:
    """Mark about the latest part of the rows. `times` has at least two values."""
    values, counts = np.unique(times, return_counts=True)
    earlier = np.cumsum(counts)[:-1] / len(times)
    return np.asarray(times > values[np.abs(earlier - (1 - 1 / PARTS)).argmin()])
