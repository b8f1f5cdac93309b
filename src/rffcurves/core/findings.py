"""What `advise` found, as plain data, which its text and its diagram both show."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

ModelName = Literal["guessing", "linear", "random_features", "nystroem", "boosting"]


@dataclass(frozen=True)
class Errors:
    """A model's validation errors, each with its standard error. Only classes have a rate."""

    mse: float
    error_rate: float | None
    mse_se: float | None = None
    error_rate_se: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """The fields of `Advice`, which docs/advise.md describes."""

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
