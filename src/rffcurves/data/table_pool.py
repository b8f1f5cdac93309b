"""The pool of a user's table: its rows, and how a data draw turns them into the model's inputs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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
    """The mean ‖x‖² to scale to, or NaN to use the rows as they are."""
    for_testing: Array
    """Which rows come from a test file. They are the last ones, and are never trained on."""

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


def table_pool(
    frame: "pd.DataFrame",
    targets: Targets,
    squared_norm: float | None,
    test: "tuple[pd.DataFrame, Targets] | None" = None,
) -> TablePool:
    """Make the pool of a table, and of `test` rows that have its columns and classes.

    A numeric target is centred, since the model has no intercept. With no `squared_norm`, all
    numbers stay as they are.
    """
    parts = [(frame, targets), test] if test else [(frame, targets)]
    is_text = ~frame.columns.isin(frame.select_dtypes("number").columns)
    rows = np.vstack(
        [
            np.column_stack(
                [
                    _codes(part[name], frame[name]) if text else part[name]
                    for name, text in zip(frame, is_text, strict=True)
                ]
            ).astype(float)
            for part, _ in parts
        ]
    )
    values = np.vstack([each.values for _, each in parts])
    if squared_norm and not targets.classes:
        values = values - targets.values.mean(axis=0)
    norm, for_testing = np.asarray(squared_norm or np.nan), np.arange(len(rows)) >= len(frame)
    return TablePool(rows, Targets(values, targets.classes), is_text, norm, for_testing)


def _codes(labels: "pd.Series[Any]", training: "pd.Series[Any]") -> Array:
    """Number the labels in the order of the training file's: −1 is missing, and −2 is unknown."""
    known: Any = training.factorize(sort=True)[1]
    codes = known.get_indexer(labels)
    return np.where((codes < 0) & labels.notna(), -2, codes)
