"""The alternatives to random features, each at its own best setting, and which model to use.

They give the errors of the models in `pipelines`, on the same folds. Those that are tried at
several α are written out here, in order to form their matrices only once.
"""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from sklearn.metrics.pairwise import rbf_kernel

from rffcurves.advice.findings import ModelName
from rffcurves.advice.holdout import Holdout, Validation
from rffcurves.advice.pipelines import boosted_trees
from rffcurves.base.arrays import Array, chunks
from rffcurves.base.linalg import add_gram, shifted_cholesky, solve_triangle
from rffcurves.estimators.trials import Losses, alpha_at, standard_error, step_above

SMALLEST_ALPHA = 1e-12
EXACT_ROWS = 4000
"""Exact kernel ridge gets at most this many rows, since its work grows with their cube."""
LEAST_GAIN = 1e-3
"""A step of α must lower the error by this share."""
ITERATIONS = (10, 25, 50, 100)
"""The lengths at which boosting is scored. The last is scikit-learn's default."""
BOOSTING_WORK = 4e9
"""Boosting is left out if its trees would read more cells than this: about 35 s on one core."""
CLEAR = 2
"""A gain is clear if it is this many standard errors of the difference, taken row by row."""
OutputsAtAlpha = Callable[[float], Array]
"""A function that fits a model to `Holdout.Y` at an α, and returns its validation outputs."""


class Tuned(NamedTuple):
    """A model at the best value of its one setting, which is α unless said."""

    setting: float
    losses: Losses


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
        model = boosted_trees(task, ITERATIONS[-1])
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
    own = _kernel(landmarks, landmarks, gamma)
    # Close or repeated rows make this kernel singular to rounding.
    factor = _factor(own.T, 1e-14 * own.sum(axis=1).max())

    def features(X: Array) -> Array:
        """Return features × rows."""
        return solve_triangle(factor, _kernel(X, landmarks, gamma).T, lower=True, overwrite=True)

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
    own, cross = _kernel(X, X, gamma).T, _validation_product(holdout, X, gamma)
    return lambda alpha: cross(_solve(own, alpha, Y))


def _validation_product(holdout: Holdout, X: Array, gamma: float) -> Callable[[Array], Array]:
    """Return a function that multiplies by the kernel between the validation rows and `X`.

    A small kernel is kept. A large one is made again, in parts, for each product.
    """
    if len(holdout.X_held) * len(X) <= 2**26:
        return _kernel(holdout.X_held, X, gamma).dot
    parts = list(chunks(len(holdout.X_held), 2000))
    return lambda duals: np.vstack([_kernel(holdout.X_held[at], X, gamma) @ duals for at in parts])


def _kernel(A: Array, B: Array, gamma: float) -> Array:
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
