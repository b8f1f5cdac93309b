"""Building an experiment's tables in this process, without Snakemake."""

from contextlib import chdir
from importlib import import_module
from pathlib import Path

from rffcurves.config.load import Config, load_config
from rffcurves.pipeline.aggregate import aggregate
from rffcurves.pipeline.compute import run_job
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.prepare import fetch, prepare
from rffcurves.pipeline.prepare_file import prepare_file
from rffcurves.store.results import read_result


def define(definition, name="mine", **top):
    return load_config({"experiments": {name: definition}, **top}).experiments[name]


def steps(experiment):
    graph = Graph(Config(build=(experiment.name,), experiments={experiment.name: experiment}))
    return graph, list(graph.steps(experiment.name).values())


def build(experiment, folder, order=list):
    """Run each job in `folder`, which is where a relative path of a data file starts."""
    with chdir(folder):
        graph, jobs = steps(experiment)
        for job in order(jobs):
            for path in job.inputs:
                if not Path(path).exists():
                    _make_pool(graph.pool(Path(path).stem))
            rule = import_module(f"rffcurves.pipeline.{Path(job.path).name.split('.')[0]}")
            run_job(rule.compute, job.order, job.inputs, job.path)
        curves = f"results/{experiment.name}/curves.csv"
        aggregate(graph.table_order(experiment.name), [job.path for job in jobs], curves)
        return read_result(curves)


def _make_pool(step):
    if not step.inputs:
        prepare_file(step.order, step.path)
        return
    for path in step.inputs:
        dataset, split, source = Path(path).name.split(".")[:3]
        assert source == "extract", "tests download nothing"
        fetch(dataset, split, source, None, None, path)
    prepare(step.order, step.inputs, step.path)
