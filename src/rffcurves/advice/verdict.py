"""Which model to recommend, from the errors of all of them on the same rows."""

from typing import Literal

from rffcurves.advice.holdout import Validation
from rffcurves.core.findings import ModelName
from rffcurves.core.targets import Array
from rffcurves.selection.losses import Losses, standard_error

CLEAR = 2
"""A gain is clear if it is this many standard errors of the difference, taken row by row."""


def verdict(
    losses: dict[ModelName, Losses], validation: Validation, tolerance: float
) -> tuple[ModelName, Literal["mse", "error_rate"]]:
    """Return the model to use, and the measure that decided.

    Random features stand unless another model is better, clearly and by more than `tolerance`.
    Classes go by the error rate, unless no model clearly lowers it: a rare class can be ranked long
    before it can be predicted.
    """

    def is_clear(better: Array, worse: Array) -> bool:
        gain = worse - better
        return bool(gain.mean() > CLEAR * standard_error(gain, validation.groups))

    wrong = {name: each.wrong for name, each in losses.items() if each.wrong is not None}
    by_rate = any(is_clear(rows, wrong["guessing"]) for rows in wrong.values())
    rows = wrong if by_rate else {name: each.squared for name, each in losses.items()}
    error = {name: float(values.mean()) for name, values in rows.items()}
    useful = [name for name in rows if validation.guessing.is_beaten_by(losses[name].mse)]
    ranked = sorted(useful, key=error.__getitem__)
    chosen: ModelName = ranked[0] if ranked else "guessing"
    if "random_features" in useful:
        allowed = validation.guessing._replace(error=error["guessing"]).allowed
        better = (
            name
            for name in ranked
            if is_clear(rows[name], rows["random_features"])
            and allowed(error[name], tolerance) < error["random_features"]
        )
        chosen = next(better, "random_features")
    return chosen, "error_rate" if by_rate else "mse"
