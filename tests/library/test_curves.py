"""The library's front: its tables, the inputs that it takes, and those that it refuses."""

import inspect
import re
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

import rffcurves
from examples import assert_close, gaussian, images
from rffcurves import (
    AccuracyWarning,
    InputError,
    corrected_kernel,
    kernel_curves,
    simulated_curves,
    theory_curves,
)
from rffcurves.iterative.cost import PredictionCost
from rffcurves.theory.cost import Workload

X, y, X_test, y_test = gaussian(20, 10, p=6)
GOOD = {"X": X, "y": y, "X_test": X_test, "y_test": y_test}
GOOD |= {"n_frequencies": [30, 5], "penalty": [1, 0.1]}
every_function = pytest.mark.parametrize("curves", [theory_curves, kernel_curves, simulated_curves])
pytestmark = pytest.mark.filterwarnings("ignore:The kernel is nearly")


def test_the_public_names():
    released = {"theory_curves", "kernel_curves", "simulated_curves", "corrected_kernel"}
    released |= {"RFFRidge", "advise", "Advice", "read_table"}
    assert released <= set(rffcurves.__all__)
    assert all(callable(getattr(rffcurves, name)) for name in rffcurves.__all__)


def test_columns_and_row_order():
    grid, errors = ["n_frequencies", "ratio", "penalty"], ["train_mse", "test_mse"]
    errors += ["test_error_rate"]
    more = ["delta_cos", "delta_sin", "det_omega_inv", "test_bias_squared", "test_variance"]
    added = ["test_mse_uncertainty", "degrees_of_freedom", "effective_penalty"]
    assert list(theory_curves(**GOOD)) == [*grid, *errors, *more, "coef_norm", *added]
    assert "test_mse_uncertainty" not in theory_curves(**GOOD, check=False)
    errors += ["train_error_rate", "coef_norm"]
    assert list(simulated_curves(**GOOD)) == [*grid, "run", *errors]
    assert len(simulated_curves(**GOOD)) == 30 * 4
    table = kernel_curves(**GOOD)
    assert list(table) == grid + errors
    assert table[grid].values.tolist() == [
        [30, 1.5, 1],
        [30, 1.5, 0.1],
        [5, 0.25, 1],
        [5, 0.25, 0.1],
    ]


@every_function
def test_the_test_set_is_optional(curves):
    table = curves(**GOOD | {"X_test": None, "y_test": None})
    assert not [name for name in table if name.startswith("test")]
    assert_close(curves(**GOOD), table)


@every_function
@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.int8),
        lambda a: pd.DataFrame(a, index=np.arange(len(a))[::-1]).convert_dtypes(),
        np.asfortranarray,
    ],
)
@pytest.mark.slow
def test_other_containers_and_types(curves, convert):
    data = [np.round(3 * X), y, np.round(3 * X_test), y_test]
    copies = [array.copy() for array in data]
    grid = {"n_frequencies": pd.Series([5, 30]), "penalty": range(1, 3), "gamma": np.float32(0.25)}
    pd.testing.assert_frame_equal(curves(*map(convert, data), **grid), curves(*data, **grid))
    assert all(map(np.array_equal, data, copies))


def spoiled(array, value):
    return np.where(np.arange(array.size).reshape(array.shape) == 3, value, array)


@every_function
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, spoiled(GOOD[name], np.nan)) for name in ("X", "y", "X_test", "y_test")),
        *(("X", bad) for bad in (spoiled(X, np.inf), X[:, 0], X[:0], X * 1j, [["a"]], None)),
        ("y", y[:-1]),
        ("X_test", X_test[:, 1:]),
        ("y_test", y),
        ("y_test", None),
        *(
            (name, bad)
            for name in ("n_frequencies", "penalty")
            for bad in (-1, [], [1, np.nan], np.inf, [[1, 2]], "many")
        ),
        *(("gamma", bad) for bad in (0, -1, np.nan, "auto")),
        ("features", "cos"),
    ],
)
def test_a_bad_argument_is_named(curves, name, value):
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        curves(**GOOD | {name: value})


