"""Advice for a long table: real fits on all the rows, by the search that `RFFRidgeCV` makes."""

from rffcurves.advice import cautions, rivals
from rffcurves.advice.findings import Findings, Rival
from rffcurves.advice.source import Source
from rffcurves.advice.split import Score, Split, prepared_rows
from rffcurves.core.memory import available_memory, require_memory
from rffcurves.core.model import Gamma
from rffcurves.numerics.samples import Budget, Progress, portion, scale_gamma
from rffcurves.selection.folds import validation_folds
from rffcurves.selection.search import MAX_COMPONENTS, search

LONG = 25_000
"""A table with more rows gets at most half of `MAX_COMPONENTS`, to keep the wait short."""
EXACT_ROWS = 4000
"""Exact kernel ridge gets at most this many rows, since its work grows with their cube."""
LUCK = 10
"""On m validation rows of noise, a fit that is z standard errors lucky gains a share z²/m over
guessing the mean. This is z², for a z of about 3."""


def by_search(
    source: Source, gamma: Gamma | None, tolerance: float, seed: int, progress: Progress
) -> Findings:
    targets = source.targets
    folds = validation_folds(targets, seed)
    X = prepared_rows(source, folds[0])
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
    splits = [Split.of(X, targets, fold) for fold in found.folds]
    baseline = Score.mean([split.baseline for split in splits])
    real = Score(found.scores["validation_mse"], found.scores.get("validation_error_rate"))

    exact_rows = min(len(splits[0].X), EXACT_ROWS)
    fits = [rivals.exact(split, found.gamma, EXACT_ROWS, seed) for split in splits]
    exact = Rival(*rivals.best_alpha(fits, found.alpha))
    fits.clear()  # Their kernels make room for the next ones.
    progress(0.1)
    validated = sum(len(split.held) for split in splits)
    beats_mean = real.mse < (1 - LUCK / validated) * baseline.mse
    if is_useful := beats_mean and (1 + tolerance) * real.mse < baseline.mse:
        fits += [rivals.nystroem(split, found.gamma, found.n_components, seed) for split in splits]
        progress(0.15)
        nystroem = Rival(*rivals.best_alpha(fits, found.alpha))
        warnings = list(cautions.about_search(found, source))
    else:
        real, nystroem = baseline, None
        warnings = [cautions.about_no_gain(beats_mean, tolerance, given)]
    return Findings(
        split=splits[0],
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
