"""The reasons to doubt a piece of advice, as sentences."""

from collections.abc import Iterator

import numpy as np

from rffcurves.advice.holdout import Holdout
from rffcurves.advice.limit import ALPHAS, Limit
from rffcurves.advice.plane import ENDLESS, Plane, Setting
from rffcurves.advice.user_data import UserData
from rffcurves.data.tables.leaks import giveaways
from rffcurves.selection.search import Selection

FEW_ROWS = 50
FEW_OF_A_CLASS = 10
LARGEST_GAP = 0.1
"""The theory and real fits disagree if they are further apart than this share."""
MUCH_MEMORY = 4e9
"""Lines to paste that would need more bytes than this get a warning."""


def disagree(predicted: float, measured: float) -> bool:
    return abs(predicted - measured) > LARGEST_GAP * min(predicted, measured)


def about_data(data: UserData, holdout: Holdout) -> Iterator[str]:
    """Warn of a column that gives the target away, of few validation rows, and of repeated rows."""
    yield from giveaways(data.frame, data.targets, data.is_file)
    held = holdout.held
    if len(held) < FEW_ROWS:
        yield f"Only {len(held)} rows validate, so the advice is rough. More rows would help."
    if held.classes:
        rarest = np.bincount(held.class_index, minlength=len(held.classes)).min()
        if rarest < FEW_OF_A_CLASS:
            yield (
                f"The rarest class has only {rarest} of the {len(held):,} validation rows, so the "
                "advice is rough for it. More rows of that class would help."
            )
    trained = {hash(row.tobytes()) for row in holdout.X}
    repeats = sum(hash(row.tobytes()) in trained for row in holdout.X_held)
    if repeats > len(held) / 100:
        yield (
            f"{repeats:,} of the {len(held):,} validation rows have the features of a training "
            "row. If they are copies, the errors are optimistic: remove the copies."
        )


def about_search(found: Selection, data: UserData) -> Iterator[str]:
    """Warn if more features would help, or if scikit-learn would need much memory for these."""
    size, rows = found.n_components, len(data.y)
    estimator = "RFFRidgeClassifierCV" if data.classes else "RFFRidgeCV"
    if found.is_still_falling:
        yield (
            f"The error is still falling: the last doubling of the features lowered it by "
            f"{found.last_gain:.1%}. To go on, put rffcurves.{estimator}(max_components="
            f"{2 * size}) in place of the pipeline's last two steps."
        )
    if (needed := 16.0 * rows * size) > MUCH_MEMORY:
        yield (
            f"scikit-learn holds all the features at once, so the lines to paste need about "
            f"{needed / 1e9:,.0f} GB. rffcurves.{estimator}(max_components={size}, gamma="
            f"{found.gamma!r}), in place of the last two steps, needs far less."
        )


def about_plane(limit: Limit, plane: Plane, choice: Setting, goal: float) -> Iterator[str]:
    """Warn if the advice misses its `goal`, or if a best value is the last one that was tried."""
    if choice.mse > goal:
        needed = plane.first_within(goal)
        count = f"about {int(float(f'{needed:.2g}')):,}" if needed else f"over {ENDLESS:,}"
        yield (
            f"Reaching the tolerance takes {count} features, too many to fit and check, so the "
            f"advice stops at {choice.n_components:,}. Raise the tolerance, or {_exact(limit)}."
        )
    for at, end, beyond in ((0, "smallest", "smaller"), (-1, "largest", "larger")):
        if len(limit.gammas) > 1 and limit.gamma == limit.gammas[at]:
            yield (
                f"The best gamma, {limit.gamma:g}, is the {end} that was tried. A {beyond} one "
                "may do better: set gamma to try it."
            )
        if ALPHAS[at] in (limit.alpha, choice.alpha):
            whose = "The best alpha" if choice.alpha == ALPHAS[at] else "Exact kernel ridge's alpha"
            yield (
                f"{whose}, {ALPHAS[at]:g}, is the {end} that was tried. A {beyond} one may do "
                "better, but is not predicted here."
            )


def about_check(
    limit: Limit, predicted: float, simulated: float, remedy: Setting | None, unit: float
) -> Iterator[str]:
    """Warn if real fits disagree with the prediction. `remedy` is a larger, better model."""
    if not disagree(predicted, simulated):
        return
    square, cure = unit**2, ""
    if remedy:
        cure = (
            f" With n_components={remedy.n_components} and alpha={remedy.alpha!r} they reach "
            f"{remedy.mse * square:.4g}: use those, or {_exact(limit)}."
        )
    elif simulated > predicted:
        cure = f" To do better, {_exact(limit)}."
    yield (
        f"The predicted error, {predicted * square:.4g}, and the mean of ten real fits, "
        f"{simulated * square:.4g}, differ by more than {LARGEST_GAP:.0%}. The theory assumes many "
        f"rows, columns and features, so trust the real fits.{cure}"
    )


def about_no_gain(beats_mean: bool, tolerance: float, given_gamma: float | None) -> str:
    """Explain why the advice is to guess the mean."""
    margin = f"the tolerance of {100 * tolerance:g}%" if beats_mean else "luck explains"
    cure = (
        f"gamma={given_gamma:g} may be the cause: leave it out to have one picked."
        if given_gamma
        else "More rows, or columns that say more about the target, may help."
    )
    return f"Nothing beats guessing the mean by more than {margin}. {cure}"


def _exact(limit: Limit) -> str:
    return (
        "replace RBFSampler and Ridge by the exact "
        f"KernelRidge(kernel='rbf', gamma={limit.gamma!r}, alpha={limit.alpha!r})"
    )
