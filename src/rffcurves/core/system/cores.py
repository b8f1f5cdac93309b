"""How many cores this process may keep busy."""

import os
from math import ceil

from rffcurves.core.system import cgroups


def usable_cores() -> int:
    """Return the fewest that the machine, the affinity mask, a CPU quota or Slurm allows."""
    counts = [os.cpu_count() or 1, *map(ceil, cgroups.cpu_quotas())]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    if allocated := os.environ.get("SLURM_CPUS_ON_NODE"):
        counts.append(int(allocated))
    return min(counts)
