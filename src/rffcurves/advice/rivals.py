"""The alternatives to random features, and which model to recommend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve
from sklearn.metrics.pairwise import rbf_kernel

from rffcurves.advice.findings import ModelName
from rffcurves.advice.holdout import Holdout, Recipe, Validation
from rffcurves.base.arrays import Array, chunks
from rffcurves.base.budget import Progress
from rffcurves.base.linalg import add_gram, shifted_cholesky, solve_triangle
from rffcurves.estimators.trials import Losses, alpha_at, standard_error, step_above
from rffcurves.theory.kernel_limit import KernelRidge

# What the theory or the search has found, with errors in the units of `UserData.targets`.


class Tuned(NamedTuple):
    """A model at the best value of its one setting, which is α unless said."""

    setting: float
    losses: Losses


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Fields that `Advice` has too mean the same as there."""

    method: str
    n_components: int
    alpha: float
    gamma: float
    tolerance: float
    within_tolerance: bool
    predicted_mse: float
    real: Losses
    """The errors of real fits at those settings."""
    plane: pd.DataFrame
    warnings: list[str]
    avoid: tuple[int, int | None] | None = None
    exact: Tuned | None = None
    """Exact kernel ridge regression on all the training rows, if that was computed."""
    is_doubtful: bool = False
    """Whether the search may find much better settings."""
    is_far_off: bool = False
    """Whether real fits have refuted the prediction, so that none of this may be used."""


# The alternatives to random features, on the same folds, each at its own best setting.
#
# They give the errors of the models in `recipe`. Those that are tried at several α are written out
# here, in order to form their matrices only once.


SMALLEST_ALPHA = 1e-12
EXACT_ROWS = 4000
"""Exact kernel ridge gets at most this many rows, since its work grows with their cube."""
LEAST_GAIN = 1e-3
"""A step of α must lower the error by this share."""
ITERATIONS = (10, 25, 50, 100)
"""The lengths at which boosting is scored. The last is scikit-learn's default."""
BOOSTING_WORK = 4e9
"""Boosting is left out if its trees would read more cells than this: about 35 s on one core."""
OutputsAtAlpha = Callable[[float], Array]
"""A function that fits a model to `Holdout.Y` at an α, and returns its validation outputs."""


def best_alpha(
    validation: Validation, prepare: Callable[[Holdout], OutputsAtAlpha], start: float
) -> Tuned:
    """Step from `start` by factors of about 3, for as long as the error falls."""
    fits = [prepare(holdout) for holdout in validation.holdouts]

    @cache
    def losses(step: int) -> Losses:
        return validation.losses(fit(alpha_at(step)) for fit in fits)

    lowest = step_above(SMALLEST_ALPHA)
    best = max(step_above(start), lowest)
    for move in (-1, 1):
        while (
            best + move >= lowest and losses(best + move).mse < (1 - LEAST_GAIN) * losses(best).mse
        ):
            best += move
    return Tuned(alpha_at(best), losses(best))


def linear(validation: Validation) -> Tuned:
    """Fit ridge regression on the columns. One SVD serves every α, so all of them are tried."""
    alphas = np.array([alpha_at(step) for step in range(-16, 13)])

    def outputs(holdout: Holdout) -> Array:
        mean = holdout.X.mean(axis=0)
        U, values, Vt = np.linalg.svd(holdout.X - mean, full_matrices=False)
        weights = (values / (values**2 + alphas[:, None]))[..., None] * (U.T @ holdout.Y)
        return np.asarray((holdout.X_held - mean) @ Vt.T @ weights)

    losses = validation.losses(map(outputs, validation.holdouts))
    errors = losses.squared.mean(axis=1)
    best = int(np.flatnonzero(errors <= (1 + LEAST_GAIN / 10) * errors.min())[-1])
    return Tuned(float(alphas[best]), losses.at(best))


