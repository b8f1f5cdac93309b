"""The predicted error at every number of features N and penalty α, which we call the plane.

The N to use and the N to avoid are read from it. It comes from the theory of N features with one
kernel, the Gaussian, at the penalty λ = αN/n. That leaves out how the random phases of `RBFSampler`
weigh cosines against sines, which moved the error at the advised size by about 1% where we measured
it, and which takes fifteen eigendecompositions in place of one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rffcurves.advice.holdout import Holdout, Validation
from rffcurves.core.schema.model import Model
from rffcurves.core.targets import Targets
from rffcurves.numerics.samples import Array, Samples, TestSets
from rffcurves.numerics.theory.solve import theory

FIT_VALUES = 2**26
"""The features and the frequencies of one real fit may hold this many numbers, or 0.5 GB."""
ENDLESS = 10**9
"""The plane's last N, which stands in for infinity."""
HARM = 2
"""An N is to be avoided if the smallest α multiplies the error there by more than this."""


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

    def best_at(self, size: int) -> tuple[float, float]:
        """Return the best α at this N, and its error."""
        errors = self.mse[np.searchsorted(self.sizes, size)]
        return float(self.alphas[errors.argmin()]), float(errors.min())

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


def predict_plane(validation: Validation, gamma: float, alphas: Array) -> Plane:
    """Predict the error over all folds, at N in steps of 12%, with finer steps around the peak."""
    gaps = np.geomspace(0.002, 0.7, 20)
    around_peak = validation.holdouts[0].distinct_rows * np.exp([*-gaps, 0, *gaps])
    wanted = [*np.geomspace(1, ENDLESS, 181), *around_peak, largest_size(validation)]
    sizes = np.unique(np.maximum(np.round(wanted), 1).astype(int))
    errors = [_errors(holdout, gamma, sizes, alphas) for holdout in validation.holdouts]
    rows = [len(holdout.held) for holdout in validation.holdouts]
    return Plane(sizes, alphas, np.average(errors, axis=0, weights=rows))


def largest_size(validation: Validation) -> int:
    """Return the largest N that may be advised, so that the advice can always be checked."""
    return max(FIT_VALUES // sum(validation.X.shape), 100)


def _errors(holdout: Holdout, gamma: float, sizes: Array, alphas: Array) -> Array:
    N = np.repeat(sizes, len(alphas)).astype(float)
    penalty = np.tile(alphas, len(sizes)) * N / len(holdout.X)
    test = TestSets(holdout.X_held, Targets(holdout.held.values - holdout.offset))
    samples = Samples(holdout.X, (Targets(holdout.Y),), test)
    columns = theory(samples, N, penalty, Model(kernel=Model(gamma).map.between))
    return columns["test_mse"].reshape(len(sizes), len(alphas))
