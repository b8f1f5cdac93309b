"""The default run on two cores and on one, beside its numerical work called in one process."""

import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.verdicts import note, require_equal, verdict
from rffcurves.config.load import load_config
from rffcurves.core.locations import WORKFLOW
from rffcurves.data.pools import Pool
from rffcurves.pipeline.compute import compute
from rffcurves.pipeline.plan import plan
from rffcurves.pipeline.resources import splits_variance
from rffcurves.store.arrays import read_arrays


def main() -> None:
    with TemporaryDirectory() as scratch:
        one, two = Path(scratch, "one"), Path(scratch, "two")
        wall_one, cpu_one = _run(one, cores=1)
        _report_jobs(one)
        numerical, jobs = _numerical_work(one / "results" / "_work")
        wall_two, cpu_two = _run(two, cores=2)
        outputs = [*one.glob("figures/*"), *one.glob("results/*.*"), *one.glob("results/[!_]*/*")]
        for path in outputs:
            if path.read_bytes() != (two / path.relative_to(one)).read_bytes():
                raise SystemExit(f"{path.relative_to(one)} differs between one core and two.")
    note(f"numerical work of {jobs} jobs, in one process: {numerical:.0f} CPU seconds")
    ratio = cpu_one / numerical
    verdict(ratio <= 1.5, f"one core: {cpu_one:.0f} CPU seconds, {ratio:.2f} times that", "1.5")
    note(
        f"two cores: {wall_two:.0f} s against {wall_one:.0f} s, {wall_one / wall_two:.2f} times "
        f"faster, in {cpu_two:.0f} CPU seconds; all {len(outputs)} outputs have the same bytes"
    )


def _run(folder: Path, cores: int) -> tuple[float, float]:
    """Return the wall and CPU seconds of a whole run in `folder`."""
    command = [sys.executable, "-m", "snakemake", "--cores", str(cores), "--directory", str(folder)]
    before = os.times()
    done = subprocess.run(command, cwd=WORKFLOW, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    _, _, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
    return wall, user + system


def _report_jobs(folder: Path) -> None:
    """Set what each job asked for, in Snakemake's log, beside what its own log says it used."""
    (listing,) = folder.glob(".snakemake/log/*.log")
    memory, runtime, seconds = [], [], defaultdict[str, float](float)
    job = r"rule (\w+):\n(?: .*\n)*? +log: (.*)\n(?: .*\n)*? +resources: (.*)"
    for rule, log, resources in re.findall(job, listing.read_text("utf-8")):
        asked = dict(re.findall(r"(\w+)=(\d+)", resources))
        megabytes, cpu = map(float, re.findall(r"\d[\d.]*", (folder / log).read_text()))
        memory.append(megabytes / int(asked["mem_mb"]))
        runtime.append(cpu / 60 / int(asked["runtime"]))
        seconds[rule] += cpu
    note("CPU seconds: " + ", ".join(f"{rule} {cpu:.0f}" for rule, cpu in seconds.items()))
    text = f"jobs use at most {max(memory):.0%} of their mem_mb and {max(runtime):.0%} of runtime"
    verdict(max(*memory, *runtime) <= 1, f"{len(memory)} {text}", "100%")


def _numerical_work(work: Path) -> tuple[float, int]:
    """Time the theory, simulate and study jobs alone: no start, file, table, plot or report."""
    config, seconds, jobs = load_config({}), 0.0, 0
    for name in config.build:
        experiment, file = config.experiments[name], work / name / "pool.npz"
        pool = Pool(**read_arrays(file)[0]) if file.exists() else None
        for part in plan(experiment):
            start = time.process_time()
            ours = compute(experiment.settings, part, pool, splits_variance(experiment))
            seconds, jobs = seconds + time.process_time() - start, jobs + 1
            stored = read_arrays(work / name / f"{part.rule}.{part.label}.npz")[0]
            for key, values in stored.items():
                if values.dtype.kind == "f":
                    require_equal(f"{name}: {key}", ours[key], values, 1e-9)
    return seconds, jobs
