"""The paper's formulas as written, with explicit inverses. It shares no code with the library.

It knows no special case: it needs N > 0 and λ > 0, and takes repeated rows as they come.
"""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import norm


def split_kernels(A, B, gamma):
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


def point(X, y, X_test, y_test, n_frequencies, penalty, gamma, features):
    n, c = len(X), n_frequencies / len(X)
    K, cross = split_kernels(X, X, gamma), split_kernels(X_test, X, gamma)
    own = np.einsum("sii->si", split_kernels(X_test, X_test, gamma))
    delta, Q, omega_inv = fixed_point(K, c, penalty, features)
    q = Q @ y
    w = weight_slopes(delta, c, features) @ np.linalg.solve(omega_inv, K @ q @ q) / n

    H = np.tensordot(weights(delta, c, features), cross, 1) @ Q
    mean = H @ y
    variance = np.maximum(w @ (own + np.sum(H * (H @ K - 2 * cross), axis=2)), 1e-300)
    row = {
        "delta_cos": delta[0],
        "delta_sin": delta[1],
        "det_omega_inv": np.linalg.det(omega_inv),
        "train_mse": penalty**2 / n * (q @ q + w @ np.einsum("sii->s", Q @ K @ Q)),
        "test_bias_squared": np.mean((y_test - mean) ** 2),
        "test_variance": variance.mean(),
    }
    row["test_mse"] = row["test_bias_squared"] + row["test_variance"]
    if set(y_test) <= {-1, 1}:
        row["test_error_rate"] = norm.cdf(-y_test * mean / np.sqrt(variance)).mean()
    return row


def curves(X, y, X_test, y_test, *, n_frequencies, penalty, gamma=0.5, features="cos_sin"):
    data = X, y, X_test, y_test
    return pd.DataFrame(
        [point(*data, N, lam, gamma, features) for N in n_frequencies for lam in penalty]
    )
