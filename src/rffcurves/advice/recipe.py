"""The advised model in scikit-learn, as a pipeline and as the lines that build the same one."""

from pprint import pformat
from typing import Any, NamedTuple

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rffcurves.advice.user_data import UserData
from rffcurves.data.coding import MOST_CATEGORIES, preprocessor

_MODULES = {
    "compose": ("ColumnTransformer", "TransformedTargetRegressor"),
    "dummy": ("DummyClassifier", "DummyRegressor"),
    "impute": ("SimpleImputer",),
    "kernel_approximation": ("RBFSampler",),
    "linear_model": ("Ridge", "RidgeClassifier"),
    "model_selection": ("train_test_split",),
    "pipeline": ("make_pipeline",),
    "preprocessing": ("OneHotEncoder", "StandardScaler"),
}

_PREPARING = f"""\
impute = SimpleImputer(strategy="median", keep_empty_features=True)
encode = OneHotEncoder(
    handle_unknown="infrequent_if_exist", max_categories={MOST_CATEGORIES}, sparse_output=False
)
prepare = ColumnTransformer(
    [("numbers", make_pipeline(impute, StandardScaler()), numbers), ("text", encode, text)]
)"""

_CENTRED_RIDGE = """\
TransformedTargetRegressor(
        Ridge(alpha={!r}, fit_intercept=False), transformer=StandardScaler(with_std=False)
    )"""

_CHECKING = """\
X_train, X_valid, y_train, y_valid = train_test_split(
    inputs, targets, test_size={rows}, random_state={seed}{stratify}
)
prediction = model.fit(X_train, y_train).predict(X_valid)"""
_MSE = "mse = ((prediction - y_valid) ** 2).mean()"
_TWO_NUMBERS = """\
halfway = (targets.min() + targets.max()) / 2
error_rate = ((prediction > halfway) != (y_valid > halfway)).mean()
print("MSE", mse, "misclassified", error_rate)"""
_CLASSES = """\
error_rate = (prediction != y_valid).mean()
print("misclassified", error_rate)"""


class Recipe(NamedTuple):
    """The advised model's settings. With no `alpha`, it guesses the mean or commonest class."""

    n_components: int
    alpha: float | None
    gamma: float
    task: str
    has_intercept: bool

    @classmethod
    def of(cls, size: int, alpha: float | None, gamma: float, task: str, method: str) -> "Recipe":
        """Decide on the intercept too.

        The theory describes a model with no intercept, so a regression that it advises has none and
        centres its target instead. Every other model has one.
        """
        return cls(size, alpha, gamma, task, method == "search" or task == "classification")


def preparation(columns: pd.DataFrame | None) -> Any:
    """Standardise the numbers. With `columns`, also fill in their gaps and code their text.

    The 0/1 columns are not standardised, which would put the rows of a rare category far from all
    the others.
    """
    if columns is None:
        return StandardScaler()
    coder = preprocessor(columns)
    numbers = make_pipeline(coder.transformers[0][1], StandardScaler())
    return coder.set_params(numbers=numbers, verbose_feature_names_out=True)


def pipeline(recipe: Recipe, columns: pd.DataFrame | None) -> Pipeline:
    """Return the model that `lines_to_paste` builds. `columns` is as for `preparation`."""
    size, alpha, gamma, task, has_intercept = recipe
    if alpha is None:
        guess = DummyClassifier() if task == "classification" else DummyRegressor()
        return make_pipeline(preparation(columns), guess)
    ridge = RidgeClassifier(alpha=alpha) if task == "classification" else Ridge(alpha=alpha)
    if not has_intercept:
        ridge = TransformedTargetRegressor(
            Ridge(alpha=alpha, fit_intercept=False), transformer=StandardScaler(with_std=False)
        )
    sampler = RBFSampler(gamma=gamma, n_components=size, random_state=0)
    return make_pipeline(preparation(columns), sampler, ridge)


def lines_to_paste(data: UserData, recipe: Recipe, check: str = "") -> str:
    """Return Python that loads the data, builds the pipeline, and trains it on all the rows."""
    lines, steps = list(data.lines), ["StandardScaler()"]
    if not data.is_plain:
        (_, _, numbers), (_, _, text) = preprocessor(data.frame).transformers
        lines += [_assignment("numbers", numbers), _assignment("text", text), _PREPARING]
        steps = ["prepare"]
    size, alpha, gamma, task, has_intercept = recipe
    if alpha is None:
        steps.append("DummyClassifier()" if task == "classification" else "DummyRegressor()")
    else:
        ridge = f"{'RidgeClassifier' if task == 'classification' else 'Ridge'}(alpha={alpha!r})"
        steps.append(f"RBFSampler(gamma={gamma!r}, n_components={size}, random_state=0)")
        steps.append(ridge if has_intercept else _CENTRED_RIDGE.format(alpha))
    lines += ["model = make_pipeline(", *(f"    {step}," for step in steps), ")"]
    lines += [*filter(None, [check]), "model.fit(inputs, targets)  # Train on all the rows."]
    body = "\n".join(lines)
    used = {module: [n for n in names if f"{n}(" in body] for module, names in _MODULES.items()}
    imports = [
        f"from sklearn.{at} import {', '.join(names)}" for at, names in used.items() if names
    ]
    return "\n".join([*data.imports, *imports, "", body])


def checking_lines(data: UserData, seed: int, is_stratified: bool) -> str:
    """Return Python that measures the model on the quarter of the rows that was held out."""
    stratify = ", stratify=targets" * is_stratified
    splitting = _CHECKING.format(rows=len(data.y) // 4, seed=seed, stratify=stratify)
    if data.classes:
        return f"{splitting}\n{_CLASSES}"
    scoring = _TWO_NUMBERS if data.targets.classes else 'print("MSE", mse)'
    return f"{splitting}\n{_MSE}\n{scoring}"


def _assignment(name: str, columns: list[Any]) -> str:
    """Return the Python for `name = columns`, wrapped over lines."""
    listed = pformat(columns, width=85 - len(name), compact=True)
    return f"{name} = " + listed.replace("\n", "\n" + " " * (len(name) + 3))
