"""The training and test rows of an experiment. The workflow and `load_images` share this.

A data draw is one random choice of those rows from the experiment's pool, with its noise.
"""

import numpy as np

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.errors import InputError
from rffcurves.base.grid import Grid
from rffcurves.base.streams import Stream, generator
from rffcurves.datasets.pools import GaussianPool, Pool, draw_rows, gaussian_pool
from rffcurves.datasets.sources import Data, File, Gaussian, Images
from rffcurves.experiments.setups import Curves, WithData
from rffcurves.maps.model import Samples, TestSets


def pool_of(setup: WithData, stored: Pool | None, draw: int) -> Pool:
    """Return the stored pool or, for generated data, a new one for this draw."""
    if not isinstance(setup.data, Gaussian):
        assert stored is not None
        return stored
    n_train, n_test = setup.rows_needed
    largest = max(n_train, getattr(setup, "test_start", None) or 0)
    return gaussian_pool(setup.data, largest, n_test, setup.seed, draw)


def draw_positions(setup: WithData, pool: Pool, draw: int) -> tuple[Array, Array]:
    """Return where in the pool the training and the test rows of data draw `draw` are."""
    rng = generator(setup.seed, Stream.DATA_DRAW, draw)
    return draw_rows(pool, *setup.rows_needed, rng, getattr(setup, "test_start", None) or 0)


def draw_samples(setup: Curves, grid: Grid, stored: Pool | None, draw: int) -> Samples:
    """Return data draw `draw`, with the label noise and the test sets that `grid` asks for."""
    pool = pool_of(setup, stored, draw)
    train, test = draw_positions(setup, pool, draw)
    X, X_test = pool.inputs(train, test)
    if setup.test_scaling == "own":
        X_test = _scaled_alone(X_test, setup.data)
    copies = label_copies(setup, grid, pool, train, draw)
    if not grid.noise_variance:
        return Samples(X, copies, TestSets(X_test, pool.targets[test]))
    noise = generator(setup.seed, Stream.NOISE, draw).normal(scale=X.shape[1] ** -0.5, size=X.shape)
    scales = tuple(np.sqrt(grid.noise_variance))
    return Samples(X, copies, TestSets(X, pool.targets[train], noise, scales))


def label_copies(
    setup: Curves, grid: Grid, pool: Pool, rows: Array, draw: int
) -> tuple[Targets, ...]:
    """Return the targets of these training rows at each level of label noise."""
    variance = pool.target_variance if isinstance(pool, GaussianPool) else None
    # A test file has no say in the noise on the training rows, which come first.
    targets = pool.targets[~pool.for_testing] if isinstance(setup.data, File) else pool.targets
    return tuple(
        noisy_labels(
            targets, rows, share, generator(setup.seed, Stream.LABEL_NOISE, draw), variance
        )
        for share in grid.values("label_noise")
    )


def _scaled_alone(X: Array, data: Data) -> Array:
    X = np.asarray(X - X.mean(axis=0))
    if isinstance(data, Images) and data.divide_by:
        return X
    if not (squared_norm := X.var(axis=0).sum()) > 0:
        raise InputError("test_scaling: own needs test rows that differ. Raise n_test.")
    return np.asarray(X * np.sqrt(data.squared_norm / squared_norm))


def noisy_labels(
    targets: Targets,
    rows: Array,
    share: float,
    rng: np.random.Generator,
    variance: float | None = None,
) -> Targets:
    """Return the targets of `rows`, with a share of the labels changed or with noise added.

    The random numbers belong to the rows of the whole pool. So a row has the same noise in every
    training set, and a label that is wrong at one share is wrong at every larger one. Added noise
    is a share of `variance`, which by default is the pool's.
    """
    if not share:
        return targets[rows]
    if not targets.classes:
        spread = np.sqrt(share * (variance or targets.values.var(axis=0)))
        noise = rng.normal(size=targets.values.shape) * spread
        return Targets(targets.values + noise)[rows]
    if share > 1:
        raise InputError("label_noise is a share of the labels, so it runs from 0 to 1. Lower it.")
    count = len(targets.classes)
    order, steps = rng.random(len(targets))[rows], rng.integers(1, count, len(targets))[rows]
    index, changed = targets.class_index[rows], np.argsort(order)[: round(share * len(rows))]
    index[changed] = (index[changed] + steps[changed]) % count
    return Targets(Targets.from_labels(index, range(count)).values, targets.classes)
