"""Grid points, in the unknowns that the solvers use."""

from dataclasses import dataclass, replace

import numpy as np

from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Points:
    """Grid points with N > 0, and where each of them stands in the solver's search."""

    width: int
    """Features a frequency: 2 for cos/sin, 1 for phase."""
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
        """width · c − 1, exactly 0 at the phase transition."""
        return np.asarray((self.width * self.n_frequencies - self.n) / self.n)

    @property
    def interpolating(self) -> Array:
        """Where the fit is exact, so that t = 0."""
        return np.asarray((self.penalty == 0) & (self.excess >= 0))

    @property
    def a(self) -> Array:
        exact = self.excess / (1 + np.exp(self.log_r))
        return np.asarray(np.divide(self.penalty, self.t, out=exact, where=~self.interpolating))
