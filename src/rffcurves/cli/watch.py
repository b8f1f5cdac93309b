"""Running Snakemake behind a progress bar, and finding the one message in its log when it fails."""

import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

TOTAL = re.compile(r"total +(\d+)$")
PROGRESS = re.compile(r"(\d+) of (\d+) steps")
FAILED_JOB = re.compile(r"^Error in rule (\w+):\n(?: .*\n)*? +log: (.*?\.log)", re.MULTILINE)
REFUSAL = re.compile(
    r"^Error(?::| in the config:) (.*?)"
    r"(?=^(?:\[\w{3} \w{3} |\w+(?:Error|Exception)\b|Traceback|Error in rule|Complete log|"
    r"Shutting down|Exiting because|Removing output|Trying to restart)|\Z)",
    re.MULTILINE | re.DOTALL,
)
"""A message of the workflow's own, of any number of lines, up to the next of Snakemake's."""
PASSED_ON = ("Warning: ", "Note: ")
BAR = "{percentage:3.0f}%|{bar}| {n} of {total} jobs, {elapsed}"


@dataclass(frozen=True)
class RunEnd:
    status: int
    jobs: int
    is_built: bool
    """False if Snakemake did something else, such as --unlock, or was told to be quiet."""


def watch(command: list[str], folder: Path) -> RunEnd:
    """Run Snakemake in `folder`. Its whole log is still written under .snakemake/log."""
    lines: list[str] = []
    shown: set[str] = set()
    bar = None
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as run:
        # Ctrl-C reaches Snakemake too, which then stops its jobs and unlocks the folder.
        interrupted: list[int] = []
        signal.signal(signal.SIGINT, lambda number, _: interrupted.append(number))
        signal.signal(signal.SIGTERM, lambda *_: run.terminate())
        for line in run.stderr or ():
            lines.append(line)
            if line.startswith(PASSED_ON) and line not in shown:
                shown.add(line)
                tqdm.write(line, file=sys.stderr, end="")
            elif bar is None and (found := TOTAL.match(line)):
                pace = 0.1 if sys.stderr.isatty() else 30
                bar = tqdm(total=int(found[1]), bar_format=BAR, mininterval=pace, miniters=1)
            elif bar is not None and (found := PROGRESS.match(line)):
                bar.update(int(found[1]) - bar.n)
    if bar is not None:
        bar.close()
    log, jobs = "".join(lines), int(bar.n) if bar is not None else 0
    if interrupted:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return RunEnd(130, jobs, is_built=False)
    if run.returncode:
        print(f"rffcurves reproduce: {_reason(log, folder)}", file=sys.stderr)
        return RunEnd(max(run.returncode, 1), jobs, is_built=False)
    is_built = bool(jobs) or "Nothing to be done" in log
    if not is_built:
        print("".join(line for line in lines if line not in shown), file=sys.stderr, end="")
    return RunEnd(0, jobs, is_built)


def _reason(log: str, folder: Path) -> str:
    """Return the message of the last job that failed, or else the end of Snakemake's own log."""
    for rule, path in reversed(FAILED_JOB.findall(log)):
        with suppress(OSError):
            said = (folder / path).read_text(encoding="utf-8").rpartition("Used ")[0].strip()
            if said:
                return str(said).removeprefix("Error: ")
        if not re.search("^Error: ", log, re.MULTILINE):
            return (
                f"A job of the rule {rule} ended without a message, as it does when it is killed "
                f"for memory or time. The whole log is in {folder / '.snakemake' / 'log'}."
            )
    if "Directory cannot be locked" in log:
        return (
            "Another run is using this folder, or one was killed. If none is running, run "
            "`rffcurves reproduce --unlock`, and then this command again."
        )
    if ours := REFUSAL.search(log):
        return ours[1].strip()
    first = re.search(r"^.*(Error|Exception)", log, re.MULTILINE)
    return log[first.start() if first else -2000 :].strip() or "Snakemake stopped with no message."
