"""The standard error behind every error bar, in the workflow's tables and in `plot_curves`."""

import numpy as np
from numpy.typing import ArrayLike

from rffcurves.core.targets import Array


def pooled_sem(values: Array, draws: ArrayLike) -> Array:
    """Return the standard error of the mean over runs, which are the first axis of `values`.

    `draws` numbers the data draw of each run. The theory is computed on the same draws, so the
    spread between them moves both alike, and only that between runs of one draw is counted. If each
    draw has just one run, the spread between draws has to stand in for it. A single run gives NaN.
    """
    runs, draws = len(values), np.asarray(draws)
    if runs == 1:
        return np.full(values.shape[1:], np.nan)
    groups = [values[draws == draw] for draw in np.unique(draws)]
    groups = groups if len(groups) < runs else [values]
    squares = sum(len(group) * group.var(axis=0) for group in groups)
    return np.asarray(np.sqrt(squares / (runs - len(groups)) / runs))
