"""Merging repeated training rows.

Repeats move the phase transition to 2N = n′, the number of distinct rows, and make the kernel
matrix singular. Ridge regression on the n rows equals ridge regression on the n′ distinct ones,
each scaled by the root of its count, with the mean of its targets and the penalty λn/n′.
"""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Distinct:
    X: Array
    Y: Array
    """The mean targets, scaled by `weight`, as rows × copies × outputs."""
    weight: Array
    """The root of each distinct row's count."""
    group: Array
    """For each original row, the distinct row that it equals."""
    scatter: Array
    """For each copy of the targets, the training error that no model can remove."""

    @property
    def share(self) -> float:
        """n′/n."""
        return len(self.X) / len(self.group)

    def weigh(self, K: Array, *, square: bool) -> Array:
        """Scale a kernel matrix, in place: its columns, and its rows too if it is `square`."""
        if self.share < 1:
            K *= self.weight
            if square:
                K *= self.weight[:, None]
        return K

    def train_mse(self, merged_mse: Array) -> Array:
        """Turn errors on the distinct rows, as copies × 1 × points, into errors on all rows."""
        return np.asarray(merged_mse * self.share + self.scatter[:, None, None])


def merge_repeats(X: Array, Y: Array) -> Distinct:
    """Merge the rows of `X`. `Y` is a vector, or rows × copies × outputs."""
    Y = Y[:, None, None] if Y.ndim == 1 else Y
    seen: dict[bytes, int] = {}
    # Adding 0 turns −0 into 0, whose bytes differ. Digests spare a second copy of all the rows.
    keys = (sha256((row + 0.0).tobytes()).digest() for row in X)
    group = np.array([seen.setdefault(key, len(seen)) for key in keys])
    _, first, counts = np.unique(group, return_index=True, return_counts=True)
    means = np.zeros((len(first), *Y.shape[1:]))
    np.add.at(means, group, Y)
    means /= counts[:, None, None]
    return Distinct(
        X=X if len(first) == len(X) else X[first],
        Y=np.sqrt(counts)[:, None, None] * means,
        weight=np.sqrt(counts),
        group=group,
        scatter=np.sum((Y - means[group]) ** 2, axis=2).mean(axis=0),
    )
