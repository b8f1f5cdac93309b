"""The kinds of experiment other than `curves`, at one `n_train` each.

Each returns the columns of its two tables, named `curves/<column>` and `runs/<column>`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rffcurves.config.experiment import Settings
from rffcurves.data.pools import Pool
from rffcurves.numerics import studies
from rffcurves.numerics.samples import Array, Columns
from rffcurves.numerics.streams import Stream, generator

DENSITY_POINTS = 201


def marchenko_pastur(settings: Settings, n: int, pool: Pool | None) -> Columns:
    p = settings["dimension"]
    eigenvalues = studies.covariance_eigenvalues(n, p, settings["seed"])
    low, high = (1 - np.sqrt(p / n)) ** 2, (1 + np.sqrt(p / n)) ** 2
    span = min(low, eigenvalues[0]), max(high, eigenvalues[-1])
    counts, edges = np.histogram(eigenvalues, settings["bins"], span)
    # Denser near the edges, where the density has a square root.
    x = (low + high) / 2 - (high - low) / 2 * np.cos(np.linspace(0, np.pi, DENSITY_POINTS))
    curves = {
        "source": np.repeat(["simulation", "theory"], [len(counts), len(x)]),
        "n_train": n,
        "eigenvalue": np.r_[(edges[:-1] + edges[1:]) / 2, x],
        "density": np.r_[counts / p / np.diff(edges), studies.marchenko_pastur_density(x, p / n)],
    }
    return _tables(curves, {"n_train": n, "data_draw": 0, "run": 0, "eigenvalue": eigenvalues})


def resolvent(settings: Settings, n: int, pool: Pool | None) -> Columns:
    p, penalties, runs = settings["dimension"], np.array(settings["penalty"]), settings["runs"]
    forms = np.array(
        [studies.resolvent_form(n, p, penalties, settings["seed"], run) for run in range(runs)]
    )
    limits = studies.resolvent_limit(p / n, penalties), 1 / (1 + penalties)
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


def kernel_convergence(settings: Settings, n: int, pool: Pool | None) -> Columns:
    assert pool is not None
    seed, runs, (ratio,), (penalty,) = (settings[k] for k in ("seed", "runs", "ratio", "penalty"))
    X = pool.draw(n, 0, generator(seed, Stream.DATA_DRAW, 0))[0]
    N = round(ratio * n)
    gaps, errors = studies.kernel_convergence(X, N, penalty, settings["gamma"], seed, runs)
    curves = {"n_train": [n], "n_frequencies": N, "penalty": penalty, "runs": runs}
    for name, values in gaps.items():
        curves |= {name: values.mean(), f"{name}_sem": _sem(values)}
    return _tables(curves | errors, {"n_train": n, "data_draw": 0, "run": np.arange(runs), **gaps})


def _sem(runs: Array) -> Array:
    return np.asarray(runs.std(axis=0, ddof=1) / np.sqrt(len(runs)))


def _tables(curves: dict[str, Any], runs: dict[str, Any]) -> Columns:
    return {
        f"{table}/{name}": values
        for table, columns in (("curves", curves), ("runs", runs))
        for name, values in zip(columns, np.broadcast_arrays(*columns.values()), strict=True)
    }


STUDIES: dict[str, Callable[[Settings, int, Pool | None], Columns]] = {
    study.__name__: study for study in (marchenko_pastur, resolvent, kernel_convergence)
}
