#!/usr/bin/env python3
"""Submit, watch and cancel jobs on whichever of Slurm, LSF, SGE and PBS is installed.

usage: rffcurves_scheduler.py submit JOBSCRIPT | status ID | cancel ID...
"""

import getpass
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

LOGS = Path(".snakemake/cluster_logs")
# Each is known by a command. SGE comes before PBS, since both have qsub. Words such as {account}
# are a job's resources, and an option is left out if the job lacks its resource.
SCHEDULERS = {
    "sbatch": {
        "submit": "sbatch --parsable; -c {threads}; --mem={mem_mb}; -t {runtime}; -A {account};"
        "-p {partition}; -o {logs}/%j.log",
        "list": "squeue --all --noheader --format=%i -u",
        "cancel": "scancel",
    },
    "bsub": {
        "submit": "bsub; -n {threads}; -R span[hosts=1]rusage[mem={mem_mb}MB]; -W {runtime};"
        "-P {account}; -q {partition}; -o {logs}/%J.log",
        "list": "bjobs -u",
        "cancel": "bkill",
    },
    "qconf": {
        "submit": "qsub -terse -cwd -V -S /bin/sh -j y; -pe smp {slots}; -l mem_free={mem_mb}M;"
        "-l h_rt={seconds}; -P {account}; -q {partition}; -o {logs}",
        "list": "qstat -u",
        "cancel": "qdel",
    },
    "qsub": {
        "submit": "qsub -V -j oe; -l nodes=1:ppn={threads},mem={mem_mb}mb,walltime={seconds};"
        "-A {account}; -q {partition}; -o {logs}/",
        "list": "qstat -u",
        "cancel": "qdel",
    },
}


def submit(options: str, jobscript: str) -> str:
    lines = Path(jobscript).read_text(encoding="utf-8").splitlines()
    job = json.loads(next(x for x in lines if x.startswith("# properties")).partition("=")[2])
    values = {**job["resources"], "threads": job["threads"], "logs": LOGS}
    values["seconds"] = 60 * values["runtime"]
    if job["threads"] > 1:
        values["slots"] = job["threads"]
    command = [
        word.format(**values)
        for option in options.split(";")
        if all(name in values for name in re.findall(r"{(\w+)}", option))
        for word in option.split()
    ]
    LOGS.mkdir(parents=True, exist_ok=True)
    if command[0] == "bsub":  # It hands its arguments to a shell, but reads a script as it is.
        done = subprocess.run(
            command, input="\n".join([*lines, ""]), stdout=subprocess.PIPE, text=True
        )
    else:
        done = subprocess.run([*command, jobscript], stdout=subprocess.PIPE, text=True)
    if done.returncode or not (number := re.search(r"\d+", done.stdout)):
        sys.exit(f"{' '.join(command)} refused the job. See docs/clusters.md. {done.stdout}")
    return number.group()


def status(listing: str, job: str) -> str:
    """A job that has left the queue counts as a success, and Snakemake then looks for its output.

    Outputs are written whole or not at all, so this notices a job that was killed for memory or
    time, without the scheduler's accounting.
    """
    done = subprocess.run([*listing.split(), getpass.getuser()], capture_output=True, text=True)
    if done.returncode and "No unfinished job" not in done.stderr:
        return "running"  # The scheduler is busy: ask again later.
    queued = re.findall(r"^\s*(\d+)", done.stdout, re.MULTILINE)
    return "running" if re.split(r"\D", job)[0] in queued else "success"


def main(action: str, *arguments: str) -> None:
    scheduler = next((SCHEDULERS[name] for name in SCHEDULERS if shutil.which(name)), None)
    if scheduler is None:
        sys.exit("None of sbatch, bsub and qsub is on PATH. Run this on a cluster's login node.")
    if action == "submit":
        print(submit(scheduler["submit"], arguments[0]))
    elif action == "status":
        print(status(scheduler["list"], arguments[0]))
    else:
        subprocess.run([scheduler["cancel"], *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
