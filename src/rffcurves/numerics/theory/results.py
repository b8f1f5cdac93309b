"""The theory's columns over a list of points, as the solvers fill them in."""

from collections import defaultdict

import numpy as np

from rffcurves.core.schema.model import Model
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.kernels import own_kernels
from rffcurves.numerics.samples import Array, Columns, Samples
from rffcurves.numerics.theory.equations import DELTAS, mse_columns
from rffcurves.numerics.theory.points import Points


class Results:
    """The columns of all the points that were asked for.

    The points at N = 0 need no solver, and are filled in at once. The others are in `points`, and a
    solver hands their columns to `store`.
    """

    def __init__(
        self, samples: Samples, train: Distinct, n_frequencies: Array, penalty: Array, model: Model
    ):
        shape = *samples.shape, len(penalty)
        self.columns: Columns = defaultdict(lambda: np.zeros(shape))
        self._train, self._where = train, np.flatnonzero(n_frequencies)
        empty = n_frequencies == 0
        for name, values in _without_features(samples, penalty[empty], model).items():
            self.columns[name][..., empty] = values
        self.points = Points.start(train, n_frequencies[~empty], penalty[~empty], model.map)

    def store(self, at: Array, columns: Columns) -> None:
        """Take the columns of `points[at]` on the distinct rows, and restate them for all rows."""
        restated = {"train_mse": self._train.train_mse(columns["train_mse"])}
        for name in filter(lambda name: "penalty" in name, columns):
            restated[name] = columns[name] * self._train.share
        for name, values in (columns | restated).items():
            self.columns[name][..., self._where[at]] = values


def _without_features(samples: Samples, penalty: Array, model: Model) -> dict[str, Array | float]:
    """Return the columns at N = 0, where the output is 0 and Q̄ = I/λ."""
    train_mse = np.sum(samples.Y**2, axis=2).mean(axis=0)[:, None, None]
    columns: dict[str, Array | float] = {"train_mse": train_mse, "det_omega_inv": 1, "coef_norm": 0}
    rows = samples.X if len(penalty) else samples.X[:1]  # No point needs the others.
    own = [part.mean() for part in own_kernels(model.map, rows)][: model.map.parts]
    for name, mean in zip(DELTAS[model.map.parts], own, strict=True):
        columns[name] = np.divide(mean, penalty, np.full(len(penalty), np.inf), where=penalty > 0)
        columns[f"penalty_{name}"] = mean
    # As N falls to 0, the effective penalty tends to a mean of λ + k_σ(x, x) over the parts.
    first, last = penalty + own[0], penalty + own[-1]
    harmonic = model.map.per_frequency == 2
    columns["effective_penalty"] = (
        2 * first * last / (first + last) if harmonic else np.sqrt(first * last)
    )
    columns["degrees_of_freedom"] = 0
    if samples.test:
        targets = samples.test.targets
        silence = np.zeros(targets.values.shape)
        columns |= mse_columns(targets.mse(silence), np.zeros(1))
        if targets.classes:
            columns["test_error_rate"] = targets.error_rate(silence)
    return columns
