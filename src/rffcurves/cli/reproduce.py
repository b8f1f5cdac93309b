"""`rffcurves reproduce`: Snakemake on the shipped workflow, in the current folder."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from rffcurves.core.errors import InputError
from rffcurves.core.locations import WORKFLOW

HELP = """\
usage: rffcurves reproduce [snakemake's options and targets]

Builds figures/ and results/ in the current folder. Some useful options:

  --cores 8                  how many jobs to run at once; needed unless there is a profile
  --configfile mine.yaml     your own experiments and settings
  --directory elsewhere      build there instead
  --profile slurm            run on a cluster; or generic, or a profile of your own
  --dry-run                  only list the jobs

`snakemake --help` lists the rest.
"""
PLUGINS = {
    "slurm": "snakemake_executor_plugin_slurm",
    "generic": "snakemake_executor_plugin_cluster_generic",
}


def snakemake_arguments(argv: list[str]) -> list[str]:
    """Point Snakemake at the shipped Snakefile, and `--profile NAME` at a shipped profile."""
    words: list[str] = []
    for word in argv:
        words += word.split("=", 1) if word.startswith("--profile=") else [word]
    for at, name in enumerate(words[1:], start=1):
        if words[at - 1] == "--profile" and name in PLUGINS and not Path(name).is_dir():
            if find_spec(PLUGINS[name]) is None:
                raise InputError(
                    f"--profile {name} needs a plugin that is not installed. "
                    f"Run: pip install {PLUGINS[name].replace('_', '-')}"
                )
            words[at] = str(WORKFLOW / "profiles" / name)
    return ["--snakefile", str(WORKFLOW / "Snakefile"), *words]


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(HELP, end="")
        return 0
    # Snakemake takes this process over, so that signals and the exit status are its own.
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(argv)])
