"""The reasons to doubt a piece of advice, as sentences."""

from collections.abc import Iterator

import numpy as np

from rffcurves.advice.limit import ALPHAS, Limit
from rffcurves.advice.plane import ENDLESS, Choice, Plane
from rffcurves.advice.recipe import FITS, LARGEST_GAP, disagree
from rffcurves.advice.source import Source
from rffcurves.advice.split import Split

FEW_ROWS = 50
FEW_OF_A_CLASS = 10
FEW_CLASSES = 12


def about_data(source: Source, split: Split) -> Iterator[str]:
    held = split.validation
    if split.rows < len(source.y):
        yield (
            f"Used a seeded subsample of {split.rows:,} of the {len(source.y):,} rows, so the "
            f"advice is for {len(split.y):,} training rows. With more rows, the best settings "
            "change and the N to avoid grows in proportion."
        )
    if len(held.y) < FEW_ROWS:
        yield f"Only {len(held.y)} rows validate, so the advice is rough. More rows would help."
    if split.threshold is not None:
        above = int(np.count_nonzero(held.y > split.threshold))
        if (rarer := min(above, len(held.y) - above)) < FEW_OF_A_CLASS:
            yield (
                f"The rarer class has only {rarer} of the {len(held.y)} validation rows, so the "
                "advice is rough. More rows of that class would help."
            )
    trained = {row.tobytes() for row in split.X}
    if repeats := sum(row.tobytes() in trained for row in held.X):
        yield (
            f"{repeats} of the {len(held.y)} validation rows have the features of a training "
            "row. If they are copies, the errors are optimistic: remove the copies."
        )
    values = np.unique(source.y)
    if 2 < len(values) <= FEW_CLASSES and (values == values.round()).all():
        yield (
            f"The target's {len(values)} whole values were taken as quantities. If they name "
            "classes, keep the rows of two, or merge them into two."
        )


def about_search(limit: Limit, plane: Plane, choice: Choice, goal: float) -> Iterator[str]:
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
    split: Split, limit: Limit, predicted: float, simulated: float, remedy: Choice | None
) -> Iterator[str]:
    """`remedy` is a larger model, with its error in real fits."""
    if not disagree(predicted, simulated):
        return
    square, cure = split.unit**2, ""
    if remedy:
        cure = (
            f" With n_components={remedy.n_components} and alpha={remedy.alpha!r} they reach "
            f"{remedy.mse * square:.4g}: use those, or {_exact(limit)}."
        )
    elif simulated > predicted:
        cure = f" To do better, {_exact(limit)}."
    yield (
        f"The predicted error, {predicted * square:.4g}, and the mean of {FITS} real fits, "
        f"{simulated * square:.4g}, differ by more than {LARGEST_GAP:.0%}. The theory assumes many "
        f"rows, columns and features, so trust the real fits.{cure}"
    )


def about_no_gain(limit: Limit, tolerance: float, gamma_given: bool) -> str:
    margin = f"the tolerance of {100 * tolerance:g}%" if limit.beats_mean else "luck explains"
    cure = (
        f"gamma={limit.gamma:g} may be the cause: leave it out to have one picked."
        if gamma_given
        else "More rows, or columns that say more about the target, may help."
    )
    return f"Nothing beats guessing the mean by more than {margin}. {cure}"


def _exact(limit: Limit) -> str:
    return (
        "replace RBFSampler and Ridge by the exact "
        f"KernelRidge(kernel='rbf', gamma={limit.gamma!r}, alpha={limit.alpha!r})"
    )
