"""The rows on which the search validates."""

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


def validation_folds(targets: Targets, seed: int) -> list[Fold]:
    """Return the positions of the rows of each fold. Each class is spread evenly over the parts."""
    n = len(targets)
    order = np.random.default_rng(seed).permutation(n)
    if targets.classes:
        order = order[np.argsort(targets.class_index[order], kind="stable")]
    parts = min(n, max(PARTS, n // MOST_ROWS))
    part_of = np.empty(n, dtype=int)
    part_of[order] = np.arange(n) % parts
    used = min(parts, ceil(ENOUGH_ROWS * parts / n))
    return [Fold(np.flatnonzero(part_of != k), np.flatnonzero(part_of == k)) for k in range(used)]
