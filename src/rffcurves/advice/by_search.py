"""Advice from real fits on all the rows, by the search that `RFFRidgeCV` makes."""

from rffcurves.advice import cautions
from rffcurves.advice.evidence import Evidence
from rffcurves.advice.holdout import Validation
from rffcurves.core.system.memory import available_memory, require_memory
from rffcurves.numerics.budget import Budget, Progress
from rffcurves.selection.sampler import Examples
from rffcurves.selection.search import MAX_COMPONENTS, search

LONG = 20_000
"""To keep the wait short, `MAX_COMPONENTS` is halved if a fold trains on more rows than this, and
again if several folds together train on four times as many."""


def by_search(
    validation: Validation,
    given: float | None,
    tolerance: float,
    task: str,
    progress: Progress,
    seed: int,
) -> Evidence:
    X, folds = validation.X, validation.folds
    n = len(folds[0].train)
    largest = MAX_COMPONENTS >> ((n > LONG) + (len(folds) > 1 and n * len(folds) > 4 * LONG))
    # With far more features than rows, Nystroem would be both cheaper and better.
    while largest > max(n, MAX_COMPONENTS // 4):
        largest //= 2
    require_memory(len(folds) * (X.nbytes + 24.0 * largest**2) + 8.0 * 2**26, "This advice")
    found = search(
        Examples(X, validation.targets),
        folds,
        max_components=largest,
        gamma=given,
        tolerance=tolerance,
        seed=seed,
        budget=Budget(available_memory(), progress),
    )
    return Evidence(
        method="search",
        n_components=found.n_components,
        alpha=found.alpha,
        gamma=found.gamma,
        tolerance=tolerance,
        within_tolerance=not found.is_still_falling,
        predicted_mse=found.row_losses.mse,
        real=found.row_losses,
        plane=found.path.rename(columns={"validation_mse": "predicted_mse"}),
        warnings=list(cautions.about_search(found, len(X), task)),
    )
