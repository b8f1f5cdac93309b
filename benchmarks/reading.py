"""`read_table` beside `pandas.read_csv`, on 100,000 rows of 50 numbers."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.verdicts import require_equal, verdict
from rffcurves import read_table

ROUNDS = 3
# Each reader runs in a process of its own, so that the peak of its memory can be told.
MEASURE = """
import sys, time
import pandas, psutil
from rffcurves import read_table
path, before, start = sys.argv[1], psutil.Process().memory_info().rss, time.process_time()
{call}
status = open("/proc/self/status").read()
print(time.process_time() - start, 1024 * int(status.split("VmHWM:")[1].split()[0]) - before)
"""


def cost(call: str, path: Path) -> tuple[float, float]:
    """Return the least CPU seconds and added bytes of a few runs."""
    command = [sys.executable, "-c", MEASURE.format(call=call), str(path)]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(ROUNDS)]
    seconds, peak = np.array(runs, dtype=float).min(axis=0)
    return seconds, peak


def main() -> None:
    numbers = np.random.default_rng(0).normal(size=(100_000, 50))
    names = [*(f"x{at}" for at in range(49)), "y"]
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for form, values in (("4 decimals", numbers.round(4)), ("all digits", numbers)):
            pd.DataFrame(values, columns=names).to_csv(path, index=False)
            require_equal("The table", read_table(path, "y").X, values[:, :-1], 0)
            ours, theirs = cost("read_table(path, 'y')", path), cost("pandas.read_csv(path)", path)
            for at, unit, scale in ((0, "CPU seconds", 1), (1, "MB", 1e6)):
                ratio = ours[at] / theirs[at]
                figures = f"{ours[at] / scale:.3g} {unit}, {ratio:.1f} times that of pandas"
                verdict(ratio <= 2, f"{form}: {figures}", "at most twice")
