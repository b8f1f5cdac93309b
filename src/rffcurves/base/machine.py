"""The cores and the memory that this process may use, and refusing work that cannot fit."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import ceil, inf
from pathlib import Path

import psutil
from threadpoolctl import threadpool_info

from rffcurves.base.budget import Budget
from rffcurves.base.errors import MEMORY_VARIABLE, InputError, require_bytes

# The limits of Linux's control groups, by which containers, systemd and schedulers share a host.
#
# A process is bound by its own group and by each group above it. Both versions of the interface are
# in use. They are described in the kernel's Documentation/admin-guide.


ROOT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),  # Above this a group is not killed, but it crawls.
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),  # Version 1.
)
"""A limit, what is charged against it, and the prefix of the statistics that count subgroups."""
NO_LIMIT = 2**62
"""Version 1 writes a number above this where version 2 writes "max"."""


def memory_left() -> Iterator[int]:
    """Yield the bytes that all the processes under each limit have left between them."""
    for group in _groups("memory"):
        for limit_file, usage_file, prefix in MEMORY_FILES:
            with suppress(OSError, ValueError):  # The file is absent, or holds "max".
                if (limit := int((group / limit_file).read_text())) < NO_LIMIT:
                    yield limit - int((group / usage_file).read_text()) + _cached(group, prefix)


def cpu_quotas() -> Iterator[float]:
    """Yield how many cores' worth of time each quota allows."""
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # The file is absent, or holds "max".
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                if quota > 0:
                    yield quota / period


def _cached(group: Path, prefix: str) -> int:
    """Return the bytes of cached files. They are charged to the group, but give way on demand."""
    with suppress(OSError):
        stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return 0


def _groups(controller: str) -> Iterator[Path]:
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        # Version 2 names no controller, and has one tree. Version 1 has a tree for each.
        if not controllers or controller in controllers.split(","):
            tree, own = ROOT / controller if controllers else ROOT, Path(group.lstrip("/"))
            yield from (tree / folder for folder in (own, *own.parents))


# How many cores this process may keep busy.


def usable_cores() -> int:
    """Return the fewest that the machine, the affinity mask, a CPU quota or Slurm allows."""
    counts = [os.cpu_count() or 1, *map(ceil, cpu_quotas())]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    return min(*counts, slurm_cores() or counts[0])


def slurm_cores() -> int:
    """Return the cores that Slurm has given us on this node, or 0 if it names no number."""
    allocated = os.environ.get("SLURM_CPUS_ON_NODE", "").strip()
    return int(allocated) if allocated.isdecimal() else 0


# How much memory this process may still take, and refusing work that cannot fit in it.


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
    return min(_free_on_machine(), _slurm_allocation() - resident_memory(), *memory_left())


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


# The memory and the threads that this process can give to a computation.


def budget_at_hand(reserved: float = 0) -> Budget:
    """Return the free memory less `reserved` bytes, and the BLAS's threads within any CPU quota."""
    cores = usable_cores()
    threads = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    # threadpoolctl cannot see Apple's Accelerate, which obeys this variable. Snakemake sets it.
    unseen = os.environ.get("VECLIB_MAXIMUM_THREADS", "")
    blas = max(threads, default=max(int(unseen), 1) if unseen.isdecimal() else cores)
    return Budget(available_memory() - reserved, threads=min(blas, cores))
