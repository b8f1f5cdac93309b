import numpy as np
import pytest
from scipy.linalg import sqrtm

import oracle
from examples import images
from rffcurves.maps.model import Model
from rffcurves.simulation.features import draw_frequencies
from rffcurves.studies import limits as convergence


@pytest.mark.parametrize(("n", "N", "runs"), [(2, 1, 2), (40, 20, 5), (150, 1100, 2)])
@pytest.mark.slow
def test_kernel_convergence_is_what_dense_matrices_give(n, N, runs):
    X, identity = images(n, 2)[0], np.eye(n)
    each_run, overall = convergence.kernel_convergence(X, N, 0.01, 0.5, seed=0, runs=runs)
    K = oracle.split_kernels(X, X, 0.5).sum(axis=0)
    root = np.linalg.inv(sqrtm(K + 0.01 * n / N * identity))
    resolvents = []
    for run in range(runs):
        features = next(draw_frequencies(Model(), 784, [N], 0, run)).features(X)
        difference = features @ features.T / N - K
        resolvents.append(np.linalg.inv(features @ features.T / n + 0.01 * identity))
        assert {name: values[run] for name, values in each_run.items()} == pytest.approx(
            {
                "largest_entry": np.abs(difference).max(),
                "spectral_norm": np.linalg.norm(difference, 2),
                "relative_error": np.linalg.norm(root @ difference @ root, 2),
                "trace": np.trace(resolvents[-1]) / n,
            },
            rel=1e-9,
        )
    traces, predicted = convergence.resolvent_traces(X, N, 0.01, 0.5, seed=0, runs=runs)
    assert [*traces, predicted] == pytest.approx([*each_run["trace"], overall["theory_trace"]])
    limit = np.linalg.inv(N / n * K + 0.01 * identity)
    error = np.linalg.norm(np.mean(resolvents, axis=0) - limit, 2)
    assert overall["kernel_limit_error"] == pytest.approx(error, rel=1e-9)
    assert overall["kernel_limit_trace"] == pytest.approx(np.trace(limit) / n)


def test_theorem_1_predicts_the_resolvent_and_the_kernel_limit_does_not():
    each_run, found = convergence.kernel_convergence(
        images(40, 2)[0], 20, 0.01, 0.5, seed=0, runs=200
    )
    assert found["theory_error"] < 2 * found["monte_carlo_floor"] < found["kernel_limit_error"]
    assert found["theory_trace"] == pytest.approx(each_run["trace"].mean(), rel=0.05)
    assert found["kernel_limit_trace"] < 0.9 * each_run["trace"].mean()


def test_kernel_convergence_on_equal_rows():
    each_run, _ = convergence.kernel_convergence(np.zeros((4, 3)), 2, 0.01, 0.5, seed=0, runs=2)
    assert each_run["relative_error"] == pytest.approx([0, 0])
