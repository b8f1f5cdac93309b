"""The eigendecomposition of one kernel on the training rows, and test rows in its coordinates.

A kernel can be singular by right, as that of `linear` is on few columns. All features then lie in
its range, so the null space is dropped, and the transition moves to the rank. That is done only if
the null space is clear: no eigenvalue lies just above the rounding errors, and no test row reaches
into it. Otherwise the kernel is numerically singular, and penalties near 0 are refused.

A kernel function may be much coarser than float64. Its eigenvalues that are lost in rounding are
then dropped too, since a fit would take them for real, and penalties near them are refused.
"""

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.maps import FeatureMap
from rffcurves.core.maps.base import squared_norms
from rffcurves.core.maps.own_kernel import not_semidefinite
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.kernels import (
    GAP,
    SINGULAR,
    SingularError,
    least_shift,
    require_exact_size,
    rounding_level,
    singular_error,
)
from rffcurves.numerics.linalg import eigendecompose
from rffcurves.numerics.samples import Array
from rffcurves.numerics.threads import safe_threads

SERIES_MARGIN = 4
"""The eigenvalues of K + tI must be this many times the error of a series in an entry of K."""


class Eigenbasis:
    """The rising `values` and the `vectors` of the kernel, and `train` restated along them."""

    def __init__(self, train: Distinct, features: FeatureMap):
        require_exact_size(len(train.X))
        self._map, self._rows = features, features.prepare(train.X)
        with safe_threads(len(train.X)):
            K = train.weigh(features.kernel(self._rows, self._rows), square=True)
        # Subnormal numbers would slow the decomposition many times over.
        K[np.abs(K) < 1e-100 * K.diagonal().max()] = 0
        values, vectors = eigendecompose(K)
        self.noise = rounding_level(values)
        if not self.noise:
            raise InputError(
                "The kernel is 0 on these rows, so every feature is 0. Use other rows."
            )
        null, self._least_shift = int(np.sum(values <= self.noise)), least_shift(values)
        # The kernels of Fourier features have full rank on distinct rows.
        is_clear = features.parts == 1 and values[null] >= GAP * self.noise
        self._least = values[null] if is_clear else max(values[0], 0)
        if not is_clear and self.noise < SINGULAR * values.sum():
            null = 0
        self._null, self.vectors = vectors[:, :null], vectors[:, null:]
        self.values = np.maximum(values[null:], self.noise / GAP)
        self.train = train.along(self.vectors)

    def cross(self, X: Array) -> tuple[Array, Array]:
        """Return the kernel between the rows `X` and the training rows, and k(x, x) for each."""
        rows = self._map.prepare(X)
        K = self.train.weigh(self._map.kernel(rows, self._rows), square=False)
        # Rounding turns the null space by about noise/e towards a vector of the eigenvalue e.
        leak = squared_norms(K @ self._null)
        if (leak > self.noise**2 / self.values[0] * (rows.diagonal + self.values[0])).any():
            self._least = 0
        return K, rows.diagonal

    def outside(self, squares: Array, own: Array) -> Array:
        """Return the part of each test row's k(x, x) that the training rows cannot explain.

        `squares` holds the squares of its kernel along the `vectors`.
        """
        rest = own - squares @ (1 / self.values)
        rounding = self.noise * (squares @ self.values**-2.0 + own / self.values.sum())
        if (rest < -GAP * rounding - 1e-4 * own).any():
            raise not_semidefinite("with the test rows, it has a negative eigenvalue")
        is_reliable = self.values[0] > GAP * self.noise
        return np.where(is_reliable & (rest < rounding / 10), 0, rest)

    def require_invertible(self, t: float, penalty: float) -> None:
        """Refuse `penalty` if K + tI is numerically singular. Call it after `cross`."""
        if self._least + t < self._least_shift:
            raise singular_error(penalty)
        if self._least + t < SERIES_MARGIN * self._map.entry_error:
            raise SingularError(
                f"penalty={penalty:g} is too small for this activation: the series for its kernel "
                "has not converged between rows that point almost the same way. Use a larger "
                'penalty, a smaller gamma, a map with a closed form such as "relu" or "sign", or '
                "a simulation."
            )
