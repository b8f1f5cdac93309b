"""The library's front: its tables, the inputs that it takes, and those that it refuses."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import rffcurves
from examples import assert_close, gaussian
from rffcurves import corrected_kernel, kernel_curves, simulated_curves, theory_curves
from rffcurves.core import memory
from rffcurves.core.costs import Workload

X, y, X_test, y_test = gaussian(20, 10, p=6)
GOOD = {"X": X, "y": y, "X_test": X_test, "y_test": y_test}
GOOD |= {"n_frequencies": [30, 5], "penalty": [1, 0.1]}
every_function = pytest.mark.parametrize("curves", [theory_curves, kernel_curves, simulated_curves])


def test_the_public_names():
    released = {"theory_curves", "kernel_curves", "simulated_curves", "corrected_kernel"}
    released |= {"RFFRidge", "advise", "Advice", "read_table"}
    assert released <= set(rffcurves.__all__)
    assert all(callable(getattr(rffcurves, name)) for name in rffcurves.__all__)


def test_columns_and_row_order():
    grid, errors = ["n_frequencies", "ratio", "penalty"], ["train_mse", "test_mse"]
    errors += ["test_error_rate"]
    more = ["delta_cos", "delta_sin", "det_omega_inv", "test_bias_squared", "test_variance"]
    assert list(theory_curves(**GOOD)) == grid + errors + more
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
        *(("gamma", bad) for bad in (0, -1, np.nan, "scale")),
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
def test_too_large_a_request_is_refused_before_it_allocates(curves, n, side):
    rows, targets, axis = np.ones((n, 1)), np.ones(n), np.full(side, 10**6)

    def call():
        with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB"):
            curves(rows, targets, n_frequencies=axis, penalty=axis)

    assert peak_bytes(call) < 2e7


def test_a_control_group_limits_the_memory(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "membership").write_text("0::/job/step\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    theory_curves(**GOOD)
    (tmp_path / "job/memory.max").write_text("1000000\n")
    with pytest.raises(MemoryError, match="needs about"):
        theory_curves(**GOOD)


@pytest.mark.parametrize(("n", "n_test", "side"), [(1200, 100, 1), (300, 3000, 8), (50, 50, 100)])
def test_the_estimates_cover_what_is_allocated(n, n_test, side):
    data, work = gaussian(n, n_test, p=100), Workload(n, n_test, 100, side * side)
    grid = {"n_frequencies": np.arange(side) + n, "penalty": np.geomspace(1e-3, 1, side)}
    assert peak_bytes(lambda: theory_curves(*data, **grid)) < work.theory_bytes()
    assert peak_bytes(lambda: kernel_curves(*data, **grid)) < work.kernel_limit_bytes()
    estimate = work.simulation_bytes(n + side, runs=1)
    assert peak_bytes(lambda: simulated_curves(*data, **grid, runs=1)) < estimate
