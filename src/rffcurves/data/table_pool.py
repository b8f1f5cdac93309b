"""The pool of a user's table: its rows, and how a data draw turns them into the model's inputs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.targets import Array, Targets

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TablePool:
    """A user's table. A missing number is NaN, and a text column holds a code for each value."""

    rows: Array
    targets: Targets
    is_text: Array
    squared_norm: Array

    @property
    def strata(self) -> Array:
        return np.zeros(len(self.rows), dtype=int)

    @property
    def for_testing(self) -> Array:
        return np.zeros(len(self.rows), dtype=bool)

    def inputs(self, train: Array, test: Array) -> tuple[Array, Array]:
        """Return the training and the test rows as the model's inputs.

        Missing values and text are coded by what the training rows hold. Each column is then
        standardised over the whole pool, and all are scaled to a mean ‖x‖² of `squared_norm`.
        """
        X = self._coded(train) if self.is_text.any() or np.isnan(self.rows).any() else self.rows
        varies = np.ptp(X, axis=0) > 0
        if not varies.any():
            raise InputError("Every feature of the dataset is constant. Add one that varies.")
        offset, scale = X.mean(axis=0), np.zeros(X.shape[1])
        scale[varies] = np.sqrt(self.squared_norm / varies.sum()) / X[:, varies].std(axis=0)
        return (X[train] - offset) * scale, (X[test] - offset) * scale

    def _coded(self, train: Array) -> Array:
        # These are slow to import, and most jobs do without them.
        import pandas as pd

        from rffcurves.data.coding import preprocessor

        frame = pd.DataFrame(self.rows).add_prefix("x")
        frame = frame.astype(dict.fromkeys(frame.columns[self.is_text], str))
        return np.asarray(preprocessor(frame).fit(frame.iloc[train]).transform(frame), dtype=float)


def table_pool(frame: "pd.DataFrame", targets: Targets, squared_norm: float) -> TablePool:
    """Make the pool of a table. A numeric target is centred, since the model has no intercept."""
    is_text = ~frame.columns.isin(frame.select_dtypes("number").columns)
    columns = [
        column.factorize(sort=True)[0] if text else column
        for (_, column), text in zip(frame.items(), is_text, strict=True)
    ]
    if not targets.classes:
        targets = Targets(targets.values - targets.values.mean(axis=0))
    rows = np.column_stack(columns).astype(float)
    return TablePool(rows, targets, is_text, np.asarray(squared_norm))
