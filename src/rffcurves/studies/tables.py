"""The *studies*: the kinds of experiment other than `curves`.

Each function takes one value n of `n_train`. It returns the columns of the study's tables,
with names such as `curves/<column>` and `runs/<column>`.
"""

import warnings
from typing import Any

import numpy as np

from rffcurves.base.arrays import Array, pooled_sem
from rffcurves.base.errors import AccuracyWarning
from rffcurves.base.machine import require_memory
from rffcurves.base.streams import Stream, generator
from rffcurves.datasets.pools import Pool, draw_rows
from rffcurves.experiments import setups
from rffcurves.maps.model import Columns, resolved, scale_gamma
from rffcurves.studies import limits
from rffcurves.studies.cost import study_bytes
from rffcurves.studies.spectrum import EigenvalueLaw, doubts, gram_eigenvalues, kernel_spectrum
from rffcurves.theory.problem import SingularError

DENSITY_POINTS = 201


def run_study(setup: setups.Study, n: int, pool: Pool | None) -> Columns:
    require_memory(study_bytes(setup, n, pool.rows.shape[1] if pool else 0), "This job")
    if isinstance(setup, setups.MarchenkoPastur):
        return _marchenko_pastur(setup, n)
    if isinstance(setup, setups.Resolvent):
        return _resolvent(setup, n)
    assert pool is not None
    X = pool.inputs(*draw_rows(pool, n, 0, generator(setup.seed, Stream.DATA_DRAW, 0)))[0]
    if isinstance(setup, setups.GramSpectrum):
        return _gram_spectrum(setup, X)
    return _kernel_convergence(setup, X)


def _marchenko_pastur(setup: setups.MarchenkoPastur, n: int) -> Columns:
    p = setup.dimension
    eigenvalues = limits.covariance_eigenvalues(n, p, setup.seed)
    low, high = (1 - np.sqrt(p / n)) ** 2, (1 + np.sqrt(p / n)) ** 2
    span = min(low, eigenvalues[0]), max(high, eigenvalues[-1])
    counts, edges = np.histogram(eigenvalues, setup.bins, span)
    # The density rises steeply at both edges, so the points are densest there.
    x = (low + high) / 2 - (high - low) / 2 * np.cos(np.linspace(0, np.pi, DENSITY_POINTS))
    curves = {
        "source": np.repeat(["simulation", "theory"], [len(counts), len(x)]),
        "n_train": n,
        "eigenvalue": np.r_[(edges[:-1] + edges[1:]) / 2, x],
        "density": np.r_[counts / p / np.diff(edges), limits.marchenko_pastur_density(x, p / n)],
    }
    runs = {"n_train": n, "data_draw": 0, "run": 0, "eigenvalue": eigenvalues}
    return _table("curves", curves) | _table("runs", runs)


def _resolvent(setup: setups.Resolvent, n: int) -> Columns:
    p, penalties, runs = setup.dimension, np.array(setup.penalty, dtype=float), setup.runs
    forms = np.array(
        [limits.resolvent_form(n, p, penalties, setup.seed, run) for run in range(runs)]
    )
    predicted = limits.resolvent_limit(p / n, penalties), 1 / (1 + penalties)
    curves = {
        "source": np.repeat(["simulation", "theory", "classical"], len(penalties)),
        "n_train": n,
        "penalty": np.tile(penalties, 3),
        "quadratic_form": np.concatenate([forms.mean(axis=0), *predicted]),
        "quadratic_form_sem": np.r_[_sem(forms), np.full(2 * len(penalties), np.nan)],
    }
    run = np.repeat(np.arange(runs), len(penalties))
    each = {"penalty": np.tile(penalties, runs), "quadratic_form": forms.ravel()}
    numbered = {"n_train": n, "data_draw": run, "run": run}
    return _table("curves", curves) | _table("runs", numbered | each)


def _kernel_convergence(setup: setups.KernelConvergence, X: Array) -> Columns:
    """Measure the rows `X`, and tr Q/n also on two controls: normal rows of the same spread.

    One control keeps the columns that it has at the smallest n. The other has n columns, and so
    grows as Theorem 1 assumes. They show whether a gap that stays is due to fixed columns.
    """
    seed, runs, (ratio,), (penalty,) = setup.seed, setup.runs, setup.ratio, setup.penalty
    n = len(X)
    N, gamma = round(ratio * n), scale_gamma(X) if setup.gamma == "scale" else setup.gamma
    each_run, overall = limits.kernel_convergence(X, N, penalty, gamma, seed, runs)
    predictions = {source: overall[f"{source}_trace"] for source in ("theory", "kernel_limit")}
    compared = {source: (each_run["trace"], trace) for source, trace in predictions.items()}
    for control, p in (("fixed_columns", min(setup.n_train)), ("growing_columns", n)):
        spread = np.sqrt(X.var(axis=0).sum() / p)
        rows = generator(seed, Stream.GAUSSIAN_DATA, 0).normal(scale=spread, size=(n, p))
        try:
            compared[control] = limits.resolvent_traces(rows, N, penalty, gamma, seed, runs)
        except SingularError:  # That is no reason to refuse the user's own rows.
            compared[control] = np.full(runs, np.nan), np.nan
            doubt = f"At n = {n}, the control on {p} columns is left empty. Raise the penalty."
            warnings.warn(doubt, AccuracyWarning, stacklevel=1)
        each_run[f"{control}_trace"], overall[f"{control}_theory_trace"] = compared[control]
    for name, (traces, predicted) in compared.items():
        overall[f"{name}_trace_gap"] = np.sqrt(np.mean((traces - predicted) ** 2)) / traces.mean()
    curves = {"n_train": [n], "n_frequencies": N, "penalty": penalty, "runs": runs}
    means: dict[str, Any] = {}
    for name, values in each_run.items():
        means |= {name: values.mean(), f"{name}_sem": _sem(values)}
    numbered = {"n_train": n, "data_draw": 0, "run": np.arange(runs)}
    return _table("curves", curves | means | overall) | _table("runs", numbered | each_run)


