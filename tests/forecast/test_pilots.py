"""Forecasts from a pilot, against refitting, known spectra and real fits on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rffcurves import AccuracyWarning, InputError, forecast_curves, forecast_from_spectrum
from rffcurves.forecast import pilots
from rffcurves.forecast.formulas import Points
from rffcurves.forecast.sample import GivenKernel, MappedRows, Sample, left_out_sums
from rffcurves.maps.model import MAPS, feature_map

COLUMNS = np.arange(1.0, 61)
VALUES, TARGET = COLUMNS**-1.0 / 4, COLUMNS**-0.8
GRID = {"n_train": [40, 3000], "n_frequencies": 16, "alpha": 0.1}


def rows(count, seed=0):
    """Normal rows whose linear kernel has the eigenvalues VALUES, and a noisy linear target."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(count, len(COLUMNS)))
    return Z * np.sqrt(VALUES), Z @ TARGET + 0.5 * rng.normal(size=count)


def refitted(K, Y, alpha):
    """Return each row's output from a fit to all the others."""
    outputs = []
    for row in range(len(K)):
        rest = np.arange(len(K)) != row
        shifted = K[np.ix_(rest, rest)] + alpha * np.eye(len(K) - 1)
        outputs.append(K[row, rest] @ np.linalg.solve(shifted, Y[rest]))
    return np.array(outputs)


@given(rank=st.integers(1, 12), outputs=st.integers(1, 3), alpha=st.floats(1e-3, 1e3))
def test_left_out_sums_are_those_of_refitting(rank, outputs, alpha):
    rng = np.random.default_rng(rank)
    F, Y, clean = (rng.normal(size=shape) for shape in [(9, rank), (9, 2, outputs), (9, outputs)])
    values, vectors = np.linalg.eigh(F.T @ F)
    sums = left_out_sums(F @ vectors, values, Y, clean, np.array([1.0, alpha]))
    for copy in range(2):
        y = Y[:, copy]
        fitted = refitted(F @ F.T, y, alpha)
        expected = [y * (y - fitted), (y - fitted) ** 2, (clean - fitted) ** 2]
        assert sums[:, :, copy, 1] == pytest.approx(np.sum(expected, axis=-1), 1e-6, 1e-8)


def test_at_the_pilots_own_size_the_forecast_is_its_left_out_error():
    X, y = rows(80)
    K = feature_map("relu").between(X, X)
    grid = {"n_train": 80, "n_frequencies": np.inf, "alpha": [0.5, 7]}
    curves = forecast_curves(K, y, kernel="precomputed", check=False, **grid)
    squares = np.array([(y - refitted(K, y, alpha)) ** 2 for alpha in grid["alpha"]])
    assert curves["test_mse"].tolist() == pytest.approx(squares.mean(axis=1), 1e-4)
    errors = squares.std(axis=1, ddof=1) / np.sqrt(80)
    assert curves["test_mse_uncertainty"].tolist() == pytest.approx(errors, 1e-3)


@pytest.mark.parametrize("as_features", [False, True])
def test_pilots_find_a_known_spectrum(as_features):
    X, y = rows(1600)
    if as_features:
        X = X @ np.random.default_rng(1).normal(size=(len(COLUMNS), 600))
    grid = {"n_train": [30, 200, 1e5], "n_frequencies": [0, 12, 100, np.inf], "alpha": [0, 0.3]}
    features = "precomputed" if as_features else "linear"
    found = forecast_curves(X, y, features=features, pilot_rows=400, check=False, **grid)
    known = forecast_from_spectrum(VALUES, TARGET**2, 0.25, **grid)
    assert found.attrs["pilots"] == 4
    assert ((found["test_mse"] - known["test_mse"]).abs() < 3 * found["test_mse_uncertainty"]).all()
    assert (found["test_mse_uncertainty"] < 0.06 * found["test_mse"]).all()
    for name in ("train_mse", "test_bias_squared", "population_bias_squared", "degrees_of_freedom"):
        assert found[name].tolist() == pytest.approx(known[name].tolist(), 0.1, 1e-6), name


