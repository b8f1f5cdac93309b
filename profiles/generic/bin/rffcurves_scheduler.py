#!/usr/bin/env python3
"""Submit, watch and cancel jobs on whichever of Slurm, LSF, SGE and PBS is installed.

usage: rffcurves_scheduler.py submit JOBSCRIPT | status ID | cancel ID...

A job's id or state is never guessed. An answer that this script does not understand is an error
that shows the answer. Sites often wrap the scheduler's commands to print a banner, so every
pattern here picks its own lines out of whatever else was printed.

This runs under the login node's own `python3`, so it keeps to what Python 3.6 has.
"""

import getpass
import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

LOGS = Path(".snakemake/cluster_logs")

# The command that submits a job, option by option. A word such as {account} is one of the job's
# resources, and an option is left out if the job lacks its resource. Edit these to suit your site.
SUBMIT = {
    "Slurm": [
        "sbatch --parsable -c {threads} -o {logs}/%j.log",
        "--mem={mem_mb}",
        "-t {runtime}",
        "-A {account}",
        "-p {partition}",
    ],
    "LSF": [
        "bsub -n {threads} -R span[hosts=1] -o {logs}/%J.log",
        # Without /host, many sites would reserve this much for each of the job's slots.
        "-R rusage[mem={mem_mb}MB/host]",
        "-W {runtime}",
        "-P {account}",
        "-q {partition}",
    ],
    "SGE": [
        "qsub -terse -cwd -V -S /bin/sh -j y -o {logs}",
        "-pe smp {slots}",
        "-l {sge_memory}",
        "-l h_rt={seconds}",
        "-P {account}",
        "-q {partition}",
    ],
    "PBS": [
        "qsub -V -j oe -o {logs}/ -l nodes=1:ppn={threads}",
        "-l mem={mem_mb}mb",
        "-l walltime={seconds}",
        "-A {account}",
        "-q {partition}",
    ],
}
# A command that only this scheduler has. SGE comes before PBS, since it has a qsub too.
KNOWN_BY = {"Slurm": "sbatch", "LSF": "bsub", "SGE": "qconf", "PBS": "qsub"}
# The whole line with which the scheduler accepts a job.
ACCEPTED = {
    "Slurm": r"(\d+(?:;[\w.-]+)?)",
    "LSF": r"Job <(\d+)> is submitted to .*",
    "SGE": r"(\d+)",
    "PBS": r"(\d+(?:\.[\w.-]+)?)",
}

# These are the three states that Snakemake knows. A job that waits or is held counts as running.
RUNNING, SUCCESS, FAILED = "running", "success", "failed"
# The scheduler may also say that a job has ended, but not how, or that it has gone to another
# cluster. Its outputs prove nothing, as they may be an earlier run's. So each job leaves a note of
# its exit status, which decides.
ENDED, MOVED = "ended", "moved"
# What a job runs. Snakemake gives each of its scripts the threads that they asked for. Its own
# process needs none, and their buffers would count against a limit such as SGE's h_vmem.
JOB = """\
{header}export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
(
{commands}
)
status=$?
echo $status > {note}
exit $status
"""

SLURM_STATES = {
    RUNNING: "PENDING CONFIGURING RUNNING COMPLETING STAGE_OUT SUSPENDED STOPPED SIGNALING "
    "RESIZING REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT",
    MOVED: "REVOKED",
    SUCCESS: "COMPLETED",
    FAILED: "FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED",
}
# UNKWN means that the job's node is out of contact. LSF changes it once the node's fate is known.
LSF_STATES = {
    RUNNING: "PEND PROV WAIT RUN PSUSP USUSP SSUSP UNKWN",
    SUCCESS: "DONE",
    FAILED: "EXIT ZOMBI",
}
# Torque calls a finished job C, and PBS Pro calls it F. Only its exit status tells of a failure.
PBS_STATES = {RUNNING: "Q H W T R E S U", ENDED: "C F", MOVED: "M"}
# The names under which SGE sites hand out memory.
SGE_MEMORY = ("mem_free", "m_mem_free", "virtual_free", "h_rss", "h_vmem")

# A scheduler may be busy or restarting, so a question that fails is put again after each pause.
PAUSES_IN_SECONDS = (1, 2, 4, 8, 15, 30, 60, 60, 60, 60)
TIMEOUT_IN_SECONDS = 60
# A shared file system may take this long to show a new file.
LATENCY_IN_SECONDS = 60


class Answer(NamedTuple):
    """A command, its exit status and all that it printed."""

    command: "list[str]"
    exit_status: int
    text: str

    def lines(self, pattern: str) -> "list[Any]":
        """Return the groups of `pattern` for each whole line that it matches."""
        return re.findall(rf"^[ \t]*{pattern}[ \t]*$", self.text, re.MULTILINE)

    def error(self, problem: str) -> SystemExit:
        return SystemExit(
            f"{problem} See docs/clusters.md.\n"
            f"`{' '.join(self.command)}` ended with status {self.exit_status} and printed:\n"
            f"{self.text.rstrip() or '(nothing)'}"
        )

    def not_understood(self) -> SystemExit:
        return self.error("The scheduler's answer is not one that rffcurves understands.")


