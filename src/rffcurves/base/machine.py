"""The cores and the memory that this process may use, and refusing work that cannot fit."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import inf
from pathlib import Path

import psutil
from threadpoolctl import threadpool_info

from rffcurves.base.budget import Budget
from rffcurves.base.errors import MEMORY_VARIABLE, InputError, require_bytes

GROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_GROUP_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),  # Above this a group is not killed, but it crawls.
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),  # Version 1.
)
"""A limit, what is charged against it, and the prefix of the statistics that count subgroups."""
_allowance = ContextVar("allowance", default=inf)


def budget_at_hand(reserved: float = 0) -> Budget:
    """Return the free memory less `reserved` bytes, and the BLAS's threads within any CPU quota."""
    threads = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    # threadpoolctl cannot see Apple's Accelerate, which obeys this variable. Snakemake sets it.
    blas = max(threads, default=_count_in("VECLIB_MAXIMUM_THREADS") or sys.maxsize)
    return Budget(
        available_memory() - reserved, threads=min(blas, usable_cores()) if blas > 1 else 1
    )


def usable_cores() -> int:
    """Return the fewest that the machine, the affinity mask, a container or Slurm allows."""
    from joblib import cpu_count  # Slow to import, and a job on one thread does without.

    return int(min(cpu_count(), _count_in("SLURM_CPUS_ON_NODE") or inf))


def require_memory(needed: float, what: str) -> None:
    require_bytes(needed, available_memory(), what)


def available_memory() -> float:
    """Return how many more bytes this process can allocate now."""
    own_limits = [] if _stated() else _left_under_ulimits()
    return max(min(shared_memory(), _allowance.get() - resident_memory(), *own_limits), 0.0)


def shared_memory() -> float:
    """Return how many more bytes this process and those that it starts can have between them."""
    if stated := _stated():
        return stated - resident_memory()
    machine = psutil.virtual_memory()
    # macOS keeps few pages free or inactive, which are all that psutil counts. It makes room by
    # compressing active ones, and its own measure of pressure counts those as available.
    compressible = machine.total / 2 - resident_memory() if sys.platform == "darwin" else 0.0
    free = float(max(machine.available, compressible))
    return min(free, _slurm_allocation() - resident_memory(), *_left_in_control_groups())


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
    """Return the most bytes that this process has had resident, or else what it has now."""
    if sys.platform == "darwin":
        import resource  # Windows lacks it. On Linux it would count our parent's peak as ours.

        return float(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    with suppress(OSError, IndexError):  # Some systems, such as gVisor, keep no peak.
        return 1024.0 * int(
            re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())[0]
        )
    return resident_memory()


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


def _left_in_control_groups() -> Iterator[int]:
    """Yield the bytes left under each limit of this process's group, and of the groups above it.

    Containers, systemd and schedulers set these, through either version of Linux's interface. Both
    are described in the kernel's Documentation/admin-guide.
    """
    membership = MEMBERSHIP.read_text() if MEMBERSHIP.exists() else ""
    # Version 2 names no controller, and has one tree. Version 1 has a tree for each.
    for tree, own in re.findall(r"^\d+:(?:[^:]*(memory)[^:]*)?:/(.*)", membership, re.MULTILINE):
        for group in (GROUPS / tree / each for each in (own, *Path(own).parents)):
            for limit, usage, prefix in _GROUP_FILES:
                with suppress(OSError, ValueError):  # The file is absent, or holds "max".
                    left = int((group / limit).read_text()) - int((group / usage).read_text())
                    yield left + _cached(group, prefix)


def _cached(group: Path, prefix: str) -> int:
    """Return the bytes of cached files. They are charged to the group, but give way on demand."""
    with suppress(OSError):
        stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return 0


def _left_under_ulimits() -> Iterator[float]:
    """These are `ulimit -v` and `ulimit -d`. Since Linux 4.7, the latter counts large arrays."""
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size


def _slurm_allocation() -> float:
    """Slurm enforces nothing unless a site tells it to. 0 is a whole node."""
    per_node, per_cpu = _slurm_bytes("SLURM_MEM_PER_NODE"), _slurm_bytes("SLURM_MEM_PER_CPU")
    return per_node or per_cpu * (_count_in("SLURM_CPUS_ON_NODE") or 1) or inf


def _slurm_bytes(variable: str) -> float:
    """Read a size as `--mem` takes it, in MiB unless it has a unit. Anything else sets no limit."""
    size = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT]?)B?", os.environ.get(variable, "").strip().upper())
    return float(size[1]) * 1024.0 ** " KMGT".index(size[2] or "M") if size else 0.0


def _count_in(variable: str) -> int:
    """Return the whole number in an environment variable, or 0 if it holds none."""
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() else 0
