"""The peak memory of a job on 20,000 images, under each way of limiting it. Linux only."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.verdicts import note, verdict

CONFIG = """
build: [large]
experiments:
  large: {dataset: mnist, classes: all, n_train: 20000, n_test: 1000, test_split: test,
          n_frequencies: [500, 2000], penalty: 1, sources: [theory], method: iterative,
          data_draws: 1}
"""
MEGABYTES = 1100
RUN = f'"{sys.executable}" -m rffcurves reproduce results/curves.csv --configfile mine.yaml'
LIMITED = {
    "RFFCURVES_MEMORY_GB": f"RFFCURVES_MEMORY_GB={MEGABYTES / 1000} {RUN}",
    "mem_mb": f"{RUN} --set-resources theory:mem_mb={MEGABYTES}",
    "ulimit -d": f"ulimit -d {MEGABYTES * 10**6 // 1024}; {RUN}",
}


def main() -> None:
    megabytes, seconds, free = _run(RUN)
    note(f"with no limit, a peak of {megabytes:.0f} MB in {seconds:.0f} CPU seconds")
    for name, command in LIMITED.items():
        megabytes, seconds, errors = _run(command)
        text = f"under {name}, a peak of {megabytes:.0f} MB in {seconds:.0f} CPU seconds"
        moved = (errors / free - 1).abs().max()
        verdict(megabytes <= MEGABYTES, f"{text}; the MSE moves by {moved:.0e}", f"{MEGABYTES} MB")


def _run(command: str) -> tuple[float, float, "pd.Series[float]"]:
    """Return the peak megabytes and CPU seconds of the theory's job, and its test MSE."""
    with TemporaryDirectory() as folder:
        Path(folder, "mine.yaml").write_text(CONFIG)
        done = subprocess.run(command, shell=True, cwd=folder, capture_output=True)
        if done.returncode:
            raise SystemExit(os.fsdecode(done.stderr))
        (log,) = Path(folder).glob("results/_logs/large/theory.*.log")
        megabytes, seconds = map(float, re.findall(r"\d[\d.]*", log.read_text()))
        return megabytes, seconds, pd.read_csv(Path(folder, "results/curves.csv"))["test_mse"]