def run(command: "list[str]", script: str = "", timeout: "float | None" = None) -> Answer:
    try:
        done = subprocess.run(
            command,
            input=script,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return Answer(command, 1, f"(no answer within {timeout} seconds)")
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}. Run this on a cluster's login node.")
    return Answer(command, done.returncode, done.stdout)


def ask(command: "list[str]", *expected_errors: str) -> Answer:
    """Repeat `command` until it succeeds, or prints one of `expected_errors`."""
    for pause in (0, *PAUSES_IN_SECONDS):
        time.sleep(pause)
        answer = run(command, timeout=TIMEOUT_IN_SECONDS)
        if answer.exit_status == 0 or any(error in answer.text for error in expected_errors):
            return answer
    raise answer.error(f"The scheduler has failed to answer for {sum(PAUSES_IN_SECONDS)} seconds.")


def submit(scheduler: str, jobscript: str) -> str:
    """Submit one of Snakemake's job scripts, and return the job's id."""
    script = Path(jobscript).read_text(encoding="utf-8")
    values = job_values(scheduler, script)
    command = [
        word.format(**values)
        for option in SUBMIT[scheduler]
        if all(name in values for name in re.findall(r"{(\w+)}", option))
        for word in option.split()
    ]
    LOGS.mkdir(parents=True, exist_ok=True)
    note = LOGS / f"{uuid.uuid4().hex}.exit"
    script = wrapped(script, note)
    Path(jobscript).write_text(script, encoding="utf-8")
    # bsub hands a script's name to a shell, which would split it at a space. It can read the text.
    answer = run(command, script) if scheduler == "LSF" else run([*command, jobscript])
    if answer.exit_status:
        raise answer.error("The scheduler refused the job.")
    ids = set(answer.lines(ACCEPTED[scheduler]))
    if len(ids) != 1:
        raise answer.error("Cannot tell the job's id. If the job is in the queue, cancel it.")
    job = str(ids.pop())
    (LOGS / f"{job}.note").write_text(note.name)  # The id was not known in time to name the note.
    return job


def wrapped(script: str, note: Path) -> str:
    """Fill in JOB. The first comments stay on top, where schedulers look for directives."""
    header, commands = re.findall(r"\A((?:#[^\n]*\n|\n)*)(.*)", script, re.DOTALL)[0]
    place = os.fsencode(note.absolute()).decode("utf-8")  # Python 3.6 may take names for ASCII.
    return JOB.format(header=header, commands=commands, note=shlex.quote(place))


def job_values(scheduler: str, script: str) -> "dict[str, Any]":
    """Return what the words in braces in SUBMIT stand for."""
    job = json.loads(script.partition("# properties =")[2].partition("\n")[0])
    values = {**job["resources"], "threads": job["threads"], "logs": LOGS}
    if "runtime" in values:
        values["seconds"] = 60 * values["runtime"]
    if job["threads"] > 1:
        values["slots"] = job["threads"]
    if scheduler == "SGE" and "mem_mb" in values:
        values["sge_memory"] = sge_memory(values["mem_mb"], job["threads"])
    return values


def sge_memory(megabytes: int, slots: int) -> str:
    """Ask for memory in the way that this site counts it.

    SGE reserves only the resources that a site has made "consumable". It multiplies the request
    by the job's slots if that column says YES. If the site reserves no memory at all, the best
    that we can do is to ask for a node that has enough of it free.
    """
    answer = ask(["qconf", "-sc"])
    resources = answer.lines(r"(\w+) +\S+ +MEMORY +\S+ +(\w+) +(\w+) .*")
    if not resources:
        raise answer.not_understood()
    requests = [
        f"{name}={math.ceil(megabytes / slots) if consumable == 'YES' else megabytes}M"
        for name, requestable, consumable in resources
        if name in SGE_MEMORY and requestable != "NO" and consumable != "NO"
    ]
    return ",".join(requests) or f"mem_free={megabytes}M"


def translate(answer: Answer, pattern: str, states: "dict[str, str]") -> str:
    """Return Snakemake's name for the one state that `pattern` finds in `answer`."""
    found = answer.lines(pattern)
    for state, names in states.items():
        if len(found) == 1 and found[0] in names.split():
            return state
    raise answer.not_understood()


def slurm_job(job: str) -> "list[str]":
    """Name a job for squeue or scancel. Its id is NUMBER;CLUSTER at a site with several."""
    number, _, cluster = job.partition(";")
    return [number, f"--clusters={cluster}"] if cluster else [number]


