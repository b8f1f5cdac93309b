"""On awkward rows, each value of the iterative method is near the exact one, or is warned of."""

import re
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import gaussian, images
from rffcurves import kernel_curves, theory_curves
from rffcurves.iterative import basis, solve

CURVES = [theory_curves, kernel_curves]
FEATURES = ["cos_sin", "phase", "relu", "tanh", "abs", "sign"]
HARMS = {
    "pair": lambda X, step: X[-1:] + step[:1],
    "pairs": lambda X, step: X[-40:] + step * np.geomspace(1, 30, 40)[:, None],
    "cluster": lambda X, step: X[-1] + step[:6],
    "ray": lambda X, step: 1.7 * X[-1:] + step[:1],
    "opposite": lambda X, step: step[:1] - X[-1:],
    "near zero": lambda X, step: step[:2],
    "midpoint": lambda X, step: X[-1] + 10 * step[0] * np.array([[1], [2]]),
}
"""Each makes rows that some kernel can hardly tell from others, given small random steps."""


def unchecked(curves):
    return partial(curves, check=False) if curves is theory_curves else curves


def iterated(curves, data, grid, *, may_finish=False):
    """Return the table, and the text of the iterative method's warning."""
    seconds = solve.exact_seconds if may_finish else lambda *_: np.inf
    with (
        warnings.catch_warnings(record=True) as caught,
        patch.object(solve, "exact_seconds", seconds),
    ):
        warnings.simplefilter("always")
        table = unchecked(curves)(*data, **grid, method="iterative", tolerance=0.04)
    return table, " ".join(str(w.message) for w in caught if "iterative" in str(w.message))


def exactly(curves, data, grid):
    with warnings.catch_warnings(action="ignore"):
        return unchecked(curves)(*data, **grid).drop(columns="kernel_rank", errors="ignore")


def assert_honest(table, said, exact):
    gaps, uncertainty = (table - exact).abs(), table["test_mse_uncertainty"]
    assert not (gaps["test_mse"] > 3 * uncertainty).any()
    assert not (uncertainty > 0.25 * table["test_mse"]).any()
    assert ("missed tolerance" in said) != (uncertainty <= 0.04 * table["test_mse"]).all()
    assert ("left empty" in said) == table.isna().any(axis=None)
    for name in exact.columns.drop("test_mse"):
        floor = 0.02 if name.endswith("rate") else 1e-6 * name.endswith(("mse", "variance"))
        if (gaps[name] > 0.2 * exact[name] + floor).any():
            assert re.search(rf"not settled [\w, ]*\b{name}\b", said), name


def harmed(harm, distance, jump, seed, n=600):
    X, y, *test = gaussian(n, 200, p=40, seed=seed, labels=False)
    rows = HARMS[harm](X, distance * np.random.default_rng(seed + 1).normal(size=(40, 40)) / 6)
    X[: len(rows)] = rows
    y[: len(rows)] = (y[-40:] if harm == "pairs" else y[-1]) + jump
    return X, y, *test


@settings(max_examples=10)
@given(
    harm=st.sampled_from(list(HARMS)),
    distance=st.sampled_from([3e-4, 3e-3, 3e-2]),
    jump=st.sampled_from([0.05, 2]),
    penalty=st.sampled_from([1e-8, 1e-6, 1e-4]),
    features=st.sampled_from(FEATURES),
    curves=st.sampled_from(CURVES),
    seed=st.integers(0, 100),
)
@pytest.mark.slow
def test_rows_that_nearly_repeat(harm, distance, jump, penalty, features, curves, seed):
    data = harmed(harm, distance, jump, seed)
    grid = {"ratio": 10, "penalty": penalty, "gamma": 1.5, "features": features}
    assert_honest(*iterated(curves, data, grid), exactly(curves, data, grid))


