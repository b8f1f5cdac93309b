"""The folds on which every model is scored, with the rows prepared as the pipeline does it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rffcurves.advice.recipe import preparation
from rffcurves.advice.user_data import UserData
from rffcurves.core.errors import InputError
from rffcurves.core.system.memory import require_memory
from rffcurves.core.targets import Array, Targets
from rffcurves.selection.copies import copy_groups, joined
from rffcurves.selection.folds import Fold, latest_rows, validation_folds
from rffcurves.selection.losses import Guessing, Losses


@dataclass(frozen=True)
class Holdout:
    """One fold's training rows `X` and validation rows `X_held`."""

    X: Array
    train: Targets
    X_held: Array
    held: Targets

    @cached_property
    def offset(self) -> Array:
        return np.asarray(self.train.values.mean(axis=0))

    @property
    def Y(self) -> Array:
        """The training targets less their mean, of shape (rows, outputs)."""
        return np.asarray(self.train.values - self.offset)

    @cached_property
    def distinct_rows(self) -> int:
        return len(np.unique(self.X, axis=0))

    def losses(self, outputs: Array) -> Losses:
        """Score the outputs, of shape (..., rows, outputs), of a model that was fitted to `Y`."""
        return Losses.of(self.held, outputs + self.offset)


@dataclass(frozen=True)
class Validation:
    X: Array
    """All the rows, coded and standardised by the first fold's training rows."""
    targets: Targets
    folds: list[Fold]
    groups: Array
    """For each validated row, a number that it shares with those whose errors go with its own."""
    copies: Array
    """For each row, a number that it shares with its copies."""

    @classmethod
    def of(cls, data: UserData, seed: int, enough: int | None = None) -> "Validation":
        """Deal the folds. `enough` is as for `validation_folds`."""
        require_memory(32.0 * data.frame.size, "This advice")
        targets, codes = data.targets, data.frame.apply(lambda column: column.factorize()[0])
        groups = copies = copy_groups(codes.to_numpy(float), targets)
        if data.groups is not None and not (groups := joined(data.groups, copies)).any():
            raise InputError("Copies of rows join all the groups into one. Remove the copies.")
        folds = validation_folds(targets, seed, groups, enough=enough)
        if data.times is not None:
            is_late = latest_rows(data.times)
            if data.groups is None:
                folds, groups = [Fold(*[np.arange(len(targets))] * 2)], data.times
            folds = [Fold(train[~is_late[train]], held[is_late[held]]) for train, held in folds]
            folds = [fold for fold in folds if len(fold.validation)]
        if not folds or any(len(np.unique(targets.values[at], axis=0)) < 2 for at, _ in folds):
            raise InputError(
                "The target is constant in the training part. Add rows with its rarer values, or "
                "remove some with its commonest."
            )
        prepare = preparation(None if data.is_plain else data.frame)
        X = prepare.fit(data.frame.iloc[folds[0].train]).transform(data.frame)
        if not np.ptp(X[folds[0].train], axis=0).any():
            raise InputError("Every feature is constant in the training part. Add one that varies.")
        validated = np.concatenate([fold.validation for fold in folds])
        return cls(np.ascontiguousarray(X, float), targets, folds, groups[validated], copies)

    @cached_property
    def holdouts(self) -> list[Holdout]:
        X, targets = self.X, self.targets
        return [Holdout(X[at], targets[at], X[held], targets[held]) for at, held in self.folds]

    @cached_property
    def baseline(self) -> Losses:
        """The errors of guessing the training mean."""
        return self.losses(np.zeros(each.held.values.shape) for each in self.holdouts)

    @cached_property
    def guessing(self) -> Guessing:
        distinct = np.unique(np.concatenate([self.copies[held] for _, held in self.folds]))
        return Guessing(self.baseline.mse, len(distinct))

    def losses(self, outputs: Iterable[Array]) -> Losses:
        """Score the outputs of each holdout in turn."""
        pairs = zip(self.holdouts, outputs, strict=True)
        return Losses.join([holdout.losses(values) for holdout, values in pairs])
