"""Advice for a short table: the theory predicts every size and penalty, and real fits check it."""

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge

from rffcurves.advice import cautions, recipe, rivals
from rffcurves.advice.findings import Findings, Rival
from rffcurves.advice.limit import ALPHAS, GAMMA_FACTORS, best_limit
from rffcurves.advice.plane import Choice, Plane, choose, coarse_sizes, largest_size, predict_plane
from rffcurves.advice.source import Source
from rffcurves.advice.split import Score, Split, is_stratified, prepared_rows, quarter
from rffcurves.core.costs import Workload
from rffcurves.core.memory import require_memory
from rffcurves.core.model import Gamma
from rffcurves.numerics.samples import Progress, portion, scale_gamma, silent

TOLERANCE = 0.05
FITS = 10
NEGLIGIBLE = 1e-6
"""This share of the error of guessing the mean is always good enough. Without it, a target that is
fitted exactly would call for endless features."""


def by_theory(
    source: Source, gamma: Gamma | None, tolerance: float, seed: int, progress: Progress
) -> Findings:
    fold = quarter(source, seed)
    split = Split.of(prepared_rows(source, fold), source.targets, fold)
    sizes, baseline, (n, outputs) = coarse_sizes(split), split.baseline, split.Y.shape
    work = Workload(n, len(split.held), split.X.shape[1], len(sizes) * len(ALPHAS), 1, outputs)
    limit_bytes = 32.0 * len(GAMMA_FACTORS) * len(ALPHAS) * split.held.values.size
    require_memory(2 * work.theory_bytes() + limit_bytes, "This advice")

    given = scale_gamma(split.X) if isinstance(gamma, str) else gamma
    limit = best_limit(split, given, seed, portion(progress, 0.25))
    plane = predict_plane(split, limit.gamma, sizes, ALPHAS)
    progress(0.25)
    goal = max((1 + tolerance) * limit.score.mse, NEGLIGIBLE * baseline.mse)
    has_intercept = source.classes is not None
    if limit.beats_mean and goal < baseline.mse:
        choice = choose(split, limit.gamma, plane, goal)
        progress(0.15)
        real = real_fits(split, limit.gamma, choice, has_intercept, portion(progress, 0.3))
        predicted, nystroem = choice.mse, _nystroem(split, limit.gamma, choice)
        remedy = None
        if real.mse > predicted and cautions.disagree(predicted, real.mse):
            failed = choice._replace(mse=real.mse)
            remedy = _remedy(split, limit.gamma, plane, failed, has_intercept)
        warnings = [
            *cautions.about_plane(limit, plane, choice, goal),
            *cautions.about_check(limit, predicted, real.mse, remedy, source.unit),
        ]
    else:
        choice, predicted, real, nystroem = None, baseline.mse, baseline, None
        warnings = [cautions.about_no_gain(limit.beats_mean, tolerance, given)]

    size, avoid = choice.n_components if choice else 0, plane.range_to_avoid()
    landmarks = (split.distinct_rows, size, *filter(None, avoid or ()), 20)
    return Findings(
        split=split,
        validated_rows=len(split.held),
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
        plane=plane.table(largest=5 * max(landmarks)),
        warnings=warnings,
        avoid=avoid,
        check=recipe.checking_lines(source, seed, is_stratified(source)),
    )


def real_fits(
    split: Split, gamma: float, choice: Choice, has_intercept: bool, progress: Progress = silent
) -> Score:
    """Return the mean errors of the advised model, over the first values of `random_state`."""
    size, n = choice.n_components, len(split.X)
    require_memory(8.0 * (2 * size * (n + split.X.shape[1]) + 3 * n * n), "Checking the advice")
    outputs = []
    for random_state in range(FITS):
        sampler = RBFSampler(gamma=gamma, n_components=size, random_state=random_state)
        ridge = Ridge(alpha=choice.alpha, fit_intercept=has_intercept, copy_X=False)
        ridge.fit(sampler.fit_transform(split.X), split.Y)
        outputs.append(ridge.predict(sampler.transform(split.X_held)).reshape(split.Y_held.shape))
        progress(1 / FITS)
    return split.score(np.array(outputs))


def _nystroem(split: Split, gamma: float, choice: Choice) -> Rival:
    # Once nearly every row is a landmark, the draws hardly differ.
    draws = FITS if 2 * choice.n_components < len(split.X) else 1
    fits = [rivals.nystroem(split, gamma, choice.n_components, seed) for seed in range(draws)]
    return Rival(*rivals.best_alpha(fits, choice.alpha))


def _remedy(
    split: Split, gamma: float, plane: Plane, failed: Choice, has_intercept: bool
) -> Choice | None:
    """Return a larger model that does better in real fits, with their error, if there is one.

    The theory errs most for few features, so these are multiplied until it is borne out. The
    ceiling keeps all the trials together cheaper than one check at the largest size.
    """
    best = failed
    for factor in (4, 16, 64):
        if factor * failed.n_components > largest_size(split) / 4:
            break
        trial = plane.best_at(int(plane.sizes[plane.sizes <= factor * failed.n_components][-1]))
        measured = real_fits(split, gamma, trial, has_intercept).mse
        if measured < best.mse:
            best = trial._replace(mse=measured)
        if not cautions.disagree(trial.mse, measured):
            break
    return None if best is failed else best
