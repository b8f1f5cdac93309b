"""The errors from a known spectrum, against the formulas as they are written, and real fits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from rffcurves import InputError, forecast_from_spectrum

K = np.arange(1.0, 201)
VALUES, WEIGHTS = K**-1.5, K**-1.6


def plainly(values, weights, noise, n, M, alpha):
    def z_at(log_g):
        return np.sum(values / (values + np.exp(log_g)))

    def excess(log_g):
        return (n - z_at(log_g)) * np.exp(log_g) * (1 - z_at(log_g) / M) - alpha

    log_g = -60
    if min(n, M) < len(values):
        log_g = brentq(lambda x: z_at(x) - min(n, M), -60, 60, xtol=1e-14)
    if alpha:
        log_g = brentq(excess, log_g, 60, xtol=1e-14)
    L = values / (values + np.exp(log_g))
    z, q = L.sum(), np.sum(L**2)
    A, B = noise + (1 - L) @ weights, noise + (1 - L) ** 2 @ weights
    s = (1 - z / M) / (1 - q / M)
    h = 1 / (1 - (q * (1 - 2 * z / M) + z**2 / M) / (n * (1 - q / M)))
    test, bias = (A - (A - B) * s) * h, B / (1 - q / n)
    return {
        "train_mse": (1 - z / n) ** 2 * test,
        "test_mse": test,
        "test_bias_squared": bias,
        "test_variance": test - bias,
        "population_bias_squared": B,
        "degrees_of_freedom": z,
    }


@pytest.mark.parametrize("noise", [0, 0.3])
def test_every_column_is_that_of_the_plain_formulas(noise):
    grid = {"n_train": [3, 50.5, 150, 9000], "n_frequencies": [2, 51, 600, np.inf]}
    curves = forecast_from_spectrum(VALUES, WEIGHTS, noise, alpha=[0, 1e-5, 0.1, 300], **grid)
    assert len(curves) == 64
    for row in curves.to_dict("records"):
        point = row["n_train"], row["n_frequencies"], row["alpha"]
        expected = plainly(VALUES, WEIGHTS, noise, *point)
        assert {name: row[name] for name in expected} == pytest.approx(expected, 1e-4, 1e-7), point


@pytest.mark.parametrize(("n", "M", "alpha"), [(120, 40, 0), (40, 120, 0), (60, 60, 0.3)])
def test_real_fits_on_normal_rows_agree(n, M, alpha):
    rng, target, errors = np.random.default_rng(0), np.sqrt(WEIGHTS), []
    for _ in range(200):
        X = rng.normal(size=(n, len(K)))
        y = X @ target + np.sqrt(0.1) * rng.normal(size=n)
        W = rng.normal(size=(len(K), M)) * np.sqrt(VALUES / M)[:, None]
        F = X @ W
        fit = np.linalg.solve(F.T @ F + (alpha or 1e-10) * np.eye(M), F.T @ y)
        errors.append([0.1 + np.sum((W @ fit - target) ** 2), np.mean((F @ fit - y) ** 2)])
    found = forecast_from_spectrum(VALUES, WEIGHTS, 0.1, n_train=n, n_frequencies=M, alpha=alpha)
    expected = found[["test_mse", "train_mse"]].to_numpy()[0]
    assert np.mean(errors, axis=0) == pytest.approx(expected, rel=0.06, abs=1e-9)


def test_a_finite_rank_gives_the_textbook_errors_of_least_squares():
    """Ten equal eigenvalues. The weight on the eigenvalue 0 acts as noise."""
    values, weights = np.r_[np.ones(10), 0], np.r_[np.full(10, 0.1), 0.2]
    grid = {"n_train": [5, 10, 40], "n_frequencies": np.inf, "alpha": 0}
    curves = forecast_from_spectrum(values, weights, 0.3, **grid)
    assert curves["test_mse"].tolist() == pytest.approx([0.5 + 0.5 * 2, np.inf, 0.5 / 0.75], 1e-5)
    assert curves["degrees_of_freedom"].tolist() == pytest.approx([5, 10, 10])
    noiseless = forecast_from_spectrum(values[:10], weights[:10], **grid)
    assert noiseless["test_mse"].tolist() == pytest.approx([0.5, 0, 0], abs=1e-5)


def test_the_peak_is_infinite_only_without_a_ridge():
    grid = {"n_train": 50, "n_frequencies": 50, "alpha": [0, 1e-30, 1e-28]}
    curves = forecast_from_spectrum(VALUES, WEIGHTS, **grid)
    peak, higher, lower = curves["test_mse"]
    assert peak == np.inf and higher / lower == pytest.approx(10, 1e-4)
    assert curves["train_mse"][0] == 0


@pytest.mark.parametrize("ridge", [{"alpha": [0, 1]}, {"penalty": [0, 1]}])
def test_no_features_output_zero(ridge):
    curves = forecast_from_spectrum(VALUES, WEIGHTS, 0.5, n_train=9, n_frequencies=0, **ridge)
    errors = curves[["train_mse", "test_mse", "population_bias_squared"]].to_numpy()
    assert errors == pytest.approx(np.full((2, 3), 0.5 + WEIGHTS.sum()))
    assert not curves["degrees_of_freedom"].any()


def test_a_penalty_and_a_ratio_are_other_names_for_alpha_and_n_frequencies():
    given_so = forecast_from_spectrum(VALUES, WEIGHTS, n_train=100, ratio=0.07, penalty=0.014)
    other = forecast_from_spectrum(VALUES, WEIGHTS, n_train=100, n_frequencies=7, alpha=0.2)
    assert given_so["n_frequencies"].tolist() == [7]
    assert given_so.to_numpy() == pytest.approx(other.drop(columns="alpha").to_numpy())


@given(
    spectrum=st.lists(st.tuples(st.floats(1e-9, 1e3), st.floats(0, 10)), min_size=1, max_size=9),
    noise=st.sampled_from([0, 0.5]),
    scale=st.floats(1e-6, 1e6),
)
def test_the_errors_are_ordered_and_do_not_depend_on_the_kernels_scale(spectrum, noise, scale):
    values, weights = np.array(spectrum).T
    grid = {"n_train": [1, 2, 5, 1e6], "n_frequencies": [0, 1, 2, 5, np.inf]}
    alphas = np.array([0, 1e-3, 1e3])
    curves = forecast_from_spectrum(values, weights, noise, alpha=alphas, **grid)
    assert (curves >= 0).all(axis=None)
    slack = 1e-5 * (noise + weights.sum()) + 1e-300
    assert (curves["population_bias_squared"] >= noise - slack).all()
    assert (curves["test_bias_squared"] >= curves["population_bias_squared"] - slack).all()
    assert (curves["test_mse"] >= curves["train_mse"] - slack).all()
    limit = curves[["n_train", "n_frequencies"]].min(axis=1).clip(upper=len(values))
    assert (curves["degrees_of_freedom"] <= limit + 1e-4).all()
    scaled = forecast_from_spectrum(scale * values, weights, noise, alpha=scale * alphas, **grid)
    assert scaled["test_mse"].tolist() == pytest.approx(curves["test_mse"].tolist(), 1e-3, slack)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"eigenvalues": [1, -0.1]}, "eigenvalues must not be negative"),
        ({"eigenvalues": [0, 0]}, "eigenvalues must hold a positive value"),
        ({"eigenvalues": [1, np.nan]}, "eigenvalues holds nan"),
        ({"target_weights": [1, -1]}, "Give the squares"),
        ({"target_weights": [1, 1, 1]}, "for each of the 2 eigenvalues"),
        ({"noise": -1}, "noise: -1.0 is not valid"),
        ({"n_train": 0}, "n_train must be at least 1"),
        ({"n_frequencies": -np.inf}, "n_frequencies holds -inf"),
        ({"n_frequencies": "many"}, "n_frequencies must be a dense array"),
        ({"n_frequencies": [[1, 2], [3]]}, "n_frequencies must be a dense array"),
        ({"alpha": [[1, 2], [3]]}, "alpha must be a dense array"),
        ({"ratio": 1}, "n_frequencies or ratio"),
        ({"penalty": 1}, "penalty or alpha"),
        (
            {"alpha": None, "penalty": 1, "n_frequencies": np.inf},
            "Give alpha in place",
        ),
        (dict.fromkeys(["n_train", "n_frequencies", "alpha"], range(1, 9999)), "GB of memory"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"eigenvalues": [1, 2], "target_weights": [1, 1], "n_train": 5, "n_frequencies": 3}
    with pytest.raises(InputError, match=message):
        forecast_from_spectrum(**good | {"alpha": 1} | change)
