"""The error that infinitely many features reach, which is that of exact kernel ridge regression."""

from dataclasses import dataclass

import numpy as np

from rffcurves.advice.holdout import Holdout, Score
from rffcurves.numerics.kernel_ridge import KernelRidge
from rffcurves.numerics.kernels import kernel_matrix
from rffcurves.numerics.samples import Array, Progress, chunks

# The alphas have two digits, so that the printed value is the very one that was evaluated. The
# least is large enough to invert the kernel of one or two columns, which is numerically singular.
ALPHAS = np.array([float(f"{alpha:.2g}") for alpha in np.logspace(-6, 4, 101)])
GAMMA_FACTORS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)
"""Each of these, divided by the number of columns that vary, is a gamma to try."""
SHUFFLES = 1999
SIGNIFICANCE = 0.01
"""A gain counts as real if at most this share of the `SHUFFLES` shuffled targets do as well."""


@dataclass(frozen=True)
class Limit:
    """Exact kernel ridge regression at its best gamma and α."""

    gamma: float
    alpha: float
    score: Score
    gammas: tuple[float, ...]
    """Every gamma that was tried."""
    beats_mean: bool
    """Whether the error is under that of guessing the mean, by more than luck explains."""


def best_limit(holdout: Holdout, gamma: float | None, seed: int, progress: Progress) -> Limit:
    """Find the best α at `gamma`, or the best pair if `gamma` is None."""
    choices = [float(f"{factor / holdout.varying_columns:.2g}") for factor in GAMMA_FACTORS]
    outputs, baseline = {}, holdout.baseline.mse
    for choice in choices if gamma is None else [gamma]:
        outputs[choice] = _outputs(holdout, choice)
        progress(1 / len(choices))
        if np.sum(outputs[choice] ** 2, axis=2).mean(axis=1).max() < 1e-4 * baseline:
            break  # The kernel is too narrow to reach the validation rows, and only gets narrower.
    progress(1 - len(outputs) / len(choices))
    gammas, stacked = tuple(outputs), np.concatenate(list(outputs.values()))
    best = int(holdout.held.mse(stacked + holdout.offset).argmin())
    at_gamma, at_alpha = divmod(best, len(ALPHAS))
    score = holdout.score(stacked[best])
    beats_mean = score.mse < baseline and _luck(stacked, holdout.Y_held, seed) <= SIGNIFICANCE
    return Limit(gammas[at_gamma], float(ALPHAS[at_alpha]), score, gammas, beats_mean)


def _outputs(holdout: Holdout, gamma: float) -> Array:
    """Return the validation outputs, as alphas × rows × outputs."""
    ridge = KernelRidge.fit(kernel_matrix(holdout.X, holdout.X, "gaussian", gamma), holdout.Y)
    cross = kernel_matrix(holdout.X_held, holdout.X, "gaussian", gamma)
    return np.asarray((ridge.duals(ALPHAS) @ (cross @ ridge.vectors).T).swapaxes(1, 2))


def _luck(outputs: Array, Y: Array, seed: int) -> float:
    """Return the share of shuffles of `Y` that some setting fits as well as the best fits `Y`.

    `outputs` has the shape (settings, validation rows, outputs). The best of many settings nearly
    always beats the mean a little, even on pure noise. So the best setting is chosen anew for each
    shuffle, which gives the shuffles the same advantage.
    """
    rows, flat = np.arange(len(Y)), outputs.reshape(len(outputs), -1)
    shuffled = np.random.default_rng(seed).permuted(np.tile(rows, (SHUFFLES, 1)), axis=1)
    orders, squares = np.vstack([rows, shuffled]), np.sum(flat**2, axis=1)
    scores = np.concatenate(
        [
            np.min(squares - 2 * Y[orders[part]].reshape(-1, Y.size) @ flat.T, axis=1)
            for part in chunks(len(orders), 200)
        ]
    )
    return float(np.mean(scores <= scores[0] + 1e-12 * abs(scores[0])))
