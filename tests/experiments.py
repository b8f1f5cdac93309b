"""Building an experiment's tables in this process, without Snakemake."""

from dataclasses import asdict

from rffcurves.config.load import load_config
from rffcurves.pipeline.aggregate import aggregate
from rffcurves.pipeline.compute import run_part
from rffcurves.pipeline.plan import plan
from rffcurves.pipeline.prepare import fetch, prepare
from rffcurves.pipeline.resources import splits_variance
from rffcurves.store.results import read_result


def define(definition, name="mine"):
    return load_config({"experiments": {name: definition}}).experiments[name]


def build(experiment, folder, order=list):
    settings, pools, parts = experiment.settings, [], []
    if "dataset" in settings:
        source, pools = experiment.file or folder / "images.npz", [folder / "pool.npz"]
        if not experiment.file:
            fetch(settings["dataset"], "train", "extract", None, None, source)
        prepare(settings, source, pools[0])
    for part in order(plan(experiment)):
        parts.append(folder / f"{part.rule}.{part.label}.npz")
        run_part(settings, asdict(part), splits_variance(experiment), pools, parts[-1])
    aggregate(experiment.name, settings, parts, folder / experiment.name / "curves.csv")
    return read_result(folder / experiment.name / "curves.csv")
