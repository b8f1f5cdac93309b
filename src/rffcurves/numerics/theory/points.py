"""Grid points, in the unknowns that the solvers use."""

from dataclasses import dataclass, replace

import numpy as np

from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Points:
    """Pairs (N, λ) with N > 0, each with its current value of the unknowns r and t."""

    width: int
    """The number of features that a frequency gives: 2 for cos/sin, and 1 for phase features."""
    n: int
    """The number of distinct training rows."""
    n_frequencies: Array
    penalty: Array
    log_r: Array
    t: Array

    @classmethod
    def start(cls, train: Distinct, n_frequencies: Array, penalty: Array, width: int) -> "Points":
        """Restate the points for the distinct rows, with a first value of r and t."""
        zero = np.zeros(len(penalty))
        points = cls(width, len(train.X), n_frequencies, penalty / train.share, zero, zero)
        t = (points.penalty + 0.1 * (points.excess < 0)) / points.c
        return replace(points, t=t)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, at: Array | slice) -> "Points":
        arrays = (self.n_frequencies, self.penalty, self.log_r, self.t)
        return Points(self.width, self.n, *(array[at] for array in arrays))

    @property
    def c(self) -> Array:
        return self.n_frequencies / self.n

    @property
    def excess(self) -> Array:
        """The features per distinct row, less 1. It is exactly 0 at the phase transition."""
        return np.asarray((self.width * self.n_frequencies - self.n) / self.n)

    @property
    def interpolating(self) -> Array:
        """Marks the points with no penalty and enough features to fit every row. There t = 0."""
        return np.asarray((self.penalty == 0) & (self.excess >= 0))

    @property
    def a(self) -> Array:
        """The weight a = λ/t. Where both are 0, the first of the `equations` gives it."""
        exact = self.excess / (1 + np.exp(self.log_r))
        return np.asarray(np.divide(self.penalty, self.t, out=exact, where=~self.interpolating))
