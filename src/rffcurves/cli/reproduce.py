"""`rffcurves reproduce`: Snakemake on the shipped workflow, behind a progress bar."""

import os
import re
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import chdir, redirect_stderr, suppress
from importlib.util import find_spec
from io import StringIO
from logging import ERROR, LogRecord
from pathlib import Path
from tempfile import TemporaryFile
from textwrap import fill, indent
from typing import ClassVar, Never

from snakemake import common
from snakemake.cli import args_to_api, get_profile_dir, parse_args
from snakemake.exceptions import format_exception_to_string
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry
from tqdm import tqdm

from rffcurves.base.errors import InputError
from rffcurves.base.files import WORKFLOW
from rffcurves.base.machine import resident_memory, shared_memory, usable_cores
from rffcurves.config.load import Config, layers_of, load_config
from rffcurves.pipeline.job import WATCHED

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
BAR = "{percentage:3.0f}%|{bar}| {n} of {total} jobs, {elapsed}"
LOCKED = (
    "Another run is using this folder, or one was killed. If none is running, run "
    "`rffcurves reproduce --unlock`, and then this command again."
)


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(HELP, end="")
        return 0
    parser, options = _parse(["--snakefile", str(WORKFLOW / "Snakefile"), *_translated(argv)])
    _take_names(options)
    _hold_to_this_machine(options)
    folder = Path(options.directory or ".")
    config = _check(options, folder)
    if options.verbose or options.dryrun or options.logger or options.quiet is not None:
        return int(not _run(options, parser))

    LoggerPluginRegistry().register_plugin("rffcurves", sys.modules[__name__])
    options.logger, os.environ[WATCHED] = ["rffcurves"], "1"
    interrupts: list[int] = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt  # Snakemake catches this, stops its jobs and unlocks the folder.

    signal.signal(signal.SIGINT, interrupt)
    succeeded, watched = _run(options, parser), LogHandler.latest
    if interrupts:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    if not succeeded:
        print(f"rffcurves reproduce: {watched.failure}", file=sys.stderr)
        return 1
    if watched.bar is not None or any("Nothing to be done" in line for line in watched.remarks):
        print("Everything is up to date." if watched.bar is None else "Done.")
        _name_outputs(config, options.targets, folder)
    else:  # Snakemake did something else, such as --unlock.
        sys.stderr.writelines(watched.remarks)
    return 0


def _run(options: Namespace, parser: ArgumentParser) -> bool:
    """Run Snakemake in this process, and return whether it succeeded."""
    try:
        return bool(args_to_api(options, parser))
    except SystemExit as end:  # This is how the Snakefile refuses a run.
        if not isinstance(end.code, str):
            raise
        raise InputError(re.sub(r"^Error( in the config)?: ", "", end.code)) from None
    except Exception as error:
        raise InputError(format_exception_to_string(error)) from None


class LogHandler(LogHandlerBase):
    """A logger plugin, which shows a bar and our own warnings, and keeps the reason for a failure.

    Snakemake's whole log is still written under .snakemake/log.
    """

    writes_to_stream, writes_to_file, needs_rulegraph = True, False, False
    has_filter, has_formatter = False, False
    latest: ClassVar["LogHandler"]

    def __post_init__(self) -> None:
        LogHandler.latest = self
        self.bar: tqdm[Never] | None = None
        self.failure = ""
        self.remarks: list[str] = []
        self._logs: dict[int, list[Path]] = {}
        self._shown: set[str] = set()

    def emit(self, record: LogRecord) -> None:
        about = vars(record)
        match about.get("event"):
            case LogEvent.RUN_INFO:
                pace, total = 0.1 if sys.stderr.isatty() else 30, about["stats"]["total"]
                self.bar = tqdm(total=total, bar_format=BAR, mininterval=pace, miniters=1)
            case LogEvent.PROGRESS if self.bar is not None:
                self.bar.update(about["done"] - self.bar.n)
            case LogEvent.JOB_INFO:
                self._logs[about["jobid"]] = [Path(log).absolute() for log in about["log"]]
            case LogEvent.JOB_FINISHED:
                self._pass_on(self._log_of(about["job_id"]))
            case LogEvent.JOB_ERROR:
                self.failure = self._failure_of(about["jobid"], about["rule_name"])
            case _ if record.levelno >= ERROR and not self.failure:
                is_locked = about.get("exception") == "LockException"
                self.failure = LOCKED if is_locked else record.getMessage().strip()
            case _ if not self._pass_on(record.getMessage()):
                self.remarks.append(f"{self.format(record)}\n")

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        super().close()

    def _log_of(self, job: int) -> str:
        with suppress(OSError, LookupError):
            return self._logs[job][0].read_text(encoding="utf-8")
        return ""

    def _failure_of(self, job: int, rule: str) -> str:
        if said := re.search(r"^Error: (.*)\nUsed ", self._log_of(job), re.MULTILINE | re.DOTALL):
            return said[1].strip()
        return (
            f"A job of the rule {rule} ended without a message, as it does when it is killed for "
            f"memory or time. The whole log is in {Path('.snakemake', 'log').absolute()}."
        )

    def _pass_on(self, text: str) -> bool:
        """Show each of our warnings and notes once. Return whether the text has any."""
        ours = re.findall(r"^(?:Warning|Note): .*", text, re.MULTILINE)
        for line in ours:
            if line not in self._shown:
                self._shown.add(line)
                tqdm.write(line, file=sys.stderr)
        return bool(ours)


