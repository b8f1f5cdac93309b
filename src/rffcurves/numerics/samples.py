"""The arrays that go into a computation, and the errors that come out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from rffcurves.core.errors import InputError, require_bytes
from rffcurves.core.model import Model
from rffcurves.core.targets import Array as Array
from rffcurves.core.targets import Targets
from rffcurves.numerics.variance import entry_variance

Columns = dict[str, Array]
"""Results by name, such as "test_mse". Each is an array over the grid."""
Progress = Callable[[float], object]
"""Called with each share of the work as it is finished. The shares add up to 1."""


def silent(share: float) -> None:
    """The `Progress` that shows nothing."""


def portion(progress: Progress, size: float) -> Progress:
    """Return the `Progress` of a part of the work, which is a share `size` of the whole."""
    return lambda share: progress(size * share)


@dataclass(frozen=True)
class Budget:
    """What the caller allows a computation, which never asks the machine itself."""

    memory: float = inf
    """The bytes that it may allocate."""
    progress: Progress = silent
    threads: int = 1
    """The threads that it may start, in place of those of the BLAS."""

    def require(self, needed: float, what: str, cure: str = "") -> None:
        require_bytes(needed, self.memory, what, cure)

    def reserve(self, needed: float, what: str, cure: str = "") -> "Budget":
        """Refuse as `require` does, or else return the budget that is left beside those bytes."""
        self.require(needed, what, cure)
        return replace(self, memory=self.memory - needed)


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

    def products(self, other: Array) -> Iterator[Array]:
        """Yield `rows @ other.T` for each test set, from two products in all."""
        clean = self.X @ other.T
        if self.noise is None:
            yield clean
            return
        noisy = self.noise @ other.T
        for scale in self.scales:
            yield clean + scale * noisy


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

    def resolve(self, model: Model) -> Model:
        """Return the model with a number for gamma="scale"."""
        return replace(model, gamma=scale_gamma(self.X)) if model.gamma == "scale" else model


def scale_gamma(X: Array) -> float:
    """Return scikit-learn's gamma="scale": 1 / (columns × the variance of all entries)."""
    spread = int(X.shape[1]) * entry_variance(X)
    if not spread > 1e-60:
        raise InputError('gamma="scale" needs rows that vary. Give gamma as a number.')
    return 1 / spread


def chunks(count: int, size: int) -> Iterator[slice]:
    """Yield slices that cover `count` items, `size` at a time."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def take(columns: Columns, points: Array) -> Columns:
    """Pick from each column along its last axis, which runs over grid points."""
    return {name: values[..., points] for name, values in columns.items()}


def join(parts: list[Columns]) -> Columns:
    """Concatenate columns along their last axis, which runs over grid points."""
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}


def stack(parts: list[Columns]) -> Columns:
    """Stack columns along a new first axis."""
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}
