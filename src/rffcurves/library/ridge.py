"""The model itself, as a scikit-learn regressor."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from rffcurves.core.costs import BLOCK_BYTES
from rffcurves.core.errors import InputError
from rffcurves.core.memory import require_memory
from rffcurves.library import arguments
from rffcurves.numerics.features import draw_frequencies
from rffcurves.numerics.ridge import gram_is_safe, shifted_solves, svd_ridge
from rffcurves.numerics.samples import Array, chunks


class RFFRidge(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge regression on random Fourier features, with no intercept and no scaling.

    With Σ the features of the n training rows, the weights are β = (ΣᵀΣ/n + λI)⁻¹ Σᵀy/n.

    Args:
        n_frequencies: N ≥ 0.
        penalty: λ ≥ 0. 0 is the minimum-norm fit.
        gamma: The kernel's bandwidth.
        kernel: "gaussian", "laplacian" or "cauchy".
        features: "cos_sin" for cos(wᵀx) and sin(wᵀx), or "phase" for cos(wᵀx + b).
        random_state: None, a `RandomState`, or an integer, which draws the features of run 0 of
            `simulated_curves` with that seed.

    Attributes:
        coef_: β, of length 2N (cosines and sines alternate), or N for "phase".
    """

    def __init__(
        self,
        n_frequencies: int = 500,
        penalty: float = 0.1,
        gamma: float = 0.5,
        kernel: str = "gaussian",
        features: str = "cos_sin",
        random_state: int | np.random.RandomState | None = None,
    ):
        self.n_frequencies = n_frequencies
        self.penalty = penalty
        self.gamma = gamma
        self.kernel = kernel
        self.features = features
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Draw the frequencies and solve for the weights."""
        model = arguments.model(self.gamma, self.kernel, self.features)
        count = int(arguments.scalar("n_frequencies", self.n_frequencies, whole=True))
        penalty = arguments.scalar("penalty", self.penalty)
        seed = _seed(self.random_state)
        X, y = self._validated(X, y)
        X, y = arguments.numbers("X", X), arguments.numbers("y", y)

        (n, p), d = X.shape, model.width * count
        require_memory(8.0 * (count * (n + p) + n * d + 3 * min(n, d) ** 2), "This fit")
        frequencies = next(draw_frequencies(model, p, [count], seed, run=0))
        self.coef_ = _weights(frequencies.features(X), y, penalty) if count else np.empty(0)
        self._frequencies = frequencies
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the output for each row of `X`."""
        check_is_fitted(self, "coef_")
        X = arguments.numbers("X", self._validated(X, reset=False))
        parts = chunks(len(X), BLOCK_BYTES // (16 * max(len(self.coef_), 1)))
        return np.concatenate([self._frequencies.features(X[at]) @ self.coef_ for at in parts])

    def _validated(self, *data: ArrayLike, reset: bool = True) -> Any:
        try:
            return validate_data(self, *data, reset=reset, dtype=np.float64)
        except ValueError as error:
            raise InputError(str(error)) from None


def _seed(random_state: object) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if isinstance(random_state, Integral):
        return arguments.integer("random_state", random_state, 0)
    raise InputError(
        f"random_state must be None, an integer or a numpy RandomState, not {random_state!r}."
    )


def _weights(features: Array, y: Array, penalty: float) -> Array:
    """Solve with the smaller Gram matrix, or by an SVD where that is too ill-conditioned."""
    (n, d), penalties = features.shape, np.array([penalty])
    gram = features.T @ features if d <= n else features @ features.T
    gram /= n
    if not gram_is_safe(gram, penalties):
        require_memory(8.0 * (3 * n * d + 6 * min(n, d) ** 2), "This fit")
        return np.asarray(svd_ridge(features, y, penalties)[0][0])
    if d <= n:
        return np.asarray(shifted_solves(gram, y @ features / n, penalties)[0])
    return np.asarray(shifted_solves(gram, y, penalties)[0] @ features / n)