def _gram_spectrum(setup: setups.GramSpectrum, X: Array) -> Columns:
    n, model = len(X), resolved(setup.model, X)
    spectrum, per_N = kernel_spectrum(X, model), model.per_frequency
    shown = [int(N) for N in setup.n_frequencies]
    around = np.maximum(np.array(setup.EDGE_SIZES) * spectrum.rank / per_N, 1).round().astype(int)
    sizes = sorted({*shown, *around.tolist()})
    each_run = [gram_eigenvalues(X, model, sizes, setup.seed, run) for run in range(setup.runs)]
    real = dict(zip(sizes, np.stack(each_run, axis=1), strict=True))
    for doubt in doubts(spectrum, model, {N: real[N] for N in shown}):
        warnings.warn(doubt, AccuracyWarning, stacklevel=1)
    # Only as many eigenvalues as there are features, or as the kernel has, are not 0.
    real = {N: np.abs(each[:, -min(per_N * N, spectrum.rank) :]) for N, each in real.items()}
    curves, runs = [], []
    for N in shown:
        point = {"n_train": n, "n_frequencies": N}
        x, density = spectrum.density(per_N * N)
        law = {"eigenvalue": x, "density": density, "bar_start": np.nan, "bar_end": np.nan}
        curves.append({"source": "simulation", **point, **_histogram(real[N], n, setup.bins)})
        curves.append({"source": "theory", **point, **law})
        run = np.repeat(np.arange(setup.runs), real[N].shape[1])
        runs.append(point | {"data_draw": 0, "run": run, "eigenvalue": real[N].ravel()})
    edges = _lower_edges(spectrum, per_N, {N: each[:, 0] for N, each in real.items()})
    return _table("curves", *curves) | _table("runs", *runs) | _table("edges", *edges)


def _histogram(eigenvalues: Array, n: int, bins: int) -> Columns:
    """Count the runs × eigenvalues in bars that are equally wide on a logarithmic axis.

    At the transition the least few lie many decades under the rest, so they are left out.
    """
    positive = eigenvalues[eigenvalues > 0] if eigenvalues.any() else np.ones(1)
    low = max(positive.min(), np.quantile(positive, 0.02) / 30)
    ends = np.geomspace(0.999 * low, 1.001 * positive.max(), bins + 1)
    density = np.histogram(eigenvalues, ends)[0] / (n * len(eigenvalues) * np.diff(ends))
    middles = np.sqrt(ends[:-1]) * np.sqrt(ends[1:])
    return {"eigenvalue": middles, "density": density, "bar_start": ends[:-1], "bar_end": ends[1:]}


def _lower_edges(
    spectrum: EigenvalueLaw, per_N: int, least: dict[int, Array]
) -> list[dict[str, Any]]:
    """Return the runs' `least` eigenvalue at each N, and the density's edge on a finer axis."""
    sizes, runs = np.array(list(least)), np.array(list(least.values())).T
    near = 1 + np.r_[0, np.outer([-1, 1], np.geomspace(0.001, 0.2, 20)).ravel()]
    finer = np.r_[sizes, np.geomspace(sizes[0], sizes[-1], 60), near * spectrum.rank / per_N]
    finer = np.unique(finer.round(9))
    predicted = [spectrum.lower_edge(per_N * N) for N in finer]
    return [
        {"source": source, "n_train": spectrum.n, "n_frequencies": N, "ratio": N / spectrum.n}
        | {"lower_edge": edge, "lower_edge_sem": sem, "kernel_rank": spectrum.rank}
        for source, N, edge, sem in (
            ("simulation", sizes, runs.mean(axis=0), _sem(runs)),
            ("theory", finer, predicted, np.nan),
        )
    ]


def _sem(runs: Array) -> Array:
    return pooled_sem(runs, np.zeros(len(runs)))


def _table(name: str, *parts: dict[str, Any]) -> Columns:
    """Join parts with the same columns. A single value stands for a part's whole column."""
    columns = zip(*(np.broadcast_arrays(*part.values()) for part in parts), strict=True)
    return {
        f"{name}/{column}": np.concatenate(values)
        for column, values in zip(parts[0], columns, strict=True)
    }
