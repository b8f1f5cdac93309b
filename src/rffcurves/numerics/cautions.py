"""What we say of doubtful rows, before a result is computed. docs/validity.md has the evidence."""

import numpy as np

from rffcurves.core.schema.model import Model
from rffcurves.numerics.samples import Array, Samples
from rffcurves.numerics.validity import Check

FAINT = 0.01
"""The kernel is too narrow if a typical row's kernel with all others adds up to less than this."""


def cautions(samples: Samples, model: Model) -> list[str]:
    """Warn if the rows hardly reach each other. About 32 rows are held against 2,000 at most."""
    if callable(model.kernel) or model.map_class.parts != 2:
        return []
    X, model = samples.X, samples.resolve(model)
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


def far_off(check: Check, samples: Samples) -> str:
    """Say how far off the theory is, where, and what may be the cause."""
    gaps, worst = check.gaps, check.gaps.worst
    size, penalty = divmod(worst, len(check.penalties))
    ratio = gaps.predicted[worst] / gaps.real[worst]
    how = f"{abs(ratio - 1):.0%} {'over' if ratio > 1 else 'under'}"
    said = [
        f"The theory is far off for these rows and features. On a copy of the problem with "
        f"{check.rows} rows, its test MSE is {how if ratio < 3 else f'{ratio:,.0f} times'} that of "
        f"real fits at the point that stands for n_frequencies={check.sizes[size]:g} and "
        f"penalty={check.penalties[penalty]:g}, and the median gap is {np.median(gaps.sizes):.0%}."
    ]
    if _is_off_centre(samples.X):
        said.append("The rows are not centred, and subtracting their mean may help.")
    if not samples.targets[0].classes and _is_off_centre(samples.targets[0].values):
        said.append("The target is not centred, and subtracting its mean may help.")
    return " ".join(said)


def _is_off_centre(values: Array) -> bool:
    """Whether the mean row lies further from 0 than the rows lie from it."""
    sample = values[:: len(values) // 2000 + 1]
    return bool(np.sum(sample.mean(axis=0) ** 2) > sample.var(axis=0).sum())
