"""What `advise` found, as plain data and in words. The words are ASCII, for any console."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import floor, inf, log10
from textwrap import fill
from typing import TYPE_CHECKING, Literal

from rffcurves.tables.options import flag

if TYPE_CHECKING:
    import pandas as pd

ModelName = Literal["guessing", "linear", "random_features", "nystroem", "boosting"]
NAMES: dict[ModelName, str] = {
    "guessing": "guessing",
    "linear": "a linear model",
    "random_features": "random features",
    "nystroem": "Nystroem",
    "boosting": "gradient boosting",
}
AS_WELL = 0.05
"""The tolerance within which a linear model does as well as random features."""


@dataclass(frozen=True)
class Errors:
    """A model's validation errors, each with its standard error. Only classes have a rate."""

    mse: float
    error_rate: float | None
    mse_se: float | None = None
    error_rate_se: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class AdviceFields:
    """The fields of `Advice`, which docs/advise.md describes. Its text and diagram show them."""

    n_components: int
    alpha: float | None
    gamma: float
    gamma_picked: bool
    tolerance: float
    within_tolerance: bool
    predicted_mse: float
    simulated_mse: float
    kernel_mse: float
    kernel_alpha: float
    baseline_mse: float
    simulated_error_rate: float | None
    baseline_error_rate: float | None
    avoid: tuple[int, int | None] | None
    avoid_alpha: float
    rows: int
    training_rows: int
    distinct_training_rows: int
    n_features_in: int
    code: str = field(repr=False)
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    plane: "pd.DataFrame" = field(repr=False)
    # Pickles of earlier releases lack some of the fields below, and so get these defaults.
    method: str = "theory"
    task: str = "regression"
    validated_rows: int | None = None
    nystroem_mse: float | None = None
    nystroem_error_rate: float | None = None
    nystroem_alpha: float | None = None
    kernel_error_rate: float | None = None
    kernel_rows: int | None = None
    exact_is_better: bool = False
    linear_alpha: float | None = None
    boosting_iterations: int | None = None
    validation: str = ""
    known_columns: tuple[str | int, ...] = ()
    compared_by: Literal["mse", "error_rate"] = "mse"
    comparison: dict[ModelName, Errors]
    recommended: ModelName
    recommended_code: str = field(repr=False)


def describe(advice: AdviceFields) -> str:
    remarks = [*filter(None, [advice.validation])]
    remarks += [f"Note: {note}" for note in advice.notes]
    blocks = [
        _paragraphs(about_known_values(advice)),
        "\n".join(_table(advice)),
        _paragraphs([_recommendation(advice), *(f"Warning: {each}" for each in advice.warnings)]),
        _paragraphs(remarks),
        f"# The lines to paste\n{advice.recommended_code}",
    ]
    return "\n\n".join(block for block in blocks if block)


def about_known_values(advice: AdviceFields) -> list[str]:
    return [
        f"These errors are for known values of {name!r}. For new ones they may be far higher: to "
        f"measure that, pass {flag('group', name)}."
        for name in advice.known_columns
    ]


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n".join(
        fill(text, 88, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
        for text in texts
    )


def _recommendation(advice: AdviceFields) -> str:
    model = advice.recommended
    size, alpha, gamma = advice.n_components, advice.alpha, advice.gamma
    settings = f"n_components={size}, alpha={alpha!r} and gamma={gamma!r}"
    if model == "guessing":
        guess = "the commonest class" if advice.task == "classification" else "the mean"
        return f"Guess {guess}: no model clearly does better on these data."
    if not advice.n_components:
        return f"Use {NAMES[model]}: random features are of no clear use on these data."
    errors = {name: getattr(each, advice.compared_by) for name, each in advice.comparison.items()}
    ours = errors["random_features"]
    if model == "random_features":
        gap = errors.get("linear", inf) - ours
        slack = AS_WELL * min(ours, errors["guessing"] - ours)
        linear = "does about as well" if gap > -ours / 10 else "may be better"
        aside = f", though a linear model {linear}" if gap <= slack else ""
        return f"Use random features with {settings}{aside}."
    measure = "MSE" if advice.compared_by == "mse" else "error rate"
    gain = min(max(1 - errors[model] / ours, 0.01), 0.99)
    return (
        f"Use {NAMES[model]}: its {measure} is {gain:.0%} under that of random features, which did "
        f"best with {settings}."
    )


def _table(advice: AdviceFields) -> Iterator[str]:
    has_rates = advice.baseline_error_rate is not None
    yield f"{'Validation error':20}{'MSE':>24}" + (f"{'misclassified':>18}" if has_rates else "")
    for name, errors in advice.comparison.items():
        rate = "" if errors.error_rate is None else f"{errors.error_rate:.1%}"
        rate += "" if errors.error_rate_se is None else f" +- {errors.error_rate_se:.1%}"
        yield f"  {NAMES[name]:18}{_rounded(errors.mse, errors.mse_se):>24}{rate:>18}".rstrip()


def _rounded(value: float, error: float | None) -> str:
    """Show a value and its standard error, both to two digits of that error."""
    if not error or not 1e-4 <= value < 1e8:
        return f"{value:.3g}" + ("" if error is None else f" +- {error:.2g}")
    places = min(1 - floor(log10(error)), 4 - floor(log10(value)))
    return " +- ".join(f"{round(each, places):,.{max(places, 0)}f}" for each in (value, error))
