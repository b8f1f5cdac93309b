"""Activations and kernels as people write them, in every public function that takes one."""

import pickle
import tracemalloc
from functools import partial
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.gaussian_process import kernels
from sklearn.metrics import pairwise

import rffcurves
from examples import gaussian
from rffcurves import InputError, RFFRidge, kernel_curves, simulated_curves, theory_curves
from rffcurves.maps import own as own_kernel
from rffcurves.maps.model import Model, Samples, feature_map
from rffcurves.simulation.features import draw_frequencies
from rffcurves.theory.problem import as_linear

pytestmark = pytest.mark.filterwarnings("ignore::rffcurves.AccuracyWarning")
POINT, MSES = {"n_frequencies": 70, "penalty": 0.01}, ["train_mse", "test_mse"]
CURVES = {
    "theory": theory_curves,
    "limit": kernel_curves,
    "simulation": partial(simulated_curves, runs=4),
}
USES = {name: lambda *data, f=f, **model: f(*data, **POINT, **model) for name, f in CURVES.items()}
USES |= {
    "iterative": partial(theory_curves, **POINT, method="iterative"),
    "outputs": lambda *data, **model: rffcurves.theory_outputs(*data[:3], **POINT, **model),
    "corrected": lambda X, *_, **model: rffcurves.corrected_kernel(X, **POINT, **model),
    "spectrum": lambda X, *_, **model: rffcurves.gram_spectrum(X, ratio=2, **model).max(),
}
every_kernel_use = pytest.mark.parametrize("use", list(USES.values()), ids=list(USES))
every_curve = pytest.mark.parametrize("curves", CURVES.values(), ids=list(CURVES))
USES["estimator"] = lambda X, y, X_test, _, **model: (
    RFFRidge(**POINT, random_state=0, **model).fit(X, y).predict(X_test)
)
every_use = pytest.mark.parametrize("use", USES.values(), ids=list(USES))


def locked(*arrays):
    for array in arrays:
        array.flags.writeable = False
    return arrays


def rows():
    return locked(*gaussian(40, 25, labels=False))


def relu(z):
    return np.maximum(z, 0)


@pytest.mark.slow
@every_use
def test_an_activation_may_be_written_in_any_way(use):
    calls = count()
    spellings = [
        np.vectorize(lambda z: z if z > 0 else 0),
        np.frompyfunc(lambda z: max(z, 0), 1, 1),
        lambda z: np.maximum(z, 0, out=z),
        lambda z: relu(z).tolist(),
        lambda z: relu(z).astype(np.float32),
        lambda z: (next(calls), relu(z))[1],
    ]
    wanted = use(*rows(), features=relu)
    for features in spellings:
        np.testing.assert_allclose(use(*rows(), features=features), wanted, 1e-4, 1e-5)


@pytest.mark.parametrize("features", [lambda z: z > 0, lambda z: np.where(z > 0, 1, 0)])
def test_booleans_and_integers_are_numbers(features):
    own, named = (USES["simulation"](*rows(), features=each) for each in (features, "step"))
    np.testing.assert_allclose(own, named)


def running_mean(z, seen=[]):  # noqa: B006
    seen.append(np.abs(z).mean() + len(seen))
    return z / np.mean(seen)


@every_use
@pytest.mark.parametrize(
    ("features", "message"),
    [
        (partial(softmax, axis=1), "each entry alone"),
        (lambda z: (z - z.mean(1, keepdims=True)) / z.std(1, keepdims=True), "each entry alone"),
        (lambda z: relu(z - z.mean(axis=0)), "each entry alone"),
        (lambda z: relu(z) / np.sqrt(z.shape[1]), "taken from the shape"),
        (lambda z: relu(z + np.cos(np.arange(z.shape[1]))), "constant column"),
        (lambda z: relu(z + np.ones(70)), "constant column"),
        (lambda z: np.vectorize(lambda v: v if v > 0 else 0)(z), r"otypes=\[float\]"),
        (lambda z: np.vectorize(lambda v: min(v, 6))(z), r"otypes=\[float\]"),
        (lambda z, rng=np.random.default_rng(0): z * (rng.random(z.shape) > 0.02), "random"),  # noqa: B008
        (running_mean, "keeps state"),
        (lambda z: z.sort(), "returned None"),
        (np.ma.log, "returned nan"),
    ],
)
def test_an_activation_that_is_no_function_of_one_number_is_refused(use, features, message):
    with pytest.raises(InputError, match=message):
        use(*rows(), features=features)


