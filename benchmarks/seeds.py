"""The audit at five seeds, side by side. No verdict may flip from one side to the other.

Only the tables of the default run's audited experiments are built, in this process. They go to a
temporary folder, or to RFFCURVES_SEEDS_DIR, where a later run finds those that it need not build.
"""

import os
from collections.abc import Sequence
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pandas as pd

from benchmarks.verdicts import note, verdict
from rffcurves.config.load import load_config
from rffcurves.pipeline.aggregate import aggregate
from rffcurves.pipeline.compute import run_job
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.prepare import fetch, prepare
from rffcurves.report.audit.findings import CLAIM_VERDICTS, audit
from rffcurves.report.audit.replication import VERDICTS
from rffcurves.report.audit.shipped import SHIPPED
from rffcurves.store.results import Result, read_result

SEEDS = range(5)


def main() -> None:
    config = load_config()
    names = [n for n in config.build if config.experiments[n].published or SHIPPED[n].claims]
    with TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("RFFCURVES_SEEDS_DIR", scratch))
        compare([build(names, seed, folder) for seed in SEEDS])


def compare(by_seed: list[list[Result]]) -> None:
    findings = [audit(results) for results in by_seed]
    series = [each.replication for each in findings]
    keys = ["experiment", "panel", "quantity", "source"]
    _side_by_side("series", series, keys, "median_deviation", VERDICTS)
    measures = [each.claims for each in findings]
    _side_by_side("measures", measures, ["experiment", "measure"], "value", CLAIM_VERDICTS)


def _side_by_side(
    what: str, tables: list[pd.DataFrame], keys: list[str], value: str, verdicts: Sequence[str]
) -> None:
    """A panel or a claim can only flip if one of its series or measures does."""
    marks = dict(zip(verdicts, "+?-", strict=True))
    note(f"The {value} at each seed, and: " + ", ".join(f"{m} {v}" for v, m in marks.items()))
    flips, groups = 0, pd.concat(tables).groupby(keys, sort=False)
    for key, rows in groups:
        flipped = {verdicts[0], verdicts[-1]} <= set(rows["verdict"])
        flips += flipped
        cells = (f"{x:10.3g} {marks[v]}" for x, v in zip(rows[value], rows["verdict"], strict=True))
        note(f"{''.join(cells)}  {'FLIPS ' * flipped}{', '.join(map(str, key))}")
    verdict(not flips, f"{flips} of {groups.ngroups} {what} flip between seeds", "none")


def build(names: Sequence[str], seed: int, folder: Path) -> list[Result]:
    """Run the workflow's jobs without Snakemake. A job's file is named by its settings and code."""
    shipped = load_config({"seed": seed}).experiments
    # The audit does not read the dense lines, so they are left out.
    without_lines = {
        name: {"dense": None} for name in names if shipped[name].setups[0].kind == "curves"
    }
    graph = Graph(load_config({"seed": seed, "build": list(names), "experiments": without_lines}))
    results = []
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        for name in names:
            steps = graph.steps(name).values()
            for step in (step for step in steps if not Path(step.path).exists()):
                for pool in (path for path in step.inputs if not Path(path).exists()):
                    _make_pool(graph, pool)
                rule = Path(step.path).name.split(".")[0]
                compute = import_module(f"rffcurves.pipeline.compute.{rule}").compute
                run_job(compute, step.order, step.inputs, step.path)
            curves = f"seed-{seed}/{name}/curves.csv"
            aggregate(graph.table_order(name), [step.path for step in steps], curves)
            results.append(read_result(curves))
    return results


def _make_pool(graph: Graph, path: str) -> None:
    step = graph.prepare(SimpleNamespace(pool=Path(path).stem))
    for images in (each for each in step.inputs if not Path(each).exists()):
        dataset, split, source = Path(images).name.split(".")[:3]
        fetch(dataset, split, source, None, None, images)
    prepare(step.order, step.inputs, step.path)
