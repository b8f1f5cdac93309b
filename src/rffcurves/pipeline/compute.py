"""The rules theory, simulate and study: one part of an experiment, from its pool."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from rffcurves.config.experiment import Settings, rows_needed
from rffcurves.core.memory import require_memory
from rffcurves.core.model import Model
from rffcurves.data.pools import Pool
from rffcurves.numerics.kernel_limit import kernel_limit
from rffcurves.numerics.samples import Array, Columns, HeldOut, stack
from rffcurves.numerics.simulation import simulate_run
from rffcurves.numerics.streams import Stream, generator
from rffcurves.numerics.theory.solve import theory
from rffcurves.pipeline.plan import Part
from rffcurves.pipeline.resources import compute_bytes
from rffcurves.pipeline.studies import STUDIES
from rffcurves.store.arrays import read_arrays, write_arrays

ANALYTIC = {"theory": theory, "kernel_limit": kernel_limit}


def run_part(
    settings: Settings, share: dict[str, Any], keep_outputs: bool, pools: list[str], to: str
) -> None:
    """Compute the `Part` whose fields are `share`. `pools` is empty for Gaussian data."""
    pool, origin = None, {"source": "generated", "checksums": {}}
    if pools:
        arrays, origin = read_arrays(pools[0])
        pool = Pool(**arrays)
    results = compute(settings, Part(**share), pool, keep_outputs)
    fields = ("internal_api", "version", "architecture", "num_threads")
    blas = [
        {field: library.get(field) for field in fields}
        for library in threadpool_info()
        if library["user_api"] == "blas"
    ]
    write_arrays(to, results, {"part": share, "data": origin, "blas": blas})


def compute(settings: Settings, part: Part, pool: Pool | None, keep_outputs: bool) -> Columns:
    """Return arrays named `<source>/<column>`, of shape (draws or runs, noise, N, λ)."""
    dimension = pool.rows.shape[1] if pool else 0
    require_memory(compute_bytes(settings, part, dimension, keep_outputs), "This job")
    if pool is None or part.rule == "study":
        return STUDIES[settings["kind"]](settings, settings["n_train"][part.index], pool)

    noise, sizes, penalties = part.axes(settings)
    model = Model(settings["gamma"], settings["kernel"], settings["features"])
    points = np.array(np.meshgrid(sizes, penalties, indexing="ij"), dtype=float).reshape(2, -1)
    problem = (*_data_draw(settings, pool, part.index, noise), points[0], points[1], model)
    results = {}
    if part.rule == "simulate":
        runs = []
        for run in part.runs:
            columns, outputs = simulate_run(*problem, settings["seed"], run)
            runs.append(columns | {"outputs": outputs} if keep_outputs else columns)
        results["simulation"] = stack(runs)
    else:
        for source in sorted(ANALYTIC.keys() & settings["sources"]):
            results[source] = stack([ANALYTIC[source](*problem)])
    shape = (len(noise), len(sizes), len(penalties))
    return {
        f"{source}/{name}": values.reshape(len(values), *shape, *values.shape[3:])
        for source, columns in results.items()
        for name, values in columns.items()
    }


def _data_draw(
    settings: Settings, pool: Pool, draw: int, noise_variances: list[Any]
) -> tuple[Array, Array, HeldOut]:
    seed = settings["seed"]
    X, y, X_test, y_test = pool.draw(
        *rows_needed(settings), generator(seed, Stream.DATA_DRAW, draw)
    )
    if "noise_variance" not in settings:
        return X, y, HeldOut(X_test, y_test)
    noise = generator(seed, Stream.NOISE, draw).normal(scale=X.shape[1] ** -0.5, size=X.shape)
    return X, y, HeldOut(X, y, noise, tuple(np.sqrt(noise_variances)))
