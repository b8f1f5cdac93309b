"""The theory's check and its refusal, against full-size fits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import gaussian, images
from experiments import build, define
from rffcurves import InputError, gram_spectrum, simulated_curves, theory_curves, theory_outputs
from rffcurves.library import arguments
from rffcurves.maps.model import MAPS, with_gap
from rffcurves.theory import check as validity
from rffcurves.theory.check import Gaps, measure_gaps
from rffcurves.theory.solve import exact_theory

POINT = {"n_frequencies": 60, "penalty": 1e-3}
SEPARATED = {"dataset": "gaussian", "dimension": 100, "separation": 6, "features": "sign"}
SEPARATED |= {"n_train": 200, "n_frequencies": 20, "penalty": 1e-3, "sources": ["theory"]}
SEPARATED |= {"data_draws": 2, "plot": {"x": "penalty", "y": "test_mse"}}


def refusal(data, **options):
    try:
        theory_curves(*data, **POINT | options)
    except InputError as error:
        return str(error)
    return ""


def gaps(data, runs=40, **options):
    fits = simulated_curves(*data, **options, runs=runs)["test_mse"].to_numpy()
    theory = theory_curves(*data, **options, check=False)["test_mse"].to_numpy()
    return np.abs(theory / fits.reshape(runs, -1).mean(axis=0) - 1)


def awkward(kind, seed):
    """Rows of 256 columns, which vary in few directions."""
    rng = np.random.default_rng(seed)
    if kind == "rotated":
        few = rng.normal(size=(600, 2)) / np.sqrt(2)
        X, y = few @ np.linalg.qr(rng.normal(size=(256, 2)))[0].T, np.sin(2 * few.sum(axis=1))
    else:
        classes = 2 if kind == "collapsed" else 5
        label = rng.integers(classes, size=600)
        centres = rng.normal(size=(classes, 256))
        X = ((centres - centres.mean(axis=0))[label] + 0.1 * rng.normal(size=(600, 256))) / 16
        y = np.cos(3.0 * label)
    return X[:300], y[:300], X[300:], y[300:]


def spectra(seed=0):
    """Smooth curves that differ mostly in their level, as raw absorbances do."""
    rng, at = np.random.default_rng(seed), np.linspace(0, np.pi, 80)
    weights = rng.normal(size=(220, 8)) * 0.5 * 0.2 ** np.arange(8)
    X, y = 3 + weights @ np.cos(np.outer(np.arange(8), at)), 18 + 150 * weights[:, 2]
    return X[:160], y[:160], X[160:], y[160:]


@pytest.mark.slow
@settings(max_examples=8)
@given(
    kind=st.sampled_from(["rotated", "collapsed", "clusters"]),
    features=st.sampled_from(["cos_sin", "phase", "tanh", "relu"]),
    seed=st.integers(0, 100),
)
def test_a_wide_gap_is_refused_and_a_narrow_one_is_not(kind, features, seed):
    """On such data the check's own noise blurs the bound of 25% by about 10 points."""
    data = awkward(kind, seed)
    (gap,) = gaps(data, runs=100, **POINT, features=features)
    assert gap > 0.15 if refusal(data, features=features) else gap < 0.35


@pytest.mark.parametrize(
    ("factor", "is_refused"), [(0.72, True), (0.77, False), (1.23, False), (1.28, True)]
)
def test_the_refusal_starts_at_a_gap_of_a_quarter(factor, is_refused, monkeypatch):
    """Here the theory is within 1% of fits that hardly vary, so `factor` sets the gap."""

    def off(*given, **options):
        return {"test_mse": factor * exact_theory(*given, **options)["test_mse"]}

    data, point = gaussian(100, 100, p=60), {"n_frequencies": 200, "penalty": 10}
    monkeypatch.setattr(validity, "exact_theory", off)
    assert bool(refusal(data, **point)) == is_refused
    if not is_refused:
        row = theory_curves(*data, **point).iloc[0]
        share = row["test_mse_uncertainty"] / row["test_mse"]
        assert share == pytest.approx(abs(1 / factor - 1), abs=0.015)


@pytest.mark.parametrize("has_test", [True, False])
@pytest.mark.parametrize("features", ["cos_sin", "erf"])
def test_collapsed_embeddings_are_refused(features, has_test):
    said = refusal(awkward("collapsed", 0)[: 2 + 2 * has_test], features=features)
    assert "% over that of real fits" in said or "times that of real fits" in said
    assert "simulated_curves" in said and "check=False" in said


@pytest.mark.slow
def test_features_that_seldom_fire_are_refused():
    data = images(200, 200)
    options = {"n_frequencies": 400, "penalty": 1e-4, "features": lambda z: np.maximum(z - 2, 0)}
    assert gaps(data, runs=10, **options) > 0.4
    assert "% under that of real fits" in refusal(data, **options)
    with pytest.raises(InputError, match="far off"):
        theory_outputs(*data[:3], **options)
    assert np.isfinite(theory_outputs(*data[:3], **options, check=False)).all()


def test_one_far_point_is_enough():
    options = {"n_frequencies": [8, 160, 640], "penalty": [3e-3, 1, 10], "gamma": "scale"}
    found = gaps(spectra(), runs=20, **options)
    assert np.median(found) < 0.15 and found[0] > 0.4
    assert "n_frequencies=8 and penalty=0.003" in refusal(spectra(), **options)


