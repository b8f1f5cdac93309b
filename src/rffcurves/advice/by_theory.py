"""Advice for a short table: the theory predicts every size and penalty, and real fits check it."""

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge

from rffcurves.advice import cautions, recipe, rivals
from rffcurves.advice.evidence import Evidence, Rival
from rffcurves.advice.holdout import Holdout, Score, is_stratified, prepared_rows, quarter
from rffcurves.advice.limit import ALPHAS, GAMMA_FACTORS, best_limit
from rffcurves.advice.plane import Plane, Setting, choose, coarse_sizes, largest_size, predict_plane
from rffcurves.advice.user_data import UserData
from rffcurves.core.costs import Workload
from rffcurves.core.model import Gamma
from rffcurves.core.system.memory import require_memory
from rffcurves.numerics.samples import Progress, portion, scale_gamma, silent
from rffcurves.selection.trials import NEGLIGIBLE

TOLERANCE = 0.05
"""The default share by which the advice may err more than exact kernel ridge regression."""
FITS = 10
"""The number of real fits that check the advice. The messages say "ten"."""


def by_theory(
    data: UserData, gamma: Gamma | None, tolerance: float, seed: int, progress: Progress
) -> Evidence:
    """Find the fewest features that are predicted to come within `tolerance` of the limit."""
    fold = quarter(data, seed)
    holdout = Holdout.of(prepared_rows(data, fold), data.targets, fold)
    sizes, baseline, (n, outputs) = coarse_sizes(holdout), holdout.baseline, holdout.Y.shape
    work = Workload(n, len(holdout.held), holdout.X.shape[1], len(sizes) * len(ALPHAS), 1, outputs)
    limit_bytes = 32.0 * len(GAMMA_FACTORS) * len(ALPHAS) * holdout.held.values.size
    require_memory(2 * work.theory_bytes() + limit_bytes, "This advice")

    given = scale_gamma(holdout.X) if isinstance(gamma, str) else gamma
    limit = best_limit(holdout, given, seed, portion(progress, 0.25))
    plane = predict_plane(holdout, limit.gamma, sizes, ALPHAS)
    progress(0.25)
    # Without the floor, a target that is fitted exactly would call for endless features.
    goal = max((1 + tolerance) * limit.score.mse, NEGLIGIBLE * baseline.mse)
    has_intercept = data.classes is not None
    if limit.beats_mean and goal < baseline.mse:
        choice = choose(holdout, limit.gamma, plane, goal)
        progress(0.15)
        real = real_fits(holdout, limit.gamma, choice, has_intercept, portion(progress, 0.3))
        predicted, nystroem = choice.mse, _nystroem(holdout, limit.gamma, choice)
        remedy = None
        if real.mse > predicted and cautions.disagree(predicted, real.mse):
            failed = choice._replace(mse=real.mse)
            remedy = _remedy(holdout, limit.gamma, plane, failed, has_intercept)
        warnings = [
            *cautions.about_plane(limit, plane, choice, goal),
            *cautions.about_check(limit, predicted, real.mse, remedy, data.unit),
        ]
    else:
        choice, predicted, real, nystroem = None, baseline.mse, baseline, None
        warnings = [cautions.about_no_gain(limit.beats_mean, tolerance, given)]

    size, avoid = choice.n_components if choice else 0, plane.range_to_avoid()
    marked = (holdout.distinct_rows, size, *filter(None, avoid or ()), 20)
    return Evidence(
        holdout=holdout,
        validated_rows=len(holdout.held),
        n_components=size,
        alpha=choice.alpha if choice else None,
        gamma=limit.gamma,
        within_tolerance=predicted <= goal,
        predicted_mse=predicted,
        real=real,
        baseline=baseline,
        exact=Rival(limit.alpha, limit.score),
        exact_rows=n,
        nystroem=nystroem,
        plane=plane.table(largest=5 * max(marked)),
        warnings=warnings,
        avoid=avoid,
        check=recipe.checking_lines(data, seed, is_stratified(data)),
    )


def real_fits(
    holdout: Holdout,
    gamma: float,
    choice: Setting,
    has_intercept: bool,
    progress: Progress = silent,
) -> Score:
    """Return the mean errors of `FITS` real fits of `choice`, with `random_state` 0, 1, 2, ..."""
    size, n = choice.n_components, len(holdout.X)
    require_memory(8.0 * (2 * size * (n + holdout.X.shape[1]) + 3 * n * n), "Checking the advice")
    outputs = []
    for random_state in range(FITS):
        sampler = RBFSampler(gamma=gamma, n_components=size, random_state=random_state)
        ridge = Ridge(alpha=choice.alpha, fit_intercept=has_intercept, copy_X=False)
        ridge.fit(sampler.fit_transform(holdout.X), holdout.Y)
        outputs.append(
            ridge.predict(sampler.transform(holdout.X_held)).reshape(holdout.Y_held.shape)
        )
        progress(1 / FITS)
    return holdout.score(np.array(outputs))


def _nystroem(holdout: Holdout, gamma: float, choice: Setting) -> Rival:
    # Once nearly every row is a landmark, the draws hardly differ.
    draws = FITS if 2 * choice.n_components < len(holdout.X) else 1
    fits = [rivals.nystroem(holdout, gamma, choice.n_components, seed) for seed in range(draws)]
    return Rival(*rivals.best_alpha(fits, choice.alpha))


def _remedy(
    holdout: Holdout, gamma: float, plane: Plane, failed: Setting, has_intercept: bool
) -> Setting | None:
    """Look for a larger model, after real fits of the advice did worse than was predicted.

    The theory is least accurate for few features. So this tries about 4, 16 and 64 times as many,
    and stops once real fits agree with the prediction. It stays under a quarter of the largest
    size, so that all the trials together cost less than one check at that size. It returns the best
    trial with its measured error, or None if none did better than `failed`.
    """
    best = failed
    for factor in (4, 16, 64):
        if factor * failed.n_components > largest_size(holdout) / 4:
            break
        trial = plane.best_at(int(plane.sizes[plane.sizes <= factor * failed.n_components][-1]))
        measured = real_fits(holdout, gamma, trial, has_intercept).mse
        if measured < best.mse:
            best = trial._replace(mse=measured)
        if not cautions.disagree(trial.mse, measured):
            break
    return None if best is failed else best
