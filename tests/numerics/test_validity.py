"""The warning that the theory does not hold, against full-size fits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import gaussian, images
from rffcurves import simulated_curves, theory_curves
from rffcurves.core.maps import MAPS
from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.model import Model
from rffcurves.library import arguments
from rffcurves.numerics import validity
from rffcurves.numerics.cautions import cautions

pytestmark = pytest.mark.filterwarnings("ignore:The theory assumes")


def said(data, features="cos_sin", n_frequencies=(60,), penalty=(1e-3,)):
    grid = Grid(n_frequencies=n_frequencies, penalty=penalty)
    return " ".join(cautions(arguments.samples(*data), Model(features=features), ["theory"], grid))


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


@settings(max_examples=8)
@given(
    kind=st.sampled_from(["rotated", "collapsed", "clusters"]),
    features=st.sampled_from(["cos_sin", "phase", "tanh", "relu"]),
    has_test=st.booleans(),
    seed=st.integers(0, 100),
)
def test_a_wide_gap_is_warned_of(kind, features, has_test, seed):
    data, grid = awkward(kind, seed), {"n_frequencies": 60, "penalty": 1e-3, "features": features}
    fits = simulated_curves(*data, **grid, runs=40)["test_mse"].mean()
    gap = abs(theory_curves(*data, **grid)["test_mse"][0] / fits - 1)
    warning = said(data if has_test else (*data[:2], None, None), features)
    assert gap < 0.3 or "missed real fits" in warning


@pytest.mark.parametrize("features", ["cos_sin", "erf"])
def test_collapsed_embeddings_are_warned_of(features):
    assert "missed real fits" in said(awkward("collapsed", 0), features)


@pytest.mark.parametrize("features", MAPS)
def test_images_pass_with_every_map(features):
    assert not said(images(300, 300), features, (0, 60, 150, 300, 900), (0, 1e-3, 1))


def test_few_columns_alone_are_no_reason_to_warn():
    assert not said(gaussian(300, 300, p=4, labels=False), "relu", (60, 600), (1e-2, 1))


def test_the_warning_names_what_is_off_centre():
    X, y, X_test, y_test = awkward("rotated", 0)
    assert "centred" not in said((X, y, X_test, y_test))
    assert "target is not centred" in said((X, y + 100, X_test, y_test + 100))
    assert "rows are not centred" in said((X + 0.1, y, X_test + 0.1, y_test))


@pytest.mark.parametrize("unit", [0, 1e-50, 1e50])
def test_the_unit_of_the_target_does_not_matter(unit):
    X, y, X_test, y_test = awkward("collapsed", 0)
    expected = said((X, y, X_test, y_test)) if unit else ""
    assert said((X, unit * y, X_test, unit * y_test)) == expected


@pytest.mark.parametrize("width", [6, 30])
def test_the_small_fits_are_ridge_regression(width):
    features, Y = (np.random.default_rng(0).normal(size=(25, k)) for k in (width, 2))
    F, test = features[:15], arguments.samples(features[15:], Y[15:], None, None).targets[0]
    weights = np.linalg.solve(F.T @ F / 15 + 0.1 * np.eye(width), F.T @ Y[:15] / 15)
    ours = validity._fits(features, Y[:15], test, np.array([width]), np.array([0.1]))
    assert ours == pytest.approx(np.sum((features[15:] @ weights - Y[15:]) ** 2) / 10)
