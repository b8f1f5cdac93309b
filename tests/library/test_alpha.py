"""`alpha` in place of `penalty`, and N = ∞, in every curve function."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import rffcurves
from drawings import legend, line
from examples import assert_close, gaussian
from rffcurves import InputError, kernel_curves, plot_curves, simulated_curves, theory_curves

DATA = gaussian(40, 30, labels=False)
OPTIONS = {theory_curves: {"check": False}, kernel_curves: {}, simulated_curves: {"runs": 1}}


@given(
    curves=st.sampled_from(list(OPTIONS)),
    features=st.sampled_from(["cos_sin", "phase", "relu"]),
    sizes=st.lists(st.integers(1, 200), min_size=1, max_size=3),
    alpha=st.floats(1e-3, 10),
)
@pytest.mark.slow
def test_alpha_is_the_penalty_that_the_table_gives(curves, features, sizes, alpha):
    options = OPTIONS[curves] | {"features": features}
    table = curves(*DATA, n_frequencies=sizes, alpha=alpha, **options)
    scale = 2 if features == "phase" else 1
    assert_allclose(table["penalty"], alpha * np.array(sizes) / (scale * 40))
    for _, row in table.iterrows():
        point = {name: row[name] for name in ("n_frequencies", "penalty")}
        assert_close(row, curves(*DATA, **point, **options), 1e-5)


@pytest.mark.parametrize("method", ["exact", "iterative"])
@pytest.mark.parametrize("features", ["cos_sin", "phase"])
@pytest.mark.parametrize("curves", [theory_curves, kernel_curves])
def test_infinitely_many_features_are_scikit_learns_kernel_ridge(curves, features, method):
    X, y, X_test, y_test = DATA
    grid = {"n_frequencies": [0, np.inf], "alpha": [0, 0.3], "features": features}
    table = curves(*DATA, **grid, method=method)
    fits = [KernelRidge(alpha=a, kernel="rbf", gamma=0.5).fit(X, y) for a in (1e-13, 0.3)]
    errors = [np.mean((fit.predict(X_test) - y_test) ** 2) for fit in fits]
    assert_allclose(table["test_mse"], [np.mean(y_test**2)] * 2 + errors, 1e-4)
    assert table["penalty"].tolist() == [0, 0, 0, np.inf] and table.notna().all(axis=None)
    if curves is theory_curves:
        assert not table[["test_variance", "delta_cos"]][2:].any(axis=None)


@pytest.mark.parametrize("model", [{"features": "relu"}, {"kernel": rbf_kernel}])
def test_the_kernel_limit_needs_no_n_frequencies(model):
    limit = kernel_curves(*DATA, alpha=0.1, **model)
    assert limit["n_frequencies"].tolist() == [np.inf]
    theory = theory_curves(*DATA, n_frequencies=np.inf, alpha=0.1, **model)
    assert_close(theory, limit[["train_mse", "test_mse", "coef_norm"]])


def test_outputs_and_the_corrected_kernel_take_alpha():
    X, y, X_test, _ = DATA
    mean, variance = rffcurves.theory_outputs(X, y, X_test, n_frequencies=np.inf, alpha=0.3)
    assert_allclose(mean, KernelRidge(alpha=0.3, kernel="rbf", gamma=0.5).fit(X, y).predict(X_test))
    assert not variance.any()
    same = [{"alpha": 0.4}, {"penalty": 0.1}]
    assert_allclose(*(rffcurves.corrected_kernel(X, n_frequencies=10, **each) for each in same))


@pytest.mark.parametrize(
    ("curves", "settings", "said"),
    [
        (theory_curves, {"n_frequencies": 9, "alpha": 1, "penalty": 1}, "penalty or alpha"),
        (theory_curves, {"n_frequencies": np.inf, "penalty": 1}, "Give alpha in place"),
        (theory_curves, {"alpha": 1}, "n_frequencies or ratio"),
        (simulated_curves, {"ratio": np.inf, "alpha": 1}, "kernel_curves"),
        (kernel_curves, {"alpha": -1}, "alpha: -1"),
        (kernel_curves, {"alpha": 1, "kernel": "precomputed"}, "forecast_curves.*looks them up"),
        (theory_curves, {"alpha": 1, "features": "precomputed"}, "forecast_curves.*A @ B.T"),
    ],
)
def test_bad_input_is_named(curves, settings, said):
    with pytest.raises(InputError, match=said):
        curves(*DATA, **settings)


def test_a_forecast_is_drawn_with_its_band_and_its_limit():
    grid = {"n_train": [20, 50, 90], "n_frequencies": [10, 30, np.inf], "alpha": 0.1}
    table = rffcurves.forecast_curves(*gaussian(200, 0)[:2], features="relu", **grid)
    axes = plot_curves(table, x="n_train", ax=Figure().subplots())
    assert_allclose(line(axes, "test_mse forecast N = ∞")[1], table["test_mse"][2::3])
    assert len(axes.collections) == 3 and "forecast" in legend(axes)
    assert "limit at N = ∞" in legend(plot_curves(table, "n_frequencies", ax=Figure().subplots()))
    with pytest.raises(InputError, match="A forecast has no error rate"):
        plot_curves(table, y="test_error_rate")
