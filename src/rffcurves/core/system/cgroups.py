"""The limits of Linux's control groups, by which containers, systemd and schedulers share a host.

A process is bound by its own group and by each group above it. Both versions of the interface are
in use. They are described in the kernel's Documentation/admin-guide.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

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
