"""The pool of a user's table: its rows, and how a data draw turns them into the model's inputs."""

from dataclasses import dataclass

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.targets import Array, Targets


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

        from rffcurves.data.coding import preprocessor

        frame = pd.DataFrame(self.rows).add_prefix("x")
        frame = frame.astype(dict.fromkeys(frame.columns[self.is_text], str))
        return np.asarray(preprocessor(frame).fit(frame.iloc[train]).transform(frame), dtype=float)
