"""Reasons to doubt a result, read from the data before anything is computed.

docs/theory.md has the measurements behind each threshold.
"""

from collections.abc import Collection

import numpy as np

from rffcurves.core.grid import Grid
from rffcurves.core.model import Model
from rffcurves.core.quantities import THEORY
from rffcurves.numerics.kernels import kernel_matrix
from rffcurves.numerics.samples import Array, Samples

FEW_COLUMNS = 30
"""The theory gets a warning if fewer columns than this vary."""
ROW_OFFSET = 1.0
"""The rows count as off centre if the squared norm of their mean is over this many times their mean
squared distance from it."""
TARGET_OFFSET = 4.0
"""The same for the targets."""
FAINT = 0.01
"""The kernel is too narrow if a typical row's kernel with all others adds up to less than this."""


def cautions(samples: Samples, model: Model, sources: Collection[str], grid: Grid) -> list[str]:
    """Return a warning for each doubt, with its cause and its cure."""
    if model.map_class.parts == 1:
        return []
    found = _narrow_kernel(samples.X, samples.resolve(model))
    return found + _outside_the_theory(samples) if THEORY in sources else found


def _narrow_kernel(X: Array, model: Model) -> list[str]:
    """Warn if the rows hardly reach each other. About 32 rows are held against 2,000 at most."""
    others = X[:: len(X) // 2000 + 1]
    K = kernel_matrix(others[:: len(others) // 32 + 1], others, model.kernel, model.bandwidth)
    itself = K > 1 - 1e-9
    reach = float(np.median(np.sum(K, axis=1, where=~itself))) * len(X) / len(others)
    if reach >= FAINT or itself.all():
        return []
    return [
        f"The kernel is nearly the identity at gamma={model.bandwidth:g}: a typical row's kernel "
        f"with all the others adds up to {reach:.1g}, so a fit learns nothing about new rows. "
        'Use a smaller gamma, such as gamma="scale", or scale the rows down.'
    ]


def _outside_the_theory(samples: Samples) -> list[str]:
    X, targets, found = samples.X, samples.targets[0], []
    if (offset := _offset(X)) > ROW_OFFSET:
        found.append(
            f"The rows are not centred: their mean lies {offset**0.5:.2g} times as far from 0 as "
            "they lie from it. The theory can then miss real fits by 10% or more. Subtract the "
            "mean training row from all rows, which leaves real fits as good as they were."
        )
    if not targets.classes and (offset := _offset(targets.values)) > TARGET_OFFSET:
        found.append(
            f"The target is not centred: its mean is {offset**0.5:.2g} times its standard "
            "deviation, and the model has no intercept. The theory can then miss real fits by "
            "20% or more, above all on few columns. Subtract the mean training target from all "
            "targets."
        )
    if (columns := np.count_nonzero(np.ptp(X, axis=0))) < FEW_COLUMNS:
        found.append(
            f"The theory assumes many columns, and these rows vary in only {columns}. At small "
            "penalties it can then miss real fits by 10% or more. Check it against a simulation."
        )
    return found


def _offset(values: Array) -> float:
    """Return ‖mean row‖² over the total variance, less the part that chance would give."""
    sample = values[:: len(values) // 2000 + 1]
    spread = float(sample.var(axis=0).sum())
    return float(np.sum(sample.mean(axis=0) ** 2)) / spread - 1 / len(sample) if spread else 0.0