@pytest.mark.parametrize("features", ["cos_sin", "phase", "relu"])
@pytest.mark.slow
def test_real_fits_on_more_rows_than_the_pilot_has_agree(features):
    """The penalty is λ, and is large enough that a wrong conversion to α would show."""
    (X, y), (X_test, y_test), rng = rows(1200), rows(3000, 1), np.random.default_rng(2)
    found = forecast_curves(
        X, y, n_train=1500, n_frequencies=30, penalty=0.3, features=features, pilot_rows=300
    )
    made, errors = feature_map(features), []
    for draw in range(25):
        W, phases = made.draw(rng, 30, len(COLUMNS)), made.draw_phases(rng, 30)
        X, y = rows(1500, 3 + draw)
        F, F_test = (
            made.activate(A @ W.T + (0 if phases is None else phases)) for A in (X, X_test)
        )
        fit = np.linalg.solve(F.T @ F + 1500 * 0.3 * np.eye(F.shape[1]), F.T @ y)
        errors.append(np.mean((F_test @ fit - y_test) ** 2))
    assert found["test_mse"][0] == pytest.approx(np.mean(errors), rel=0.1)
    assert found["test_mse_uncertainty"][0] < 0.1 * found["test_mse"][0]


@pytest.mark.parametrize("features", [*MAPS, np.sin])
def test_each_map_has_the_forecast_of_its_kernel_matrix_and_passes_the_check(features):
    X, y = rows(120)
    made = feature_map(features)
    found = forecast_curves(X, y, features=features, **GRID)
    grid = GRID | {"n_frequencies": 16 * made.per_frequency}
    matrix = forecast_curves(made.between(X, X), y, kernel="precomputed", **grid)
    assert found["test_mse"].tolist() == pytest.approx(matrix["test_mse"].tolist())
    F = MappedRows(X[:5], made).draw(np.random.default_rng(0), 20_000)
    gram = F @ F.T / 20_000
    assert gram == pytest.approx(made.between(X[:5], X[:5]), rel=0.15, abs=0.1)


def test_a_kernel_function_is_its_matrix():
    X, y = rows(100)
    function = forecast_curves(X, y, kernel=lambda A, B: (1 + A @ B.T) ** 2, check=False, **GRID)
    matrix = forecast_curves((1 + X @ X.T) ** 2, y, kernel="precomputed", check=False, **GRID)
    pd.testing.assert_frame_equal(function, matrix)
    checked = forecast_curves(X, y, kernel=lambda A, B: (1 + A @ B.T) ** 2, **GRID)
    assert (checked["test_mse_uncertainty"] < 2 * function["test_mse_uncertainty"]).all()


def test_outputs_add_up_and_labels_are_one_hot():
    X, y = rows(100)
    labels = np.digitize(y, [-0.5, 0.5])
    whole = forecast_curves(X, np.array(list("abc"))[labels], check=False, **GRID)
    parts = [forecast_curves(X, 1.0 * (labels == k), check=False, **GRID) for k in range(3)]
    assert whole["test_mse"].tolist() == pytest.approx(sum(p["test_mse"] for p in parts).tolist())


def test_clean_test_labels_lack_the_noise_of_the_training_labels():
    X, clean = rows(500)
    noisy = clean + np.random.default_rng(1).normal(size=500)
    sample = Sample(GivenKernel(X @ X.T), np.c_[clean, noisy][:, :, None], clean[:, None])
    points = Points.of(np.array([150, 5000]), np.array(40), np.array(0.1))
    pilot = pilots.run_pilot(sample, np.arange(500), points, np.random.default_rng(0))
    found, gaps = pilots.average([pilot.columns])
    for copy, added in enumerate([0, 1]):
        grid = {"n_train": points.n, "n_frequencies": 40, "alpha": 0.1}
        known = forecast_from_spectrum(VALUES, TARGET**2, 0.25 + added, **grid)
        gap = found["test_mse"][copy] - (known["test_mse"] - added)
        assert (gap.abs() < 3 * found["test_mse_uncertainty"][copy]).all()
        assert found["train_mse"][copy] == pytest.approx(known["train_mse"], rel=0.2)
    assert found["test_mse_uncertainty"].max() < 0.15 and gaps.sizes.max() < 0.1


