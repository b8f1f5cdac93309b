"""The variance of all entries of a matrix, without a copy of it."""

from typing import Any

import numpy as np

BLOCK_ENTRIES = 2**20


def entry_variance(X: Any) -> float:
    """Return that variance for an array or a CSR matrix, whose zeros count as entries."""
    stored, count = X if isinstance(X, np.ndarray) else X.data, X.shape[0] * X.shape[1]
    mean = stored.sum(dtype=np.float64) / count
    blocks = np.array_split(stored, 1 + stored.size // BLOCK_ENTRIES)
    squares = sum(np.square(block.astype(float) - mean).sum() for block in blocks)
    return float((squares + (count - stored.size) * mean**2) / count)
