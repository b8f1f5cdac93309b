"""Grid points, in the unknowns that the solvers use."""

from dataclasses import dataclass, replace

import numpy as np

from rffcurves.core.maps import FeatureMap
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Points:
    """Pairs (N, λ) with N > 0, each with its current value of the unknowns r and t."""

    map: FeatureMap
    n: int
    """The number of distinct training rows, or the rank of a kernel that is singular by right."""
    n_frequencies: Array
    penalty: Array
    log_r: Array
    """With one kernel it stays 0, so that all points share one node."""
    t: Array

    @classmethod
    def start(
        cls, train: Distinct, n_frequencies: Array, penalty: Array, features: FeatureMap
    ) -> "Points":
        """Restate the points for the distinct rows, with a first value of r and t."""
        zero = np.zeros(len(penalty))
        points = cls(features, len(train.Y), n_frequencies, penalty / train.share, zero, zero)
        t = (points.penalty + 0.1 * (points.excess < 0)) / points.c
        return replace(points, t=t)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, at: Array | slice) -> "Points":
        arrays = (self.n_frequencies, self.penalty, self.log_r, self.t)
        return Points(self.map, self.n, *(array[at] for array in arrays))

    @property
    def per_frequency(self) -> int:
        return self.map.per_frequency

    @property
    def r(self) -> Array:
        """The weight of K_sin. One kernel is K_cos alone, so its r is 0."""
        return np.exp(self.log_r) if self.map.parts == 2 else np.zeros(len(self))

    @property
    def c(self) -> Array:
        return self.n_frequencies / self.n

    @property
    def excess(self) -> Array:
        """The features per distinct row, less 1. It is exactly 0 at the phase transition."""
        return np.asarray((self.per_frequency * self.n_frequencies - self.n) / self.n)

    @property
    def interpolating(self) -> Array:
        """Marks the points with no penalty and enough features to fit every row. There t = 0."""
        return np.asarray((self.penalty == 0) & (self.excess >= 0))

    @property
    def a(self) -> Array:
        """The weight a = λ/t. Where both are 0, the first of the `equations` gives it."""
        exact = self.excess / (1 + self.r)
        return np.asarray(np.divide(self.penalty, self.t, out=exact, where=~self.interpolating))
