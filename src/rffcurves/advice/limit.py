"""The error that infinitely many features reach, which is that of exact kernel ridge regression."""

import numpy as np

from rffcurves.advice.evidence import Tuned
from rffcurves.advice.holdout import Holdout, Validation
from rffcurves.advice.rivals import kernel
from rffcurves.core.targets import Array
from rffcurves.numerics.budget import Progress
from rffcurves.numerics.kernel_ridge import KernelRidge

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
