"""The error that the theory predicts at every number of features N and penalty α.

It is the theory of N features with one kernel, the Gaussian, at the penalty λ = αN/n. That leaves
out the intercept, and how the random phases of `RBFSampler` weigh cosines against sines. The phases
moved the error by about 1% where we measured it, and take fifteen eigendecompositions in place of
one. Real fits of the whole model check the map before anyone sees it.

On few rows, the search's best trial owes much to a lucky draw of features. The map has no such
luck, so it settles N and α at the search's γ.
"""

from dataclasses import replace
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from rffcurves.advice.holdout import Holdout, Validation
from rffcurves.base.arrays import Array, Targets
from rffcurves.base.machine import require_memory
from rffcurves.estimators.search import MAX_COMPONENTS, Selection
from rffcurves.estimators.trials import PERFECT_FIT, Losses
from rffcurves.maps.model import Model, Samples, TestSets
from rffcurves.theory.check import BEFORE_REFUSING, FAR, measure_gaps
from rffcurves.theory.cost import Workload
from rffcurves.theory.problem import Problem
from rffcurves.theory.solve import exact_theory

ALPHAS = np.array([float(f"{alpha:.2g}") for alpha in np.logspace(-6, 4, 101)])
"""The least is large enough to invert the kernel of one or two columns, which is singular to
rounding."""
ENDLESS = 10**9
"""The last N, which stands in for infinity."""
MARGIN = 0.8
"""The size may use this share of the tolerance, since the final model trains on more rows."""
FITS = 10
"""At least this many real fits, spread over the folds, score a choice."""
HARM = 2
"""An N is to be avoided if the smallest α multiplies the error there by more than this."""


class TheoryMap(NamedTuple):
    """The fields are those of `Advice`, in the units of `UserData.targets`."""

    plane: pd.DataFrame
    predicted_mse: float
    avoid: tuple[int, int | None] | None = None


class NoMapError(Exception):
    """Says why the theory cannot be trusted with these data."""


def theory_map(
    validation: Validation, searched: Selection, largest_size: int, tolerance: float
) -> tuple[TheoryMap, Selection]:
    """Predict the error over all the folds, and choose from that. Or else raise `NoMapError`."""
    if searched.alpha < ALPHAS[0]:
        raise NoMapError(f"the best alpha is under {ALPHAS[0]:g}, where the map ends")
    holdouts, peak = validation.holdouts, validation.holdouts[0].distinct_rows
    sizes = np.union1d(_sizes(peak), [largest_size])
    by_fold = [_predict(holdout, searched.gamma, sizes, ALPHAS) for holdout in holdouts]
    mse = np.average(by_fold, axis=0, weights=[len(holdout.held) for holdout in holdouts])

    best = mse[sizes <= largest_size].min(axis=1)
    at = np.argmax(best <= validation.guessing.allowed(best.min(), MARGIN * tolerance))
    chosen = replace(searched, n_components=int(sizes[at]), alpha=float(ALPHAS[mse[at].argmin()]))
    chosen = replace(chosen, row_losses=fresh_fits(validation, chosen))
    # Errors that are as good as none have no gap.
    floor = PERFECT_FIT * validation.guessing.error
    predicted, real = float(best[at]), chosen.row_losses.mse
    if abs(predicted - real) > FAR * real + floor:
        raise NoMapError(f"at the advice it predicts {predicted / real:.2g} times their MSE")
    # The theory is at its worst at the smallest α. At the peak itself, single fits vary too much.
    beside = np.searchsorted(sizes, [peak / 2, 2 * peak])
    _check_smallest_alpha(holdouts[0], chosen.gamma, sizes[beside], by_fold[0][beside, 0], floor)

    avoid = _range_to_avoid(sizes, mse)
    largest = 5 * max(peak, chosen.n_components, *filter(None, avoid or ()))
    points = pd.MultiIndex.from_product([sizes, ALPHAS], names=["n_components", "alpha"])
    plane = pd.DataFrame({"predicted_mse": mse.ravel()}, points).reset_index()
    return TheoryMap(plane[plane["n_components"] <= largest], predicted, avoid), chosen


def fresh_fits(validation: Validation, chosen: Selection) -> Losses:
    """Return each row's mean errors with `random_state` 1, 2, 3, ... in turn."""
    holdouts, seeds = validation.holdouts, count(1)
    settings = chosen.n_components, chosen.alpha, chosen.gamma
    # Very many features are slow to fit and vary little.
    rounds = 1 if chosen.n_components > MAX_COMPONENTS else ceil(FITS / len(holdouts))
    fits = [[each.real_fit(*settings, next(seeds)) for each in holdouts] for _ in range(rounds)]
    return Losses.mean([Losses.join(folds) for folds in fits])


def _sizes(peak: int) -> Array:
    """Return N in steps of 12%, with finer steps around the peak of double descent."""
    gaps = np.geomspace(0.002, 0.7, 20)
    wanted = np.r_[np.geomspace(1, ENDLESS, 181), peak * np.exp([*-gaps, 0, *gaps])]
    return np.asarray(np.maximum(wanted.round(), 1).astype(int))


def _predict(holdout: Holdout, gamma: float, sizes: Array, alphas: Array) -> Array:
    """Return the validation MSE, with a row for each N and a column for each α."""
    (n, columns), held = holdout.X.shape, holdout.held
    N = np.repeat(sizes, len(alphas)).astype(float)
    work = Workload(n, len(held), columns, len(N), outputs=held.outputs, parts=1)
    require_memory(2 * work.theory_bytes(), "This advice")
    test = TestSets(holdout.X_held, Targets(held.values - holdout.offset))
    samples = Samples(holdout.X, (Targets(holdout.Y),), test)
    problem = Problem(samples, Model(kernel=Model(gamma).map.between))
    predicted = exact_theory(problem, N, np.tile(alphas, len(sizes)) * N / n)
    return predicted["test_mse"].reshape(len(sizes), len(alphas))


def _check_smallest_alpha(
    holdout: Holdout, gamma: float, sizes: Array, predicted: Array, floor: float
) -> None:
    seeds = count()

    def real_fits() -> Array:
        fits = [holdout.real_fit(size, ALPHAS[0], gamma, next(seeds)) for size in sizes]
        return np.array([floor + fit.mse for fit in fits])

    gaps = measure_gaps(floor + predicted, real_fits, BEFORE_REFUSING)
    if gaps.is_far_off:
        ratio = (gaps.predicted / gaps.real)[gaps.worst]
        raise NoMapError(f"at alpha={ALPHAS[0]:g} it predicts {ratio:.2g} times their MSE")


def _range_to_avoid(sizes: Array, mse: Array) -> tuple[int, int | None] | None:
    """Return the first and last N at which the smallest α does harm, or None if it does none.

    The range starts where that α first errs `HARM` times as much as the best α. Noisy targets
    suffer from a small α at every large N, so the same rule might never end the range. It
    therefore ends with the peak of double descent, where the error is back within `HARM` times
    that of endless features at the same α. If there is no such peak, it ends where the harm
    ends, and the last N is None if that never happens. Both ends are rounded outward.
    """
    errors, best = mse[:, 0], np.maximum(mse.min(axis=1), np.finfo(float).eps ** 2)
    for reference in (np.maximum(best, errors[-1]), best):
        harm = errors / reference
        if harm.max() > HARM:
            worst = sizes[harm.argmax()]
            below = sizes[(sizes < worst) & (errors <= HARM * best)]
            above = sizes[(sizes > worst) & (harm <= HARM)]
            return int(below.max(initial=0)) + 1, int(above[0]) - 1 if len(above) else None
    return None
