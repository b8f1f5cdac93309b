"""How much memory this process may still take, and refusing work that cannot fit in it."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import inf
from pathlib import Path

import psutil

from rffcurves.core.errors import MEMORY_VARIABLE, InputError, require_bytes
from rffcurves.core.system import cgroups
from rffcurves.core.system.cores import slurm_cores

STATUS = Path("/proc/self/status")
_allowance = ContextVar("allowance", default=inf)


def available_memory() -> float:
    """Return how many more bytes this process can allocate now."""
    own_limits = [] if _stated() else _left_under_ulimits()
    return max(min(shared_memory(), _allowance.get() - resident_memory(), *own_limits), 0.0)


def require_memory(needed: float, what: str) -> None:
    require_bytes(needed, available_memory(), what)


def shared_memory() -> float:
    """Return how many more bytes this process and those that it starts can have between them."""
    if stated := _stated():
        return stated - resident_memory()
    return min(_free_on_machine(), _slurm_allocation() - resident_memory(), *cgroups.memory_left())


@contextmanager
def held_to(allowance: float) -> Iterator[None]:
    """Within the block, count on no more than this many bytes for the whole process."""
    token = _allowance.set(min(allowance, _allowance.get()))
    try:
        yield
    finally:
        _allowance.reset(token)


def resident_memory() -> float:
    return float(psutil.Process().memory_info().rss)


def peak_memory() -> float:
    """Return the most bytes that this process has had resident.

    Where the system keeps no peak, as under gVisor, this is what it has now.
    """
    if sys.platform == "win32":
        return float(psutil.Process().memory_info().peak_wset)
    if sys.platform == "linux":  # There, getrusage would count the peak of our parent as ours.
        peak = re.search(r"VmHWM:\s*(\d+)", STATUS.read_text(errors="replace"))
        return 1024.0 * int(peak[1]) if peak else resident_memory()
    import resource  # Windows lacks it.

    return float(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)  # In bytes, on macOS.


def _stated() -> float | None:
    if not (text := os.environ.get(MEMORY_VARIABLE, "").strip()):
        return None
    with suppress(ValueError):
        if 0 < float(text) < inf:
            return 1e9 * float(text)
    raise InputError(
        f"The environment variable {MEMORY_VARIABLE} is {text!r}. Set it to a positive number of "
        "gigabytes, such as 4 or 1.5, or unset it."
    )


def _free_on_machine() -> float:
    machine = psutil.virtual_memory()
    if sys.platform == "darwin":
        # macOS keeps few pages free or inactive, which are all that psutil counts. It makes room
        # by compressing active ones, and its own measure of pressure counts those as available.
        return float(max(machine.available, machine.total / 2 - resident_memory()))
    return float(machine.available)


def _slurm_allocation() -> float:
    """Slurm enforces nothing unless a site tells it to. 0 is a whole node."""
    per_node, per_cpu = _slurm_bytes("SLURM_MEM_PER_NODE"), _slurm_bytes("SLURM_MEM_PER_CPU")
    return per_node or per_cpu * (slurm_cores() or 1) or inf


def _slurm_bytes(variable: str) -> float:
    """Read a size as `--mem` takes it, in MiB unless it has a unit. Anything else sets no limit."""
    size = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT]?)B?", os.environ.get(variable, "").strip().upper())
    return float(size[1]) * 1024.0 ** " KMGT".index(size[2] or "M") if size else 0.0


def _left_under_ulimits() -> Iterator[float]:
    """These are `ulimit -v` and `ulimit -d`. Since Linux 4.7, the latter counts large arrays."""
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size
