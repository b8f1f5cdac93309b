import numpy as np
import pytest
from scipy.integrate import quad

from rffcurves.studies import limits as covariance


@pytest.mark.parametrize("c", [0.01, 0.5, 3])
def test_the_resolvent_limit_is_the_transform_of_the_density(c):
    def weighted(x):
        return covariance.marchenko_pastur_density(np.array([x]), c)[0] / (x + 0.2)

    bulk = quad(weighted, (1 - c**0.5) ** 2, (1 + c**0.5) ** 2)[0]
    at_zero = max(1 - 1 / c, 0) / 0.2
    assert covariance.resolvent_limit(c, np.array([0.2]))[0] == pytest.approx(bulk + at_zero)


def test_the_resolvent_tends_to_its_limit_and_not_the_classical_one():
    penalties = np.linspace(0.01, 0.5, 6)
    mean = np.mean([covariance.resolvent_form(400, 200, penalties, 0, run) for run in range(30)], 0)
    np.testing.assert_allclose(mean, covariance.resolvent_limit(0.5, penalties), rtol=0.05)
    assert (mean * (1 + penalties) > 1.15).all()


@pytest.mark.parametrize(("n", "p"), [(3000, 300), (200, 600)])
def test_eigenvalues_fill_the_support_of_the_law(n, p):
    values = covariance.covariance_eigenvalues(n, p, 0)
    assert len(values) == min(n, p)
    np.testing.assert_allclose(values[[0, -1]], (1 + np.array([-1, 1]) * (p / n) ** 0.5) ** 2, 0.1)
