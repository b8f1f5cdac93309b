"""Reasons to doubt a result, found before it is computed. docs/validity.md has the evidence."""

from collections.abc import Collection

import numpy as np

from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.model import Model
from rffcurves.core.schema.quantities import THEORY
from rffcurves.numerics.samples import Array, Samples
from rffcurves.numerics.validity import TOO_WIDE, measure_gap

FAINT = 0.01
"""The kernel is too narrow if a typical row's kernel with all others adds up to less than this."""


def cautions(samples: Samples, model: Model, sources: Collection[str], grid: Grid) -> list[str]:
    """Return a warning for each doubt, with its cause and its cure."""
    if callable(model.kernel):
        return []  # Its features are normal, which is the case in which the theory is at its best.
    model = samples.resolve(model)
    found = _narrow_kernel(samples.X, model) if model.map.parts == 2 else []
    return found + _outside_the_theory(samples, model, grid) if THEORY in sources else found


def _narrow_kernel(X: Array, model: Model) -> list[str]:
    """Warn if the rows hardly reach each other. About 32 rows are held against 2,000 at most."""
    others = X[:: len(X) // 2000 + 1]
    K = model.map.between(others[:: len(others) // 32 + 1], others)
    itself = K > 1 - 1e-9
    reach = float(np.median(np.sum(K, axis=1, where=~itself))) * len(X) / len(others)
    if reach >= FAINT or itself.all():
        return []
    return [
        f"The kernel is nearly the identity at gamma={model.bandwidth:g}: a typical row's kernel "
        f"with all the others adds up to {reach:.1g}, so a fit learns nothing about new rows. "
        'Use a smaller gamma, such as gamma="scale", or scale the rows down.'
    ]


def _outside_the_theory(samples: Samples, model: Model, grid: Grid) -> list[str]:
    gap = measure_gap(samples, model, grid)
    if gap is None or gap.size <= TOO_WIDE:
        return []
    said = [
        "The theory assumes rows that vary in many directions, and may be far off here: on "
        f"{gap.rows} of these rows, its test MSE missed real fits by a median of {gap.size:.0%}. "
        "Check it against a simulation."
    ]
    if _is_off_centre(samples.X):
        said.append("The rows are not centred, and subtracting their mean may help.")
    if not samples.targets[0].classes and _is_off_centre(samples.targets[0].values):
        said.append("The target is not centred, and subtracting its mean may help.")
    return [" ".join(said)]


def _is_off_centre(values: Array) -> bool:
    """Whether the mean row lies further from 0 than the rows lie from it."""
    sample = values[:: len(values) // 2000 + 1]
    return bool(np.sum(sample.mean(axis=0) ** 2) > sample.var(axis=0).sum())
