"""What every feature map says: how to draw, how to activate, and what its kernel is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.base.arrays import CACHED, Array, chunks

Function = Callable[[Array], Any]
"""An activation, which acts on each entry of an array."""
KernelFunction = Callable[[Array, Array], Any]
"""k(A, B), with a row for each row of A and a column for each row of B."""


@dataclass(frozen=True)
class KernelRows:
    """Rows `X`, with what a kernel needs of each. Every field has the rows on its first axis."""

    X: Array
    diagonal: Array
    """k(x, x)."""
    mean: Array
    """The mean of a feature, or else 0. `FeatureMap.covariance` leaves out its products."""

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, at: slice) -> Self:
        return replace(self, **{name: values[at] for name, values in vars(self).items()})


class FeatureMap(ABC):
    """Random features of a row x, made from the projections wᵀx on N random frequencies w."""

    name: ClassVar[str]
    formula: ClassVar[str]
    """The features of z = wᵀx, for the docs."""
    per_frequency: ClassVar[int] = 1
    """How many features each frequency gives."""
    parts: ClassVar[int] = 1
    """How many kernels the theory weighs separately. Fourier features have two: K_cos and K_sin."""
    scale: ClassVar[float] = 1.0
    """The mean of the Gram matrix ΣΣᵀ is N times this, times the kernel."""
    bound: ClassVar[float] = inf
    """No feature is larger than this."""
    entry_error = 0.0
    """How far any entry of the kernel so far may be off, beyond rounding. See `Series`."""

    def __init__(self, gamma: float = 0.5, kernel: str = "gaussian"):
        self.gamma, self.kernel_name = gamma, kernel

    def draw(self, rng: np.random.Generator, count: int, columns: int) -> Array:
        """Return the next `count` frequencies, one in each row."""
        return rng.normal(scale=np.sqrt(2 * self.gamma), size=(count, columns))

    def draw_phases(self, rng: np.random.Generator, count: int) -> Array | None:
        """Return what is added to each projection, if anything."""
        return None

    @abstractmethod
    def activate(self, projections: Array) -> Array:
        """Return the features of rows × frequencies `projections`, which may be overwritten."""

    @abstractmethod
    def prepare(self, X: Array, dtype: DTypeLike = np.float64) -> KernelRows:
        """Do the work that the kernel needs once for each row. `dtype` is that of its blocks."""

    @abstractmethod
    def covariance(self, a: Any, b: Any) -> Array:
        """Return the kernel between prepared rows, less the products of their `mean`.

        Those products can be most of the kernel, and in float32 their rounding would swamp the
        rest. A map that has no fast way in float32 may return float64.
        """

    def kernel(self, a: KernelRows, b: KernelRows) -> Array:
        """Return a new matrix of the kernel between prepared rows, of shape (len(a), len(b))."""
        K = self.covariance(a, b)
        if a.mean.any():
            for part in chunks(len(a), CACHED // len(b)):
                K[part] += a.mean[part, None] * b.mean
        return K

    def own_parts(self, X: Array) -> tuple[Array, Array]:
        """Return k(x, x) for each row, as the theory's two `parts`. With one, the second is 0."""
        return self.prepare(X).diagonal, np.zeros(len(X))

    def between(self, A: Array, B: Array) -> Array:
        """Return the kernel between the rows of `A` and those of `B`, in float64."""
        from rffcurves.base.linalg import safe_threads  # The planner does without SciPy.

        a = self.prepare(A)
        with safe_threads(min(len(A), len(B))):
            return self.kernel(a, a if B is A else self.prepare(B))

    def features(self, X: Array, rng: np.random.Generator, count: int) -> Array:
        """Return the features of the rows `X` on `count` fresh frequencies."""
        W, phases = self.draw(rng, count, X.shape[1]), self.draw_phases(rng, count)
        return self.activate(X @ W.T + (0 if phases is None else phases))


def squared_norms(X: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", X, X))