@pytest.mark.parametrize("kind", ["rows", "kernel"])
def test_copies_do_not_predict_each_other(kind):
    X, y = rows(90)
    once = forecast_curves(X, y, features="linear", check=False, **GRID)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    if kind == "rows":
        thrice = forecast_curves(X, y, features="linear", check=False, **GRID)
    else:
        thrice = forecast_curves(X @ X.T, y, kernel="precomputed", check=False, **GRID)
    assert thrice.attrs["pilot_rows"] == 90
    pd.testing.assert_frame_equal(once, thrice, rtol=1e-4)


def test_points_out_of_reach_are_empty_and_the_warning_says_what_reaches_them():
    X, y = rows(260)
    grid = {"n_train": 1e4, "n_frequencies": [55, 65, 150], "alpha": 0, "features": "relu"}
    with pytest.warns(AccuracyWarning, match="2 of 3 points .* about 260 rows") as caught:
        curves = forecast_curves(X, y, pilot_rows=100, **grid)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert curves.loc[:, "train_mse":].notna().sum(axis=1).tolist() == [7, 0, 0]
    assert forecast_curves(X, y, pilot_rows=260, **grid).notna().all(axis=None)
    with pytest.raises(InputError, match="out of the pilot's reach"):
        forecast_curves(X[:60], y[:60], **grid)


def test_rounding_is_not_taken_for_a_finite_rank():
    X = np.linspace(-1, 1, 200)[:, None]
    with pytest.raises(InputError, match="rounding hides the answer"):
        forecast_curves(X, np.abs(X), n_train=1000, n_frequencies=50, alpha=0)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([10], (50, 4)), ([10, 50], (100, 4)), ([100], (200, 2)), ([10, 500], (50, 4))],
)
@pytest.mark.filterwarnings("ignore:1 of 2 points")
def test_a_pilot_doubles_only_while_that_brings_points_in_reach(monkeypatch, sizes, expected):
    monkeypatch.setattr(pilots, "FIRST_ROWS", 50)
    monkeypatch.setattr(pilots, "MOST_ROWS", 200)
    grid = {"n_train": 1e4, "n_frequencies": sizes, "alpha": 0}
    notes = forecast_curves(*rows(500), features="relu", check=False, **grid).attrs
    assert (notes["pilot_rows"], notes["pilots"]) == expected


def test_an_average_leaves_out_the_pilots_that_do_not_reach_a_point():
    def pilot(mse, needed):
        same = {"pilot_se": 0.3, "real_ratio": 1.1, "real_ratio_se": 0.02, "gap": 0.1}
        columns = {name: np.full(3, value) for name, value in same.items()}
        return columns | {"test_mse": np.array(mse), "rows_needed": np.array(needed)}

    nan = np.nan
    found, gaps = pilots.average(
        [pilot([1.9, 4, nan], [0, 0, 70]), pilot([2.1, nan, nan], [0, 60, 80])]
    )
    assert found["test_mse"] == pytest.approx([2, 4, nan], nan_ok=True)
    assert found["test_mse_uncertainty"][:2] == pytest.approx([np.hypot(0.3 / 2**0.5, 0.2), 0.5])
    assert found["rows_needed"].tolist() == [0, 0, 70] and gaps.real == pytest.approx([1.1, 1.1])
    # Pilots that differ by more than their own errors say are believed.
    found, _ = pilots.average([pilot([1, 1, 1], [0, 0, 0]), pilot([3, 3, 3], [0, 0, 0])])
    assert found["test_mse_uncertainty"] == pytest.approx([np.hypot(1, 0.2)] * 3)


