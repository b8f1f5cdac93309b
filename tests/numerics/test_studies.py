import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import sqrtm

import oracle
from examples import images
from rffcurves.core.model import Model
from rffcurves.numerics import studies
from rffcurves.numerics.features import draw_frequencies


@pytest.mark.parametrize("c", [0.01, 0.5, 3])
def test_the_resolvent_limit_is_the_transform_of_the_density(c):
    def weighted(x):
        return studies.marchenko_pastur_density(np.array([x]), c)[0] / (x + 0.2)

    bulk = quad(weighted, (1 - c**0.5) ** 2, (1 + c**0.5) ** 2)[0]
    at_zero = max(1 - 1 / c, 0) / 0.2
    assert studies.resolvent_limit(c, np.array([0.2]))[0] == pytest.approx(bulk + at_zero)


def test_the_resolvent_tends_to_its_limit_and_not_the_classical_one():
    penalties = np.linspace(0.01, 0.5, 6)
    mean = np.mean([studies.resolvent_form(400, 200, penalties, 0, run) for run in range(30)], 0)
    np.testing.assert_allclose(mean, studies.resolvent_limit(0.5, penalties), rtol=0.05)
    assert (mean * (1 + penalties) > 1.15).all()


@pytest.mark.parametrize(("n", "p"), [(3000, 300), (200, 600)])
def test_eigenvalues_fill_the_support_of_the_law(n, p):
    values = studies.covariance_eigenvalues(n, p, 0)
    assert len(values) == min(n, p)
    np.testing.assert_allclose(values[[0, -1]], (1 + np.array([-1, 1]) * (p / n) ** 0.5) ** 2, 0.1)


@pytest.mark.parametrize(("n", "N", "runs"), [(2, 1, 2), (40, 20, 5), (150, 1100, 2)])
def test_kernel_convergence_is_what_dense_matrices_give(n, N, runs):
    X, identity = images(n, 2)[0], np.eye(n)
    each_run, overall = studies.kernel_convergence(X, N, 0.01, 0.5, seed=0, runs=runs)
    K = oracle.split_kernels(X, X, 0.5).sum(axis=0)
    root = np.linalg.inv(sqrtm(K + 0.01 * n / N * identity))
    resolvents = []
    for run in range(runs):
        features = next(draw_frequencies(Model(), 784, [N], 0, run)).features(X)
        difference = features @ features.T / N - K
        resolvents.append(np.linalg.inv(features @ features.T / n + 0.01 * identity))
        assert {name: values[run] for name, values in each_run.items()} == pytest.approx(
            {
                "largest_entry": np.abs(difference).max(),
                "spectral_norm": np.linalg.norm(difference, 2),
                "relative_error": np.linalg.norm(root @ difference @ root, 2),
                "trace": np.trace(resolvents[-1]) / n,
            },
            rel=1e-9,
        )
    limit = np.linalg.inv(N / n * K + 0.01 * identity)
    error = np.linalg.norm(np.mean(resolvents, axis=0) - limit, 2)
    assert overall["kernel_limit_error"] == pytest.approx(error, rel=1e-9)
    assert overall["kernel_limit_trace"] == pytest.approx(np.trace(limit) / n)


def test_theorem_1_predicts_the_resolvent_and_the_kernel_limit_does_not():
    each_run, found = studies.kernel_convergence(images(40, 2)[0], 20, 0.01, 0.5, seed=0, runs=200)
    assert found["theory_error"] < 2 * found["monte_carlo_floor"] < found["kernel_limit_error"]
    assert found["theory_trace"] == pytest.approx(each_run["trace"].mean(), rel=0.05)
    assert found["kernel_limit_trace"] < 0.9 * each_run["trace"].mean()


def test_kernel_convergence_on_equal_rows():
    each_run, _ = studies.kernel_convergence(np.zeros((4, 3)), 2, 0.01, 0.5, seed=0, runs=2)
    assert each_run["relative_error"] == pytest.approx([0, 0])
