"""Keeping very large symmetric products away from a crash in OpenBLAS."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from threadpoolctl import threadpool_limits

LARGEST_THREADED = 12_000
"""With two threads, OpenBLAS 0.3.30 forms a Gram matrix of size 14,000, and crashes at 20,000."""


def safe_threads(size: int) -> AbstractContextManager[Any]:
    """Return the context in which to form a Gram matrix of this size, or its Cholesky factor.

    Both use the BLAS routine syrk, whose threaded form crashes on large sizes (NumPy issue 19685).
    """
    return threadpool_limits(1, "blas") if size > LARGEST_THREADED else nullcontext()
