# Read the config and plan the jobs, for the rules in the other files.
# There is no `configfile:` directive, because load_config reads config.yaml by itself.

import re
import runpy
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
runpy.run_path(
    str(Path(str(workflow.current_basedir)).parent / "scripts/use_checkout.py")
)

from rffcurves.base.errors import InputError
from rffcurves.base.files import WORKFLOW
from rffcurves.config.load import layers_of, load_config
from rffcurves.pipeline.fingerprint import checksums_of
from rffcurves.pipeline.graph import EXTRACT_FILES, Graph, count_rows, images_path
from rffcurves.pipeline.plan import fetch_needs, table_needs
from rffcurves.pipeline.planning import TRIGGER, Guard, extend_path, notices, start_run
from rffcurves.report.shipped import SHIPPED, caption, category
from rffcurves.store.ownership import root_of

CONDA = str(WORKFLOW / "envs" / "rffcurves.yaml")


def overrides():
    """Read --configfile and --config again, since Snakemake merged them and guessed their types."""
    if not workflow.modifier.is_main_snakefile():
        return [config]  # Another workflow uses this one as a module.
    given = workflow.config_settings
    return layers_of(given.configfiles, given.config_args or [])


def code(*stages):
    """Return the parameter by which a job verifies that it runs the code that was planned.

    Snakemake ignores changes in a function that takes `output`, so a new comment reruns nothing.
    """
    checksums = checksums_of(*stages)
    return lambda wildcards, output: checksums


def resources_from(needs):
    """By `estimated_mb`, a job tells our guess from a limit that the user has set."""

    def mem_mb(wildcards, attempt):
        return needs(wildcards).mem_mb(attempt)

    def runtime(wildcards, attempt):
        return needs(wildcards).runtime(attempt)

    return {"mem_mb": mem_mb, "estimated_mb": mem_mb, "runtime": runtime}


def step(wildcards):
    return graph.step(wildcards.experiment, wildcards.part)


def step_needs(wildcards):
    return step(wildcards).needs


def pool_needs(wildcards):
    return graph.pool(wildcards.pool).needs


def tables_needs(wildcards):
    """Size a job that reads one experiment's tables or, with no wildcard, all of them."""
    names = [wildcards.experiment] if wildcards else BUILD
    return table_needs([EXPERIMENTS[name] for name in names])


@contextmanager
def refusals():
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def root():
    return root_of(rules.audit.log[0])


@refusals()
def trigger(receipt, order, outputs, name=""):
    """Return an input that forces the rule to run if its receipt is out of date. See TRIGGER."""
    is_stale = guard.must_rebuild(root(), receipt, order, outputs, name)
    return local(TRIGGER) if is_stale else ancient(local(TRIGGER))


@refusals()
def table_trigger(wildcards):
    name, outputs = wildcards.experiment, expand(rules.aggregate.output, **wildcards)
    return trigger(outputs[-1], graph.table_order(name), outputs, name)


@refusals()
def figure_trigger(wildcards):
    name, outputs = wildcards.experiment, expand(rules.plot.output, **wildcards)
    return trigger(outputs[-1], graph.figure_order(name), outputs, name)


def summary_trigger(stage, wildcards):
    outputs = getattr(rules, stage).output
    return trigger(outputs.receipt, graph.summary_order(stage), outputs)


@refusals()
def gallery_trigger(wildcards):
    guard.require_harmless(root(), graph.gallery_order())
    return local(TRIGGER)


extend_path()
try:
    layers = overrides()
    graph = Graph(load_config(*layers, count_rows=count_rows))
    built = graph.config.build if workflow.is_main_process else ()
    notes = [note for name in built for note in graph.points(name)["notes"]]
except InputError as error:
    sys.exit(f"Error in the config: {error}")
if workflow.is_main_process:
    start_run()
    for note in notes:
        logger.warning(f"Note: {note}")
    for notice in notices(graph, layers, SHIPPED):
        logger.warning(f"Warning: {notice}")

BUILD, EXPERIMENTS = graph.config.build, graph.config.experiments
guard = Guard(graph, workflow.config_settings.configfiles)


onstart:
    # Snakemake's default limit of 100 submissions a second leaves a timer ticking for each
    # finished job, which takes a tenth of a run's CPU time. No option turns it off, and only a
    # cluster needs it. A limit of the user's own stays, as does one that we do not recognise.
    limiter = getattr(
        getattr(workflow, "scheduler", None), "job_rate_limiter", None
    )
    limit = [getattr(limiter, name, None) for name in ("max_jobs", "timespan")]
    if limit == [100, 1] and not workflow.non_local_exec:
        workflow.scheduler.job_rate_limiter = None


wildcard_constraints:
    experiment="|".join(EXPERIMENTS),
    part="[0-9a-f]+",
    pool="[0-9a-f]+",
    dataset="[a-z-]+",
    split="train|test",
    source="extract|data_dir|download",
    file="|".join(map(re.escape, EXTRACT_FILES)),
