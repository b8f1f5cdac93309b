"""Data for the tests, and the comparison that they share."""

from functools import cache

import numpy as np

from rffcurves.datasets.images import read_images
from rffcurves.datasets.pools import draw_rows, image_pool
from rffcurves.datasets.sources import Images


@cache
def images(n, n_test, squared_norm=1.0, dataset="mnist", classes=(3, 7)):
    """The first rows of each class, in file order."""
    data = Images(dataset=dataset, classes=classes, pool_size=2048, squared_norm=squared_norm)
    pool = image_pool(data, [read_images(dataset, "train", "extract")])
    train, test = draw_rows(pool, n, n_test, None)
    X, X_test = pool.inputs(train, test)
    y = pool.targets.values.squeeze()
    return X, y[train], X_test, y[test]


def digits(n, n_test):
    """All ten classes of MNIST, with one-hot targets."""
    return images(n, n_test, classes=tuple(range(10)))


def gaussian(n, n_test, p=30, seed=0, labels=True):
    """Rows of about unit norm, with a noisy linear target or its sign."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + n_test, p)) / np.sqrt(p)
    y = X @ rng.normal(size=p) + 0.3 * rng.normal(size=n + n_test)
    y = np.sign(y) if labels else y
    return X[:n], y[:n], X[n:], y[n:]


def assert_close(ours, theirs, tolerance=1e-6):
    """Compare each column of `theirs`. The error rate has ten times the room, and 1e-12 is 0."""
    for name in theirs:
        rtol = tolerance * (10 if name == "test_error_rate" else 1)
        atol = 1e-12 * name.startswith(("train", "test"))
        np.testing.assert_allclose(ours[name], theirs[name], rtol, atol, False, err_msg=name)
