"""The reasons to doubt a piece of advice, as sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from rffcurves.advice.holdout import Validation
from rffcurves.advice.user_data import UserData
from rffcurves.core.targets import Array
from rffcurves.selection.search import Selection

FEW_ROWS, FEW_OF_A_CLASS, FEW_GROUPS = 50, 10, 10
WILD = 0.99
"""A rare value is wild if it holds this share of its column's variance, among many others."""
MANY_VALUES, SEVERAL_ROWS = 10, 2
AT_STAKE = 0.5
"""A column's values matter if their means differ by a variance of this share of the best MSE."""
MUCH_MEMORY = 4e9
"""Lines to paste that would need more bytes than this get a warning."""
RANK_ONLY = (
    "No model clearly misclassifies fewer rows than guessing does, so the MSE decided. To find "
    "the rows of a rare class, rank them by model.decision_function(new_rows)."
)


def about_data(data: UserData, validation: Validation) -> Iterator[str]:
    """Warn of what the reader doubts, of wild cells, and of too little to validate on."""
    yield from data.warnings
    columns = {f"Column {name!r}": v for name, v in data.frame.select_dtypes("number").items()}
    for name, column in (
        columns | ({} if data.classes else {"The target": pd.Series(data.y)})
    ).items():
        squares = (column - column.median()) ** 2
        wild = column.iloc[int(squares.argmax())]
        is_rare = column.nunique() > FEW_ROWS and (column == wild).mean() < 0.05
        if is_rare and squares[column == wild].sum() > WILD * squares.sum():
            yield (
                f"{name} holds {wild:g}, so far from its other values that they hardly count. If "
                "that stands for a missing value, empty the cell."
            )
    held = validation.targets[np.concatenate([fold.validation for fold in validation.folds])]
    if (rows := validation.guessing.rows) < FEW_ROWS:
        yield f"Only {rows} distinct rows validate, so the advice is rough. More would help."
    elif (groups := len(np.unique(validation.groups))) < FEW_GROUPS:
        yield f"Only {groups} group(s) or time(s) validate, so the standard errors are rough."
    if held.classes:
        rarest = np.bincount(held.class_index, minlength=len(held.classes)).min()
        if rarest < FEW_OF_A_CLASS:
            yield (
                f"The rarest class has only {rarest} of the {len(held):,} validation rows, so the "
                "advice is rough for it. More rows of that class would help."
            )


def known_columns(data: UserData, copies: Array, mse: float) -> Iterator[Any]:
    """Yield the text columns that look like groups, and whose new values could cost much.

    A model learns the mean target of each value, which a new value withholds. So the variance
    between those means is what its `mse` may rise by. It must be more than chance gives.
    """
    if "group" in data.aside:
        return
    distinct = np.unique(copies, return_index=True)[1]  # Validation never parts copies.
    Y = data.targets.values[distinct] - data.targets.values[distinct].mean(axis=0)
    for name, column in data.frame.iloc[distinct].select_dtypes(exclude="number").items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        sizes, n = np.bincount(codes), len(codes)
        if np.count_nonzero(sizes >= SEVERAL_ROWS) < MANY_VALUES:
            continue
        between = sum(np.sum(np.bincount(codes, y) ** 2 / sizes) for y in Y.T)
        freedom = len(sizes) - 1, n - len(sizes)
        by_chance = (np.sum(Y**2) - between) * freedom[0] / freedom[1]
        is_real = between > by_chance * fdtri(*freedom, 0.999)
        if is_real and (between - by_chance) / n > AT_STAKE * mse:
            yield name


def about_search(found: Selection, rows: int, task: str) -> Iterator[str]:
    """Warn if more features would help, or if scikit-learn would need much memory for these."""
    size = found.n_components
    estimator = "RFFRidgeClassifierCV" if task == "classification" else "RFFRidgeCV"
    if (needed := 16.0 * rows * size) > MUCH_MEMORY:
        yield (
            f"scikit-learn holds all the features at once, so the lines to paste need about "
            f"{needed / 1e9:,.0f} GB. rffcurves.{estimator}(max_components={size}, gamma="
            f"{found.gamma!r}), in place of the last two steps, needs far less."
        )
    if found.is_still_falling:
        yield (
            f"The error is still falling: the last doubling of the features lowered it by "
            f"{found.last_gain:.1%}. To go on, put rffcurves.{estimator}(max_components="
            f"{2 * size}) in place of the pipeline's last two steps."
        )


def about_theory(size: int, misses_goal: bool, has_failed: bool) -> Iterator[str]:
    if misses_goal:
        yield (
            "Reaching the tolerance takes too many features to fit and check, so the advice stops "
            f"at {size:,}."
        )
    if has_failed:
        yield "Real fits err more than the theory predicts, so trust the table over the diagram."


def about_refusal(predicted: float, real: float) -> str:
    return (
        f"The theory predicted {predicted / real:.2g} times the MSE of real fits on these data, so "
        "the advice comes from a search of real fits instead."
    )


def about_no_gain(given_gamma: float | None) -> str:
    cure = (
        f"gamma={given_gamma:g} may be the cause: leave it out to have one picked."
        if given_gamma
        else "More rows, or columns that say more about the target, may help."
    )
    return f"Random features do not beat guessing the mean by more than luck explains. {cure}"
