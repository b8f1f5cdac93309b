"""The memory and the threads that this process can give to a computation."""

import os

from threadpoolctl import threadpool_info

from rffcurves.core.system.cores import usable_cores
from rffcurves.core.system.memory import available_memory
from rffcurves.numerics.budget import Budget


def budget_at_hand(reserved: float = 0) -> Budget:
    """Return the free memory less `reserved` bytes, and the BLAS's threads within any CPU quota."""
    cores = usable_cores()
    threads = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    # threadpoolctl cannot see Apple's Accelerate, which obeys this variable. Snakemake sets it.
    unseen = os.environ.get("VECLIB_MAXIMUM_THREADS", "")
    blas = max(threads, default=max(int(unseen), 1) if unseen.isdecimal() else cores)
    return Budget(available_memory() - reserved, threads=min(blas, cores))
