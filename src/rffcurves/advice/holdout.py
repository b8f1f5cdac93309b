"""The models in scikit-learn, and the folds on which all of them are scored."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from textwrap import indent
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from rffcurves.advice.findings import ModelName
from rffcurves.advice.user_data import Script, UserData
from rffcurves.base.arrays import Array, Targets
from rffcurves.base.errors import InputError
from rffcurves.base.machine import require_memory
from rffcurves.datasets.copies import copy_groups, joined
from rffcurves.estimators.trials import Fold, Guessing, Losses, latest_rows, validation_folds
from rffcurves.tables.columns import preprocessor
from rffcurves.tables.matching import MatchColumns

# The models in scikit-learn. The lines to paste are written from the very same objects.


LINE = 88


class Recipe(NamedTuple):
    """The settings of each model, named as in `Advice`. With no `alpha`, random features guess."""

    n_components: int = 0
    alpha: float | None = None
    gamma: float = 1
    task: str = "regression"
    has_intercept: bool = True
    nystroem_alpha: float | None = None
    linear_alpha: float | None = None
    boosting_iterations: int | None = None

    @classmethod
    def of(cls, size: int, alpha: float | None, gamma: float, task: str, method: str) -> "Recipe":
        """Decide on the intercept too.

        The theory describes a model with no intercept, so a regression that it advises has none and
        centres its target instead. Every other model has one.
        """
        has_intercept = method == "search" or task == "classification"
        return cls(size, alpha, gamma, task, has_intercept)

    def steps(self, model: ModelName) -> list[Any]:
        """Return what follows the preparation of the columns."""
        classifies = self.task == "classification"
        ridge = RidgeClassifier if classifies else Ridge
        features = {"gamma": self.gamma, "n_components": self.n_components, "random_state": 0}
        if model == "linear":
            return [ridge(alpha=self.linear_alpha)]
        if model == "boosting":
            trees = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
            return [trees(max_iter=self.boosting_iterations, early_stopping=False, random_state=0)]
        if model == "guessing" or self.alpha is None:
            return [DummyClassifier() if classifies else DummyRegressor()]
        if model == "nystroem":
            return [Nystroem(**features), ridge(alpha=self.nystroem_alpha)]
        last = ridge(alpha=self.alpha, fit_intercept=self.has_intercept)
        if not self.has_intercept:
            last = TransformedTargetRegressor(last, transformer=StandardScaler(with_std=False))
        return [RBFSampler(**features), last]


def preparation(columns: pd.DataFrame | None, matching: dict[str, Any] | None = None) -> Any:
    """Standardise the numbers. With `columns`, also fill in their gaps and code their text.

    The 0/1 columns are not standardised, which would put the rows of a rare category far from all
    the others. With `matching`, a `MatchColumns` with those arguments comes first.
    """
    prepare = StandardScaler()
    if columns is not None:
        coder = preprocessor(columns)
        numbers = make_pipeline(coder.transformers[0][1], prepare)
        prepare = coder.set_params(numbers=numbers, verbose_feature_names_out=True)
    return prepare if matching is None else make_pipeline(MatchColumns(**matching), prepare)


def to_float64() -> Any:
    """Return a step without which `Ridge` solves float32 rows in float32, and fails at small α."""
    return FunctionTransformer(np.asarray, kw_args={"dtype": "float64"})


def lines_to_paste(script: Script, model: Pipeline) -> str:
    """Return Python that loads the data, trains `model` on all the rows, and predicts new rows."""
    imports, lines = {"sklearn.pipeline": {"make_pipeline"}}, list(script.loading)
    if script.new_rows.startswith("read_table"):
        imports["rffcurves"] = {"read_table"}

    def named(name: str, value: Any) -> str:
        lines.append(f"{name} = {source(value)}")
        return name

    def source(value: Any) -> str:
        """Return the Python that makes `value`, and add the imports and lines that it needs."""
        if isinstance(value, Pipeline):
            return _call("make_pipeline(", [source(step) for step in value], ")")
        if isinstance(value, list):
            return _call("[", [repr(item) for item in value], "]")
        if not isinstance(value, BaseEstimator):
            return "np.asarray" if value is np.asarray else repr(value)
        kind = type(value)
        home = "rffcurves" if kind is MatchColumns else ".".join(kind.__module__.split(".")[:2])
        imports.setdefault(home, set()).add(kind.__name__)
        if isinstance(value, ColumnTransformer):
            parts = [
                f"({name!r}, {named(f'for_{name}', step)}, {named(name, columns)})"
                for name, step, columns in value.transformers
            ]
            lines.append(f"prepare = ColumnTransformer([{', '.join(parts)}])")
            return "prepare"
        changed = [
            f"{name}={source(getattr(value, name))}"
            for name, parameter in signature(kind).parameters.items()
            if name == "alpha" or repr(getattr(value, name)) != repr(parameter.default)
        ]
        return _call(f"{kind.__name__}(", changed, ")")

    named("model", model)
    lines += [
        "model.fit(inputs, targets)",
        "# Put the rows to predict in place of these.",
        f"new_rows = {script.new_rows}",
        "predictions = model.predict(new_rows)",
    ]
    aliases = {"np.": "import numpy as np", "pd.": "import pandas as pd"}
    top = [line for alias, line in aliases.items() if alias in "".join(script.loading)]
    top += [f"from {at} import {', '.join(sorted(imports[at]))}" for at in sorted(imports)]
    return "\n".join([*top, "", *lines])


def _call(opening: str, parts: list[str], closing: str) -> str:
    """Join the parts on one line if they fit. Otherwise fill lines with as many as fit."""
    flat = opening + ", ".join(parts) + closing
    if len(flat) < LINE - 12 and "\n" not in flat:
        return flat
    lines = [f"{parts[0]},"]
    for part in parts[1:]:
        fits = "(" not in lines[-1] + part and len(lines[-1] + part) < LINE - 6
        lines += [f"{lines.pop()} {part}," if fits else f"{part},"]
    return "\n".join([opening, indent("\n".join(lines), "    "), closing])


# The folds on which every model is scored, with the rows prepared as the pipeline does it.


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
