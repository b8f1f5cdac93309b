"""Merging repeated training rows.

Repeats make the kernel matrix singular, and move the phase transition from n features to n′, the
number of distinct rows. They can be removed without changing the fit. Ridge regression on all n
rows at the penalty λ equals ridge regression on the n′ distinct ones at the penalty λn/n′, if each
distinct row gets the mean of its targets and is scaled by the square root of its count.
"""

from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from rffcurves.numerics.samples import Array


@dataclass(frozen=True)
class Distinct:
    """The distinct training rows `X`, and what is needed to restate results for all the rows."""

    X: Array
    Y: Array
    """The mean targets times `weight`, of shape (distinct rows, copies, outputs)."""
    weight: Array
    """The square root of each distinct row's count."""
    group: Array
    """For each original row, the position of the distinct row that it equals."""
    scatter: Array
    """For each copy of the targets, the training error that no model can remove, because equal rows
    have different targets."""

    @property
    def share(self) -> float:
        """The number of distinct rows over the number of all rows, n′/n."""
        return len(self.Y) / len(self.group)

    def along(self, vectors: Array) -> "Distinct":
        """Restate the targets along orthonormal `vectors`, which span the features.

        Each vector then stands for a distinct row. What they leave out, no fit can reach.
        """
        Y, scatter = np.tensordot(vectors, self.Y, axes=(0, 0)), self.scatter
        if len(Y) < len(self.Y):
            left_out = self.Y - np.tensordot(vectors, Y, axes=1)
            scatter = scatter + np.sum(left_out**2, axis=(0, 2)) / len(self.group)
        return replace(self, Y=Y, scatter=scatter)

    def weigh(self, K: Array, *, square: bool) -> Array:
        """Multiply a kernel's columns by `weight` in place, and its rows too if it is `square`."""
        if len(self.X) < len(self.group):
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
    # Adding 0 turns −0 into 0, which is equal but has other bytes. Keeping digests instead of the
    # bytes themselves avoids a second copy of all the rows.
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