@settings(max_examples=6)
@given(
    columns=st.integers(2, 8),
    features=st.sampled_from(["phase", "relu", "erf", "linear", "quadratic"]),
    penalty=st.sampled_from([1e-6, 1e-4, 1e-2]),
    ratio=st.sampled_from([0.1, 0.7, 5]),
    curves=st.sampled_from(CURVES),
    seed=st.integers(0, 100),
)
@pytest.mark.slow
def test_few_columns(columns, features, penalty, ratio, curves, seed):
    data = gaussian(400, 100, p=columns, seed=seed, labels=False)
    grid = {"ratio": ratio, "penalty": penalty, "features": features}
    assert_honest(*iterated(curves, data, grid), exactly(curves, data, grid))


@pytest.mark.parametrize("curves", CURVES)
@pytest.mark.parametrize(("jump", "penalty"), [(0.05, 1e-8), (2, 0)])
@pytest.mark.slow
def test_a_pair_too_close_for_float32_is_unknown_or_solved_exactly(curves, jump, penalty):
    data, grid = harmed("pair", 3e-4, jump, 0), {"ratio": 10, "penalty": penalty, "gamma": 2.5}
    table, said = iterated(curves, data, grid)
    assert np.isinf(table["test_mse_uncertainty"][0]) and "nearly repeated rows" in said
    (table, said), exact = (
        iterated(curves, data, grid, may_finish=True),
        exactly(curves, data, grid),
    )
    np.testing.assert_allclose(table[list(exact)], exact, rtol=1e-5)
    assert not said and table["test_mse_uncertainty"][0] < 1e-4 * exact["test_mse"][0]


def test_a_loose_cluster_is_covered():
    data = harmed("cluster", 0.03, 0.05, seed=44)
    grid = {"ratio": 2, "penalty": 1e-6, "gamma": 1.5, "features": "relu"}
    assert_honest(*iterated(theory_curves, data, grid), exactly(theory_curves, data, grid))


@pytest.mark.slow
def test_columns_that_converge_quickly_are_not_named():
    data = images(1000, 500, 2.1, classes=tuple(range(10)))
    grid = {"n_frequencies": [50, 200], "penalty": 1, "features": "relu"}
    table, said = iterated(theory_curves, data, grid)
    assert not said
    assert_honest(table, said, exactly(theory_curves, data, grid))


def test_the_exact_method_mends_the_columns_that_did_not_settle():
    data = gaussian(400, 100, p=3, labels=False)
    grid = {"ratio": [0.1, 2], "penalty": [1e-5, 0.1], "features": "erf"}
    assert "coef_norm" in iterated(theory_curves, data, grid)[1]
    table, said = iterated(theory_curves, data, grid, may_finish=True)
    assert not said
    assert_honest(table, said, exactly(theory_curves, data, grid))


def test_it_gives_way_to_the_exact_method_where_that_is_cheaper(monkeypatch):
    stages, grow = [], basis.Basis.grow
    monkeypatch.setattr(basis.Basis, "grow", lambda own: stages.append(own) or grow(own))
    monkeypatch.setattr(solve, "MOMENT", 0)
    data, grid = gaussian(200, 50), {"ratio": [0.1, 2], "penalty": 1e-3, "features": "relu"}
    table, said = iterated(theory_curves, data, grid, may_finish=True)
    exact = exactly(theory_curves, data, grid)
    assert table[list(exact)].equals(exact) and not said and len(stages) == 1


def test_a_penalty_that_the_exact_method_refuses_keeps_its_warning(monkeypatch):
    monkeypatch.setattr(solve, "MOMENT", 0)
    data, grid = gaussian(200, 50, p=1), {"ratio": 2, "penalty": [0, 0.1]}
    table, said = iterated(kernel_curves, data, grid, may_finish=True)
    assert "at 1 of the 2 points" in said
    assert list(np.isinf(table["test_mse_uncertainty"])) == [True, False]
    assert list(table["test_mse"].isna()) == [True, False] and "left empty" in said