def test_a_gap_that_is_not_clearly_too_wide_is_the_uncertainty():
    X, y, X_test, y_test = images(200, 200, 0.09)
    data = X + 1 / 28, y, X_test + 1 / 28, y_test
    options = {"n_frequencies": [0, 20], "penalty": 1e-3, "features": "relu"}
    table = theory_curves(*data, **options)
    share = (table["test_mse_uncertainty"] / table["test_mse"]).to_numpy()
    assert share[0] == 0 and share[1] == pytest.approx(gaps(data, **options)[1], rel=0.5)
    plain = theory_curves(*data, **options, check=False)
    assert table.drop(columns="test_mse_uncertainty").equals(plain)


def test_the_gap_joins_the_iterative_error():
    columns = {"test_mse": np.array([2, np.inf]), "test_mse_uncertainty": np.array([0.3, 0])}
    assert with_gap(columns, np.array([0.2, 0]))["test_mse_uncertainty"] == pytest.approx([0.5, 0])


@pytest.mark.parametrize(
    ("predicted", "noise", "is_far_off", "shares"),
    [
        ([1, 1, 1.3], 0.01, True, [0, 0, 0.3 / 1.3]),
        ([1, 1, 0.7], 0.01, True, [0, 0, 0.3 / 0.7]),
        ([1, 1, 1.3], 0.015, False, [0, 0, 0.3 / 1.3]),
        ([1, 1.3, 1.3], 0.015, True, [0, 0.3 / 1.3, 0.3 / 1.3]),
        ([1, 1.1, 1.5], 0.2, False, [0, 0, 0]),
        ([1, 1, 48], 0.5, True, [0, 0, 47 / 48]),
    ],
)
def test_the_rule(predicted, noise, is_far_off, shares):
    found = Gaps(np.array(predicted), np.ones(3), np.full(3, noise))
    assert found.is_far_off == is_far_off and found.shares == pytest.approx(shares)


def test_noise_alone_is_not_refused():
    rng = np.random.default_rng(0)
    noisy = [measure_gaps(np.ones(9), lambda: rng.gamma(4, 1 / 4, 9), 72) for _ in range(100)]
    assert not any(each.is_far_off for each in noisy)
    assert np.mean([each.shares > 0 for each in noisy]) < 0.02


@pytest.mark.parametrize("features", MAPS)
@pytest.mark.slow
def test_images_pass_with_every_map(features):
    grid = {"n_frequencies": (0, 60, 150, 300, 900), "penalty": (1e-6, 1e-3, 1)}
    assert not refusal(images(300, 128), features=features, **grid)


def test_few_columns_alone_are_no_reason_to_refuse():
    data = gaussian(300, 300, p=4, labels=False)
    assert not refusal(data, features="relu", n_frequencies=(60, 600), penalty=(1e-2, 1))


def test_the_refusal_names_what_is_off_centre():
    X, y, X_test, y_test = awkward("collapsed", 0)
    assert "centred" not in refusal((X, y, X_test, y_test))
    assert "target is not centred" in refusal((X, y + 100, X_test, y_test + 100))
    assert "rows are not centred" in refusal((X + 0.1, y, X_test + 0.1, y_test))


@pytest.mark.parametrize("unit", [0, 1e-50, 1e50])
def test_the_unit_of_the_target_does_not_matter(unit):
    X, y, X_test, y_test = awkward("collapsed", 0)
    expected = refusal((X, y, X_test, y_test)) if unit else ""
    assert refusal((X, unit * y, X_test, unit * y_test)) == expected


def test_a_spectrum_that_is_far_off_is_refused():
    X, options = images(300, 2)[0], {"ratio": [0.25, 0.5], "gamma": 0.01}
    with pytest.raises(InputError, match=r"Kolmogorov distance.*check=False"):
        gram_spectrum(X, **options)
    assert len(gram_spectrum(X, **options, check=False))


def test_an_experiment_that_plots_a_far_off_theory_alone_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"times that of real fits.*Add simulation to sources"):
        build(define(SEPARATED), tmp_path)
    unchecked = build(define(SEPARATED | {"check": False}), tmp_path)
    assert "far_off" not in unchecked.provenance and not unchecked.provenance["warnings"]


@pytest.mark.parametrize(
    "keys", [{"sources": ["theory", "simulation"]}, {"plot": {"x": "penalty", "y": "delta"}}]
)
def test_any_other_experiment_records_the_gap(keys, tmp_path):
    result = build(define(SEPARATED | keys), tmp_path)
    assert "far off" in result.provenance["far_off"]
    assert "times that of real fits" in result.provenance["warnings"][0]
    theory = result.curves[result.curves["source"] == "theory"]
    assert 0.9 < (theory["test_mse_uncertainty"] / theory["test_mse"]).item() < 1


@pytest.mark.parametrize("width", [6, 30])
def test_the_small_fits_are_ridge_regression(width):
    features, Y = (np.random.default_rng(0).normal(size=(25, k)) for k in (width, 2))
    F, test = features[:15], arguments.samples(features[15:], Y[15:], None, None).targets[0]
    weights = np.linalg.solve(F.T @ F / 15 + 0.1 * np.eye(width), F.T @ Y[:15] / 15)
    ours = validity._fits(features, Y[:15], test, np.array([width]), np.array([0.1]))
    assert ours == pytest.approx(np.sum((features[15:] @ weights - Y[15:]) ** 2) / 10)
