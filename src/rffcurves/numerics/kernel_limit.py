"""The classical prediction, which replaces the features' Gram matrix by its expectation.

With c = N/n that is cK, or cK/2 for phase features. So each grid point is kernel ridge regression
with its own shift t, and one eigendecomposition of K serves them all.
"""

from collections.abc import Callable

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.schema.model import Model
from rffcurves.core.targets import Targets
from rffcurves.numerics.budget import Progress, silent
from rffcurves.numerics.distinct import Distinct, merge_repeats
from rffcurves.numerics.eigenbasis import Eigenbasis
from rffcurves.numerics.kernel_ridge import BATCH, KernelRidge
from rffcurves.numerics.samples import Array, Columns, Samples, join, take


def kernel_limit(
    samples: Samples,
    n_frequencies: Array,
    penalty: Array,
    model: Model,
    progress: Progress = silent,
) -> Columns:
    """Return the columns at the points (n_frequencies[i], penalty[i]).

    Each broadcasts to copies of the targets × test sets × points.
    """
    basis, test = Eigenbasis(merge_repeats(samples.X, samples.Y), model.map), samples.test
    train = basis.train
    ridge = KernelRidge(basis.values, basis.vectors, np.moveaxis(train.Y, 0, -1))
    shifts, shift_of = distinct_shifts(len(samples.X), n_frequencies, penalty, model)
    columns = train_columns(ridge, shifts, train, samples.targets, lambda vectors: vectors)
    progress(0.5 if test else 1.0)
    if test:
        sets = []
        for rows in test.rows():
            sets.append(scores(ridge, shifts, basis.cross(rows)[0], test.targets))
            progress(0.5 / len(test.scales))
        columns |= {name: np.hstack([found[name] for found in sets]) for name in sets[0]}
    basis.require_invertible(shifts[0], penalty[shift_of.argmin()])
    return take(columns, shift_of)


def distinct_shifts(
    n: int, n_frequencies: Array, penalty: Array, model: Model
) -> tuple[Array, Array]:
    """Return the shifts in rising order, and the position of each point's. N = 0 gives infinity."""
    shift = np.full(len(penalty), np.inf)
    np.divide(n * penalty, model.map_class.scale * n_frequencies, shift, where=n_frequencies > 0)
    return np.unique(shift, return_inverse=True)


def train_columns(
    ridge: KernelRidge,
    shifts: Array,
    train: Distinct,
    targets: tuple[Targets, ...],
    lift: Callable[[Array], Array],
) -> Columns:
    """Return the columns that need no test set, as copies × 1 × shifts.

    `lift` turns the columns of a matrix from the coordinates of `ridge` into training rows.
    """
    parts, n = [], len(train.Y)
    for batch in chunks(len(shifts), BATCH // ridge.targets.size):
        duals, t = ridge.duals(shifts[batch]), shifts[batch, None, None, None]
        residual = np.broadcast_to(ridge.targets, duals.shape).copy()
        np.multiply(t, duals, out=residual, where=np.isfinite(t))
        squared_norm = np.sum(duals**2 @ ridge.values, axis=2)
        parts.append(
            {
                "train_mse": train.train_mse(np.sum(residual**2, axis=(2, 3)).T[:, None] / n),
                "coef_norm": np.sqrt(np.maximum(squared_norm, 0)).T[:, None],
            }
        )
    if not targets[0].classes:
        return join(parts)

    def fitted(duals: Array) -> Array:
        return np.asarray(lift(ridge.vectors @ (ridge.values[:, None] * duals))[train.group])

    rates = [
        [copy.error_rate(own) for copy, own in zip(targets, _by_copy(outputs), strict=True)]
        for outputs in ridge.outputs(fitted, shifts)
    ]
    return join(parts) | {"train_error_rate": np.hstack(rates)[:, None]}


def scores(ridge: KernelRidge, shifts: Array, cross: Array, targets: Targets) -> Columns:
    """Return the columns of one test set, as copies × 1 × shifts."""
    parts = []
    for batch in ridge.outputs(lambda duals: cross @ (ridge.vectors @ duals), shifts):
        outputs = _by_copy(batch)[:, None]
        columns = {"test_mse": targets.mse(outputs)}
        if targets.classes:
            columns["test_error_rate"] = targets.error_rate(outputs)
        parts.append(columns)
    return join(parts)


def _by_copy(outputs: Array) -> Array:
    """Turn shifts × copies × outputs × rows into copies × shifts × rows × outputs."""
    return outputs.transpose(1, 0, 3, 2)
