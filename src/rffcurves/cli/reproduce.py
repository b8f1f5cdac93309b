"""`rffcurves reproduce`: Snakemake on the shipped workflow, behind a progress bar."""

import os
import re
import signal
import subprocess
import sys
from argparse import Namespace
from contextlib import chdir, redirect_stderr, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from io import StringIO
from pathlib import Path
from tempfile import TemporaryFile
from textwrap import fill, indent

from tqdm import tqdm

from rffcurves.base.errors import InputError
from rffcurves.base.files import WORKFLOW
from rffcurves.base.machine import resident_memory, shared_memory, usable_cores
from rffcurves.config.load import Config, layers_of, load_config

# Running Snakemake behind a progress bar, and finding the one message in its log when it fails.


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


# `rffcurves reproduce`: Snakemake on the shipped workflow, in the current folder.


HELP = """\
usage: rffcurves reproduce [EXPERIMENT ...] [snakemake's options and targets]

Builds figures/ and results/ in the current folder: the default experiments, or those that you
name. `rffcurves list` shows what there is. Some useful options:

  --cores 4                  use so many cores, and not all that we may
  --resources mem_mb=4000    use so much memory, and not all that is free
  --configfile mine.yaml     your own experiments and settings
  --directory elsewhere      build there instead
  --profile slurm            run on a cluster; or generic, or a profile of your own
  --dry-run                  only list the jobs
  --verbose                  show Snakemake's own log, in place of a progress bar

`snakemake --help` lists the rest.
"""
PLUGINS = {
    "slurm": "snakemake_executor_plugin_slurm",
    "generic": "snakemake_executor_plugin_cluster_generic",
}
RULES = ("all", "gallery", "extract", "combine", "audit", "report")
"""The rules that can be a target by their name."""


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(HELP, end="")
        return 0
    words = snakemake_arguments(argv)
    options = _parse(words)
    names = _take_names(words, options)
    if names:
        settings = [*(options.config or ()), f"build={','.join(names)}"]
        # Snakemake keeps only the last --config, so ours repeats the user's settings. If there are
        # other targets, `all` is no longer the default and must be named.
        words = _before_targets(words, "--config", *settings)
        words = ["all", *words] if options.targets else words
        options.config = settings
    words = _within_this_machine(words, options)
    folder = Path(options.directory or ".")
    config = _check(options, folder)

    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(WORKFLOW / "Snakefile"),
        *words,
    ]
    if options.verbose or options.dryrun:
        os.execv(sys.executable, command)
    end = watch(command, folder)
    if end.is_built:
        _name_outputs(config, options.targets if not names else [], folder, end.jobs)
    return end.status


def snakemake_arguments(argv: list[str]) -> list[str]:
    """Point `--profile NAME` at a profile's folder, and hold `--cores all` to a CPU quota."""
    words: list[str] = []
    for word in argv:
        words += word.split("=", 1) if word.startswith(("--profile=", "--cores=")) else [word]
    for at, name in enumerate(words[1:], start=1):
        if words[at - 1] in ("--cores", "-c") and name == "all":
            words[at] = str(usable_cores())
        if words[at - 1] == "--profile" and name in PLUGINS:
            words[at] = str(_profile(name))
    return words


def _profile(name: str) -> Path:
    """Return the user's profile of this name, from where Snakemake looks for one, or else ours."""
    from snakemake.cli import get_profile_dir
    from snakemake.common import get_appdirs

    for folder in (Path.cwd(), get_appdirs().user_config_dir, get_appdirs().site_config_dir):
        with suppress(OSError):  # We may not be allowed to look there.
            if (theirs := Path(folder, name)).is_dir() and get_profile_dir(str(theirs)):
                print(f"Using your profile {theirs}.", file=sys.stderr)
                return theirs
    if find_spec(PLUGINS[name]) is None:
        raise InputError(
            f"--profile {name} needs a plugin that is not installed. "
            f"Run: pip install {PLUGINS[name].replace('_', '-')}"
        )
    return WORKFLOW / "profiles" / name


def _parse(words: list[str]) -> Namespace:
    """Let Snakemake say what its options mean, with those of a profile."""
    from snakemake.cli import parse_args

    try:
        with redirect_stderr(StringIO()) as said:
            return Namespace(**vars(parse_args(words)[1]))
    except SystemExit as end:
        if not end.code:
            raise
        reason = said.getvalue().rpartition("error: ")[2].strip()
    except Exception as error:  # Snakemake has no one type for a bad option or profile.
        reason = str(error)
    raise InputError(f"{reason.rstrip('.')}. See rffcurves reproduce --help.")


def _take_names(words: list[str], options: Namespace) -> list[str]:
    """Remove the experiments' names from the words and from the options, and return them.

    `--config` and `--configfile` take every word that follows them, so names may be there too.
    """

    def is_name(word: str) -> bool:
        return word not in RULES and not set(word) & set("/.=") and not Path(word).is_file()

    names: list[str] = []
    for option, first in (("targets", 0), ("config", 1), ("configfile", 1)):
        values = [str(value) for value in getattr(options, option) or ()]
        found = [word for word in values[first:] if is_name(word)]
        setattr(options, option, [word for word in values if word not in found])
        names += found
    for name in names:
        del words[max(at for at, word in enumerate(words) if word == name)]
    return names


def _within_this_machine(words: list[str], options: Namespace) -> list[str]:
    """Give Snakemake the cores and the memory that we may use, unless the user has given them.

    Left to itself, it would count cores that a quota denies us, and take no account of memory.
    """
    if options.cores is None and options.jobs is None:
        words = [f"--cores={usable_cores()}", *words]
    given = {name: resource.value for name, resource in options.resources.items()}
    if options.executor not in (None, "local") or "mem_mb" in given:
        return words
    # Snakemake's process will take up to twice as much as ours.
    given["mem_mb"] = max(int((shared_memory() - 2 * resident_memory()) / 1e6), 1)
    # Snakemake keeps only the last --resources, so ours repeats the user's.
    return _before_targets(words, "--resources", *(f"{name}={given[name]}" for name in given))


def _before_targets(words: list[str], *added: str) -> list[str]:
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], *added, *words[end:]]


def _check(options: Namespace, folder: Path) -> Config:
    """Check the folders and the config before Snakemake does, since it would print a traceback."""
    from snakemake.common import get_appdirs

    layers = layers_of(options.configfile, options.config)
    _require_writable(folder, "Run this in another folder, or name one with --directory.")
    _require_writable(
        Path(get_appdirs().user_cache_dir),
        "Snakemake keeps its cache there. Set XDG_CACHE_HOME to a folder that you may write to.",
    )
    with chdir(folder):
        return load_config(*layers)


def _require_writable(folder: Path, cure: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write in {folder.absolute()}: {error.strerror}. {cure}") from None


def _name_outputs(config: Config, targets: list[str], folder: Path, jobs: int) -> None:
    print("Done." if jobs else "Everything is up to date.")
    if targets and "all" not in targets:
        print("\n".join(f"Built {folder / path if '/' in path else path}" for path in targets))
        return
    print(f"Figures, as PDF and PNG in {folder / 'figures'}{os.sep}:")
    print(indent(fill(", ".join(config.build), 96, break_on_hyphens=False), "  "))
    print(f"Tables: {folder / 'results'}{os.sep}")
    print(f"Report: {folder / 'results' / 'report.html'}")
