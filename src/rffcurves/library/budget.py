"""The memory and the threads that this process can give to a computation."""

from threadpoolctl import threadpool_info

from rffcurves.core.memory import available_memory
from rffcurves.numerics.samples import Budget


def budget_at_hand(reserved: float = 0) -> Budget:
    """Return the free memory less `reserved` bytes, and as many threads as the BLAS uses."""
    threads = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    return Budget(available_memory() - reserved, threads=max(threads, default=1))
