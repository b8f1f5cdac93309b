"""Running the workflow as a user does, on a config that takes seconds."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
import yaml

from warm import run_module

ROOT = Path(__file__).resolve().parents[1]
SMALL = {
    **{"dataset": "mnist", "classes": [3, 7], "n_train": 60, "n_test": 40},
    **{"n_frequencies": [10, 30, 90], "penalty": ["1e-7", 0.01, 1], "runs": 4, "data_draws": 2},
}
LARGE = SMALL | {"classes": "all", "n_train": 12_000, "penalty": 10, "n_frequencies": 100}
LARGE |= {"sources": ["theory"], "method": "iterative", "data_draws": 1}
"""Given the memory, its job keeps the kernel matrix, and takes about 700 MB."""
# A job must find the package without help from the tests' environment. It may keep its bytecode.
LEFT_OUT = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in LEFT_OUT}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")


def configure(folder, experiments=None, **top):
    """Write mine.yaml, which builds `experiments`: by default one that is called small."""
    experiments = experiments or {"small": SMALL}
    folder.mkdir(parents=True, exist_ok=True)
    config = {"build": list(experiments), "experiments": experiments} | top
    (folder / "mine.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return folder


def command(folder, *options, cores=2):
    places = ["--configfile", folder / "mine.yaml", "--directory", folder]
    return [sys.executable, "-m", "snakemake", *options, *places, f"--cores={cores}"]


def run(words, *, fails=False, warm=False, **settings):
    """Return all that the command printed. `warm` is for `python -m`: see warm.py."""
    settings = {"cwd": ROOT, "env": ENVIRONMENT, "timeout": 900} | settings
    if warm and sys.platform == "linux":  # Apple's libraries do not survive a fork.
        status, output = run_module(words[2:], **settings)
    else:
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **settings)
        status, output = done.returncode, done.stdout.decode()
    assert bool(status) == fails, output
    return output


def ulimit(kind, size):
    """Return a `preexec_fn` that sets a limit, such as "AS". Unlike a closure, it pickles."""
    return partial(resource.setrlimit, getattr(resource, f"RLIMIT_{kind}"), (size, size))


def snakemake(folder, *options, cores=2, warm=True, **settings):
    return run(command(folder, *options, cores=cores), warm=warm, **settings)


def jobs(output):
    """Count the jobs of a run or a dry run by rule."""
    return Counter(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def peak_megabytes(folder, rule):
    (log,) = folder.glob(f"results/_logs/*/{rule}.*.log")
    return int(re.search(r"Used (\d+) MB", log.read_text("utf-8"))[1])


def outputs(folder):
    """Return the bytes of every public output, by path."""
    patterns = ("figures/**/*.*", "results/*.*", "results/[!_]*/*")
    paths = [path for pattern in patterns for path in folder.glob(pattern)]
    paths = [path for path in paths if path.suffix != ".partial"]  # A killed job leaves one.
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def tables(folder):
    return {name: content for name, content in outputs(folder).items() if name.endswith(".csv")}


def copy_checkout(to):
    """Copy what a clone has, but for the tests, the docs and git's own files."""
    for name in ("src", "workflow", "envs", "profiles"):
        shutil.copytree(ROOT / name, to / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, to)
    return to
