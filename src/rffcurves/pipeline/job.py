"""What a job is given to do, how it starts, and how it ends when something goes wrong."""

import gc
import os
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from io import StringIO
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from rffcurves.base.errors import InputError, TooLargeError
from rffcurves.base.grid import Grid, Span
from rffcurves.base.machine import held_to, peak_memory
from rffcurves.experiments.setups import Curves, Setup
from rffcurves.maps.model import Columns
from rffcurves.store.ownership import root_of, writing
from rffcurves.store.receipts import file_checksum, files_of, write_receipt

Order = dict[str, Any]
"""All that a job's script is told about it, as plain values."""
WATCHED = "RFFCURVES_WATCHED"
"""`rffcurves reproduce` sets this variable. It reads the jobs' logs, so they print nothing."""


@dataclass(frozen=True)
class Task:
    """The predictions, some simulated runs or a forecast, for one data draw and some points.

    This is the smallest piece of an experiment's work. A job does one, or several short ones.
    """

    member: int
    """Which of the experiment's setups."""
    index: int
    """The data draw. For a study it is the position in `n_train`."""
    block: tuple[Span, ...] = ()
    """The start and stop on each axis of the grid."""
    runs: tuple[int, ...] = ()
    """The simulated runs. Run r belongs to data draw r mod `data_draws`. A prediction has none."""
    sizes: tuple[tuple[float, tuple[float, ...]], ...] = ()
    """For a forecast, in place of a block: each n with its values of N."""
    serves: tuple[int, ...] = ()
    """The members that share the forecast, since they differ only in n. The first is `member`."""

    @property
    def rule(self) -> str:
        if self.sizes:
            return "forecast"
        return "simulate" if self.runs else "theory" if self.block else "study"

    def whole_grid(self, setup: Curves) -> Grid:
        return setup.simulated_grid if self.runs else setup.predicted_grid

    def grid(self, setup: Curves) -> Grid:
        return self.whole_grid(setup).block(self.block)

    def kept_bytes(self, setup: Setup, outputs: int, keeps_outputs: bool) -> float:
        """What the results take until the job has written them."""
        if not isinstance(setup, Curves):
            return 0
        each = 200 + 16 * setup.n_test * outputs * (keeps_outputs and bool(self.runs))
        return float(each * max(len(self.runs), 1) * self.points(setup))

    def table(self, setup: Curves) -> Columns:
        """Return the first columns of a forecast's table, for one level of label noise."""
        grid, counts = setup.predicted_grid, [len(sizes) for _, sizes in self.sizes]
        n = np.repeat([n for n, _ in self.sizes], counts)
        N = np.concatenate([sizes for _, sizes in self.sizes])
        points = grid.points(n, N, setup.model.map_class.scale)
        return {"n_train": np.repeat(n, grid.shape[3])} | points

    def points(self, setup: Curves) -> int:
        if not self.sizes:
            return self.grid(setup).size
        copies, _, _, ridges = setup.predicted_grid.shape
        return copies * ridges * sum(len(sizes) for _, sizes in self.sizes)


@contextmanager
def job(snakemake: Any) -> Iterator[Order]:
    """Yield the job's order, and write its receipt afterwards if its rule has one.

    The receipt covers the rule's outputs, and any files that the job lists under "also_wrote".
    The job's log keeps what it used, and any failure. Only a bug gets a traceback.
    """
    gc.freeze()  # What was imported is never freed, so the collector need not scan it.
    gc.enable()  # use_checkout.py has held it off until now.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    failure, said = "", StringIO()
    order, given = snakemake.params.get("order", {}), snakemake.resources.get("mem_mb") or inf
    try:
        with (
            redirect_stderr(said if WATCHED in os.environ else sys.stderr),
            _reading(snakemake, order),
            writing(root_of(snakemake.log[0]), order.get("writes", ())),
            held_to(_limit(given, snakemake.resources.get("estimated_mb"))),
        ):
            yield order
        if receipt := snakemake.output.get("receipt"):
            files = [path for path in snakemake.output if path != receipt]
            write_receipt(receipt, order["recipe"], [*files, *order.get("also_wrote", ())])
    except TooLargeError as error:
        failure = (
            f"Error: {error} This job was given mem_mb={given}. If there is more to give, ask for "
            f"it with --set-resources {snakemake.rule}:mem_mb=N.\n"
        )
    except (InputError, OSError) as error:
        failure = f"Error: {error}\n"
    except MemoryError:
        failure = "Error: this job ran out of memory. Give it more, or use smaller sizes.\n"
    except Exception:
        failure = f"Error: {traceback.format_exc()}"
    used = f"Used {peak_memory() / 1e6:.0f} MB and {time.process_time():.1f} CPU seconds.\n"
    is_passed_on = False
    with suppress(OSError):  # The disk may be full.
        Path(snakemake.log[0]).write_text(said.getvalue() + failure + used, encoding="utf-8")
        is_passed_on = WATCHED in os.environ
    if failure:
        sys.exit(1 if is_passed_on else failure.rstrip())


@contextmanager
def _reading(snakemake: Any, order: Order) -> Iterator[None]:
    """Fail unless the code and the files that the job reads are as planned from start to end.

    Pools and tables are not among them, since their checksums are verified as they are read.
    """
    planned = snakemake.params.code | order.get("reads", {})
    expected = {Path(path): checksum for path, checksum in planned.items()}
    for receipt in snakemake.input.get("receipts", ()):
        expected |= files_of(Path(receipt))
    stamps = {path: _stamp(path) for path in expected}
    for path, checksum in expected.items():
        if (file_checksum(path) if path.is_file() else None) != checksum:
            raise _edited(path)
    yield
    for path, stamp in stamps.items():
        if _stamp(path) != stamp:
            raise _edited(path)
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if name.startswith("rffcurves.") else None
        if file and file not in planned:
            raise InputError(
                f"The rule {snakemake.rule} ran {name}, but an edit of that would not rerun it. "
                "Add it to STAGES in rffcurves/pipeline/fingerprint.py."
            )


def _edited(path: Path) -> InputError:
    return InputError(f"{path} was edited while the workflow was running. Run it again.")


def _stamp(path: Path) -> int | None:
    """Return a time that every write moves, even one that restores the content and its date."""
    return path.stat().st_ctime_ns if path.is_file() else None


def _limit(mem_mb: float, estimated_mb: float | None) -> float:
    """Return the bytes that this process must not exceed. Our own estimate is no limit locally."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            # On a cluster, a job is started by a Snakemake of its own, which shares its `mem_mb`.
            if "--target-jobs" in parent.cmdline():
                # Slurm's plugin starts a second, through srun, so the first is no parent of ours.
                launchers = 2 if "SLURM_STEP_ID" in os.environ else 1
                return 1e6 * mem_mb - launchers * parent.memory_info().rss
    return inf if mem_mb == estimated_mb else 1e6 * mem_mb
