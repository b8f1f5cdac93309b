"""The arrays that go into a computation, and the errors that come out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rffcurves.core.schema.model import Model
from rffcurves.core.targets import Array as Array
from rffcurves.core.targets import Targets
from rffcurves.numerics.variance import Entries

Columns = dict[str, Array]
"""Results by name, such as "test_mse". Each is an array over the grid."""


@dataclass(frozen=True)
class TestSets:
    """Test sets that share their targets: the rows `X + scale * noise`, for each of `scales`."""

    X: Array
    targets: Targets
    noise: Array | None = None
    scales: tuple[float, ...] = (0.0,)

    def at(self, scale: float) -> Array:
        return self.X if self.noise is None else self.X + scale * self.noise

    def rows(self) -> Iterator[Array]:
        return map(self.at, self.scales)


@dataclass(frozen=True)
class Samples:
    """The training rows `X` with their targets, and any test sets.

    There is a copy of the training targets for each level of label noise, and a test set for each
    level of input noise. These are the first two axes of a grid, and so of every result.
    """

    X: Array
    targets: tuple[Targets, ...]
    """The copies of the training targets."""
    test: TestSets | None = None

    @property
    def Y(self) -> Array:
        """The training targets, as rows × copies × outputs."""
        return np.stack([copy.values for copy in self.targets], axis=1)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of copies of the targets, and of test sets."""
        return len(self.targets), len(self.test.scales) if self.test else 1

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The numbers of training rows, test rows, columns and outputs."""
        n_test = len(self.test.X) if self.test else 0
        return len(self.X), n_test, self.X.shape[1], self.targets[0].outputs

    def resolve(self, model: Model) -> Model:
        return resolved(model, self.X)


def resolved(model: Model, X: Any, weights: Array | None = None) -> Model:
    """Return the model with a number for gamma="scale", from weighted rows that may be sparse."""
    return replace(model, gamma=Entries.of(X, weights).gamma) if model.gamma == "scale" else model


def scale_gamma(X: Array) -> float:
    """Return scikit-learn's gamma="scale": 1 / (columns × the variance of all entries)."""
    return Entries.of(X).gamma


def with_gap(columns: Columns, shares: Array) -> Columns:
    """Add these shares of the test MSE, if there is one, to its uncertainty in quadrature."""
    if "test_mse" not in columns:
        return columns
    gap = shares * np.where(shares > 0, columns["test_mse"], 0)
    return columns | {"test_mse_uncertainty": np.hypot(columns.get("test_mse_uncertainty", 0), gap)}


def take(columns: Columns, points: Array) -> Columns:
    """Pick from each column along its last axis, which runs over grid points."""
    return {name: values[..., points] for name, values in columns.items()}


def join(parts: list[Columns]) -> Columns:
    """Concatenate columns along their last axis, which runs over grid points."""
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}


def stack(parts: list[Columns]) -> Columns:
    """Stack columns along a new first axis."""
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}
