"""The *studies*: the kinds of experiment other than `curves`.

Each function takes one value n of `n_train`. It returns the columns of the study's two tables,
named `curves/<column>` and `runs/<column>`.
"""

from typing import Any

import numpy as np

from rffcurves.core.setups import KernelConvergence, MarchenkoPastur, Resolvent, Study
from rffcurves.core.system.memory import require_memory
from rffcurves.data.pools import Pool, draw_rows
from rffcurves.numerics import convergence, covariance
from rffcurves.numerics.samples import Array, Columns, scale_gamma
from rffcurves.numerics.streams import Stream, generator
from rffcurves.pipeline.resources import study_bytes

DENSITY_POINTS = 201
FIRST_COLUMNS = (
    *("largest_entry", "largest_entry_sem", "spectral_norm", "spectral_norm_sem"),
    *("theory_error", "kernel_limit_error", "monte_carlo_floor"),
)


def run_study(setup: Study, n: int, pool: Pool | None) -> Columns:
    require_memory(study_bytes(setup, n, pool.rows.shape[1] if pool else 0), "This job")
    if isinstance(setup, MarchenkoPastur):
        return marchenko_pastur(setup, n)
    if isinstance(setup, Resolvent):
        return resolvent(setup, n)
    assert pool is not None
    return kernel_convergence(setup, n, pool)


def marchenko_pastur(setup: MarchenkoPastur, n: int) -> Columns:
    p = setup.dimension
    eigenvalues = covariance.covariance_eigenvalues(n, p, setup.seed)
    low, high = (1 - np.sqrt(p / n)) ** 2, (1 + np.sqrt(p / n)) ** 2
    span = min(low, eigenvalues[0]), max(high, eigenvalues[-1])
    counts, edges = np.histogram(eigenvalues, setup.bins, span)
    # The density rises steeply at both edges, so the points are densest there.
    x = (low + high) / 2 - (high - low) / 2 * np.cos(np.linspace(0, np.pi, DENSITY_POINTS))
    curves = {
        "source": np.repeat(["simulation", "theory"], [len(counts), len(x)]),
        "n_train": n,
        "eigenvalue": np.r_[(edges[:-1] + edges[1:]) / 2, x],
        "density": np.r_[
            counts / p / np.diff(edges), covariance.marchenko_pastur_density(x, p / n)
        ],
    }
    return _tables(curves, {"n_train": n, "data_draw": 0, "run": 0, "eigenvalue": eigenvalues})


def resolvent(setup: Resolvent, n: int) -> Columns:
    p, penalties, runs = setup.dimension, np.array(setup.penalty, dtype=float), setup.runs
    forms = np.array(
        [covariance.resolvent_form(n, p, penalties, setup.seed, run) for run in range(runs)]
    )
    limits = covariance.resolvent_limit(p / n, penalties), 1 / (1 + penalties)
    curves = {
        "source": np.repeat(["simulation", "theory", "classical"], len(penalties)),
        "n_train": n,
        "penalty": np.tile(penalties, 3),
        "quadratic_form": np.concatenate([forms.mean(axis=0), *limits]),
        "quadratic_form_sem": np.r_[_sem(forms), np.full(2 * len(penalties), np.nan)],
    }
    run = np.repeat(np.arange(runs), len(penalties))
    each = {"penalty": np.tile(penalties, runs), "quadratic_form": forms.ravel()}
    return _tables(curves, {"n_train": n, "data_draw": run, "run": run, **each})


def kernel_convergence(setup: KernelConvergence, n: int, pool: Pool) -> Columns:
    seed, runs, (ratio,), (penalty,) = setup.seed, setup.runs, setup.ratio, setup.penalty
    X = pool.inputs(*draw_rows(pool, n, 0, generator(seed, Stream.DATA_DRAW, 0)))[0]
    N, gamma = round(ratio * n), scale_gamma(X) if setup.gamma == "scale" else setup.gamma
    each_run, overall = convergence.kernel_convergence(X, N, penalty, gamma, seed, runs)
    curves = {"n_train": [n], "n_frequencies": N, "penalty": penalty, "runs": runs}
    means: dict[str, Any] = {}
    for name, values in each_run.items():
        means |= {name: values.mean(), f"{name}_sem": _sem(values)}
    for source in ("theory", "kernel_limit"):
        gaps = each_run["trace"] / overall[f"{source}_trace"] - 1
        overall[f"{source}_trace_gap"] = float(np.sqrt(np.mean(gaps**2)))
    # Scripts may read the columns of the first release by position, so those come first.
    curves |= dict.fromkeys(FIRST_COLUMNS) | means | overall
    return _tables(curves, {"n_train": n, "data_draw": 0, "run": np.arange(runs), **each_run})


def _sem(runs: Array) -> Array:
    return np.asarray(runs.std(axis=0, ddof=1) / np.sqrt(len(runs)))


def _tables(curves: dict[str, Any], runs: dict[str, Any]) -> Columns:
    return {
        f"{table}/{name}": values
        for table, columns in (("curves", curves), ("runs", runs))
        for name, values in zip(columns, np.broadcast_arrays(*columns.values()), strict=True)
    }
