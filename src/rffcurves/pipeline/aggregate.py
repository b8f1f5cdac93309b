"""The rules aggregate and combine: from the files of jobs to tables and their provenance."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.base.arrays import Array, pooled_sem
from rffcurves.base.errors import InputError
from rffcurves.base.grid import (
    AXES,
    FORECAST,
    GRID_COLUMNS,
    QUANTITIES,
    RIDGES,
    SIMULATION,
    Grid,
    axes_of,
    ridge_of,
)
from rffcurves.experiments.experiment import Member, Published, swept_cell
from rffcurves.experiments.setups import Curves, members_from, settings_of
from rffcurves.maps.model import Columns, with_gap
from rffcurves.pipeline.job import Order, Task
from rffcurves.pipeline.provenance import provenance
from rffcurves.store.receipts import read_arrays
from rffcurves.store.results import Result, read_result, write_result, write_table

Done = tuple[Task, Columns]
Forecast = tuple[pd.DataFrame, pd.DataFrame]
"""The mean over the pilots, and the values of each."""
ORDER = (
    *("n_train", "source", "data_draw", "run", *GRID_COLUMNS, *QUANTITIES),
    *("runs", *(f"{name}_sem" for name in QUANTITIES), "at_range_end"),
)
PART = re.compile(r"[a-z]+\.[0-9a-f]{16}\.(npz|log)")
ALWAYS = ("dataset", "classes", "n_train", "n_test")
"""The settings that the combined table has a column for, even if no experiments differ in them."""
IN_THE_ROWS = (
    *AXES,
    "sources",
    "runs",
    "dense",
    "simulate_up_to",
    "test_start",
    "accuracy",
    "check",
    "pilot_rows",
)
"""Settings that a table's rows already show, or that only decide which rows there are."""


def aggregate(order: Order, paths: Sequence[str], curves_path: str) -> None:
    """Write an experiment's tables and provenance, from the files of its jobs."""
    done: dict[int, list[Done]] = defaultdict(list)
    pilots: dict[int, list[Done]] = defaultdict(list)
    notes, pilot_notes = [], dict[int, Any]()
    for path in paths:
        arrays, note = read_arrays(path)
        notes.append(note)
        by_task: dict[int, Columns] = defaultdict(dict)
        for key, values in arrays.items():
            at, name = key.split("/", 1)
            by_task[int(at)][name] = values
        for position, each in enumerate(note["tasks"]):
            task = Task(**each["task"])
            (pilots if task.sizes else done)[task.member].append((task, by_task[position]))
            pilot_notes |= {task.member: each} if task.sizes else {}

    members: list[Any] = members_from(order["record"])
    forecasts: dict[int, Forecast] = {}
    for first, own in pilots.items():
        family = {at: members[at][0].n_train for at in own[0][0].serves}
        found = _forecast(members[first][0], own, order["refuses"], pilot_notes[first])
        for member, n in family.items():  # The first also gets the dense values of n.
            others = set(family.values()) - {n}
            means, draws = (
                rows[~rows["n_train"].isin(others) if member == first else rows["n_train"] == n]
                for rows in found
            )
            forecasts[member] = means, draws

    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for member, (setup, swept) in enumerate(members):
        if not isinstance(setup, Curves):
            parts |= {name: [table] for name, table in _study_tables(done[member]).items()}
            continue
        tables = curves_tables(setup, done[member], forecasts.get(member), bool(order["best"]))
        for name, table in tables.items():
            # A table has its own column `runs`, which is empty in the rows of a prediction. If
            # `runs` is swept, those rows need its value too.
            n, rest = table.pop("n_train"), table.drop(columns=list(swept), errors="ignore")
            cells = {key: n if key == "n_train" else value for key, value in swept.items()}
            parts[name].append(pd.concat([pd.DataFrame(cells, table.index), rest], axis=1))
    record = provenance(order["name"], order["record"], notes)
    for warning in record.get("warnings", ()):
        print(f"Warning: {order['name']}: {warning}", file=sys.stderr)
    joined = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    record |= {"changed": True} if order["changed"] else {}
    if order["published"]:
        from rffcurves.pipeline.points import require_values  # Slow to import.

        points = order["points"]
        joined["published"] = pd.DataFrame(points["columns"])
        require_values(joined["published"], joined["curves"], Published(**order["published"]))
        record["published"] = order["published"] | {"checksum": points["checksum"]}
        record["notes_on_points"] = points["notes"]
    write_result(Path(curves_path).parent, joined, order["recipe"], record)


