"""The audit at five seeds, side by side. No verdict may depend on the seed.

Only the tables of the default run's audited experiments are built, in this process. They go to a
temporary folder, or to RFFCURVES_SEEDS_DIR, where a later run finds those that it need not build.
"""

import os
from collections.abc import Sequence
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.verdicts import note, verdict
from rffcurves.config.load import load_config
from rffcurves.pipeline.aggregate import aggregate
from rffcurves.pipeline.compute import run_job
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.prepare import fetch, prepare
from rffcurves.report.findings import CLAIM_VERDICTS, audit
from rffcurves.report.intervals import predicted, rows_at
from rffcurves.report.render import Entry
from rffcurves.report.replication import VERDICTS, counted_points
from rffcurves.report.shipped import SHIPPED
from rffcurves.store.results import Result, read_result

SEEDS = range(5)


def main() -> None:
    config = load_config()
    names = [n for n in config.build if config.experiments[n].published or SHIPPED[n].claims]
    with TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("RFFCURVES_SEEDS_DIR", scratch))
        by_seed = [build(names, seed, folder) for seed in SEEDS]
    compare(by_seed)
    jitter(by_seed[0])


def compare(by_seed: list[list[Result]]) -> None:
    findings = [audit(results) for results in by_seed]
    panels = [
        pd.concat(
            Entry.of(result, each.replication).panels.assign(experiment=result.name)
            for result in results
            if result.published
        )
        for results, each in zip(by_seed, findings, strict=True)
    ]
    _side_by_side("panels", panels, ["experiment", "label"], "deviation_high", VERDICTS)
    measures = [each.claims for each in findings]
    _side_by_side("measures", measures, ["experiment", "measure"], "value", CLAIM_VERDICTS)


def jitter(results: list[Result]) -> None:
    """Infer how many draws a published point averages, from the scatter of its neighbours.

    The steps between neighbouring points lose what is smooth in their distance from our curve. The
    median step of independent normal errors is 0.954 of their standard deviation.
    """
    note("The published theory's jitter, the spread of one draw of ours, and the draws implied")
    for result in results:
        if not result.published or "draws" not in result.tables:
            continue
        points = counted_points(result).query("source == 'theory' and n_frequencies > 0")
        for (panel, quantity), series in points.groupby(["panel", "quantity"]):
            ours = predicted(result, rows_at(result, series), str(quantity), "theory")
            steps = np.diff(np.log(series["value"].to_numpy() / ours.mean(axis=0)))
            scatter = np.median(np.abs(steps - np.median(steps))) / 0.954
            spread = np.median(ours.std(axis=0, ddof=1) / ours.mean(axis=0))
            figures = f"{scatter:7.2%} {spread:7.2%} {(spread / scatter) ** 2:7.0f}"
            note(f"{figures}  {result.name}, {panel}, {quantity}")


def _side_by_side(
    what: str, tables: list[pd.DataFrame], keys: list[str], value: str, verdicts: Sequence[str]
) -> None:
    marks = dict(zip(verdicts, "+?-", strict=True))
    note(f"The {value} at each seed, and: " + ", ".join(f"{m} {v}" for v, m in marks.items()))
    changes, groups = 0, pd.concat(tables).groupby(keys, sort=False)
    for key, rows in groups:
        changes += (changed := rows["verdict"].nunique() > 1)
        cells = (f"{x:10.3g} {marks[v]}" for x, v in zip(rows[value], rows["verdict"], strict=True))
        note(f"{''.join(cells)}  {'CHANGES ' * changed}{', '.join(map(str, key))}")
    verdict(not changes, f"{changes} of {groups.ngroups} {what} change with the seed", "none")


def build(names: Sequence[str], seed: int, folder: Path) -> list[Result]:
    shipped = load_config({"seed": seed}).experiments
    # The audit does not read the dense lines, so they are left out.
    without_lines = {
        name: {"dense": None} for name in names if shipped[name].setups[0].kind == "curves"
    }
    config = {"seed": seed, "build": list(names), "experiments": without_lines}
    return results_of(config, folder)


def results_of(config: dict[str, Any], folder: Path) -> list[Result]:
    """Run the workflow's jobs without Snakemake. A job's file is named by its settings and code."""
    graph, results = Graph(load_config(config)), []
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        for name in config["build"]:
            steps = graph.steps(name).values()
            for step in (step for step in steps if not Path(step.path).exists()):
                for pool in (path for path in step.inputs if not Path(path).exists()):
                    _make_pool(graph, pool)
                rule = Path(step.path).name.split(".")[0]
                compute = import_module(f"rffcurves.pipeline.{rule}").compute
                run_job(compute, step.order, step.inputs, step.path)
            curves = f"seed-{config['seed']}/{name}/curves.csv"
            aggregate(graph.table_order(name), [step.path for step in steps], curves)
            results.append(read_result(curves))
    return results


def _make_pool(graph: Graph, path: str) -> None:
    step = graph.pool(Path(path).stem)
    for images in (each for each in step.inputs if not Path(each).exists()):
        dataset, split, source = Path(images).name.split(".")[:3]
        fetch(dataset, split, source, None, None, images)
    prepare(step.order, step.inputs, step.path)
