"""The edges of the grid and of the data: N = 0, N → ∞, λ = 0, λ → ∞, repeats and singularity."""

import numpy as np
import pytest

import oracle
from examples import assert_close, digits, gaussian, images
from rffcurves import corrected_kernel, kernel_curves, simulated_curves, theory_curves
from rffcurves.theory import problem as kernels

pytestmark = pytest.mark.filterwarnings("ignore:The kernel is nearly")
FUNCTIONS = [theory_curves, kernel_curves, simulated_curves]
ERRORS = ["train_mse", "test_mse"]


@pytest.mark.parametrize("curves", FUNCTIONS)
def test_no_features_give_the_output_0(curves):
    _, y, _, y_test = data = gaussian(20, 30, labels=False)
    table = curves(*data, n_frequencies=0, penalty=[0, 1])
    assert_close(table, {"train_mse": np.mean(y**2), "test_mse": np.mean(y_test**2)})
    assert "test_error_rate" not in table
    table = curves(*gaussian(20, 30), n_frequencies=[0, 4], penalty=1)
    assert set(table.query("n_frequencies == 0")["test_error_rate"]) == {0.5}


def test_delta_is_continuous_at_no_features():
    table = theory_curves(*gaussian(20, 30), n_frequencies=[0, 1e-9], penalty=0.1)
    assert_close(table.iloc[:1], table.loc[1:, "train_mse":"det_omega_inv"].reset_index(drop=True))


@pytest.mark.parametrize("curves", FUNCTIONS)
def test_a_huge_penalty_gives_the_output_0(curves):
    assert_close(curves(*gaussian(20, 30), n_frequencies=15, penalty=1e12), {"test_mse": 1})


@pytest.mark.parametrize("features", ["cos_sin", "phase"])
def test_endless_features_reach_the_kernel_limit(features):
    grid = {"n_frequencies": 1e10, "penalty": [1e6, 1e8], "features": features}
    limit = kernel_curves(*images(80, 40), **grid)
    assert_close(theory_curves(*images(80, 40), **grid), limit[[*ERRORS, "coef_norm"]])


@pytest.mark.parametrize(("features", "threshold"), [("cos_sin", 40), ("phase", 80)])
def test_no_penalty_is_the_limit_of_a_small_one(features, threshold):
    grid = {"n_frequencies": [threshold - 10, threshold + 10], "features": features}
    exact, near = (theory_curves(*images(80, 40), **grid, penalty=x) for x in (0, 1e-12))
    assert_close(exact, near[[*ERRORS, "test_error_rate", "coef_norm", "det_omega_inv"]])
    assert exact["train_mse"][0] > 0 and exact["train_mse"][1] == 0
    assert list(np.isinf(exact["delta_cos"])) == [True, False]

    at = theory_curves(*images(80, 40), n_frequencies=threshold, penalty=0, features=features)
    assert at.loc[0, ["test_mse", "det_omega_inv", "train_mse"]].tolist() == [np.inf, 0, 0]
    assert not at.isna().any(axis=None)


def test_repeated_rows_move_the_threshold():
    X, y, *test = images(60, 30)
    X, y = np.vstack([X, X[:20]]), np.r_[y, -y[:20]]
    grid = {"n_frequencies": [20, 30, 40], "penalty": 0}
    table = theory_curves(X, y, *test, **grid)
    assert list(np.isinf(table["test_mse"])) == [False, True, False]
    for curves in FUNCTIONS:  # Half of the rows have a twin with the other label.
        assert_close(curves(X, y, *test, n_frequencies=40, penalty=0), {"train_mse": 0.5})


@pytest.mark.parametrize("penalty", [[1e-3], np.geomspace(1e-7, 1, 12)])
def test_training_rows_as_test_rows(penalty):
    X, y, *_ = images(80, 2)
    table = theory_curves(X, y, X, y, n_frequencies=[10, 40, 200], penalty=penalty)
    assert_close(table, {"test_mse": table["train_mse"]}, 1e-5)
    assert (table["test_variance"] >= 0).all() and not table.isna().any(axis=None)


@pytest.mark.parametrize("curves", [theory_curves, kernel_curves])
def test_a_singular_kernel_names_the_penalty(curves):
    data, unchecked = gaussian(200, 10, p=2), {"check": False} if curves is theory_curves else {}
    with pytest.raises(ValueError, match="penalty=0 is too small"):
        curves(*data, n_frequencies=500, penalty=[0, 1], **unchecked)
    assert np.isfinite(curves(*data, n_frequencies=500, penalty=1e-3, **unchecked)).all(axis=None)


@pytest.mark.parametrize("scale", [0, 1e-8, 1e3])
def test_extreme_norms(scale):
    X, y, X_test, y_test = gaussian(12, 6)
    data, grid = (scale * X, y, scale * X_test, y_test), {"n_frequencies": [2, 6, 50, 99]}
    expected = oracle.curves(*data, **grid, penalty=[0.01, 1, 10])[ERRORS]
    assert_close(theory_curves(*data, **grid, penalty=[0.01, 1, 10]), expected)


def test_gamma_rescales_the_rows():
    X = gaussian(20, 1)[0]
    point = {"n_frequencies": 7, "penalty": 0.1}
    wide, scaled = corrected_kernel(X, **point, gamma=2), corrected_kernel(2 * X, **point)
    np.testing.assert_allclose(wide, scaled, rtol=1e-9)


@pytest.mark.parametrize("curves", FUNCTIONS)
def test_ten_classes_with_no_features_are_guessed(curves):
    table = curves(*digits(40, 30), n_frequencies=[0, 5], penalty=1).query("n_frequencies == 0")
    assert_close(table, {"test_error_rate": 0.9, "test_mse": 1, "train_mse": 1, "coef_norm": 0})


@pytest.mark.parametrize("sizes", [[20], np.arange(10, 31)])
def test_ten_classes_at_the_transition(sizes):
    table = theory_curves(*digits(40, 30), n_frequencies=sizes, penalty=0)
    peak = table.set_index("n_frequencies").loc[20]
    assert peak["test_mse"] == peak["coef_norm"] == np.inf
    assert 0.8 < peak["test_error_rate"] < 0.95 and not table.isna().any(axis=None)


@pytest.mark.parametrize("curves", [theory_curves, kernel_curves])
def test_more_rows_than_lapack_can_index_are_refused(curves, monkeypatch):
    def workspace(n):
        return 1 + 6 * n + 2 * n**2

    assert workspace(kernels.MOST_EXACT_ROWS) < 2**31 <= workspace(kernels.MOST_EXACT_ROWS + 1)
    monkeypatch.setattr(kernels, "MOST_EXACT_ROWS", 19)
    with pytest.raises(ValueError, match=r'at most 19 training rows.*method="iterative"'):
        curves(*gaussian(20, 5), n_frequencies=5, penalty=1)