def boosting(validation: Validation, task: str) -> Tuned | None:
    """Fit histogram boosting, whose setting is its length, unless that would take minutes."""
    first = validation.holdouts[0]
    trees = ITERATIONS[-1] * first.held.outputs * len(validation.folds)
    # A tree's histograms cost as much as 10,000 more rows, and its bookkeeping 130,000 cells.
    if trees * (first.X.shape[1] * (len(first.X) + 10_000) + 130_000) > BOOSTING_WORK:
        return None

    def outputs(holdout: Holdout) -> Array:
        [model] = Recipe(task=task, boosting_iterations=ITERATIONS[-1]).steps("boosting")
        if task == "regression":
            stages = model.fit(holdout.X, holdout.Y[:, 0]).staged_predict(holdout.X_held)
            return np.array([y[:, None] for at, y in enumerate(stages, 1) if at in ITERATIONS])
        index = holdout.train.class_index
        stages = model.fit(holdout.X, index).staged_predict_proba(holdout.X_held)
        # The chances of the classes average their codes, which gives outputs like the others'.
        codes = holdout.Y[np.unique(index, return_index=True)[1]]
        return np.array([p @ codes for at, p in enumerate(stages, 1) if at in ITERATIONS])

    losses = validation.losses(map(outputs, validation.holdouts))
    best = int(losses.squared.mean(axis=1).argmin())
    return Tuned(ITERATIONS[best], losses.at(best))


def nystroem(holdout: Holdout, gamma: float, size: int) -> OutputsAtAlpha:
    """Prepare ridge regression with an intercept on `size` Nystroem features.

    The landmarks are `size` training rows, drawn as `Nystroem(random_state=0)` draws them. The
    features of a row x are L⁻¹k, where k is the kernel between x and the landmarks, and LLᵀ is the
    landmarks' own kernel matrix.
    """
    landmarks = holdout.X[np.random.RandomState(0).permutation(len(holdout.X))[:size]]
    size, Y = len(landmarks), holdout.Y
    own = kernel(landmarks, landmarks, gamma)
    # Close or repeated rows make this kernel singular to rounding.
    factor = _factor(own.T, 1e-14 * own.sum(axis=1).max())

    def features(X: Array) -> Array:
        """Return features × rows."""
        return solve_triangle(factor, kernel(X, landmarks, gamma).T, lower=True, overwrite=True)

    gram, sums = np.zeros((size, size), order="F"), np.zeros(size)
    products, shift = np.zeros((size, Y.shape[1])), features(landmarks[:200]).mean(axis=1)
    for rows in chunks(len(holdout.X), 2000):
        # Taking away a rough mean first keeps the centring of the sums from cancelling digits.
        block = features(holdout.X[rows]) - shift[:, None]
        gram = add_gram(gram, block.T)
        sums += block.sum(axis=1)
        products += block @ Y[rows]
    mean = sums / len(holdout.X)
    gram -= np.outer(sums, mean)
    cross = _validation_product(holdout, landmarks, gamma)

    def fit(alpha: float) -> Array:
        weights = _solve(gram, alpha, products)
        duals = solve_triangle(factor, weights, lower=True, transpose=True)
        return np.asarray(cross(duals) - (shift + mean) @ weights)

    return fit


def exact(holdout: Holdout, gamma: float) -> OutputsAtAlpha:
    """Prepare kernel ridge regression on at most `EXACT_ROWS` training rows, drawn at random."""
    chosen = np.random.default_rng(0).permutation(len(holdout.X))[:EXACT_ROWS]
    X, Y = holdout.X[chosen], holdout.Y[chosen]
    own, cross = kernel(X, X, gamma).T, _validation_product(holdout, X, gamma)
    return lambda alpha: cross(_solve(own, alpha, Y))


def _validation_product(holdout: Holdout, X: Array, gamma: float) -> Callable[[Array], Array]:
    """Return a function that multiplies by the kernel between the validation rows and `X`.

    A small kernel is kept. A large one is made again, in parts, for each product.
    """
    if len(holdout.X_held) * len(X) <= 2**26:
        return kernel(holdout.X_held, X, gamma).dot
    parts = list(chunks(len(holdout.X_held), 2000))
    return lambda duals: np.vstack([kernel(holdout.X_held[at], X, gamma) @ duals for at in parts])


def kernel(A: Array, B: Array, gamma: float) -> Array:
    K = np.asarray(rbf_kernel(A, B, gamma=gamma))
    K[K < 1e-30] = 0  # Subnormal numbers would slow the products many times over.
    return K