def test_a_constant_column_gives_each_feature_a_normal_bias():
    X, y, X_test, _ = rows()
    wider, wider_test = (np.c_[A, np.full(len(A), 0.5)] for A in (X, X_test))
    [drawn] = draw_frequencies(Model(features=relu), wider.shape[1], [70], 0, 0)
    F, F_test = (relu(A @ drawn.W[:, :-1].T + 0.5 * drawn.W[:, -1]) for A in (X, X_test))
    outputs = F_test @ np.linalg.solve(F.T @ F + 0.4 * np.eye(70), F.T @ y)
    found = simulated_curves(wider, y, wider_test, outputs, **POINT, runs=1, features=relu)
    assert found["test_mse"].item() < 1e-20


def test_an_estimator_with_a_function_can_be_stored():
    X, y, X_test, _ = rows()
    model = RFFRidge(**POINT, features=relu).fit(X, y)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X_test), model.predict(X_test))


def bell(A, B):
    return np.exp(-cdist(A, B, "sqeuclidean") / 4)


def bell_in_place(A, B):
    A /= 2
    B /= 2
    return np.exp(-cdist(A, B, "sqeuclidean"))


def bell_in_a_buffer(A, B, buffer=np.empty((99, 99))):  # noqa: B008
    buffer[: len(A), : len(B)] = bell(A, B)
    return buffer[: len(A), : len(B)]


@every_kernel_use
@pytest.mark.slow
def test_a_kernel_may_be_written_in_any_way(use):
    wanted, data = use(*rows(), kernel=bell), gaussian(40, 25, labels=False)
    for kernel in (
        bell_in_place,
        bell_in_a_buffer,
        lambda A, B: bell(A, B).tolist(),
        lambda A, B: np.exp(-((A[:, None] - B) ** 2).sum(-1) / 4),
        partial(pairwise.rbf_kernel, gamma=0.25),
        kernels.RBF(np.sqrt(2)),
    ):
        for each in (data, rows()):
            np.testing.assert_allclose(use(*each, kernel=kernel), wanted, 1e-5, 1e-7)
    assert all(map(np.array_equal, data, rows()))


@every_kernel_use
def test_a_view_of_a_stored_matrix_is_left_alone(use):
    X, y, X_test, y_test = rows()
    K, at = bell(*[np.vstack([X, X_test])] * 2), np.arange(65)[:, None]

    def view(A, B):
        i, j = A[:, 0].astype(int), B[:, 0].astype(int)
        in_order = (np.diff(i) == 1).all() and (np.diff(j) == 1).all()
        return K[i[0] : i[-1] + 1, j[0] : j[-1] + 1] if in_order else K[np.ix_(i, j)]

    before, found = K.copy(), use(at[:40], y, at[40:], y_test, kernel=view)
    np.testing.assert_allclose(found, use(*rows(), kernel=bell), 1e-5, 1e-7)
    assert np.array_equal(K, before)


@every_kernel_use
@pytest.mark.parametrize(
    "kernel",
    [
        kernels.RBF(np.sqrt(2)) + kernels.WhiteKernel(0.3),
        lambda A, B: bell(A, B) + (0.3 * np.eye(len(A)) if A is B else 0),
        lambda A, B: bell(A, B) + (0.3 * np.eye(len(A)) if np.array_equal(A, B) else 0),
    ],
)
@pytest.mark.slow
def test_white_noise_counts_between_equal_rows(use, kernel):
    wanted = use(*rows(), kernel=lambda A, B: bell(A, B) + 0.3 * (cdist(A, B) == 0))
    np.testing.assert_allclose(use(*rows(), kernel=kernel), wanted, 1e-5, 1e-7)


