"""Refusing work that cannot fit in this process's memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from rffcurves.core.errors import require_bytes

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def available_memory() -> float:
    """Return how many more bytes this process can allocate now."""
    return float(min(psutil.virtual_memory().available, *_headroom()))


def require_memory(needed: float, what: str) -> None:
    require_bytes(needed, available_memory(), what)


def _headroom() -> Iterator[float]:
    """Yield what is left under each limit that a shell, container or scheduler has set."""
    yield float("inf")
    process = psutil.Process()
    used = process.memory_info()
    if hasattr(process, "rlimit"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            yield limit - used.vms
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # The file is absent, or holds "max".
            yield int(file.read_text()) - used.rss


def _cgroup_limit_files() -> Iterator[Path]:
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
        if name:
            folder = Path(group.lstrip("/"))
            yield from (CGROUPS / controllers / part / name for part in (folder, *folder.parents))
