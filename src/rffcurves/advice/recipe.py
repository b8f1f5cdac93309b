"""The models in scikit-learn. The lines to paste are written from the very same objects."""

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

from rffcurves.advice.user_data import Script
from rffcurves.core.findings import ModelName
from rffcurves.data.coding import preprocessor
from rffcurves.data.matching import MatchColumns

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
