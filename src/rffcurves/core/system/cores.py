"""How many cores this process may keep busy."""

import os
from math import ceil

from rffcurves.core.system import cgroups


def usable_cores() -> int:
    """Return the fewest that the machine, the affinity mask, a CPU quota or Slurm allows."""
    counts = [os.cpu_count() or 1, *map(ceil, cgroups.cpu_quotas())]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    return min(*counts, slurm_cores() or counts[0])


def slurm_cores() -> int:
    """Return the cores that Slurm has given us on this node, or 0 if it names no number."""
    allocated = os.environ.get("SLURM_CPUS_ON_NODE", "").strip()
    return int(allocated) if allocated.isdecimal() else 0
