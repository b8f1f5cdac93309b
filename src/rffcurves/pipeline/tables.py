"""The tables of one setup of kind curves, from the arrays of its tasks."""

from typing import Any

import numpy as np
import pandas as pd

from rffcurves.core.schema.grid import AXES, GRID_COLUMNS, Grid
from rffcurves.core.schema.quantities import QUANTITIES, SIMULATION
from rffcurves.core.schema.setups import Curves
from rffcurves.numerics.averages import pooled_sem
from rffcurves.numerics.samples import Array, Columns, with_gap
from rffcurves.pipeline.tasks import Task

Done = tuple[Task, Columns]
ORDER = (
    *("source", "data_draw", "run", *GRID_COLUMNS, *QUANTITIES),
    *("runs", *(f"{name}_sem" for name in QUANTITIES), "at_range_end"),
)


def curves_tables(setup: Curves, done: list[Done], *, with_best: bool) -> dict[str, pd.DataFrame]:
    """Return the tables that apply, by name. docs/outputs.md describes them."""
    means, draws = [], []
    simulated = [name for name, each in QUANTITIES.items() if SIMULATION in each.sources]
    runs = pd.DataFrame(columns=["data_draw", "run", *_points(setup, setup.grid), *simulated])
    for source, columns in _gather(setup, done).items():
        if (gap := columns.pop("gap", None)) is not None:  # Measured on the first draw, for all.
            columns = with_gap(columns, gap[0])
        grid = setup.simulated_grid if source == SIMULATION else setup.predicted_grid
        points, more = _points(setup, grid), {}
        if source == SIMULATION:
            outputs = columns.pop("outputs", None)
            runs = _each(points, columns, "run")
            runs["data_draw"] = runs["run"] % setup.data_draws
            if outputs is not None:
                columns["test_variance"] = variance_by_run(outputs, setup.data_draws)
                columns["test_bias_squared"] = columns["test_mse"] - columns["test_variance"]
            draw = np.arange(setup.runs) % setup.data_draws
            sems = {name: pooled_sem(values, draw).ravel() for name, values in columns.items()}
            more = {"runs": setup.runs} | {f"{name}_sem": sem for name, sem in sems.items()}
        else:
            draws.append(_each(points, columns, "data_draw").assign(source=source))
            if setup.data_draws > 1:
                more = _errors_over_draws(columns)
        average = {name: values.mean(axis=0).ravel() for name, values in columns.items()}
        rest = pd.DataFrame({"source": source, **average, **more})
        means.append(pd.concat([points, rest], axis=1))

    every = pd.concat(means, ignore_index=True)
    tables = {"curves": _on_grid(every, setup.grid), "runs": runs}
    if draws and setup.data_draws > 1:
        tables["draws"] = _on_grid(pd.concat(draws), setup.grid)
    predicted = every[every["source"] != SIMULATION]
    if draws and setup.predicted_grid != setup.grid:
        tables["dense"] = predicted.dropna(axis=1, how="all")
    if with_best:
        # The best of a few simulated penalties is no match for the best of a dense line of them.
        finer = "dense" in tables and setup.dense == "penalty"
        tables["best"] = at_best_penalty(tables["dense"] if finer else every)
    return {name: table[[c for c in ORDER if c in table]] for name, table in tables.items()}


def _errors_over_draws(columns: Columns) -> dict[str, Any]:
    """Return the standard error of each mean over the data draws. An infinite mean has none."""
    with np.errstate(invalid="ignore"):
        return {
            f"{name}_sem": pooled_sem(values, np.arange(len(values))).ravel()
            for name, values in columns.items()
            if name != "test_mse_uncertainty"
        }


def at_best_penalty(curves: pd.DataFrame) -> pd.DataFrame:
    """Keep the row of least test MSE for each source and each point of the other axes.

    `at_range_end` says that a better penalty may lie beyond those that were tried. None lies under
    0, and there is none where the penalty makes no difference, as at N = 0.
    """
    others = ["source", *(name for name in AXES if name != "penalty" and name in curves)]
    errors = curves.groupby(others, dropna=False, sort=False)["test_mse"]
    best, ends = curves.loc[errors.idxmin()], {curves["penalty"].min(), curves["penalty"].max()}
    matters = errors.max().to_numpy() > (1 + 1e-12) * best["test_mse"]
    return best.assign(at_range_end=best["penalty"].isin(ends - {0}) & matters)


def variance_by_run(outputs: Array, draws: int) -> Array:
    """Return one number for each run, whose mean is the variance of the outputs between runs.

    A variance belongs to all the runs of a data draw, and not to one. The jackknife shares it out:
    with k runs, each gets k times the variance, less k − 1 times the variance without that run.
    These numbers can be averaged, and given a standard error, like any other column.

    `outputs` has the shape (runs, ..., test rows, outputs).
    """
    by_draw = outputs.reshape(-1, draws, *outputs.shape[1:])
    count = len(by_draw)
    deviation = np.sum((by_draw - by_draw.mean(axis=0)) ** 2, axis=-1).mean(axis=-1)
    pseudo = (count * deviation - deviation.sum(axis=0) / (count - 1)) / (count - 2)
    return np.asarray(pseudo.reshape(outputs.shape[:-2]))


def _gather(setup: Curves, done: list[Done]) -> dict[str, Columns]:
    """Put the blocks together, as source → column → (draws or runs, *the grid's shape)."""
    sources: dict[str, Columns] = {source: {} for source in setup.sources}
    for task, arrays in done:
        shape = (setup.runs if task.runs else setup.data_draws, *task.whole_grid(setup).shape)
        at: Any = (list(task.runs) or [task.index], *(slice(*span) for span in task.block))
        for key, values in arrays.items():
            source, name = key.split("/")
            if name not in sources[source]:
                sources[source][name] = np.full(shape + values.shape[len(shape) :], np.nan)
            sources[source][name][at] = values
    return sources


def _points(setup: Curves, grid: Grid) -> pd.DataFrame:
    """Return a row for each point. Without noise, `noise_variance` is an empty column."""
    axes = [getattr(grid, name) or [np.nan] for name in AXES]
    points = dict(zip(AXES, map(np.ravel, np.meshgrid(*axes, indexing="ij")), strict=True))
    if not grid.label_noise:
        del points["label_noise"]
    return pd.DataFrame(points | {"ratio": points["n_frequencies"] / setup.n_train})


def _each(points: pd.DataFrame, columns: Columns, counter: str) -> pd.DataFrame:
    """Return a row for each point of each run or draw, which the column `counter` numbers."""
    count = len(columns["train_mse"])
    values = {name: array.ravel() for name, array in columns.items()}
    repeated = {name: np.tile(points[name], count) for name in points.columns}
    return pd.DataFrame({**repeated, **values, counter: np.repeat(np.arange(count), len(points))})


def _on_grid(table: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    return table[
        table["n_frequencies"].isin(grid.n_frequencies) & table["penalty"].isin(grid.penalty)
    ]