def _solve(gram: Array, alpha: float, targets: Array) -> Array:
    """Return (gram + αI)⁻¹ targets. Only the lower triangle of `gram` is read."""
    # The second term keeps rounding from making the matrix indefinite at a tiny α.
    factor = _factor(gram, alpha + 1e-15 * np.trace(gram))
    return np.asarray(cho_solve((factor, True), targets, check_finite=False))


def _factor(gram: Array, shift: float) -> Array:
    factor = shifted_cholesky(gram, shift)
    return _factor(gram, 10 * shift) if factor is None else factor


# The error that infinitely many features reach, which is that of exact kernel ridge regression.


# The alphas have two digits, so that the printed value is the very one that was evaluated. The
# least is large enough to invert the kernel of one or two columns, which is numerically singular.
ALPHAS = np.array([float(f"{alpha:.2g}") for alpha in np.logspace(-6, 4, 101)])
GAMMA_FACTORS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
"""Each of these, divided by the number of columns that vary, is a gamma to try."""


def gammas_to_try(validation: Validation) -> list[float]:
    varying = np.count_nonzero(np.ptp(validation.holdouts[0].X, axis=0))
    return [float(f"{factor / varying:.2g}") for factor in GAMMA_FACTORS]


def best_limit(
    validation: Validation, gammas: list[float], progress: Progress
) -> tuple[float, Tuned]:
    """Return the best of the rising `gammas`, with its best α. Two worse ones end the search."""
    found: dict[float, Tuned] = {}
    for gamma in gammas:
        losses = validation.losses(_outputs(each, gamma) for each in validation.holdouts)
        at = int(losses.squared.mean(axis=1).argmin())
        found[gamma] = Tuned(float(ALPHAS[at]), losses.at(at))
        progress(1 / len(gammas))
        errors = [each.losses.mse for each in found.values()]
        if validation.guessing.is_beaten_by(min(errors)) and np.argmin(errors) < len(errors) - 2:
            break
    progress(1 - len(found) / len(gammas))
    return min(found.items(), key=lambda pair: pair[1].losses.mse)


def _outputs(holdout: Holdout, gamma: float) -> Array:
    """Return the validation outputs, as alphas × rows × outputs."""
    ridge = KernelRidge.fit(kernel(holdout.X, holdout.X, gamma), holdout.Y)
    cross = kernel(holdout.X_held, holdout.X, gamma)
    return np.asarray((ridge.duals(ALPHAS) @ (cross @ ridge.vectors).T).swapaxes(1, 2))


# Which model to recommend, from the errors of all of them on the same rows.


CLEAR = 2
"""A gain is clear if it is this many standard errors of the difference, taken row by row."""


def verdict(
    losses: dict[ModelName, Losses], validation: Validation, tolerance: float
) -> tuple[ModelName, Literal["mse", "error_rate"]]:
    """Return the model to use, and the measure that decided.

    Random features stand unless another model is better, clearly and by more than `tolerance`.
    Classes go by the error rate, unless no model clearly lowers it: a rare class can be ranked long
    before it can be predicted.
    """

    def is_clear(better: Array, worse: Array) -> bool:
        gain = worse - better
        return bool(gain.mean() > CLEAR * standard_error(gain, validation.groups))

    wrong = {name: each.wrong for name, each in losses.items() if each.wrong is not None}
    by_rate = any(is_clear(rows, wrong["guessing"]) for rows in wrong.values())
    rows = wrong if by_rate else {name: each.squared for name, each in losses.items()}
    error = {name: float(values.mean()) for name, values in rows.items()}
    useful = [name for name in rows if validation.guessing.is_beaten_by(losses[name].mse)]
    ranked = sorted(useful, key=error.__getitem__)
    chosen: ModelName = ranked[0] if ranked else "guessing"
    if "random_features" in useful:
        allowed = validation.guessing._replace(error=error["guessing"]).allowed
        better = (
            name
            for name in ranked
            if is_clear(rows[name], rows["random_features"])
            and allowed(error[name], tolerance) < error["random_features"]
        )
        chosen = next(better, "random_features")
    return chosen, "error_rate" if by_rate else "mse"
