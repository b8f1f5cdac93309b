"""The classical prediction, which replaces the features' Gram matrix by its expectation.

With c = N/n that is cK for cos/sin features and cK/2 for phase features, so each grid point is
kernel ridge regression with its own shift t, and one eigendecomposition of K serves them all.
"""

import numpy as np
from scipy.linalg import eigh

from rffcurves.core.model import Model
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.numerics.kernels import SINGULAR, kernel_matrix, singular_error
from rffcurves.numerics.samples import (
    Array,
    Columns,
    HeldOut,
    Progress,
    chunks,
    join,
    silent,
    stack,
)


def kernel_limit(
    X: Array,
    y: Array,
    test: HeldOut | None,
    n_frequencies: Array,
    penalty: Array,
    model: Model,
    progress: Progress = silent,
) -> Columns:
    """Return columns of shape (test sets, points) for the points (n_frequencies[i], penalty[i])."""
    train = merge_repeats(X, y)
    K = train.weigh(kernel_matrix(train.X, train.X, model.kernel, model.gamma), square=True)
    eigenvalues, U = eigh(K.T, driver="evd", overwrite_a=True, check_finite=False)
    shift = np.full(len(penalty), np.inf)
    np.divide(2 * len(X) * penalty, model.width * n_frequencies, shift, where=n_frequencies > 0)
    if eigenvalues[0] + shift.min() < SINGULAR * len(X):
        raise singular_error(penalty[shift.argmin()])
    target = U.T @ train.y

    def errors(cross: Array | None, t: Array) -> Columns:
        dual = target / (eigenvalues + t[:, None])
        residual = np.tile(target, (len(t), 1))
        np.multiply(t[:, None], dual, out=residual, where=np.isfinite(t)[:, None])
        columns = {"train_mse": train.train_mse(np.mean(residual**2, axis=1))}
        if test is not None and cross is not None:
            columns |= test.errors(dual @ cross.T)
        return columns

    results = []
    for rows in test.rows() if test else [None]:
        cross = None
        if rows is not None:
            cross = kernel_matrix(rows, train.X, model.kernel, model.gamma)
            cross = train.weigh(cross, square=False) @ U
        parts = []
        for part in chunks(len(shift), 2**19 // max(len(U), len(test.y) if test else 0)):
            parts.append(errors(cross, shift[part]))
            progress(len(shift[part]) / len(shift) / (len(test.scales) if test else 1))
        results.append(join(parts))
    return stack(results)
