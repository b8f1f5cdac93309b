"""The theory of phase features against scikit-learn's own RBFSampler + Ridge."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from rffcurves import theory_curves

GAMMA, ROWS, RUNS = 0.2, 200, 40
images, digits = load_digits(return_X_y=True)
order = np.random.default_rng(0).permutation(len(digits))[: 2 * ROWS]
X, X_test = np.split((images - images.mean(axis=0))[order] / 16, 2)
y, y_test = np.split(np.where(digits[order] % 2, 1.0, -1.0), 2)


def predicted(size, alpha):
    point = {"n_frequencies": size, "penalty": alpha * size / (2 * ROWS)}
    return theory_curves(X, y, X_test, y_test, **point, gamma=GAMMA, features="phase").iloc[0]


def errors(model):
    model.fit(X, y)
    return np.mean((model.predict(X) - y) ** 2), np.mean((model.predict(X_test) - y_test) ** 2)


def real_fits(size, alpha):
    samplers = (RBFSampler(gamma=GAMMA, n_components=size, random_state=i) for i in range(RUNS))
    ridge = Ridge(alpha=alpha, fit_intercept=False)
    return np.array([errors(make_pipeline(sampler, ridge)) for sampler in samplers])


@pytest.mark.parametrize("alpha", [0.01, 1])
@pytest.mark.parametrize("size", [50, ROWS, 800])
@pytest.mark.slow
def test_errors_match_real_pipelines(size, alpha):
    theory, fits = predicted(size, alpha)[["train_mse", "test_mse"]], real_fits(size, alpha)
    # The theory is off by up to 4% on these data, and the mean of the fits has its own error.
    allowed = 0.04 * fits.mean(axis=0) + 3 * fits.std(axis=0, ddof=1) / np.sqrt(RUNS)
    np.testing.assert_array_less(np.abs(theory.to_numpy() - fits.mean(axis=0)), allowed)


@pytest.mark.slow
def test_the_peak_is_at_as_many_components_as_rows():
    sizes = [ROWS // 2, ROWS - 20, ROWS, ROWS + 20, 2 * ROWS]
    assert sizes[np.argmax([predicted(size, 1e-6)["test_mse"] for size in sizes])] == ROWS
    assert sizes[np.argmax([real_fits(size, 1e-6)[:, 1].mean() for size in sizes])] == ROWS


def test_endless_components_are_kernel_ridge_at_the_same_alpha():
    exact = errors(KernelRidge(kernel="rbf", gamma=GAMMA, alpha=0.1))
    assert predicted(1e10, 0.1)[["train_mse", "test_mse"]].tolist() == pytest.approx(
        exact, rel=1e-5
    )
