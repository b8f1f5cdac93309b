"""The pool of an experiment, and the training and test sets that are drawn from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True)
class Pool:
    """Rows as they were read. `(rows - offset) * scale` are the model's inputs."""

    rows: Array
    y: Array
    offset: Array
    scale: Array
    stratum: Array
    """A draw takes equally many rows of each stratum: the class of an image, or 0 in a table."""

    def take(self, indices: Array) -> tuple[Array, Array]:
        return (self.rows[indices] - self.offset) * self.scale, self.y[indices]

    def draw(
        self, n_train: int, n_test: int, rng: np.random.Generator | None
    ) -> tuple[Array, Array, Array, Array]:
        """Return X, y, X_test and y_test, which share no row. Without `rng`, in file order."""
        strata = np.unique(self.stratum)
        train, test = [], []
        for at, stratum in enumerate(strata):
            members = np.flatnonzero(self.stratum == stratum)
            members = members if rng is None else rng.permutation(members)
            first, second = ((n + at) // len(strata) for n in (n_train, n_test))
            if first + second > len(members):
                raise InputError(
                    f"n_train {n_train} and n_test {n_test} need more than the {len(self.y)} rows "
                    "that there are. Lower n_train or n_test."
                )
            train.append(members[:first])
            test.append(members[first : first + second])
        return *self.take(np.concatenate(train)), *self.take(np.concatenate(test))


def image_pool(first: Array, second: Array, squared_norm: float) -> Pool:
    """Centre two classes on their mean image, scale their mean ‖x‖², and label them −1 and +1."""
    rows = np.vstack([first, second])
    stratum = np.repeat([0, 1], [len(first), len(second)])
    scale = np.sqrt(squared_norm / rows.var(axis=0).sum())
    return Pool(rows, 2.0 * stratum - 1, rows.mean(axis=0), np.asarray(scale), stratum)


def table_pool(X: Array, y: Array, squared_norm: float) -> Pool:
    """Standardise the columns, scale their mean ‖x‖², and centre a target that is not ±1."""
    varies = np.ptp(X, axis=0) > 0
    if not varies.any():
        raise InputError("Every feature of the dataset is constant. Add one that varies.")
    scale = np.zeros(X.shape[1])
    scale[varies] = np.sqrt(squared_norm / varies.sum()) / X[:, varies].std(axis=0)
    centred = y if np.all(np.abs(y) == 1) else y - y.mean()
    return Pool(X, centred, X.mean(axis=0), scale, np.zeros(len(y), dtype=int))
