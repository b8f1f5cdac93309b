"""Merging repeated training rows.

Repeats move the phase transition to 2N = n′, the number of distinct rows, and make the kernel
matrix singular. Ridge regression on the n rows equals ridge regression on the n′ distinct ones,
each scaled by the root of its count, with the mean of its targets and the penalty λn/n′.
"""

from dataclasses import dataclass

import numpy as np

from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Distinct:
    X: Array
    y: Array
    """Mean targets, already scaled by `weight`."""
    weight: Array
    share: float
    """n′/n."""
    scatter: float
    """The training error that no model can remove."""

    def weigh(self, K: Array, *, square: bool) -> Array:
        """Scale a kernel matrix, in place: its columns, and its rows too if it is `square`."""
        if self.share < 1:
            K *= self.weight
            if square:
                K *= self.weight[:, None]
        return K

    def train_mse(self, merged_mse: Array) -> Array:
        return merged_mse * self.share + self.scatter


def merge_repeats(X: Array, y: Array) -> Distinct:
    seen: dict[bytes, int] = {}
    # Adding 0 turns −0 into 0, whose bytes differ.
    group = np.array([seen.setdefault((row + 0.0).tobytes(), len(seen)) for row in X])
    _, first, counts = np.unique(group, return_index=True, return_counts=True)
    means = np.bincount(group, weights=y) / counts
    return Distinct(
        X=X if len(first) == len(X) else X[first],
        y=np.sqrt(counts) * means,
        weight=np.sqrt(counts),
        share=len(first) / len(X),
        scatter=float(np.mean((y - means[group]) ** 2)),
    )
