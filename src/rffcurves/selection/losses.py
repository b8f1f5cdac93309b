"""The errors of single validation rows, from which come both a mean and its uncertainty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rffcurves.core.targets import Array, Targets

LUCK = 10
"""A fit must beat guessing the mean by a share LUCK/m, on m validation rows. On pure noise, a fit
that is lucky by z standard errors gains about z²/m, so this allows for about three of them."""


class Guessing(NamedTuple):
    """The error of guessing the mean, by which the gain of a fit is measured."""

    error: float
    rows: int
    """The rows that were validated."""

    def is_beaten_by(self, error: float) -> bool:
        return error < (1 - LUCK / self.rows) * self.error

    def allowed(self, best: float, tolerance: float) -> float:
        """Return the largest error that is within `tolerance` of the `best`.

        That is a share of the best error, or of its gain over guessing if that is less. Otherwise
        a weak but real signal would be given up whole.
        """
        gain = self.error - best if self.is_beaten_by(best) else best
        return best + tolerance * min(best, gain)


class Losses(NamedTuple):
    """The rows run along the last axis of each array."""

    squared: Array
    """The squared error, summed over the outputs."""
    wrong: Array | None
    """1 for a misclassified row, if there are classes. A tie counts as in `Targets.error_rate`."""

    @classmethod
    def of(cls, targets: Targets, outputs: Array) -> "Losses":
        """Score outputs of shape (..., rows, outputs)."""
        residual = outputs - targets.values
        squared = np.einsum("...j,...j->...", residual, residual)
        if not targets.classes:
            return cls(squared, None)
        if targets.outputs == 1:
            return cls(squared, (1 - np.sign(outputs) * targets.values)[..., 0] / 2)
        largest = outputs == outputs.max(axis=-1, keepdims=True)
        right = largest[..., np.arange(len(targets)), targets.class_index]
        return cls(squared, 1 - right / largest.sum(axis=-1))

    @classmethod
    def join(cls, parts: Sequence["Losses"]) -> "Losses":
        wrong = [part.wrong for part in parts if part.wrong is not None]
        squared = np.concatenate([part.squared for part in parts], axis=-1)
        return cls(squared, np.concatenate(wrong, axis=-1) if wrong else None)

    def at(self, index: int) -> "Losses":
        """Pick along the first axis."""
        wrong = None if self.wrong is None else self.wrong[index].copy()
        return Losses(self.squared[index].copy(), wrong)

    @classmethod
    def mean(cls, fits: Sequence["Losses"]) -> "Losses":
        """Average each row's errors over several fits."""
        wrong = [fit.wrong for fit in fits if fit.wrong is not None]
        squared = np.mean([fit.squared for fit in fits], axis=0)
        return cls(squared, np.mean(wrong, axis=0) if wrong else None)

    @property
    def mse(self) -> float:
        return float(self.squared.mean())

    @property
    def error_rate(self) -> float | None:
        return None if self.wrong is None else float(self.wrong.mean())


def standard_error(values: Array, groups: Array) -> float:
    """Return that of the mean of `values`, of which only different `groups` are independent."""
    _, index = np.unique(groups, return_inverse=True)
    sums = np.bincount(index, values - values.mean())
    return float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)) / len(values))