@pytest.mark.parametrize(
    "kernel",
    [
        *(kernels.Matern(nu=nu) for nu in (0.5, 0.8, 2.5)),
        2 * kernels.RationalQuadratic() + kernels.DotProduct() ** 2 + kernels.WhiteKernel(0.1),
        kernels.PairwiseKernel(metric="laplacian"),
        *(pairwise.kernel_metrics()[name] for name in ("chi2", "cosine", "laplacian", "poly")),
        lambda A, B: (A > 0.1).astype(int) @ (B > 0.1).T,
        lambda A, B: pairwise.rbf_kernel(A.astype(np.float32), B.astype(np.float32)),
    ],
    ids=lambda kernel: getattr(kernel, "__name__", type(kernel).__name__),
)
def test_usual_kernels_give_kernel_ridge_regression(kernel, monkeypatch):
    monkeypatch.setattr(own_kernel, "TILE_NUMBERS", 30 * 17**2)
    X, y, X_test, y_test = (np.abs(each) for each in rows())
    K = kernel(X) if isinstance(kernel, kernels.Kernel) else kernel(X, X)
    outputs = kernel(X_test, X) @ np.linalg.solve(K + 0.4 / 70 * np.eye(40), y)
    found = kernel_curves(X, y, X_test, y_test, **POINT, kernel=kernel)
    assert found["test_mse"].item() == pytest.approx(np.mean((outputs - y_test) ** 2), 1e-4)


@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    columns=st.integers(1, 5),
    numbers=st.integers(1, 500),
    dtype=st.sampled_from([np.float32, float]),
)
def test_tiles_of_any_size_give_the_whole_matrix(shape, columns, numbers, dtype):
    A, _, B, _ = gaussian(*shape, p=columns)
    B[0] = A[-1]
    own = feature_map("cos_sin", lambda A, B: bell(A, B).astype(dtype))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(own_kernel, "TILE_NUMBERS", numbers)
        np.testing.assert_allclose(own.between(A, B), bell(A, B), 1e-6)


@every_kernel_use
@pytest.mark.parametrize(
    "kernel",
    [
        lambda A, B: np.exp(-cdist(A, B) / cdist(A, B).max()),
        lambda A, B: np.exp(-cdist(A, B) / np.median(cdist(A, B))),
        lambda A, B: pairwise.rbf_kernel(A, B, gamma=1 / (A.shape[1] * A.var())),
        lambda A, B: (A - A.mean(axis=0)) @ (B - B.mean(axis=0)).T,
        lambda A, B: A @ B.T / len(A),
        lambda A, B: bell(A, B) + (0.1 * np.eye(len(A)) if len(A) == len(B) else 0),
        lambda A, B, rng=np.random.default_rng(0): bell(A, B) * rng.uniform(1, 2),  # noqa: B008
    ],
)
def test_a_kernel_that_depends_on_other_rows_is_refused(use, kernel):
    with pytest.raises(InputError, match="its two rows alone"):
        use(*rows(), kernel=kernel)


@pytest.mark.parametrize("use", [USES["limit"], USES["simulation"]])
def test_a_kernel_that_broadcasts_stays_small(use):
    data = gaussian(200, 20, p=800)  # All the differences would take 256 MB.
    tracemalloc.start()
    try:
        use(*data, kernel=lambda A, B: np.exp(-((A[:, None] - B) ** 2).sum(-1)))
        assert tracemalloc.get_traced_memory()[1] < 80e6
    finally:
        tracemalloc.stop()


def expanded(A, B, dtype):
    A, B = A.astype(dtype), B.astype(dtype)
    return np.exp(-5 * ((A * A).sum(1)[:, None] - 2 * A @ B.T + (B * B).sum(1)))


