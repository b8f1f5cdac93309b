# There is no `configfile:` directive: `config` holds the user's overrides alone, and
# load_config merges them into config.yaml.

import runpy
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
runpy.run_path(str(Path(workflow.basedir, "workflow", "scripts", "use_checkout.py")))

from rffcurves.config.load import load_config
from rffcurves.core.catalogue import EXTRACT_CLASSES
from rffcurves.core.errors import InputError
from rffcurves.pipeline.fingerprint import fingerprint
from rffcurves.pipeline.graph import Graph, cores, memory, minutes
from rffcurves.pipeline.job import extend_path

extend_path()
try:
    graph = Graph(load_config(config))
except InputError as error:
    sys.exit(f"Error in the config: {error}")
if workflow.is_main_process:
    for warning in graph.config.warnings:
        logger.warning(warning)

BUILD = graph.config.build


onstart:
    # Snakemake's limit on submissions leaves a timer ticking for each finished job, which takes a
    # tenth of a run's CPU time. No option turns it off, and only a cluster needs it.
    if not workflow.non_local_exec:
        workflow.scheduler.job_rate_limiter = None


wildcard_constraints:
    experiment="|".join(graph.config.experiments),
    part=r"[a-z0-9.-]+",
    dataset=r"[a-z-]+",
    split="train|test",
    source="extract|data_dir|download",


# Only theory, simulate and study go to a cluster. Its nodes often have no network for fetch.
localrules:
    all,
    fetch,
    prepare,
    cut_extract,
    extract,
    aggregate,
    combine,
    plot,
    audit,
    report,
    gallery,
