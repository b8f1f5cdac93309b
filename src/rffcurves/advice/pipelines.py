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

from rffcurves.advice.findings import AdviceFields, ModelName
from rffcurves.tables.coding import preprocessor
from rffcurves.tables.matching import MatchColumns

LINE = 88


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


def model_steps(advice: AdviceFields, model: ModelName) -> list[Any]:
    """Return what follows the preparation of the columns."""
    classifies = advice.task == "classification"
    ridge = RidgeClassifier if classifies else Ridge
    if model == "linear":
        return [ridge(alpha=advice.linear_alpha)]
    if model == "boosting":
        return [boosted_trees(advice.task, advice.boosting_iterations)]
    if model == "guessing" or advice.alpha is None:
        return [DummyClassifier() if classifies else DummyRegressor()]
    size, shared = advice.n_components, {"gamma": advice.gamma, "random_state": 0}
    if model == "nystroem":
        landmarks = Nystroem(n_components=min(size, advice.rows), **shared)
        return [landmarks, ridge(alpha=advice.nystroem_alpha)]
    last = ridge(alpha=advice.alpha)
    if advice.method == "theory" and not classifies:
        # Only stored advice has this method. Its model centres the target, and has no intercept.
        last.set_params(fit_intercept=False)
        last = TransformedTargetRegressor(last, transformer=StandardScaler(with_std=False))
    return [RBFSampler(n_components=size, **shared), last]


def boosted_trees(task: str, iterations: int | None) -> Any:
    classifies = task == "classification"
    trees = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
    return trees(max_iter=iterations, early_stopping=False, random_state=0)


class Script(NamedTuple):
    """The parts of the lines to paste that concern the data."""

    loading: list[str]
    """The lines that set `inputs` to the features and `targets` to `UserData.y`."""
    new_rows: str
    """An expression for the user's own rows, which stand in for new ones."""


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
