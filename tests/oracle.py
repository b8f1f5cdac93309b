"""The paper's formulas as written, with explicit inverses. It shares no code with the library.

It knows no special case: it needs N > 0 and λ > 0, and takes repeated rows as they come.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import norm


def split_kernels(A, B, gamma):
    A, B = np.asarray(A, float), np.asarray(B, float)
    return _split_once(A.tobytes(), B.tobytes(), A.shape[1], gamma).copy()


@lru_cache(3)
def _split_once(first, second, columns, gamma):
    A, B = (np.frombuffer(rows).reshape(-1, columns) for rows in (first, second))
    minus, plus = (np.exp(-gamma * cdist(A, C, "sqeuclidean")) for C in (B, -B))
    return np.array([minus + plus, minus - plus]) / 2


def weights(delta, c, features):
    if features == "cos_sin":
        return c / (1 + delta)
    root = np.sqrt(1 + delta)
    return c / (root * root.sum())


def weight_slopes(delta, c, features):
    """D = −∂a/∂δ, by complex steps."""
    steps = 1e-30j * np.eye(2)
    return -np.array([weights(delta + step, c, features).imag for step in steps]).T / 1e-30


def fixed_point(K, c, penalty, features):
    """Return δ, Q̄ and Ω⁻¹, by Newton's method from δ = 1/λ."""
    n = K.shape[-1]
    delta, last = np.full(2, 1 / penalty), np.inf
    for _ in range(200):
        Q = np.linalg.inv(np.tensordot(weights(delta, c, features), K, 1) + penalty * np.eye(n))
        QK = Q @ K
        T = np.einsum("sij,tji->st", QK, QK) / n
        omega_inv = np.eye(2) - T @ weight_slopes(delta, c, features)
        step = np.linalg.solve(omega_inv, np.einsum("sii->s", QK) / n - delta)
        size = np.max(np.abs(step) / np.maximum(delta, 1e-300))
        if size < 1e-13 or last <= size < 1e-8:
            return delta, Q, omega_inv
        delta, last = delta + step, size
    raise ArithmeticError("The oracle did not converge.")


def point(X, y, X_test, y_test, n_frequencies, penalty, gamma, features, split=split_kernels):
    n, c = len(X), n_frequencies / len(X)
    K, cross = split(X, X, gamma), split(X_test, X, gamma)
    own = np.einsum("sii->si", split(X_test, X_test, gamma))
    delta, Q, omega_inv = fixed_point(K, c, penalty, features)
    Y, Y_test = y.reshape(n, -1), y_test.reshape(len(X_test), -1)
    q = Q @ Y
    gain = weight_slopes(delta, c, features) @ np.linalg.inv(omega_inv) / n
    W = np.tensordot(gain, q.T @ K @ q, 1)
    w = np.einsum("sii->s", W)

    H = np.tensordot(weights(delta, c, features), cross, 1) @ Q
    mean = H @ Y
    spread = own + np.sum(H * (H @ K - 2 * cross), axis=2)
    variance = np.maximum(w @ spread, 1e-300)
    row = {
        "delta_cos": delta[0],
        "delta_sin": delta[1],
        "det_omega_inv": np.linalg.det(omega_inv),
        "train_mse": penalty**2 / n * (np.sum(q * q) + w @ np.einsum("sii->s", Q @ K @ Q)),
        "test_bias_squared": np.sum((Y_test - mean) ** 2) / len(mean),
        "test_variance": variance.mean(),
        "degrees_of_freedom": n - penalty * np.trace(Q),
        "coef_norm": np.sqrt(n_frequencies * w.sum() / (1 if features == "cos_sin" else 2)),
    }
    row["test_mse"] = row["test_bias_squared"] + row["test_variance"]
    if y_test.ndim == 1 and set(y_test) <= {-1, 1}:
        row["test_error_rate"] = norm.cdf(-y_test * mean[:, 0] / np.sqrt(variance)).mean()
    elif y_test.ndim == 2 and set(y_test.flat) == {0, 1}:
        row["test_error_rate"] = wrong_largest(mean, np.tensordot(spread.T, W, 1), y_test)
    return row


def wrong_largest(means, covariances, one_hot):
    """The error rate of normal outputs, by many draws from each row's own covariance."""
    rng, wrong = np.random.default_rng(0), []
    normal = rng.normal(size=(4000 + 100 * len(means), means.shape[1]))
    for mean, covariance, truth in zip(means, covariances, one_hot.argmax(axis=1), strict=True):
        values, vectors = np.linalg.eigh(covariance)
        draws = mean + normal[100 * len(wrong) :][:4000] @ (vectors * np.sqrt(values.clip(0))).T
        wrong.append(np.mean(draws.argmax(axis=1) != truth))
    return np.mean(wrong)


def curves(X, y, X_test, y_test, *, n_frequencies, penalty, gamma=0.5, features="cos_sin"):
    data = X, y, X_test, y_test
    return pd.DataFrame(
        [point(*data, N, lam, gamma, features) for N in n_frequencies for lam in penalty]
    )


def one_kernel_curves(kernel, *data, n_frequencies, penalty):
    """One kernel K obeys the equations of `phase` with K_cos = K_sin = K."""

    X, X_test = data[::2]
    pairs = (X, X), (X_test, X), (X_test, X_test)
    known = {(id(A), id(B)): np.array([kernel(A, B)] * 2) for A, B in pairs}

    def twice(A, B, _):
        return known[id(A), id(B)]

    rows = [point(*data, N, lam, 0, "phase", twice) for N in n_frequencies for lam in penalty]
    table = pd.DataFrame(rows).rename(columns={"delta_cos": "delta"}).drop(columns="delta_sin")
    return table.assign(coef_norm=np.sqrt(2) * table["coef_norm"])


def kernel_ridge(X, Y, X_test, Y_test, shift, gamma=0.5):
    """The kernel limit's columns for one-hot targets, by one solve."""
    K, cross = (split_kernels(rows, X, gamma).sum(axis=0) for rows in (X, X_test))
    duals = np.linalg.solve(K + shift * np.eye(len(X)), Y)
    row = {"coef_norm": np.sqrt(np.trace(duals.T @ K @ duals))}
    for part, outputs, targets in (("train", K @ duals, Y), ("test", cross @ duals, Y_test)):
        row[f"{part}_mse"] = np.sum((outputs - targets) ** 2) / len(targets)
        row[f"{part}_error_rate"] = np.mean(outputs.argmax(axis=1) != targets.argmax(axis=1))
    return row
