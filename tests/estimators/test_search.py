"""The search behind the estimators: its scores, its edges and its reports."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from rffcurves.base.arrays import Targets
from rffcurves.base.budget import Budget
from rffcurves.estimators.search import FIRST_OCTAVES, search
from rffcurves.estimators.trials import (
    Examples,
    Guessing,
    least_float32_alpha,
    standard_error,
    validation_folds,
)
from rffcurves.maps.model import scale_gamma

rng = np.random.default_rng(0)
X, NOISE = rng.uniform(-2, 2, size=(500, 2)), rng.normal(size=500)


def run(rows, y, largest=64, **options):
    targets = y if isinstance(y, Targets) else Targets(y[:, None])
    data, folds = Examples(rows, targets), validation_folds(targets, 1)
    return search(data, folds, max_components=largest, seed=1, **{"budget": Budget()} | options)


@pytest.mark.parametrize("n", [50, 500])
def test_the_path_is_scikit_learns_cross_validation(n):
    targets = Targets.from_labels(np.digitize(X[:n, 0] * X[:n, 1] + 0.3 * NOISE[:n], [-1, 1]))
    found = run(X[:n], targets)
    for row in found.path.sample(8, random_state=0).itertuples():
        sampler = RBFSampler(gamma=row.gamma, n_components=row.n_components, random_state=1)
        model = make_pipeline(sampler, Ridge(row.alpha))
        outputs = cross_val_predict(model, X[:n], targets.values, cv=validation_folds(targets, 1))
        assert row.validation_mse == pytest.approx(targets.mse(outputs), rel=2e-3)
        assert row.validation_error_rate == pytest.approx(targets.error_rate(outputs), abs=1.1 / n)


def test_gamma_is_widened_upwards():
    rows = X[:, :1]
    found = run(rows, np.sin(12 * rows[:, 0]) + 0.1 * NOISE, 128)
    assert 2 ** max(FIRST_OCTAVES) * scale_gamma(rows) < found.gamma < found.path["gamma"].max()
    assert found.row_losses.mse < 0.015


def test_gamma_is_widened_downwards():
    """Features of a tiny gamma are nearly linear, like this target."""
    rows = rng.normal(size=(300, 20))
    found = run(rows, rows.sum(axis=1))
    assert found.path["gamma"].min() < found.gamma < 2 ** min(FIRST_OCTAVES) * scale_gamma(rows) / 2


def test_alpha_is_widened_past_what_float32_can_do():
    found = run(X, np.sin(X[:, 0]) + X[:, 1] ** 2, 128)
    assert found.alpha < least_float32_alpha(400, found.n_components) / 10
    assert np.mean((found.model.predict(X)[:, 0] - np.sin(X[:, 0]) - X[:, 1] ** 2) ** 2) < 1e-6
    assert not found.is_still_falling


def test_pure_noise_gets_a_large_alpha_and_few_features():
    found = run(X[:200], NOISE[:200], 4096)
    assert found.n_components == 128 and found.path["n_components"].max() == 1024
    assert found.model.predict(X).std() < 0.3


@pytest.mark.parametrize("largest", [1, 3, 300, 4096])
def test_the_shares_of_progress_add_up(largest):
    shares = []
    found = run(X[:40], X[:40, 0] + NOISE[:40], largest, budget=Budget(progress=shares.append))
    assert sum(shares) == pytest.approx(1) and min(shares) >= 0
    assert found.path["n_components"].max() <= largest


@given(best=st.floats(0.01, 0.98), tolerance=st.floats(0.001, 0.9))
def test_the_tolerance_gives_up_only_its_share_of_the_error_and_of_the_gain(best, tolerance):
    lost = Guessing(1.0, 1000).allowed(best, tolerance) - best
    assert lost == pytest.approx(tolerance * min(best, 1 - best))


def test_a_standard_error_is_the_spread_of_the_mean_over_fresh_groups():
    groups = np.repeat(np.arange(30), np.arange(30) % 7 + 1)
    draws = rng.normal(size=(500, 30))[:, groups] + rng.normal(size=(500, len(groups)))
    found = np.mean([standard_error(draw, groups) for draw in draws])
    assert found == pytest.approx(draws.mean(axis=1).std(), rel=0.1)
