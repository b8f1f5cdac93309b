"""The rules aggregate and combine: from the files of jobs to tables and their provenance."""

import json
import platform
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rffcurves import __version__
from rffcurves.base.arrays import Array, pooled_sem
from rffcurves.base.files import WORKFLOW
from rffcurves.base.grid import AXES, GRID_COLUMNS, QUANTITIES, SIMULATION, Grid
from rffcurves.experiments.describe import assignment
from rffcurves.experiments.experiment import Member, Published, swept_cell
from rffcurves.experiments.setups import Curves, members_from, settings_of
from rffcurves.maps.model import Columns, with_gap
from rffcurves.pipeline.job import Order, Task
from rffcurves.store.receipts import read_arrays
from rffcurves.store.results import Result, read_result, write_result, write_table

Done = tuple[Task, Columns]
ORDER = (
    *("source", "data_draw", "run", *GRID_COLUMNS, *QUANTITIES),
    *("runs", *(f"{name}_sem" for name in QUANTITIES), "at_range_end"),
)
PACKAGES = ("numpy", "scipy", "pandas", "matplotlib", "scikit-learn", "snakemake")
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
)
"""Settings that a table's rows already show, or that only decide which rows there are."""


def aggregate(order: Order, paths: Sequence[str], curves_path: str) -> None:
    """Write an experiment's tables and provenance, from the files of its jobs."""
    done: dict[int, list[Done]] = defaultdict(list)
    notes = []
    for path in paths:
        arrays, note = read_arrays(path)
        notes.append(note)
        by_task: dict[int, Columns] = defaultdict(dict)
        for key, values in arrays.items():
            at, name = key.split("/", 1)
            by_task[int(at)][name] = values
        for position, each in enumerate(note["tasks"]):
            task = Task(**each["task"])
            done[task.member].append((task, by_task[position]))

    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    members = members_from(order["record"])
    for member, (setup, swept) in enumerate(members):
        if isinstance(setup, Curves):
            tables = curves_tables(setup, done[member], with_best=bool(order["best"]))
        else:
            tables = _study_tables(done[member])
        for name, table in tables.items():
            # A table has its own column `runs`, which is empty in the rows of a prediction. If
            # `runs` is swept, those rows need its value too.
            rest = table.drop(columns=list(swept), errors="ignore")
            parts[name].append(pd.concat([pd.DataFrame(dict(swept), table.index), rest], axis=1))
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


def provenance(name: str, record: dict[str, Any], notes: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the content of provenance.json. It has no time, host or path, so that reruns agree.

    `record` holds the settings. `notes` are what each job wrote about its data, its warnings and
    its BLAS library, which may differ from ours if the job ran on another machine.
    """
    tasks = [task for job in notes for task in job["tasks"]]
    origins = {task["task"]["member"]: task["data"] for task in tasks}
    if "members" in record:
        members = [each | {"data": origins[at]} for at, each in enumerate(record["members"])]
        record = record | {"members": members}
    warnings = _warnings(tasks, [each["swept"] for each in record.get("members", ())])
    libraries = {json.dumps(library) for part in notes for library in part["blas"]}
    packages = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[package] = metadata.version(package)
    return {
        "experiment": name,
        "seed": record["settings"]["seed"],
        **record,
        "data": origins[0],
        "warnings": warnings,
        **_far_off([gap for task in tasks for gap in task.get("gaps", ())]),
        "version": __version__,
        "commit": _commit(),
        "packages": packages,
        "blas": [json.loads(library) for library in sorted(libraries)],
    }


def _far_off(gaps: list[float]) -> dict[str, str]:
    """Return the sentence for the figure, if the check found the theory far off."""
    said = "The theory is far off here: in a check, it missed real fits' test MSE by up to {:,.0%}."
    return {"far_off": said.format(max(gaps))} if gaps else {}


def _warnings(tasks: list[dict[str, Any]], swept: list[dict[str, Any]]) -> list[str]:
    """Return each warning once. Those that differ only in their numbers count as one.

    If it concerns only some settings of a sweep, it says which.
    """
    alike: dict[str, dict[int, str]] = {}
    for task in tasks:
        for text in (*task["data"].get("warnings", ()), *task["warnings"]):
            # Quoted names may differ in a number, and still be other columns.
            kind = re.sub(r"('[^']*')|\d[\d.,e+-]*", lambda found: found[1] or "", text)
            alike.setdefault(kind, {}).setdefault(task["task"]["member"], text)
    found = []
    for texts in alike.values():
        first = min(texts)
        if swept and (len(texts) < len(swept) or len(set(texts.values())) > 1):
            where = ", ".join(assignment(key, value) for key, value in swept[first].items())
            others = f", and much the same at {len(texts) - 1} more of the {len(swept)} settings"
            found.append(f"At {where}{others * (len(texts) > 1)}: {texts[first]}")
        else:
            found.append(texts[first])
    return found


def _commit() -> str | None:
    """Return the commit of the checkout or of a git install. `-dirty` marks edited files."""
    if (WORKFLOW / ".git").exists():
        describe = ["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(WORKFLOW), *describe]
            return subprocess.run(
                command, capture_output=True, text=True, check=True
            ).stdout.strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = json.loads(metadata.distribution("rffcurves").read_text("direct_url.json") or "{}")
        return str(origin["vcs_info"]["commit_id"])
    return None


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