def test_a_forecast_that_real_fits_contradict_is_refused_unless_unchecked():
    """Each feature is 0 on most rows, so a few of them miss whole groups, unlike normal ones."""
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=400)
    Z = (groups[:, None] == rng.integers(12, size=200)) * rng.normal(size=200)
    Z *= rng.uniform(0.99, 1.01, size=(400, 1))  # Or else the rows of a group would be copies.
    y = rng.normal(size=12)[groups] + 0.1 * rng.normal(size=400)
    grid = {"n_train": 400, "n_frequencies": 16, "alpha": 1e-3, "features": "precomputed"}
    with pytest.raises(InputError, match=r"far off .* too low.* check=False"):
        forecast_curves(Z, y, **grid)
    assert forecast_curves(Z, y, check=False, **grid)["test_mse"][0] < 0.02


def test_the_check_widens_the_uncertainty_and_leaves_the_errors():
    checked, bare = (forecast_curves(*rows(200), check=check, **GRID) for check in (True, False))
    assert checked["test_mse"].tolist() == bare["test_mse"].tolist()
    assert (checked["test_mse_uncertainty"] > bare["test_mse_uncertainty"]).all()
    pd.testing.assert_frame_equal(checked, forecast_curves(*rows(200), **GRID))


def test_the_check_never_decomposes_the_whole_pilot_again(monkeypatch):
    sizes, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda K: sizes.append(K.shape[-1]) or eigh(K))
    grid = {"n_train": [20, 100, 1e4], "n_frequencies": np.arange(20, 110), "alpha": 1}
    forecast_curves(*rows(200), features="relu", **grid)
    assert max(sizes) == 50


def test_the_peak_at_a_finite_rank_does_not_widen_the_uncertainty_far_from_it():
    X, y = rows(244)  # The check then has blocks with as many training rows as there are columns.
    grid = {"n_train": [25, 200, 1e4], "n_frequencies": np.inf, "alpha": 0}
    curves = forecast_curves(X, y, features="linear", **grid)
    assert (curves["test_mse_uncertainty"] < 0.25 * curves["test_mse"]).all()


def test_the_extremes_have_no_nan():
    X, y = rows(120)
    grid = {"n_train": [1, 20], "n_frequencies": [0, 1, 20, np.inf], "alpha": [0, 1e40]}
    curves = forecast_curves(X, y, features="relu", **grid)
    assert curves.notna().all(axis=None)
    featureless = curves.query("n_frequencies == 0")["test_mse"]
    assert featureless.tolist() == pytest.approx([np.mean(y**2)] * 4, 1e-5)
    assert not forecast_curves(X, 0 * y, features="relu", **grid)["test_mse"].any()


def test_a_pilot_that_does_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setenv("RFFCURVES_MEMORY_GB", "2")
    with pytest.raises(MemoryError, match="A pilot of 9,000 rows needs"):
        forecast_curves(*rows(9000), pilot_rows=9000, **GRID)


X, Y = rows(70)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X[:20], "y": Y[:20]}, "at least 50 rows, but there are 20"),
        ({"pilot_rows": 80}, "pilot_rows is 80, but there are 70"),
        ({"pilot_rows": 5}, "pilot_rows: 5 is not valid.* from 50"),
        ({"y": Y[:-1]}, "for each of the 70 rows"),
        ({"kernel": "precomputed"}, "must be the square matrix"),
        ({"kernel": "precomputed", "X": np.triu(X @ X.T)}, "not symmetric"),
        ({"kernel": "precomputed", "X": np.abs(Y - Y[:, None])}, "not positive semidefinite"),
        ({"kernel": "precomputed", "X": np.zeros((70, 70))}, "0 on every row"),
        ({"kernel": "precomputed", "features": "relu"}, "leave out gamma and features"),
        ({"kernel": X @ X.T}, "Pass it as X"),
        ({"features": "precomputed", "gamma": 2}, "leave out gamma and kernel"),
        ({"features": "precomputed", "X": X[:, :9]}, "at least 50 columns"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        forecast_curves(**{"X": X, "y": Y} | GRID | change)