def off_centre():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(400, 1)) + 10
    y = np.sin(2 * x[:, 0]) + 0.3 * rng.normal(size=400)
    return x[:200], y[:200], x[200:], y[200:]


@pytest.mark.parametrize("curves", [*CURVES.values(), partial(theory_curves, method="iterative")])
def test_rounding_to_float32_is_no_fault(curves):
    data, single, double = off_centre(), *(partial(expanded, dtype=d) for d in ("f4", "f8"))
    assert np.linalg.eigvalsh(single(data[0], data[0]).astype(float))[0] < -1e-6 * 200
    ours, wanted = (curves(*data, ratio=2, penalty=0.01, kernel=k)[MSES] for k in (single, double))
    np.testing.assert_allclose(ours.mean(), wanted.mean(), 0.02)


@every_curve
@pytest.mark.parametrize(("dtype", "penalty"), [("f4", 1e-6), ("f8", 0)])
def test_a_penalty_under_the_rounding_is_refused(curves, dtype, penalty):
    kernel = partial(expanded, dtype=dtype)
    with pytest.raises(InputError, match=r"too small .* float64"):
        curves(*off_centre(), ratio=2, penalty=penalty, kernel=kernel)
    if curves is not kernel_curves:  # So few features do not reach the eigenvalues that are lost.
        few = curves(*off_centre(), n_frequencies=4, penalty=penalty, kernel=kernel)
        assert (few["train_mse"] > 0.07).all()


@pytest.mark.parametrize("penalty", [0, 1e-20, 1e-15])
@pytest.mark.parametrize("numbered", [False, True])
def test_repeated_rows_with_different_targets_at_a_tiny_penalty(penalty, numbered):
    X, y, X_test, y_test = gaussian(30, 20, p=5, labels=False)
    X, y = np.vstack([X, X]), np.r_[y, y + np.cos(np.arange(30))]
    both, kernel = np.vstack([X, X_test]), pairwise.rbf_kernel
    if numbered:  # The rows then differ, and only the kernel says that they are alike.
        K, both = kernel(both), np.arange(80.0)[:, None]

        def kernel(A, B):
            return K[A.astype(int), B.astype(int).T]

    grid = {"n_frequencies": 200, "penalty": penalty, "runs": 1}
    found = simulated_curves(both[:60], y, both[60:], y_test, **grid, kernel=kernel)

    restated, linear = as_linear(Samples(both, ()), Model(kernel=kernel))
    np.testing.assert_allclose(restated.X @ restated.X.T, kernel(both, both), atol=1e-10)
    [drawn] = draw_frequencies(linear, restated.X.shape[1], [200], 0, 0)
    F = drawn.features(restated.X)
    outputs = F @ np.linalg.lstsq(F[:30], (y[:30] + y[30:]) / 2)[0]
    wanted = np.mean((outputs[:60] - y) ** 2), np.mean((outputs[60:] - y_test) ** 2)
    np.testing.assert_allclose(found[MSES].iloc[0], wanted, 1e-5)


@pytest.mark.parametrize("features", ["relu", "cos_sin"])
@pytest.mark.parametrize("size", [45, 200])
def test_named_features_on_repeated_rows_at_tiny_penalties(features, size):
    X, y, X_test, y_test = gaussian(30, 20, p=5, labels=False)
    other = y + np.cos(np.arange(30))
    [drawn] = draw_frequencies(Model(features=features), 5, [size], 0, 0)
    outputs = drawn.features(X_test) @ np.linalg.lstsq(drawn.features(X), (y + other) / 2)[0]
    for penalty in (1e-13, 1e-16, 1e-20, 1e-24):
        grid = {"n_frequencies": size, "penalty": penalty, "runs": 1, "features": features}
        found = simulated_curves(np.vstack([X, X]), np.r_[y, other], X_test, y_test, **grid)
        assert found["test_mse"].item() == pytest.approx(np.mean((outputs - y_test) ** 2), 1e-4)