def _forecast(setup: Curves, done: list[Done], refuses: bool, note: dict[str, Any]) -> Forecast:
    """Put the pilots together. If they are far off, refuse them or warn in their `note`."""
    from rffcurves.forecast.pilots import average, far_off_message, reach_message  # Slow to import.

    done = sorted(done, key=lambda pair: pair[0].index)
    pilots, axes = [columns for _, columns in done], done[0][0].table(setup)
    mean, gaps = average(pilots)
    needed = mean.pop("rows_needed")
    if needed.all():
        raise InputError(reach_message(needed))
    if gaps.is_far_off:
        said = far_off_message(gaps, axes, needed)
        if refuses:
            raise InputError(
                f"{said} Add simulation to sources, or set check: false for the formulas' values "
                "all the same."
            )
        note["warnings"].append(f"{said} Take test errors from a simulation.")
        note["gaps"].append(float(gaps.sizes[gaps.worst]))
    note["warnings"] += filter(None, [reach_message(needed)])
    points = _with_noises(setup.grid, axes).assign(source=FORECAST)
    each = {name: np.array([pilot[name] for pilot in pilots]) for name in mean if name in pilots[0]}
    # The uncertainty of the test MSE counts the spread between pilots already.
    errors = _errors_over_draws({k: v for k, v in each.items() if k != "test_mse"})
    means = {name: values.ravel() for name, values in mean.items()}
    return points.assign(**means, **errors), _each(points, each, "data_draw")


