"""Targets: a matrix with a column for each output, its classes if it has any, and its scoring.

Two classes are one column of −1 and +1. More classes are one-hot columns. Files and arrays both
come through `Targets.from_labels`, so the same labels always get the same code.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Targets:
    values: Array
    """Rows × outputs."""
    classes: tuple[Any, ...] = ()
    """The labels of −1 and +1, or of each column. A regression has none."""

    @classmethod
    def from_numbers(cls, y: Array) -> "Targets":
        """Take numbers as they are. They have classes if they are all ±1, or one-hot rows."""
        values = y.reshape(len(y), -1)
        if values.shape[1] == 1:
            return cls(values, (-1, 1) if np.all(np.abs(values) == 1) else ())
        hot = values == 1
        is_one_hot = np.all(hot.sum(axis=1) == 1) and set(np.unique(values[~hot])) in ({0}, {-1})
        return cls(values, tuple(range(values.shape[1])) if is_one_hot else ())

    @classmethod
    def from_labels(cls, labels: Sequence[Any] | Array, classes: Sequence[Any] = ()) -> "Targets":
        """Code labels in the order of `classes`. By default that is `class_order(labels)`."""
        labels = labels.tolist() if isinstance(labels, np.ndarray) else labels
        classes = tuple(classes) or class_order(labels)
        if len(classes) < 2:
            raise InputError(
                f"The target is {classes[0]!r} in every row. Add rows of a second class."
            )
        position = {label: at for at, label in enumerate(classes)}
        index = np.array([position[label] for label in labels], dtype=int)
        if len(classes) == 2:
            return cls(2.0 * index[:, None] - 1, classes)
        return cls((index[:, None] == np.arange(len(classes))).astype(float), classes)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Targets":
        return replace(self, values=self.values[rows])

    @property
    def outputs(self) -> int:
        return int(self.values.shape[1])

    @property
    def class_index(self) -> Array:
        """The position in `classes` of each row's label."""
        if self.outputs == 1:
            return (self.values[:, 0] > 0).astype(int)
        return np.asarray(self.values.argmax(axis=1))

    def mse(self, outputs: Array) -> Array:
        """Score outputs of shape (..., rows, outputs). Errors are summed over the outputs."""
        residual = outputs - self.values
        return np.asarray(np.einsum("...ij,...ij->...", residual, residual) / len(self))

    def error_rate(self, outputs: Array) -> Array:
        """Return the share of rows whose largest output is not that of their class.

        If k outputs tie for the largest and one of them is right, the row counts as 1/k right.
        """
        if self.outputs == 1:
            return np.asarray(np.mean(1 - np.sign(outputs) * self.values, axis=(-2, -1)) / 2)
        largest = outputs == outputs.max(axis=-1, keepdims=True)
        right = largest[..., np.arange(len(self)), self.class_index] / largest.sum(axis=-1)
        return np.asarray(1 - right.mean(axis=-1))


def class_order(labels: Sequence[Any]) -> tuple[Any, ...]:
    """Return the distinct labels: numbers by value, then text by alphabet, whatever its case."""

    def rank(label: Any) -> tuple[int, float, str, str]:
        if isinstance(label, int | float):
            return 0, label, "", ""
        return 1, 0, " ".join(str(label).split()).casefold(), str(label)

    return tuple(sorted(set(labels), key=rank))