def _translated(argv: list[str]) -> list[str]:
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
    places = common.get_appdirs()
    for folder in (Path.cwd(), places.user_config_dir, places.site_config_dir):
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


def _parse(words: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Let Snakemake say what its options mean, with those of a profile."""
    try:
        with redirect_stderr(StringIO()) as said:
            parser, options = parse_args(words)
        return parser, options
    except SystemExit as end:
        if not end.code:
            raise
        reason = said.getvalue().rpartition("error: ")[2].strip()
    except Exception as error:  # Snakemake has no one type for a bad option or profile.
        reason = str(error)
    raise InputError(f"{reason.rstrip('.')}. See rffcurves reproduce --help.")


def _take_names(options: Namespace) -> None:
    """Turn the experiments' names among the options into the setting `build`.

    `--config` and `--configfile` take every word that follows them, so targets may be there too.
    """

    def is_name(word: str) -> bool:
        return word not in RULES and not set(word) & set("/.=") and not Path(word).is_file()

    def is_target(word: str) -> bool:
        return word in RULES or is_name(word) or word.startswith(("results/", "figures/"))

    targets = list(options.targets or ())
    for option in ("config", "configfile"):
        values = list(getattr(options, option) or ())
        if found := [value for value in values[1:] if is_target(str(value))]:
            setattr(options, option, [value for value in values if value not in found])
            targets += map(str, found)
    names = [word for word in targets if is_name(word)]
    options.targets = [word for word in targets if word not in names]
    if names:
        options.config = [*(options.config or ()), f"build={','.join(names)}"]
        options.targets = list(dict.fromkeys(["all", *options.targets]))


def _hold_to_this_machine(options: Namespace) -> None:
    """Give Snakemake the cores and the memory that we may use, unless the user has given them.

    Left to itself, it would count cores that a quota denies us, and take no account of memory.
    """
    if options.cores is None and options.jobs is None:
        options.cores = usable_cores()
    if options.executor in (None, "local") and "mem_mb" not in set(options.resources):
        # This process will grow by up to its own size, as it plans and runs the jobs.
        options.resources["mem_mb"] = max(int((shared_memory() - resident_memory()) / 1e6), 1)


def _check(options: Namespace, folder: Path) -> Config:
    """Check the folders and the config before Snakemake does, since it would print a traceback."""
    layers = layers_of(options.configfile or (), options.config or ())
    _require_writable(folder, "Run this in another folder, or name one with --directory.")
    _require_writable(
        Path(common.get_appdirs().user_cache_dir),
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


def _name_outputs(config: Config, targets: list[str], folder: Path) -> None:
    if targets and "all" not in targets:
        print("\n".join(f"Built {folder / path if '/' in path else path}" for path in targets))
        return
    print(f"Figures, as PDF and PNG in {folder / 'figures'}{os.sep}:")
    print(indent(fill(", ".join(config.build), 96, break_on_hyphens=False), "  "))
    print(f"Tables: {folder / 'results'}{os.sep}")
    print(f"Report: {folder / 'results' / 'report.html'}")