@pytest.mark.parametrize(
    "bad", [{"n_frequencies": 2.5}, {"runs": 0}, {"runs": 1.5}, {"seed": -1}, {"kernel": "rbf"}]
)
def test_a_bad_argument_of_the_simulation_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))}"):
        simulated_curves(**GOOD | bad)


def test_the_corrected_kernel_takes_one_point():
    with pytest.raises(ValueError, match=r"^penalty"):
        corrected_kernel(X, n_frequencies=5, penalty=[1, 2])


@every_function
def test_progress_is_shown_on_request_and_ends_at_100(curves, capsys):
    grid = GOOD | {"penalty": np.logspace(-3, 1, 9)}
    curves(**grid)
    assert capsys.readouterr() == ("", "")
    curves(**grid, progress=True)
    assert re.findall(r"(\d+)%", capsys.readouterr().err)[-1] == "100"


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@every_function
@pytest.mark.parametrize(("n", "side"), [(10**6, 1), (20, 10**5)])
@pytest.mark.slow
def test_too_large_a_request_is_refused_before_it_allocates(curves, n, side):
    rows, targets, axis = np.ones((n, 1)), np.ones(n), np.full(side, 10**6)

    def call():
        with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB"):
            curves(rows, targets, n_frequencies=axis, penalty=axis)

    assert peak_bytes(call) < 2e7


@pytest.mark.parametrize(("n", "n_test", "side"), [(1200, 100, 1), (300, 3000, 8), (50, 50, 100)])
@pytest.mark.slow
def test_the_estimates_cover_what_is_allocated(n, n_test, side):
    data, work = gaussian(n, n_test, p=100), Workload(n, n_test, 100, side * side)
    grid = {"n_frequencies": np.arange(side) + n, "penalty": np.geomspace(1e-3, 1, side)}
    assert peak_bytes(lambda: theory_curves(*data, **grid)) < work.theory_bytes()
    assert peak_bytes(lambda: kernel_curves(*data, **grid)) < work.kernel_limit_bytes()


@every_function
def test_axes_keep_their_order_and_repeats(curves):
    table = curves(**GOOD | {"n_frequencies": [30, 5, 30], "penalty": [1, 0.1, 1]}).iloc[:9]
    assert table["n_frequencies"].tolist() == [30] * 3 + [5] * 3 + [30] * 3
    assert_close(table.iloc[[0, 1]], table.iloc[[8, 7]])
    assert_close(table.iloc[[4]], curves(**GOOD).iloc[[3]])


@every_function
def test_a_ratio_stands_for_the_frequencies(curves):
    by_ratio = curves(**GOOD | {"n_frequencies": None, "ratio": [1.5, 0.25]})
    pd.testing.assert_frame_equal(by_ratio, curves(**GOOD))
    source = {theory_curves: "theory", kernel_curves: "kernel_limit"}.get(curves, "simulation")
    assert by_ratio.attrs == {"n_train": 20, "features": "cos_sin", "source": source}
    for neither_or_both in ({"n_frequencies": None}, {"ratio": 1}):
        with pytest.raises(InputError, match="n_frequencies or ratio"):
            curves(**GOOD | neither_or_both)


def test_only_a_simulation_rounds_a_ratio():
    grid = GOOD | {"n_frequencies": None, "ratio": 0.33}
    assert set(theory_curves(**grid)["n_frequencies"]) == {6.6}
    assert set(simulated_curves(**grid, runs=1)["n_frequencies"]) == {7}


@every_function
def test_gamma_can_follow_the_scale_of_the_rows(curves):
    assert_close(curves(**GOOD, gamma="scale"), curves(**GOOD, gamma=1 / (6 * X.var())))


@every_function
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
@pytest.mark.slow
def test_text_labels_are_coded(curves, container):
    two = {name: container(np.where(GOOD[name] > 0, "Dog", "cat")) for name in ("y", "y_test")}
    pd.testing.assert_frame_equal(curves(**GOOD | two), curves(**GOOD))
    # The test rows lack a class, and still get the training rows' code.
    index = {"y": np.arange(20) % 3, "y_test": 1 + np.arange(10) % 2}
    three = {name: container(np.array(["a", "b", "c"])[at]) for name, at in index.items()}
    one_hot = {name: np.eye(3)[at] for name, at in index.items()}
    pd.testing.assert_frame_equal(curves(**GOOD | three), curves(**GOOD | one_hot))


