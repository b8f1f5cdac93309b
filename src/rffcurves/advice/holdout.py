"""The folds on which every model is scored, and the reasons to doubt what they measure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from rffcurves.advice.pipelines import preparation
from rffcurves.advice.user_data import UserData
from rffcurves.base.arrays import Array, Targets
from rffcurves.base.budget import Budget
from rffcurves.base.errors import InputError
from rffcurves.base.machine import available_memory, require_memory
from rffcurves.datasets.copies import copy_groups, joined
from rffcurves.estimators import trials
from rffcurves.estimators.trials import Fold, Guessing, Losses, latest_rows, validation_folds
from rffcurves.tables.options import flag

FEW_ROWS, FEW_OF_A_CLASS, FEW_GROUPS = 50, 10, 10
WILD = 0.99
"""A rare value is wild if it holds this share of its column's variance, among many others."""
MANY_VALUES, SEVERAL_ROWS = 10, 2
AT_STAKE = 0.5
"""A column's values matter if their means differ by a variance of this share of the best MSE."""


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

    def real_fit(self, size: int, alpha: float, gamma: float, seed: int) -> Losses:
        """Score `RBFSampler` + `Ridge`. Our own solver stays accurate at a tiny alpha."""
        frequencies = trials.sampler_frequencies(self.X.shape[1], gamma, size, seed)
        rows = trials.Examples(self.X, self.train)
        ridge = trials.SamplerRidge(rows, frequencies, np.float64, Budget(available_memory()))
        return Losses.of(self.held, ridge.fit(alpha).predict(self.X_held))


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
    repeats: int
    """How many of the latest rows are not validated, because they are copies of training rows."""

    @classmethod
    def of(cls, data: UserData, seed: int) -> "Validation":
        require_memory(32.0 * data.frame.size, "This advice")
        targets, codes = data.targets, data.frame.apply(lambda column: column.factorize()[0])
        groups = copies = copy_groups(codes.to_numpy(float), targets)
        if data.groups is not None and not (groups := joined(data.groups, copies)).any():
            raise InputError("Copies of rows join all the groups into one. Remove the copies.")
        folds, repeats = validation_folds(targets, seed, groups), 0
        if data.times is not None:
            is_late = latest_rows(data.times)
            if data.groups is None:
                fold, groups = _split_in_time(is_late, copies), data.times
                folds, repeats = [fold], int(is_late.sum()) - len(fold.validation)
            else:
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
        X = np.ascontiguousarray(X, float)
        return cls(X, targets, folds, groups[validated], copies, repeats)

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


def _split_in_time(is_late: Array, copies: Array) -> Fold:
    """Validate the late rows, but for copies of early ones, which reward learning the noise."""
    is_new = is_late & ~np.isin(copies, copies[~is_late])
    if not is_new.any():
        raise InputError(
            "Each of the latest rows repeats an earlier row's features, so none is left to "
            "validate on. Add the columns that change with time, or do not validate by time."
        )
    return Fold(np.flatnonzero(~is_late), np.flatnonzero(is_new))


def how_validated(data: UserData, validation: Validation) -> str:
    start = f"Validated on {len(validation.groups):,} of {len(data.y):,} rows"
    if not data.aside:
        return (
            f"{start} at random, which assumes that new rows are like these. If they will come "
            f"from new groups or later times, pass {flag('group', 'COLUMN')} or "
            f"{flag('time', 'COLUMN')}."
        )
    ways = {"group": "whole groups of", "time": "the latest by"}
    how = ", and ".join(f"{ways[role]} {column.name!r}" for role, column in data.aside.items())
    if validation.repeats:
        how += f", less {validation.repeats:,} that repeat an earlier row's features"
    return f"{start}: {how}."


def about_data(data: UserData, validation: Validation) -> Iterator[str]:
    """Warn of what the reader doubts, of wild cells, and of too little to validate on."""
    yield from data.warnings
    columns = {f"Column {name!r}": v for name, v in data.frame.select_dtypes("number").items()}
    if not data.classes:
        columns["The target"] = pd.Series(data.y)
    for name, column in columns.items():
        squares = (column - column.median()) ** 2
        wild = column.iloc[int(squares.argmax())]
        is_rare = column.nunique() > FEW_ROWS and (column == wild).mean() < 0.05
        if is_rare and squares[column == wild].sum() > WILD * squares.sum():
            yield (
                f"{name} holds {wild:g}, so far from its other values that they hardly count. If "
                "that stands for a missing value, empty the cell."
            )
    held = validation.targets[np.concatenate([fold.validation for fold in validation.folds])]
    if (rows := validation.guessing.rows) < FEW_ROWS:
        yield f"Only {rows} distinct rows validate, so the advice is rough. More would help."
    elif (groups := len(np.unique(validation.groups))) < FEW_GROUPS:
        yield f"Only {groups} group(s) or time(s) validate, so the standard errors are rough."
    if held.classes:
        rarest = np.bincount(held.class_index, minlength=len(held.classes)).min()
        if rarest < FEW_OF_A_CLASS:
            yield (
                f"The rarest class has only {rarest} of the {len(held):,} validation rows, so the "
                "advice is rough for it. More rows of that class would help."
            )


def known_columns(data: UserData, copies: Array, mse: float) -> Iterator[Any]:
    """Yield the text columns that look like groups, and whose new values could cost much.

    A model learns the mean target of each value, which a new value withholds. So the variance
    between those means is what its `mse` may rise by. It must be more than chance gives.
    """
    if "group" in data.aside:
        return
    distinct = np.unique(copies, return_index=True)[1]  # Validation never parts copies.
    Y = data.targets.values[distinct] - data.targets.values[distinct].mean(axis=0)
    for name, column in data.frame.iloc[distinct].select_dtypes(exclude="number").items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        sizes, n = np.bincount(codes), len(codes)
        if np.count_nonzero(sizes >= SEVERAL_ROWS) < MANY_VALUES:
            continue
        between = sum(np.sum(np.bincount(codes, y) ** 2 / sizes) for y in Y.T)
        freedom = len(sizes) - 1, n - len(sizes)
        by_chance = (np.sum(Y**2) - between) * freedom[0] / freedom[1]
        is_real = between > by_chance * fdtri(*freedom, 0.999)
        if is_real and (between - by_chance) / n > AT_STAKE * mse:
            yield name
