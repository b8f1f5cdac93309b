"""Which rows must stay on one side of a split: the copies of a row, and the rows of a group.

A model that is validated on copies of its training rows is rewarded for learning their noise.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rffcurves.base.arrays import Array, Rows, Targets, chunks

PARTS = 5
"""A validation splits the rows into this many parts."""
CHANCE = 0.1
"""Equal rows are copies if a row is expected to have fewer twins than this by chance."""
PAIRS = 2000


def copy_groups(X: Rows, targets: Targets) -> Array:
    """Number the rows from 0, with one number for all the copies of a row.

    Columns with few values repeat rows by chance, as when two people have the same age and town.
    New rows will then repeat them too, so those are no copies, unless the targets agree as well and
    chance does not explain that. Nor is a row that is too common to fit in one part.
    """
    n = len(targets)
    y = targets.class_index[:, None] if targets.classes else targets.values
    groups, twins_by_chance = np.zeros(n, dtype=int), float(n)
    for columns in (X, y):
        groups = pd.factorize(groups * n + _numbered(columns))[0]
        _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
        if len(first) == n:
            break
        if (twins_by_chance := twins_by_chance * _agreement(columns, first)) < CHANCE:
            return pd.factorize(np.where(sizes[groups] > n / PARTS, n + np.arange(n), groups))[0]
    return np.arange(n)


def joined(first: Array, second: Array) -> Array:
    """Return the smallest groups that split no group of either numbering."""
    n = len(first)
    links = sparse.coo_array((np.ones(n), (first, n + second)), shape=(2 * n, 2 * n))
    return np.asarray(pd.factorize(connected_components(links, directed=False)[1][first])[0])


def random_pairs(X: Rows, rows: Array, weights: Array | None = None) -> tuple[Rows, Rows]:
    """Draw pairs of `rows`, by their `weights`. Wide rows get fewer pairs, to bound the memory."""
    count = min(PAIRS, max(2**22 // X.shape[1], 20))
    shares = None if weights is None else weights / weights.sum()
    one, other = np.random.default_rng(0).choice(rows, (2, count), p=shares)
    return X[one], X[other]


def _numbered(X: Rows) -> Array:
    """Give equal rows equal numbers. Digests stand in for the rows, which saves a copy of them."""
    if sparse.issparse(X):
        X = X.sorted_indices()
        X.eliminate_zeros()
        spans = (slice(*ends) for ends in pairwise(X.indptr))
        digests = [hash(X.indices[at].tobytes() + X.data[at].tobytes()) for at in spans]
    else:  # Adding 0 turns −0 into 0, which is equal but has other bytes.
        blocks = (X[at] + 0.0 for at in chunks(len(X), 1000))
        digests = [hash(row.tobytes()) for block in blocks for row in block]
    return pd.factorize(np.array(digests))[0]


def _agreement(X: Rows, rows: Array) -> float:
    """Estimate the chance that two of `rows` agree in every column, were those independent."""
    one, other = random_pairs(X, rows)
    differing = np.asarray((one != other).sum(axis=0)).ravel()
    return float(np.prod(1 - differing / one.shape[0]))