def _study_tables(done: list[Done]) -> dict[str, pd.DataFrame]:
    def table(prefix: str) -> pd.DataFrame:
        frames = (
            pd.DataFrame(
                {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            )
            for _, arrays in sorted(done, key=lambda pair: pair[0].index)
        )
        return pd.concat(frames, ignore_index=True)

    names = dict.fromkeys(key.split("/")[0] for key in done[0][1])
    return {name: table(f"{name}/") for name in names}


def remove_outdated(paths: Sequence[str], logs: Path) -> None:
    """Delete the files and logs that this experiment's jobs left under earlier settings."""
    current = {Path(path).stem for path in paths}
    for file in (*Path(paths[0]).parent.iterdir(), *logs.iterdir()):
        if PART.fullmatch(file.name) and file.stem not in current:
            file.unlink(missing_ok=True)


def curves_tables(
    setup: Curves, done: list[Done], forecast: Forecast | None, with_best: bool
) -> dict[str, pd.DataFrame]:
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
            sems = {name: _error_of_fits(setup, name, v).ravel() for name, v in columns.items()}
            more = {"runs": setup.runs} | {f"{name}_sem": sem for name, sem in sems.items()}
        else:
            draws.append(_each(points, columns, "data_draw").assign(source=source))
            more = _errors_over_draws(columns)
        average = {name: values.mean(axis=0).ravel() for name, values in columns.items()}
        rest = pd.DataFrame({"source": source, **average, **more})
        means.append(pd.concat([points, rest], axis=1))

    if forecast:
        means.append(forecast[0])
        draws.append(forecast[1])
    every = pd.concat(means, ignore_index=True)
    tables = {"curves": _on_grid(every, setup), "runs": runs}
    if draws and setup.data_draws > 1:
        tables["draws"] = _on_grid(pd.concat(draws, ignore_index=True), setup)
    predicted = every[every["source"] != SIMULATION]
    if draws and (setup.predicted_grid != setup.grid or setup.dense == "n_train"):
        tables["dense"] = predicted.dropna(axis=1, how="all")
    if with_best:
        # The best of a few simulated penalties is no match for the best of a dense line of them.
        finer = "dense" in tables and setup.dense in RIDGES
        tables["best"] = at_best_penalty(tables["dense"] if finer else every)
    return {name: table[[c for c in ORDER if c in table]] for name, table in tables.items()}


def _error_of_fits(setup: Curves, name: str, runs: Array) -> Array:
    """Return the standard error of the mean of `runs`.

    The theory has the same rows as the fits, but a forecast does not. Beside one, the spread
    between data draws counts too. With a single draw, that of a mean of squares stands in for it.
    """
    error = pooled_sem(runs, np.arange(setup.runs) % setup.data_draws)
    if FORECAST not in setup.sources:
        return error
    by_draw = runs.reshape(-1, setup.data_draws, *runs.shape[1:]).mean(axis=0)
    if setup.data_draws > 1:
        return np.asarray(np.fmax(error, pooled_sem(by_draw, np.arange(setup.data_draws))))
    rows = {"train_mse": setup.n_train, "test_mse": setup.n_test}.get(name)
    return np.hypot(np.nan_to_num(error), by_draw[0] * np.sqrt(2 / rows)) if rows else error


def _errors_over_draws(columns: Columns) -> dict[str, Any]:
    """Return the standard error of each mean over the data draws. An infinite mean has none."""
    with np.errstate(invalid="ignore"):
        return {
            f"{name}_sem": pooled_sem(values, np.arange(len(values))).ravel()
            for name, values in columns.items()
            if name != "test_mse_uncertainty" and len(values) > 1
        }


def at_best_penalty(curves: pd.DataFrame) -> pd.DataFrame:
    """Keep the row of least test MSE for each source and each point of the other axes.

    `at_range_end` says that a better penalty may lie beyond those that were tried. None lies under
    0, and there is none where the penalty makes no difference, as at N = 0. If a better one may lie
    where the test MSE is empty, the row's values are empty too.
    """
    ridge = ridge_of(curves.columns)
    others = [curves[name] for name in ("source", "n_train", *axes_of(curves.columns)[:-1])]

    def within_cells(values: "pd.Series[Any]") -> Any:
        return values.groupby(others, dropna=False, sort=False)

    errors, ends = curves["test_mse"], {curves[ridge].min(), curves[ridge].max()} - {0}
    best: pd.DataFrame = curves.loc[within_cells(errors.fillna(np.inf)).idxmin()].copy()
    least_known = within_cells(curves[ridge].where(errors.notna())).min().to_numpy()
    is_unknown = (best[ridge] == least_known) & (least_known > curves[ridge].min())
    best.loc[is_unknown, best.columns.str.removesuffix("_sem").isin(QUANTITIES)] = np.nan
    matters = within_cells(errors).max().to_numpy() > (1 + 1e-12) * best["test_mse"]
    return best.assign(at_range_end=best[ridge].isin(ends) & matters)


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
    sources: dict[str, Columns] = {source: {} for source in setup.sources if source != FORECAST}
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
    points = grid.points(setup.n_train, grid.n_frequencies, setup.model.map_class.scale)
    return _with_noises(grid, points).assign(n_train=setup.n_train)


def _with_noises(grid: Grid, points: Columns) -> pd.DataFrame:
    """Repeat the points at each level of noise. Without any, `noise_variance` is left empty."""
    table = pd.DataFrame({"noise_variance": grid.noise_variance or [np.nan]})
    if grid.label_noise:
        table = pd.DataFrame({"label_noise": grid.label_noise}).merge(table, how="cross")
    return table.merge(pd.DataFrame(points), how="cross")


def _each(points: pd.DataFrame, columns: Columns, counter: str) -> pd.DataFrame:
    """Return a row for each point of each run or draw, which the column `counter` numbers."""
    count = len(columns["train_mse"])
    values = {name: array.ravel() for name, array in columns.items()}
    repeated = {name: np.tile(points[name], count) for name in points.columns}
    return pd.DataFrame({**repeated, **values, counter: np.repeat(np.arange(count), len(points))})


def _on_grid(table: pd.DataFrame, setup: Curves) -> pd.DataFrame:
    """Leave out the rows that `dense` added."""
    given = {name: setup.grid.values(name) for name in setup.grid.axes[2:]}
    given["n_train"] = (setup.n_train,)
    return table[table[list(given)].isin(given).all(axis=1)]


def combine(paths: Sequence[str], to: str) -> None:
    """Join the experiments of kind `curves`, and add a column for each setting that differs.

    Experiments of other kinds have other columns, so they stay in their own tables.
    """
    parts = [
        (result.name, settings_of(member.setup), _rows(result, member))
        for result in map(read_result, paths)
        for member in result.members
        if isinstance(member.setup, Curves)
    ]
    names = sorted(
        {name for _, settings, _ in parts for name in settings} - {*ALWAYS, *IN_THE_ROWS}
    )
    telling = [name for name in names if len({str(each.get(name)) for _, each, _ in parts}) > 1]
    tables = [
        rows.assign(
            experiment=name, **{k: swept_cell(k, settings.get(k)) for k in (*ALWAYS, *telling)}
        )
        for name, settings, rows in parts
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    first = ["experiment", *ALWAYS]
    between = [name for name in table if name not in (*first, *telling)]
    write_table(to, table.reindex(columns=[*first, *between, *telling]))


def _rows(result: Result, member: Member) -> pd.DataFrame:
    rows = result.curves
    for name, value in member.swept.items():
        as_text = not pd.api.types.is_numeric_dtype(rows[name])
        rows = rows[rows[name] == (str(value) if as_text else value)]
    return rows
