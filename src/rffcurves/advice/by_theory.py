"""Advice for a short table: the theory predicts every size and penalty, and real fits check it."""

from itertools import count
from math import ceil

import numpy as np

from rffcurves.advice import cautions
from rffcurves.advice.evidence import Evidence
from rffcurves.advice.holdout import Holdout, Validation
from rffcurves.advice.limit import ALPHAS, best_limit, gammas_to_try
from rffcurves.advice.plane import ENDLESS, largest_size, predict_plane
from rffcurves.advice.recipe import Recipe
from rffcurves.core.costs import Workload
from rffcurves.core.system.memory import require_memory
from rffcurves.core.targets import Array
from rffcurves.numerics.budget import Progress, portion
from rffcurves.numerics.gaps import FAR
from rffcurves.selection.losses import Losses
from rffcurves.selection.trials import NEGLIGIBLE

THEORY_TOLERANCE = 0.05
"""The default share by which the advice may err more than exact kernel ridge regression."""
FITS = 10
"""At least this many real fits, spread over the folds, check the advice."""
MANY = 10_000
"""More features than this are slow to fit and vary little, so each fold gets one fit."""
LARGEST_GAP = 0.1
"""The search is tried too if real fits err more than the theory predicts, by over this share."""


def by_theory(
    validation: Validation, given: float | None, tolerance: float, task: str, progress: Progress
) -> Evidence:
    """Find the fewest features that are predicted to come within `tolerance` of the limit."""
    first, guessing = validation.holdouts[0], validation.guessing
    (n, columns), outputs = first.X.shape, first.held.outputs
    work = Workload(n, len(first.held), columns, 225 * len(ALPHAS), 1, outputs, parts=1)
    limit_bytes = 32.0 * len(ALPHAS) * validation.targets.values.size
    require_memory(2 * work.theory_bytes() + limit_bytes, "This advice")

    gammas = [given] if given else gammas_to_try(validation)
    gamma, limit = best_limit(validation, gammas, portion(progress, 0.3))
    plane = predict_plane(validation, gamma, ALPHAS)
    progress(0.35)
    # The advised model trains on all the rows, where the same features fall further short.
    allowed = guessing.allowed(limit.losses.mse, tolerance * n / len(validation.X))
    # Without the floor, a target that is fitted exactly would call for endless features.
    goal = max(allowed, NEGLIGIBLE * guessing.error)
    size = min(plane.first_within(goal) or ENDLESS, largest_size(validation))
    alpha, predicted = plane.best_at(size)
    real = real_fits(validation, Recipe.of(size, alpha, gamma, task, "theory"))
    progress(0.35)

    has_failed = real.mse > (1 + LARGEST_GAP) * predicted
    gap = abs(predicted - real.mse)
    # Below the smallest gamma lies only the linear model, unless alpha has to shrink with it.
    is_at_edge = ALPHAS[0] in (alpha, limit.setting) or (not given and gamma == gammas[-1])
    avoid = plane.range_to_avoid()
    marked = (first.distinct_rows, size, *filter(None, avoid or ()), 20)
    return Evidence(
        method="theory",
        n_components=size,
        alpha=alpha,
        gamma=gamma,
        tolerance=tolerance,
        within_tolerance=predicted <= goal,
        predicted_mse=predicted,
        real=real,
        plane=plane.table(largest=5 * max(marked)),
        warnings=list(cautions.about_theory(size, predicted > goal, has_failed)),
        avoid=avoid,
        exact=limit,
        is_doubtful=guessing.is_beaten_by(limit.losses.mse) and (has_failed or is_at_edge),
        is_far_off=gap > max(FAR * real.mse, NEGLIGIBLE * guessing.error),
    )


def real_fits(validation: Validation, recipe: Recipe) -> Losses:
    """Return each row's mean errors in real fits, with `random_state` 0, 1, 2, ... in turn."""
    (n, columns), seeds = validation.X.shape, count()
    require_memory(16.0 * recipe.n_components * (n + columns) + 24.0 * n * n, "Checking the advice")
    # A classifier is a regression on the coded classes, which gives the outputs to score.
    steps = recipe._replace(task="regression").steps

    def outputs(holdout: Holdout) -> Array:
        sampler, ridge = steps("random_features")
        features = sampler.set_params(random_state=next(seeds)).fit_transform(holdout.X)
        found = ridge.fit(features, holdout.Y).predict(sampler.transform(holdout.X_held))
        return np.reshape(found, holdout.held.values.shape)

    rounds = range(1 if recipe.n_components > MANY else ceil(FITS / len(validation.folds)))
    return Losses.mean([validation.losses(map(outputs, validation.holdouts)) for _ in rounds])
