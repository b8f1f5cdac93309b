"""`gram_spectrum` against closed forms and real eigenvalues, and the experiment of that name."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_trapezoid, trapezoid

from drawings import drawn, marks
from experiments import build, define
from rffcurves import AccuracyWarning, InputError, gram_spectrum, load_images, theory_curves
from rffcurves.maps.model import MAPS, Model
from rffcurves.simulation.features import draw_frequencies
from rffcurves.studies.spectrum import EigenvalueLaw, gram_eigenvalues

X, Y = load_images("mnist", classes=[3, 7], n_train=150)[:2]


def real_eigenvalues(model, N, run):
    features = next(draw_frequencies(model, X.shape[1], [N], 1, run)).features(X)
    return np.linalg.eigvalsh(features @ features.T / len(X))


@pytest.mark.parametrize("c", [0.3, 1, 4])
def test_orthogonal_rows_give_the_law_of_marchenko_and_pastur(c):
    _, x, density = gram_spectrum(np.eye(50), ratio=c, features="linear").to_numpy().T
    low, high = (1 - c**0.5) ** 2, (1 + c**0.5) ** 2
    assert_allclose(x[[0, -1]], [low, high], atol=1e-9)
    x, density = x[1:-1], density[1:-1]
    assert_allclose(density, np.sqrt((high - x) * (x - low)) / (2 * np.pi * x), rtol=1e-5)


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.slow
def test_the_density_meets_real_eigenvalues(name):
    # Squared normals have heavy tails, which keep `quadratic` further from the theory.
    model, allowed = Model(features=name), 0.05 if name == "quadratic" else 0.03
    for features in (60, 150, 400):
        N = features // model.per_frequency
        with warnings.catch_warnings(action="error"):
            _, x, density = gram_spectrum(X, n_frequencies=N, features=name).to_numpy().T
        real = np.sort([real_eigenvalues(model, N, run)[-features:] for run in range(3)], None)
        predicted = np.interp(real, x, cumulative_trapezoid(density, x, initial=0))
        assert abs(predicted - np.arange(len(real)) / (3 * len(X))).max() < allowed


@given(st.integers(0, 999), st.integers(1, 30), st.floats(0, 6), st.floats(0.5, 300))
def test_the_mass_and_the_mean_are_exact(seed, rank, decades, features):
    e = np.sort(10 ** np.random.default_rng(seed).uniform(-decades, 0, rank))
    spectrum = EigenvalueLaw(e / e[-1], e[-1], 30)
    x, density = spectrum.density(features)
    assert (np.diff(x) >= 0).all() and (density >= 0).all() and density[0] == density[-1] == 0
    assert trapezoid(density, x) == pytest.approx(min(features, rank) / 30, rel=2e-3)
    assert trapezoid(x * density, x) == pytest.approx(e.sum() * features / 30**2, rel=2e-3)
    assert x[0] == pytest.approx(spectrum.lower_edge(features))


def test_the_density_gives_the_theorys_degrees_of_freedom():
    _, x, density = gram_spectrum(X, n_frequencies=90, features="relu").to_numpy().T
    theory = theory_curves(X, Y, n_frequencies=90, penalty=0.1, features="relu")
    found = len(X) * trapezoid(density * x / (x + 0.1), x)
    assert found == pytest.approx(theory["degrees_of_freedom"].item(), rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "name", "at"), [(X, "cos_sin", 75), (X, "relu", 150), (X[:, 400:410], "linear", 10)]
)
def test_the_lower_edge_touches_zero_at_the_transition_only(rows, name, at):
    table = gram_spectrum(rows, n_frequencies=[at - 2, at, at + 2], features=name)
    assert (table.groupby("n_frequencies")["eigenvalue"].min() > 0).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("name", "own"), [("tanh", {"features": np.tanh}), ("linear", {"kernel": lambda A, B: A @ B.T})]
)
def test_functions_give_what_their_names_give(name, own):
    named = gram_spectrum(X, ratio=0.5, features=name)
    assert_allclose(gram_spectrum(X, ratio=0.5, **own), named, rtol=1e-5)


def test_eigenvalues_summed_in_blocks_are_those_of_the_whole_features():
    found = gram_eigenvalues(X, Model(), [20, 1100], seed=1, run=2)
    assert_allclose(found, [real_eigenvalues(Model(), N, 2) for N in (20, 1100)], atol=1e-10)


def test_unequal_cosines_and_sines_are_warned_of():
    rows = load_images("mnist", classes=[3, 7], n_train=300)[0]
    with pytest.warns(AccuracyWarning, match="Kolmogorov distance .* pools the cosines"):
        gram_spectrum(rows, ratio=[0.25, 0.5], gamma=0.04)


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (X, {"n_frequencies": [0, 5]}, "an N from 1"),
        (X, {}, "n_frequencies"),
        (0 * X, {"ratio": 1, "features": "relu"}, "Every feature is 0"),
        (X, {"ratio": 1, "kernel": lambda A, B: 9 - A @ B.T}, "not positive semidefinite"),
        (X * np.nan, {"ratio": 1}, "NaN"),
    ],
)
def test_a_refusal_names_its_cause(rows, keys, message):
    with pytest.raises(InputError, match=message):
        gram_spectrum(rows, **keys)


@pytest.mark.parametrize(("name", "at", "words"), [("cos_sin", 0.5, "2N"), ("relu", 1, "N")])
@pytest.mark.slow
def test_the_experiment_draws_the_librarys_density(name, at, words, tmp_path):
    keys = {"n_train": 150, "runs": 3, "features": name, "ratio": [at / 3, at, 3 * at]}
    experiment = define({"extends": "gram_spectrum"} | keys)
    result = build(experiment, tmp_path)
    theory, bars = (result.curves.query(f"source == '{s}'") for s in ("theory", "simulation"))
    expected = gram_spectrum(X, ratio=keys["ratio"], features=name)
    pd.testing.assert_frame_equal(theory[list(expected)].reset_index(drop=True), expected)
    mass = (bars["density"] * (bars["bar_end"] - bars["bar_start"])).groupby(bars["n_frequencies"])
    assert_allclose(mass.sum(), [1 / 3, 1, 1], rtol=0.02)

    *densities, edge = drawn(result, experiment.plot).axes
    titles = [axes.get_title().split(", ")[1] for axes in densities]
    assert titles == [f"{side} {words} = n" for side in ("below", "at", "above")]
    x, per_decade = densities[0].lines[0].get_data()
    assert trapezoid(per_decade, np.log10(x)) == pytest.approx(1 / 3, rel=0.01)
    assert marks(edge) == [at]
    law = np.array(edge.lines[0].get_data())
    ratios, least = np.array(edge.containers[0][0].get_data(), float)
    far = abs(np.log(ratios / at)) > 0.6
    assert_allclose(np.interp(ratios[far], *law), least[far], rtol=0.25)
