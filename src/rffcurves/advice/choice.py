"""Choosing the size, the penalty and the bandwidth, and the reasons to doubt that choice."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from rffcurves.advice.holdout import Holdout, Recipe, Validation
from rffcurves.advice.rivals import ALPHAS, Evidence, best_limit, gammas_to_try
from rffcurves.advice.user_data import UserData
from rffcurves.base.arrays import Array, Targets
from rffcurves.base.budget import Budget, Progress, portion
from rffcurves.base.machine import available_memory, require_memory
from rffcurves.estimators.search import MAX_COMPONENTS, Selection, search
from rffcurves.estimators.trials import PERFECT_FIT, Examples, Losses
from rffcurves.maps.model import Model, Samples, TestSets
from rffcurves.theory.check import FAR
from rffcurves.theory.cost import Workload
from rffcurves.theory.solve import theory

# The reasons to doubt a piece of advice, as sentences.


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


# The predicted error at every number of features N and penalty α, which we call the plane.
#
# The N to use and the N to avoid are read from it. It comes from the theory of N features with one
# kernel, the Gaussian, at the penalty λ = αN/n. That leaves out how the random phases of
# `RBFSampler` weigh cosines against sines, which moved the error at the advised size by about 1%
# where we measured it, and which takes fifteen eigendecompositions in place of one.


FIT_VALUES = 2**26
"""The features and the frequencies of one real fit may hold this many numbers, or 0.5 GB."""
ENDLESS = 10**9
"""The plane's last N, which stands in for infinity."""
HARM = 2
"""An N is to be avoided if the smallest α multiplies the error there by more than this."""


@dataclass(frozen=True)
class Plane:
    sizes: Array
    alphas: Array
    mse: Array
    """A row for each N, and a column for each α."""

    @property
    def best_mse(self) -> Array:
        """The error at the best α, for each N."""
        return np.asarray(self.mse.min(axis=1))

    def first_within(self, goal: float) -> int | None:
        """Return the first N whose best error is at most `goal`."""
        reached = self.sizes[self.best_mse <= goal]
        return int(reached[0]) if len(reached) else None

    def best_at(self, size: int) -> tuple[float, float]:
        """Return the best α at this N, and its error."""
        errors = self.mse[np.searchsorted(self.sizes, size)]
        return float(self.alphas[errors.argmin()]), float(errors.min())

    def range_to_avoid(self) -> tuple[int, int | None] | None:
        """Return the first and last N at which the smallest α does harm, or None if it does none.

        The range starts where that α first errs `HARM` times as much as the best α. Noisy targets
        suffer from a small α at every large N, so the same rule might never end the range. It
        therefore ends with the peak of double descent, where the error is back within `HARM` times
        that of endless features at the same α. If there is no such peak, it ends where the harm
        ends, and the last N is None if that never happens. Both ends are rounded outward.
        """
        errors, best = self.mse[:, 0], np.maximum(self.best_mse, np.finfo(float).eps ** 2)
        for reference in (np.maximum(best, errors[-1]), best):
            harm = errors / reference
            if harm.max() > HARM:
                worst = self.sizes[harm.argmax()]
                below = self.sizes[(self.sizes < worst) & (errors <= HARM * best)]
                above = self.sizes[(self.sizes > worst) & (harm <= HARM)]
                return int(below.max(initial=0)) + 1, int(above[0]) - 1 if len(above) else None
        return None

    def table(self, largest: int) -> pd.DataFrame:
        """Return a row for each point up to N = `largest`."""
        sizes, alphas = np.meshgrid(self.sizes, self.alphas, indexing="ij")
        columns = {"n_components": sizes, "alpha": alphas, "predicted_mse": self.mse}
        return pd.DataFrame({name: values[sizes <= largest] for name, values in columns.items()})


def predict_plane(validation: Validation, gamma: float, alphas: Array) -> Plane:
    """Predict the error over all folds, at N in steps of 12%, with finer steps around the peak."""
    gaps = np.geomspace(0.002, 0.7, 20)
    around_peak = validation.holdouts[0].distinct_rows * np.exp([*-gaps, 0, *gaps])
    wanted = [*np.geomspace(1, ENDLESS, 181), *around_peak, largest_size(validation)]
    sizes = np.unique(np.maximum(np.round(wanted), 1).astype(int))
    errors = [_errors(holdout, gamma, sizes, alphas) for holdout in validation.holdouts]
    rows = [len(holdout.held) for holdout in validation.holdouts]
    return Plane(sizes, alphas, np.average(errors, axis=0, weights=rows))


def largest_size(validation: Validation) -> int:
    """Return the largest N that may be advised, so that the advice can always be checked."""
    return max(FIT_VALUES // sum(validation.X.shape), 100)


def _errors(holdout: Holdout, gamma: float, sizes: Array, alphas: Array) -> Array:
    N = np.repeat(sizes, len(alphas)).astype(float)
    penalty = np.tile(alphas, len(sizes)) * N / len(holdout.X)
    test = TestSets(holdout.X_held, Targets(holdout.held.values - holdout.offset))
    samples = Samples(holdout.X, (Targets(holdout.Y),), test)
    columns = theory(samples, N, penalty, Model(kernel=Model(gamma).map.between))
    return columns["test_mse"].reshape(len(sizes), len(alphas))


# Advice for a short table: the theory predicts every size and penalty, and real fits check it.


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
    goal = max(allowed, PERFECT_FIT * guessing.error)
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
        warnings=list(about_theory(size, predicted > goal, has_failed)),
        avoid=avoid,
        exact=limit,
        is_doubtful=guessing.is_beaten_by(limit.losses.mse) and (has_failed or is_at_edge),
        is_far_off=gap > max(FAR * real.mse, PERFECT_FIT * guessing.error),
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


# Advice from real fits on all the rows, by the search that `RFFRidgeCV` makes.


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
        warnings=list(about_search(found, len(X), task)),
    )
