"""What the theory or the search has found, with errors in the units of `UserData.targets`."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from rffcurves.advice.holdout import Holdout, Score


class Rival(NamedTuple):
    """Another method, at its own best α."""

    alpha: float
    score: Score


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Fields that `Advice` has too mean the same as there."""

    holdout: Holdout
    """The training and validation rows. If the search used several folds, this is the first."""
    validated_rows: int
    n_components: int
    alpha: float | None
    gamma: float
    within_tolerance: bool
    predicted_mse: float
    real: Score
    """The errors of real fits of the advice."""
    baseline: Score
    """The errors of guessing the mean."""
    exact: Rival
    """Exact kernel ridge regression, trained on `exact_rows` rows."""
    exact_rows: int
    nystroem: Rival | None
    plane: pd.DataFrame
    warnings: list[str]
    avoid: tuple[int, int | None] | None = None
    check: str = ""
    """Python that measures the advised model on the same validation rows."""

    @property
    def exact_is_better(self) -> bool:
        """Whether exact kernel ridge is at least as accurate, and about as cheap or cheaper to fit.

        On n rows it takes n³/3 operations, and N features take nN² + N³/3. These meet near N = n/2.
        """
        errs_no_more = self.exact.score.mse <= max(self.real.mse, self.predicted_mse)
        return errs_no_more and self.exact_rows <= 2 * self.n_components
