"""Targets and their scoring, and the small tools on arrays that all methods share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

from rffcurves.base.errors import InputError

Array = NDArray[Any]
Rows = Any
"""Rows × columns: an array, or a sparse matrix in CSR form."""
CACHED = 2**15
"""A block of this many numbers stays in the processor's cache through several steps."""
PANEL_WIDTH, PANEL_NODES = 2.0, 14
"""A function that is analytic within π of the real axis is interpolated to about ten digits by
this many Chebyshev points, on a panel of that width."""


@dataclass(frozen=True, eq=False)
class Targets:
    """Two classes are one column of −1 and +1, and more are one-hot columns. Files and arrays both
    come through `from_labels`, so the same labels always get the same code."""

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

    def squared(self, outputs: Array) -> Array:
        """Score each row of outputs of shape (..., rows, outputs), summing over the outputs."""
        residual = outputs - self.values
        return np.asarray(np.einsum("...j,...j->...", residual, residual))

    def wrong(self, outputs: Array) -> Array:
        """Return 1 for each row whose largest output is not that of its class, and else 0.

        If k outputs tie for the largest and one of them is right, the row counts as 1/k right.
        """
        if self.outputs == 1:
            return np.asarray((1 - np.sign(outputs) * self.values)[..., 0] / 2)
        largest = outputs == outputs.max(axis=-1, keepdims=True)
        right = largest[..., np.arange(len(self)), self.class_index]
        return np.asarray(1 - right / largest.sum(axis=-1))

    def mse(self, outputs: Array) -> Array:
        return np.asarray(self.squared(outputs).mean(axis=-1))

    def error_rate(self, outputs: Array) -> Array:
        return np.asarray(self.wrong(outputs).mean(axis=-1))


def class_order(labels: Sequence[Any]) -> tuple[Any, ...]:
    """Return the distinct labels: numbers by value, then text by alphabet, whatever its case."""

    def rank(label: Any) -> tuple[int, float, str, str]:
        if isinstance(label, int | float):
            return 0, label, "", ""
        return 1, 0, " ".join(str(label).split()).casefold(), str(label)

    return tuple(sorted(set(labels), key=rank))


def chunks(count: int, size: int) -> Iterator[slice]:
    """Yield slices that cover `count` items, `size` at a time."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def pooled_sem(values: Array, draws: ArrayLike) -> Array:
    """Return the standard error of the mean over runs, which are the first axis of `values`.

    `draws` numbers the data draw of each run. The theory is computed on the same draws, so the
    spread between them moves both alike, and only that between runs of one draw is counted. If each
    draw has just one run, the spread between draws has to stand in for it. A single run gives NaN.
    """
    runs, draws = len(values), np.asarray(draws)
    if runs == 1:
        return np.full(values.shape[1:], np.nan)
    groups = [values[draws == draw] for draw in np.unique(draws)]
    groups = groups if len(groups) < runs else [values]
    squares = sum(len(group) * group.var(axis=0) for group in groups)
    return np.asarray(np.sqrt(squares / (runs - len(groups)) / runs))


class Entries(NamedTuple):
    """The mean and the variance of all entries of weighted rows, found without a copy of them."""

    weight: float
    mean: float
    variance: float
    columns: int

    @classmethod
    def of(cls, X: Any, weights: Array | None = None) -> "Entries":
        n, columns = X.shape
        weights = np.ones(n) if weights is None else weights
        parts, count = list(chunks(n, 2**20 * n // max(X.size, 1))), weights.sum() * columns
        mean = sum(weights[at] @ _row_sums(X[at].astype(float)) for at in parts) / count
        squares = sum(weights[at] @ row_squares(X[at].astype(float), mean) for at in parts)
        return cls(float(weights.sum()), float(mean), float(squares / count), columns)

    def merged(self, other: "Entries") -> "Entries":
        share, gap = other.weight / (self.weight + other.weight), other.mean - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * other.variance
        return Entries(self.weight + other.weight, self.mean + share * gap, variance, self.columns)

    @property
    def gamma(self) -> float:
        """scikit-learn's gamma="scale", with a weight of 2 counting a row twice."""
        if not self.columns * self.variance > 1e-60:
            raise InputError('gamma="scale" needs rows that vary. Give gamma as a number.')
        return 1 / (self.columns * self.variance)


def row_squares(X: Any, centre: float = 0) -> Array:
    """Return each row's sum of squares about `centre`. `X` is overwritten."""
    if isinstance(X, np.ndarray):
        X -= centre
        return np.asarray(np.einsum("ij,ij->i", X, X))
    X.data = (X.data - centre) ** 2
    return np.asarray(_row_sums(X) + (X.shape[1] - np.diff(X.indptr)) * centre**2)


def _row_sums(X: Any) -> Array:
    return np.asarray(X.sum(axis=1)).ravel()


class Interpolation:
    """The polynomial through a function's values at `nodes`, which lie between about −1 and 1."""

    def __init__(self, nodes: Array):
        self.nodes = nodes
        self._fit = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))

    @classmethod
    def on_panel(cls, count: int = PANEL_NODES) -> "Interpolation":
        """Take `count` Chebyshev points as the nodes."""
        return cls(chebyshev.chebpts1(count))

    def weights(self, at: Array | float) -> Array:
        """Return the weights of the nodes' values, with a row for each point of `at`."""
        return np.asarray(chebyshev.chebvander(at, len(self.nodes) - 1) @ self._fit)
