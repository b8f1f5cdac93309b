import numpy as np
import pytest
from scipy.integrate import quad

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


def test_kernel_convergence_measures_both_norms():
    X = images(40, 2)[0]
    gaps, errors = studies.kernel_convergence(X, 20, 0.01, 0.5, seed=0, runs=200)
    features = next(draw_frequencies(Model(), 784, [20], 0, 3)).features(X)
    difference = features @ features.T / 20 - oracle.split_kernels(X, X, 0.5).sum(axis=0)
    assert gaps["largest_entry"][3] == pytest.approx(np.abs(difference).max())
    assert gaps["spectral_norm"][3] == pytest.approx(np.linalg.norm(difference, 2))
    assert errors["theory_error"] < 2 * errors["monte_carlo_floor"] < errors["kernel_limit_error"]
