"""What the theory or the search has found, with errors in the units of `Source.targets`."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from rffcurves.advice.split import Score, Split


class Rival(NamedTuple):
    """Another method, at its own best α."""

    alpha: float
    score: Score


@dataclass(frozen=True, kw_only=True)
class Findings:
    split: Split
    """The first or only way in which rows were held out."""
    validated_rows: int
    n_components: int
    alpha: float | None
    gamma: float
    within_tolerance: bool
    predicted_mse: float
    real: Score
    baseline: Score
    exact: Rival
    exact_rows: int
    nystroem: Rival | None
    plane: pd.DataFrame
    warnings: list[str]
    avoid: tuple[int, int | None] | None = None
    check: str = ""
    """Python that measures the advised model on the same validation rows."""

    @property
    def exact_is_better(self) -> bool:
        """Whether exact kernel ridge errs no more, and is about as cheap or cheaper to fit.

        On n rows it takes n³/3 operations, and N features take nN² + N³/3. These meet near N = n/2.
        """
        errs_no_more = self.exact.score.mse <= max(self.real.mse, self.predicted_mse)
        return errs_no_more and self.exact_rows <= 2 * self.n_components
