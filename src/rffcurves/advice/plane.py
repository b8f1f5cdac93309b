"""The predicted error over (N, α), and reading from it the N to use and the N to avoid.

In scikit-learn's terms N is `n_components` and α is `alpha`. That is the theory of phase features
at λ = αN/(2n).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rffcurves.advice.split import Split
from rffcurves.core.model import Model
from rffcurves.core.targets import Targets
from rffcurves.numerics.samples import Array, Samples, TestSets
from rffcurves.numerics.theory.solve import theory

PRECISION = 1e-3
"""Far finer than the theory's own accuracy. Finer still would send the nearly singular kernels of
low-dimensional data to the slow direct solver."""
FIT_VALUES = 2**26
"""The most numbers, features and frequencies together, that one real fit holds: about 0.5 GB."""
ENDLESS = 10**9
"""The plane's last N, which stands in for infinity."""
HARM = 2
"""An N is to be avoided where it multiplies the error by this."""


class Choice(NamedTuple):
    n_components: int
    alpha: float
    mse: float


@dataclass(frozen=True)
class Plane:
    sizes: Array
    alphas: Array
    mse: Array
    """A row for each N, and a column for each α."""

    @property
    def best_mse(self) -> Array:
        return np.asarray(self.mse.min(axis=1))

    def first_within(self, goal: float) -> int | None:
        """Return the first N whose best error is at most `goal`."""
        reached = self.sizes[self.best_mse <= goal]
        return int(reached[0]) if len(reached) else None

    def best_at(self, size: int) -> Choice:
        errors = self.mse[np.searchsorted(self.sizes, size)]
        return Choice(size, float(self.alphas[errors.argmin()]), float(errors.min()))

    def range_to_avoid(self) -> tuple[int, int | None] | None:
        """Return the N, rounded outward, at which the smallest α does harm. It may have no end.

        The range starts where that α does harm beside the best one. It ends with the peak, which
        is judged against endless features too, since noisy targets suffer at any large N. Without
        such a peak it ends where the harm does, if ever.
        """
        errors, best = self.mse[:, 0], np.maximum(self.best_mse, np.finfo(float).eps ** 2)
        for reference in (np.maximum(best, errors[-1]), best):
            harm = errors / reference
            if harm.max() > HARM:
                worst = self.sizes[harm.argmax()]
                below = self.sizes[(self.sizes < worst) & (errors <= HARM * best)]
                above = self.sizes[(self.sizes > worst) & (harm <= HARM)]
                return int(below.max(initial=0)) + 1, int(above[0]) - 1 if len(above) else None
        return None

    def table(self, largest: int) -> pd.DataFrame:
        """Return a row for each point up to N = `largest`."""
        sizes, alphas = np.meshgrid(self.sizes, self.alphas, indexing="ij")
        columns = {"n_components": sizes, "alpha": alphas, "predicted_mse": self.mse}
        return pd.DataFrame({name: values[sizes <= largest] for name, values in columns.items()})


def predict_plane(split: Split, gamma: float, sizes: Array, alphas: Array) -> Plane:
    """One call costs several eigendecompositions, however few its points."""
    N = np.repeat(sizes, len(alphas)).astype(float)
    penalty = np.tile(alphas, len(sizes)) * N / (2 * len(split.X))
    test = TestSets(split.X_held, Targets(split.Y_held))
    samples = Samples(split.X, (Targets(split.Y),), test)
    model = Model(gamma, features="phase")
    # On few distinct rows the direct solver has fewer flops, but Python's cost at every point.
    columns = theory(samples, N, penalty, model, solver="interpolated", tolerance=PRECISION)
    return Plane(sizes, alphas, columns["test_mse"].reshape(len(sizes), len(alphas)))


def largest_size(split: Split) -> int:
    """The largest N that is advised, so that the advice can always be run and checked."""
    return max(FIT_VALUES // (split.rows + split.X.shape[1]), 100)


def coarse_sizes(split: Split) -> Array:
    """Steps of 12% up to `ENDLESS`, and finer ones around the peak."""
    gaps = np.geomspace(0.002, 0.7, 20)
    around_peak = split.distinct_rows * np.exp([*-gaps, 0, *gaps])
    sizes = [*np.geomspace(1, ENDLESS, 181), *around_peak, largest_size(split)]
    return np.unique(np.maximum(np.round(sizes), 1).astype(int))


def choose(split: Split, gamma: float, plane: Plane, goal: float) -> Choice:
    """Return the smallest N that reaches `goal`, or else the largest that is advised."""
    size = min(plane.first_within(goal) or ENDLESS, largest_size(split))
    at = int(np.searchsorted(plane.sizes, size))
    if at and plane.best_mse[at] <= goal and size - plane.sizes[at - 1] > 1:
        # The best α in between lies by the best α of the two ends.
        best = plane.mse[at - 1 : at + 1].argmin(axis=1)
        near = plane.alphas[max(best.min() - 2, 0) : best.max() + 3]
        fine = predict_plane(split, gamma, np.arange(plane.sizes[at - 1] + 1, size), near)
        if smaller := fine.first_within(goal):
            return fine.best_at(smaller)
    return plane.best_at(size)
