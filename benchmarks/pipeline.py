"""The default run on two cores and on one, and what its jobs use of what they ask for."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.verdicts import note, verdict
from rffcurves.base.files import WORKFLOW


def main() -> None:
    """With RFFCURVES_RIVAL set to another checkout, such as the last release, it is run too."""
    with TemporaryDirectory() as scratch:
        one, two = Path(scratch, "one"), Path(scratch, "two")
        wall_two, cpu_two = _run(two, cores=2)
        _report_jobs(two)
        if rival := os.environ.get("RFFCURVES_RIVAL"):
            ratio = cpu_two / _run(Path(scratch, "rival"), cores=2, checkout=Path(rival))[1]
            verdict(ratio <= 0.7, f"{ratio:.2f} times the CPU time of the other checkout", "0.7")
        wall_one, _ = _run(one, cores=1)
        outputs = [
            *one.glob("figures/**/*.*"),
            *one.glob("results/*.*"),
            *one.glob("results/[!_]*/*"),
        ]
        for path in outputs:
            if path.read_bytes() != (two / path.relative_to(one)).read_bytes():
                raise SystemExit(f"{path.relative_to(one)} differs between one core and two.")
    note(
        f"two cores: {wall_two:.0f} s against {wall_one:.0f} s, {wall_one / wall_two:.2f} times "
        f"faster, in {cpu_two:.0f} CPU seconds; all {len(outputs)} outputs have the same bytes"
    )


def _run(folder: Path, cores: int, checkout: Path = WORKFLOW) -> tuple[float, float]:
    """Return the wall and CPU seconds of a whole run in `folder`."""
    command = [sys.executable, "-m", "snakemake", "--cores", str(cores), "--directory", str(folder)]
    before = os.times()
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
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
