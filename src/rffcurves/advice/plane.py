"""The predicted error at every number of features N and penalty α, which we call the plane.

The N to use and the N to avoid are read from it. `RBFSampler` + `Ridge` on n rows is the theory's
model with phase features, at the penalty λ = αN/(2n).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rffcurves.advice.holdout import Holdout
from rffcurves.core.model import Model
from rffcurves.core.targets import Targets
from rffcurves.numerics.samples import Array, Samples, TestSets
from rffcurves.numerics.theory.solve import theory

PRECISION = 1e-3
"""The relative error to which the theory's equations are solved. It is far under the gap between
the theory and real fits. A smaller one would send data with few columns, whose kernels are nearly
singular, to the slow direct solver."""
FIT_VALUES = 2**26
"""The features and the frequencies of one real fit may hold this many numbers, or 0.5 GB."""
ENDLESS = 10**9
"""The plane's last N, which stands in for infinity."""
HARM = 2
"""An N is to be avoided if the smallest α multiplies the error there by more than this."""


class Setting(NamedTuple):
    """A number of features and a penalty, with their validation error."""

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
        """The error at the best α, for each N."""
        return np.asarray(self.mse.min(axis=1))

    def first_within(self, goal: float) -> int | None:
        """Return the first N whose best error is at most `goal`."""
        reached = self.sizes[self.best_mse <= goal]
        return int(reached[0]) if len(reached) else None

    def best_at(self, size: int) -> Setting:
        errors = self.mse[np.searchsorted(self.sizes, size)]
        return Setting(size, float(self.alphas[errors.argmin()]), float(errors.min()))

    def range_to_avoid(self) -> tuple[int, int | None] | None:
        """Return the first and last N at which the smallest α does harm, or None if it does none.

        The range starts where that α first errs `HARM` times as much as the best α. Noisy targets
        suffer from a small α at every large N, so the same rule might never end the range. It
        therefore ends with the peak of double descent, where the error is back within `HARM` times
        that of endless features at the same α. If there is no such peak, it ends where the harm
        ends, and the last N is None if that never happens. Both ends are rounded outward.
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


def predict_plane(holdout: Holdout, gamma: float, sizes: Array, alphas: Array) -> Plane:
    """Predict the validation error at each N in `sizes` and each of `alphas`.

    A call costs several eigendecompositions however few its points are, so ask for many at once.
    """
    N = np.repeat(sizes, len(alphas)).astype(float)
    penalty = np.tile(alphas, len(sizes)) * N / (2 * len(holdout.X))
    test = TestSets(holdout.X_held, Targets(holdout.Y_held))
    samples = Samples(holdout.X, (Targets(holdout.Y),), test)
    model = Model(gamma, features="phase")
    # On few distinct rows, a count of operations would choose the direct solver. But that solver
    # loops over the points in Python, which is slower for so many.
    columns = theory(samples, N, penalty, model, solver="interpolated", tolerance=PRECISION)
    return Plane(sizes, alphas, columns["test_mse"].reshape(len(sizes), len(alphas)))


def largest_size(holdout: Holdout) -> int:
    """Return the largest N that may be advised, so that the advice can always be checked."""
    return max(FIT_VALUES // (holdout.rows + holdout.X.shape[1]), 100)


def coarse_sizes(holdout: Holdout) -> Array:
    """Return values of N in steps of 12% up to `ENDLESS`, with finer steps around the peak."""
    gaps = np.geomspace(0.002, 0.7, 20)
    around_peak = holdout.distinct_rows * np.exp([*-gaps, 0, *gaps])
    sizes = [*np.geomspace(1, ENDLESS, 181), *around_peak, largest_size(holdout)]
    return np.unique(np.maximum(np.round(sizes), 1).astype(int))


def choose(holdout: Holdout, gamma: float, plane: Plane, goal: float) -> Setting:
    """Return the smallest N whose error reaches `goal`, or else the largest that may be advised.

    The plane has only some values of N. So every whole N between the last one that fails and the
    first one that succeeds is predicted too.
    """
    size = min(plane.first_within(goal) or ENDLESS, largest_size(holdout))
    at = int(np.searchsorted(plane.sizes, size))
    if at and plane.best_mse[at] <= goal and size - plane.sizes[at - 1] > 1:
        # For the sizes in between, only the α near the best α of the two ends need trying.
        best = plane.mse[at - 1 : at + 1].argmin(axis=1)
        near = plane.alphas[max(best.min() - 2, 0) : best.max() + 3]
        fine = predict_plane(holdout, gamma, np.arange(plane.sizes[at - 1] + 1, size), near)
        if smaller := fine.first_within(goal):
            return fine.best_at(smaller)
    return plane.best_at(size)
