"""The search for the number of features, the bandwidth and the penalty.

A fit costs as the square of its features, and the best bandwidth moves slowly, mostly upwards, as
they grow. So the search tries many bandwidths at a small size, and then doubles the size and tries
only the neighbours of the best. It stops when a doubling no longer pays. Wherever the best value
is the last that was tried, it tries the next one too.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rffcurves.core.costs.simulation import gram_bytes
from rffcurves.core.targets import Targets
from rffcurves.numerics.budget import Budget
from rffcurves.numerics.features import Rows
from rffcurves.selection.bandwidths import CHEAP_SIZE, Climb, typical_gamma
from rffcurves.selection.folds import Fold
from rffcurves.selection.losses import Losses
from rffcurves.selection.sampler import Examples, SamplerFit
from rffcurves.selection.trials import Trial, Validator, alpha_at

MAX_COMPONENTS, SEARCH_TOLERANCE = 4096, 0.01
SMALLEST_SIZE = 128
FINAL_SHARE = 0.1
"""About this share of the work goes into the fit on all the rows."""


@dataclass(frozen=True)
class Selection:
    """What the search chose, in the units of `RBFSampler` and `Ridge`."""

    n_components: int
    gamma: float
    alpha: float
    row_losses: Losses
    """The choice's errors on the validation rows, fold after fold."""
    path: pd.DataFrame
    """A row for each (gamma, n_components, alpha) that was tried, with its `validation_mse` and,
    for classes, `validation_error_rate`."""
    last_gain: float
    """The share by which the last doubling of the features lowered the validation MSE."""
    is_still_falling: bool
    """Whether the search ended at `max_components` while it gained more than `tolerance`."""
    model: SamplerFit
    """The choice, fitted on all the rows."""


def search(
    data: Examples,
    folds: list[Fold],
    *,
    max_components: int = MAX_COMPONENTS,
    gamma: float | None = None,
    tolerance: float = SEARCH_TOLERANCE,
    seed: int,
    budget: Budget,
) -> Selection:
    """Choose the fewest features whose validation MSE is within `tolerance` of the best found.

    `gamma` fixes the bandwidth. `seed` is the `random_state` of `RBFSampler`. `budget.progress`
    gets shares of the work that add up to 1.
    """
    X, targets, weights = data
    needed = _bytes(X, targets, len(folds), max_components)
    # The search reports its own progress, so its fits get a budget that reports none.
    spare = Budget(budget.memory).reserve(needed, "This search", "Lower max_components.")
    sizes = _sizes(max_components)
    validator = Validator(data, folds, seed, spare)
    climb = Climb(
        validator, gamma or typical_gamma(X, weights), tolerance, is_fixed=gamma is not None
    )
    work = np.array([size * (size + 4 * X.shape[1] + 500.0) for size in sizes])
    shares = (1 - FINAL_SHARE) * work / work.sum()

    winners: list[Trial] = []
    gain = 0.0
    for size, share in zip(sizes, shares, strict=True):
        # The number of trials is not known ahead, so each advances the bar by 40% of what is left.
        for _ in climb.try_size(size, is_last=size == max_components):
            budget.progress(0.4 * share)
            share *= 0.6
        budget.progress(share)
        winners.append(climb.best)
        if len(winners) > 1:
            gain = 1 - winners[-1].loss / winners[-2].loss
        if winners[-1].is_exact or (size > CHEAP_SIZE and gain <= tolerance):
            break

    allowed = validator.guessing.allowed(min(trial.loss for trial in winners), tolerance)
    chosen = next(trial for trial in winners if trial.loss <= allowed)
    model = validator.final_fit(chosen)
    budget.progress(FINAL_SHARE + shares[len(winners) :].sum())
    return Selection(
        n_components=chosen.n_components,
        gamma=chosen.gamma,
        alpha=chosen.alpha,
        row_losses=chosen.row_losses,
        path=_path(climb.trials),
        last_gain=gain,
        is_still_falling=gain > tolerance and not winners[-1].is_exact,
        model=model,
    )


def _sizes(max_components: int) -> list[int]:
    """Return the rising sizes to try: `max_components`, halved down to about `SMALLEST_SIZE`.

    It is halved at least once, so that the gain of the last doubling is known.
    """
    halvings = max((max_components // SMALLEST_SIZE).bit_length() - 1, 1)
    return sorted({max(max_components >> times, 1) for times in range(halvings + 1)})


def _bytes(X: Rows, targets: Targets, folds: int, max_components: int) -> float:
    """Estimate the search's memory. Each fold has its own copy of the rows, and its own sums."""
    (n, columns), stored = X.shape, 2 * X.data.nbytes if sparse.issparse(X) else X.nbytes
    fold = stored + targets.values.nbytes + 8.0 * (n + min(n, max_components) ** 2)
    weights = 24.0 * max_components * (columns + 10 * targets.outputs)
    leaders = 16.0 * min(n, max_components) ** 2
    return float(folds * fold + leaders + gram_bytes(n, columns, max_components) + weights)


def _path(trials: list[Trial]) -> pd.DataFrame:
    rows = [
        {"gamma": trial.gamma, "n_components": trial.n_components, "alpha": alpha_at(step)} | scores
        for trial in trials
        for step, scores in trial.scores.items()
    ]
    choices = ["n_components", "gamma", "alpha"]
    path = pd.DataFrame(rows).drop_duplicates(choices, keep="last")
    return path.sort_values(choices, ignore_index=True)