def test_numbers_stay_numbers_unless_they_are_categorical_or_text():
    index = {"y": np.arange(20) % 3, "y_test": np.arange(10) % 3}
    plain = theory_curves(**GOOD | index)
    assert "test_error_rate" not in plain
    coded = theory_curves(**GOOD | {k: pd.Series(v, dtype="category") for k, v in index.items()})
    assert_close(coded, theory_curves(**GOOD | {k: np.eye(3)[v] for k, v in index.items()}))
    assert_close(theory_curves(**GOOD | {k: v.astype(str) for k, v in index.items()}), coded)


def test_the_bins_of_pandas_are_classes():
    index = {"y": np.arange(20) % 3, "y_test": np.arange(10) % 3}
    bins = {name: pd.cut(at, [-1, 0, 1, 2]) for name, at in index.items()}
    one_hot = {name: np.eye(3)[at] for name, at in index.items()}
    assert_close(theory_curves(**GOOD | bins), theory_curves(**GOOD | one_hot))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"y": ["a", "b"] * 10, "y_test": ["a", "c"] * 5}, r"y_test holds labels .*'c'"),
        ({"y": ["a", "b", None, "a"] * 5}, "y holds None at index 2"),
        ({"y": pd.Series(["a", "b", None, "a"] * 5)}, "y holds .* at index 2"),
        ({"y": ["a"] * 20}, "second class"),
        ({"y": np.ones((20, 3))}, "y_test has 1 columns, but y has 3"),
        ({"method": "iterativ"}, "Did you mean 'iterative'"),
        ({"tolerance": 2}, "^tolerance"),
        ({"seed": -1}, "^seed"),
    ],
)
def test_bad_targets_and_options_are_named(bad, message):
    with pytest.raises(InputError, match=message):
        theory_curves(**GOOD | bad)


@every_function
def test_frames_must_have_the_same_columns(curves):
    train, test = (pd.DataFrame(rows, columns=list("abcdef")) for rows in (X, X_test))
    assert_close(curves(**GOOD | {"X": train, "X_test": test}), curves(**GOOD))
    reordered = test[list("fedcba")]
    with pytest.raises(InputError, match="another order"):
        curves(**GOOD | {"X": train, "X_test": reordered})
    with pytest.raises(InputError, match=r"only X has \['a'\], and only X_test has \['A'\]"):
        curves(**GOOD | {"X": train, "X_test": reordered.rename(columns={"a": "A"})})


def doubts(curves, rows, targets, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        curves(rows, targets, n_frequencies=5, penalty=0.1, **options)
    assert all(each.category is AccuracyWarning and each.filename == __file__ for each in caught)
    return " ".join(str(each.message) for each in caught)


def test_data_outside_the_theory_are_refused_by_the_theory_alone():
    rows, labels, *_ = images(100, 2)
    assert not doubts(theory_curves, rows, labels)
    collapsed = labels[:, None] * rows[0] + 0.05 * rows, labels
    with pytest.raises(InputError, match="far off"):
        theory_curves(*collapsed, n_frequencies=20, penalty=1e-3)
    assert not doubts(kernel_curves, *collapsed) + doubts(simulated_curves, *collapsed, runs=1)


@every_function
def test_a_kernel_near_the_identity_gets_a_warning(curves):
    pixels, labels, *_ = images(100, 2, 50.0)
    assert "nearly the identity" in doubts(curves, pixels, labels)
    assert not doubts(curves, pixels, labels, gamma="scale")


def test_the_messages_name_the_iterative_method():
    rows = np.zeros((10**6, 1))
    with pytest.raises(InputError, match='method="iterative"'):
        theory_curves(rows, rows, n_frequencies=5, penalty=1)
    assert 'method="iterative"' in PredictionCost(10_000, 10_000, 784, 100).slowness("exact")[0]
    assert not PredictionCost(2000, 2000, 784, 100).slowness("exact")
    assert not PredictionCost(60_000, 10_000, 784, 100).slowness("iterative")


def test_help_names_the_types_without_spelling_them_out():
    assert len(str(inspect.signature(theory_curves))) < 600
