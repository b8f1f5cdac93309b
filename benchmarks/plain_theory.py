"""The theory one point at a time, in the paper's own unknowns δ. These are the theory's rivals.

They are written to be fair: kernels are made once, and each inverse comes from a Cholesky factor.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from benchmarks.workloads import Data
from rffcurves.base.arrays import Array
from rffcurves.maps.fourier import CosSin, split_kernel

MAX_STEPS = 5000


class PlainTheory:
    def __init__(self, data: Data):
        self.data, self.n = data, len(data.y)
        self.K = np.array(split_kernel(data.X, data.X, 0.5))
        self.cross = np.array(split_kernel(data.X_test, data.X, 0.5))
        self.own = np.array(CosSin().own_parts(data.X_test))

    def newton(self, N: float, penalty: float) -> dict[str, float]:
        c, delta = N / self.n, np.full(2, 1 / penalty)
        for _ in range(MAX_STEPS):
            Q = self._resolvent(c, penalty, delta)
            QK = Q @ self.K
            residual = np.einsum("sii->s", QK) / self.n - delta
            step = np.linalg.solve(self._omega_inv(c, delta, QK), residual)
            if np.abs(step / delta).max() < 1e-8:
                break
            delta = delta + step
        return self._columns(c, penalty, delta, Q, QK)

    def iterate(self, N: float, penalty: float) -> tuple[dict[str, float], int]:
        """The authors' method. Return the columns and the number of steps."""
        c, delta, steps, change = N / self.n, np.ones(2), 0, np.inf
        while change > 1e-8 and steps < MAX_STEPS:
            Q = self._resolvent(c, penalty, delta)
            previous, delta = delta, self.K.reshape(2, -1) @ Q.ravel("K") / self.n
            steps, change = steps + 1, np.abs(previous / delta - 1).max()
        return self._columns(c, penalty, delta, Q, Q @ self.K), steps

    def _resolvent(self, c: float, penalty: float, delta: Array) -> Array:
        M = np.tensordot(c / (1 + delta), self.K, 1)
        M[np.diag_indices(self.n)] += penalty
        half = lapack.dpotri(lapack.dpotrf(M.T, overwrite_a=1)[0], overwrite_c=1)[0]
        Q = half + half.T
        np.fill_diagonal(Q, half.diagonal())
        return np.asarray(Q)

    def _omega_inv(self, c: float, delta: Array, QK: Array) -> Array:
        T = np.einsum("sij,tji->st", QK, QK) / self.n
        return np.asarray(np.eye(2) - T * c / (1 + delta) ** 2)

    def _columns(
        self, c: float, penalty: float, delta: Array, Q: Array, QK: Array
    ) -> dict[str, float]:
        _, y, _, y_test = self.data
        q, omega_inv = Q @ y, self._omega_inv(c, delta, QK)
        w = c / (1 + delta) ** 2 * np.linalg.solve(omega_inv, self.K @ q @ q) / self.n
        H = np.tensordot(c / (1 + delta), self.cross, 1) @ Q
        spread = H @ np.tensordot(w, self.K, 1) - 2 * np.tensordot(w, self.cross, 1)
        mean, variance = H @ y, w @ self.own + np.einsum("ij,ij->i", H, spread)
        bias = np.mean((y_test - mean) ** 2)
        return {
            "train_mse": penalty**2 / self.n * (q @ q + w @ np.einsum("sij,ij->s", QK, Q)),
            "test_mse": bias + variance.mean(),
            "test_error_rate": ndtr(-y_test * mean / np.sqrt(variance)).mean(),
            "delta_cos": delta[0],
            "delta_sin": delta[1],
            "det_omega_inv": np.linalg.det(omega_inv),
            "test_bias_squared": bias,
            "test_variance": variance.mean(),
        }
