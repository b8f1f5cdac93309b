"""`dataset: gaussian`: rows whose truth is known, made anew for each data draw."""

import numpy as np

from rffcurves.core.maps import feature_map
from rffcurves.core.schema.data import Gaussian
from rffcurves.core.streams import Stream, generator
from rffcurves.core.targets import Targets
from rffcurves.data.pools import GaussianPool


def gaussian_pool(data: Gaussian, n_train: int, n_test: int, seed: int, draw: int) -> GaussianPool:
    """Values of `decay`, `teacher` and `separation` share their random numbers, so compare well."""
    variances = np.arange(1.0, data.dimension + 1) ** -data.decay
    spreads = np.sqrt(data.squared_norm * variances / variances.sum())
    direction = generator(seed, Stream.TEACHER, draw).normal(size=data.dimension)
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