def slurm_status(job: str) -> str:
    forgotten = "Invalid job id specified"
    words = slurm_job(job)
    command = ["squeue", "--all", "--noheader", "--states=all", "--format=%i %T", "--jobs", *words]
    answer = ask(command, forgotten)
    if forgotten in answer.text:
        return ENDED
    # In a federation, the cluster that has taken the job may be listed beside one that has lost it.
    taken = rf"{words[0]} (?!REVOKED)(\w+)"
    return translate(answer, taken if answer.lines(taken) else rf"{words[0]} (\w+)", SLURM_STATES)


def lsf_status(job: str) -> str:
    forgotten = f"Job <{job}> is not found"
    answer = ask(["bjobs", "-noheader", "-o", "jobid stat", job], forgotten)
    if forgotten in answer.text:
        return ENDED
    return translate(answer, rf"{job} +(\w+)", LSF_STATES)


def sge_status(job: str) -> str:
    # Plain qstat prints nothing for an empty queue. In XML, we can tell that from a lost answer.
    answer = ask(["qstat", "-xml", "-u", getpass.getuser()])
    document = re.search(r"<job_info.*</job_info>", answer.text, re.DOTALL)
    try:
        entries = ElementTree.fromstring(document[0] if document else "").iter("job_list")
    except ElementTree.ParseError:
        raise answer.not_understood() from None
    states = [x.findtext("state", "") for x in entries if x.findtext("JB_job_number") == job]
    if not states:
        return ENDED
    if not re.fullmatch("[dEhqrRsStTw]+", states[0]):
        raise answer.not_understood()
    if "E" in states[0]:
        # The job could not start, and would stay in the queue for ever, beside its own retry.
        reasons = run(["qstat", "-j", job], timeout=TIMEOUT_IN_SECONDS).lines("error reason.*")
        print(f"SGE cannot start job {job}, so it is deleted.", *reasons, sep="\n", file=sys.stderr)
        cancel("SGE", job)
        return FAILED
    return FAILED if "d" in states[0] else RUNNING  # Someone has deleted a job in state d.


def pbs_status(job: str) -> str:
    forgotten, in_history = "Unknown Job Id", "Job has finished"
    answer = ask(["qstat", "-f", job], forgotten, in_history)
    if in_history in answer.text:  # Only PBS Pro says this. To Torque, -x would mean XML.
        answer = ask(["qstat", "-x", "-f", job], forgotten)
    if forgotten in answer.text:
        return ENDED
    state = translate(answer, r"job_state = (\w+)", PBS_STATES)
    if state == MOVED and answer.lines("substate = 9[123]"):  # It was deleted, finished or failed.
        state = ENDED
    exits = answer.lines(r"[Ee]xit_status = (-?\d+)")
    if state == ENDED and exits:
        return FAILED if any(map(int, exits)) else SUCCESS
    return state


STATUS = {"Slurm": slurm_status, "LSF": lsf_status, "SGE": sge_status, "PBS": pbs_status}


def status(scheduler: str, job: str) -> str:
    """Return one of Snakemake's three states."""
    state = STATUS[scheduler](job)
    if state == MOVED:
        return noted_state(job) or RUNNING
    if state != ENDED:
        return state
    deadline = time.monotonic() + LATENCY_IN_SECONDS
    while not noted_state(job) and time.monotonic() < deadline:
        time.sleep(1)
    return noted_state(job) or FAILED


def noted_state(job: str) -> "str | None":
    """Return how the job itself says that it ended, if it has."""
    try:
        noted = (LOGS / (LOGS / f"{job}.note").read_text()).read_text().strip()
    except OSError:
        return None
    return {"": None, "0": SUCCESS}.get(noted, FAILED)


def cancel(scheduler: str, *jobs: str) -> None:
    if scheduler == "Slurm" and any(";" in job for job in jobs):
        commands = [["scancel", *slurm_job(job)] for job in jobs]
    else:
        commands = [[{"Slurm": "scancel", "LSF": "bkill"}.get(scheduler, "qdel"), *jobs]]
    for command in commands:
        answer = run(command, timeout=TIMEOUT_IN_SECONDS)
        if answer.exit_status:  # This is no reason to stop: the job may just have ended.
            print(answer.error("A job may not have been cancelled."), file=sys.stderr)


def main(arguments: "list[str]") -> None:
    if len(arguments) < 2 or arguments[0] not in ("submit", "status", "cancel"):
        sys.exit(__doc__)
    scheduler = next((name for name, command in KNOWN_BY.items() if shutil.which(command)), None)
    if scheduler is None:
        sys.exit("None of sbatch, bsub and qsub is on PATH. Run this on a cluster's login node.")
    if arguments[0] == "submit":
        print(submit(scheduler, arguments[1]))
    elif arguments[0] == "status":
        print(status(scheduler, arguments[1]))
    else:
        cancel(scheduler, *arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
