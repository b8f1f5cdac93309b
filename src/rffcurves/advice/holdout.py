"""Setting validation rows aside, and standardising all rows by the training rows alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.model_selection import train_test_split

from rffcurves.advice.recipe import preparation
from rffcurves.advice.user_data import UserData
from rffcurves.core.errors import InputError
from rffcurves.core.system.memory import require_memory
from rffcurves.core.targets import Array, Targets
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.selection.folds import Fold


@dataclass(frozen=True)
class Holdout:
    """The prepared training rows `X` and validation rows `X_held`, with their targets."""

    X: Array
    Y: Array
    """The training targets less their mean, of shape (rows, outputs)."""
    X_held: Array
    held: Targets
    """The validation targets as they are. `Y_held` has the training mean taken off."""
    offset: Array
    """The mean of the training targets."""

    @classmethod
    def of(cls, X: Array, targets: Targets, fold: Fold) -> "Holdout":
        Y = targets.values[fold.train]
        offset = Y.mean(axis=0)
        return cls(X[fold.train], Y - offset, X[fold.validation], targets[fold.validation], offset)

    @property
    def rows(self) -> int:
        return len(self.X) + len(self.X_held)

    @property
    def Y_held(self) -> Array:
        return np.asarray(self.held.values - self.offset)

    @cached_property
    def distinct_rows(self) -> int:
        return len(merge_repeats(self.X, self.Y[:, 0]).X)

    @cached_property
    def varying_columns(self) -> int:
        return int(np.count_nonzero(np.ptp(self.X, axis=0)))

    @property
    def baseline(self) -> "Score":
        """The errors of guessing the training mean."""
        return self.score(np.zeros(self.held.values.shape))

    def score(self, outputs: Array) -> "Score":
        """Score the outputs of a model that was fitted to the centred targets `Y`.

        `outputs` has the shape (..., validation rows, outputs). Any leading axes are averaged over.
        """
        outputs = outputs + self.offset
        rate = float(self.held.error_rate(outputs).mean()) if self.held.classes else None
        return Score(float(self.held.mse(outputs).mean()), rate)


@dataclass(frozen=True)
class Score:
    """Errors on the validation rows. There is an error rate only if the targets have classes."""

    mse: float
    error_rate: float | None

    @classmethod
    def mean(cls, scores: list["Score"]) -> "Score":
        rates = [score.error_rate for score in scores if score.error_rate is not None]
        mse = float(np.mean([score.mse for score in scores]))
        return cls(mse, float(np.mean(rates)) if rates else None)


def is_stratified(data: UserData) -> bool:
    """Whether there are classes, and enough rows to give each its share of both parts."""
    counts = np.bincount(data.targets.class_index) if data.targets.classes else np.zeros(1)
    return bool(counts.min() > 1 and len(counts) <= len(data.y) // 4)


def quarter(data: UserData, seed: int) -> Fold:
    """Hold out a quarter of the rows, just as the lines to paste do."""
    rows, stratify = len(data.y), data.y if is_stratified(data) else None
    parts = train_test_split(
        np.arange(rows), test_size=rows // 4, random_state=seed, stratify=stratify
    )
    return Fold(*parts)


def prepared_rows(data: UserData, fold: Fold) -> Array:
    """Return all the rows, coded and standardised by the training rows of `fold`."""
    for name, rows in zip(("training", "validation"), fold, strict=True):
        if not np.ptp(data.targets.values[rows], axis=0).any():
            raise InputError(
                f"The target is constant in the {name} part. Add rows with its rarer values, or "
                "remove some with its commonest."
            )
    frame = data.frame
    require_memory(32.0 * frame.size, "This advice")
    columns = None if data.is_plain else frame
    X = np.asarray(preparation(columns).fit(frame.iloc[fold.train]).transform(frame), dtype=float)
    if not np.ptp(X[fold.train], axis=0).any():
        raise InputError("Every feature is constant in the training part. Add one that varies.")
    return np.ascontiguousarray(X)
