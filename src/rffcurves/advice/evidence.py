"""What the theory or the search has found, with errors in the units of `UserData.targets`."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from rffcurves.selection.losses import Losses


class Tuned(NamedTuple):
    """A model at the best value of its one setting, which is α unless said."""

    setting: float
    losses: Losses


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Fields that `Advice` has too mean the same as there."""

    method: str
    n_components: int
    alpha: float
    gamma: float
    tolerance: float
    within_tolerance: bool
    predicted_mse: float
    real: Losses
    """The errors of real fits at those settings."""
    plane: pd.DataFrame
    warnings: list[str]
    avoid: tuple[int, int | None] | None = None
    exact: Tuned | None = None
    """Exact kernel ridge regression on all the training rows, if that was computed."""
    is_doubtful: bool = False
    """Whether the search may find much better settings."""
    is_far_off: bool = False
    """Whether real fits have refuted the prediction, so that none of this may be used."""
