"""Advice for a long table: real fits on all the rows, by the search that `RFFRidgeCV` makes."""

from rffcurves.advice import cautions, rivals
from rffcurves.advice.evidence import Evidence, Rival
from rffcurves.advice.holdout import Holdout, Score, prepared_rows
from rffcurves.advice.user_data import UserData
from rffcurves.core.model import Gamma
from rffcurves.core.system.memory import available_memory, require_memory
from rffcurves.numerics.samples import Budget, Progress, portion, scale_gamma
from rffcurves.selection.folds import validation_folds
from rffcurves.selection.search import MAX_COMPONENTS, search

LONG = 25_000
"""A table with more rows gets at most half of `MAX_COMPONENTS`, to keep the wait short."""
EXACT_ROWS = 4000
"""Exact kernel ridge gets at most this many rows, since its work grows with their cube."""
LUCK = 10
"""A fit must beat guessing the mean by a share LUCK/m, on m validation rows. On pure noise, a fit
that is lucky by z standard errors gains about z²/m, so this allows for about three of them."""


def by_search(
    data: UserData, gamma: Gamma | None, tolerance: float, seed: int, progress: Progress
) -> Evidence:
    """Search for the settings, then try the other methods on the same validation rows."""
    targets = data.targets
    folds = validation_folds(targets, seed)
    X = prepared_rows(data, folds[0])
    given = scale_gamma(X[folds[0].train]) if isinstance(gamma, str) else gamma
    largest = MAX_COMPONENTS if len(X) <= LONG else MAX_COMPONENTS // 2
    # With more features than rows, exact kernel ridge would be both cheaper and better.
    while largest > len(folds[0].train):
        largest //= 2
    require_memory(len(folds) * (X.nbytes + 24.0 * largest**2) + 8.0 * 2**26, "This advice")
    found = search(
        X,
        targets,
        max_components=largest,
        gamma=given,
        tolerance=tolerance,
        seed=seed,
        budget=Budget(available_memory(), portion(progress, 0.7)),
    )
    holdouts = [Holdout.of(X, targets, fold) for fold in found.folds]
    baseline = Score.mean([holdout.baseline for holdout in holdouts])
    real = Score(found.scores["validation_mse"], found.scores.get("validation_error_rate"))

    exact_rows = min(len(holdouts[0].X), EXACT_ROWS)
    fits = [rivals.exact(holdout, found.gamma, EXACT_ROWS, seed) for holdout in holdouts]
    exact = Rival(*rivals.best_alpha(fits, found.alpha))
    fits.clear()  # Their kernels make room for the next ones.
    progress(0.1)
    validated = sum(len(holdout.held) for holdout in holdouts)
    beats_mean = real.mse < (1 - LUCK / validated) * baseline.mse
    if is_useful := beats_mean and (1 + tolerance) * real.mse < baseline.mse:
        fits += [
            rivals.nystroem(holdout, found.gamma, found.n_components, seed) for holdout in holdouts
        ]
        progress(0.15)
        nystroem = Rival(*rivals.best_alpha(fits, found.alpha))
        warnings = list(cautions.about_search(found, data))
    else:
        real, nystroem = baseline, None
        warnings = [cautions.about_no_gain(beats_mean, tolerance, given)]
    return Evidence(
        holdout=holdouts[0],
        validated_rows=validated,
        n_components=found.n_components if is_useful else 0,
        alpha=found.alpha if is_useful else None,
        gamma=found.gamma,
        within_tolerance=not (is_useful and found.is_still_falling),
        predicted_mse=real.mse,
        real=real,
        baseline=baseline,
        exact=exact,
        exact_rows=exact_rows,
        nystroem=nystroem,
        plane=found.path.rename(columns={"validation_mse": "predicted_mse"}),
        warnings=warnings,
    )
