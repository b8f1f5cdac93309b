"""`rffcurves list`: the experiments, what each shows, and about how long it takes."""

import argparse
import sys

from rffcurves.base.errors import InputError
from rffcurves.config.load import Config, layers_of, load_config
from rffcurves.datasets.sources import Images
from rffcurves.experiments.describe import summary
from rffcurves.experiments.setups import data_of
from rffcurves.pipeline.graph import Graph
from rffcurves.report.shipped import as_shipped

START_SECONDS, FIGURE_SECONDS = 0.6, 2.5
"""What each job takes to start, and each experiment to be aggregated and drawn."""


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rffcurves list", description="List the experiments that reproduce can build."
    )
    add = parser.add_argument
    add("--configfile", nargs="+", default=[], metavar="FILE", help="your own experiments")
    add("--config", nargs="+", default=[], metavar="KEY=VALUE", help="as for reproduce")
    options = parser.parse_args(argv)
    config = load_config(*layers_of(options.configfile, options.config))
    graph, width = Graph(config), max(map(len, config.experiments))
    others = [name for name in config.experiments if name not in config.build]
    for heading, names in (("Built by default", config.build), ("Built on request", others)):
        if names:
            print(f"{heading:<{width + 2}}  CPU time  shows")
            for name in names:
                print(f"  {name:<{width}}  {_time(graph, name):>8}  {_shows(config, name)}")
            print()
    print("Times are rough, and for one core. To build one: rffcurves reproduce NAME")
    return 0


def _time(graph: Graph, name: str) -> str:
    try:
        jobs = graph.steps(name).values()
    except InputError as error:  # Its data file may be absent, which matters only to build it.
        print(f"Warning: {error}", file=sys.stderr)
        return "?"
    seconds = FIGURE_SECONDS + sum(START_SECONDS + job.needs.seconds for job in jobs)
    if seconds < 90:
        return f"{max(5 * round(seconds / 5), 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.0f} h"


def _shows(config: Config, name: str) -> str:
    experiment = config.experiments[name]
    entry = as_shipped(experiment)
    downloads = any(
        config.image_source(data, portion) == "download"
        for data in map(data_of, experiment.setups)
        if isinstance(data, Images)
        for portion in data.portions
    )
    return (entry.title if entry else summary(experiment.setups)) + " (a download)" * downloads
