"""Kernel matrices, their rank, and the test of whether they can be inverted."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigvalsh

from rffcurves.core.costs.prediction import MOST_EXACT_ROWS
from rffcurves.core.errors import InputError
from rffcurves.core.maps import FeatureMap
from rffcurves.core.maps.fourier import split_diagonal
from rffcurves.core.maps.own_kernel import not_semidefinite
from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.model import Model
from rffcurves.numerics.linalg import eigendecompose
from rffcurves.numerics.samples import Array, Samples
from rffcurves.numerics.threads import safe_threads

SINGULAR = 1e-13
"""A matrix counts as singular if it has an eigenvalue under this share of its trace."""
INDEFINITE = 1e-4
"""An eigenvalue further under 0 than this share of the trace is not put down to rounding."""
GAP = 1e3
"""A null space is clear if the other eigenvalues are this many times the rounding errors."""


def kernel_between(features: FeatureMap, A: Array, B: Array) -> Array:
    """Return the kernel between the rows of `A` and those of `B`, of shape (len(A), len(B))."""
    with safe_threads(min(len(A), len(B))):
        return features.between(A, B)


def own_kernels(features: FeatureMap, X: Array) -> tuple[Array, Array]:
    """Return k(x, x) for each row, as the theory's two parts. With one kernel the second is 0."""
    if features.parts == 2:
        return split_diagonal(X, features.gamma)
    return features.prepare(X).diagonal, np.zeros(len(X))


def rounding_level(values: Array) -> float:
    """Return the size of the rounding errors in a kernel's rising eigenvalues.

    Negative eigenvalues show it, if it is more than float64's. Large ones are refused.
    """
    trace = float(np.abs(values).sum())
    if values[0] < -INDEFINITE * trace:
        raise not_semidefinite(f"its eigenvalues run from {values[0]:.3g} to {values[-1]:.3g}")
    return max(SINGULAR / 10 * trace, -1.5 * float(values[0]))


def least_shift(values: Array) -> float:
    """Return how far over 0 the eigenvalues of K + tI must be, for rounding not to decide a fit."""
    return max(SINGULAR * float(np.abs(values).sum()), -4 * float(values[0]))


def as_linear(samples: Samples, model: Model, grid: Grid | None = None) -> tuple[Samples, Model]:
    """Restate a kernel function as `linear` features of other rows. Other models stay as they are.

    If FFᵀ is the kernel of the training and test rows together, then the features Fw, for a
    standard normal w, are normal with that covariance. F leaves out the eigenvalues that are lost
    in rounding, so a `grid` whose fits would depend on those is refused.
    """
    if not callable(model.kernel):
        return samples, model
    n, test = len(samples.X), samples.test
    assert test is None or test.noise is None, "Only the workflow adds noise, and it has names."
    rows = np.vstack([samples.X, test.X]) if test else samples.X
    require_exact_size(len(rows))
    K = kernel_between(model.map, rows, rows)
    first = _first_alike(K)
    values, vectors = eigendecompose(K)
    noise = rounding_level(values)
    kept = max(int(np.sum(values > noise)), 1)
    if grid and kept < len(np.unique(first)) and values[-kept] < GAP * noise:
        distinct = rows[np.unique(first[:n])]
        _require_above_rounding(kernel_between(model.map, distinct, distinct), n, grid)
    # Rows that are alike get the very same features, or a tiny penalty would fit their rounding.
    F = vectors[first, -kept:] * np.sqrt(values[-kept:])
    restated = replace(samples, X=F[:n], test=replace(test, X=F[n:]) if test else None)
    return restated, Model(0.5, features="linear")


def _first_alike(K: Array) -> Array:
    """Return, for each row, the first row that the kernel cannot tell from it."""
    own = K.diagonal() * (1 - 4 * np.finfo(float).eps) / 2
    return np.array([np.argmax(row >= own + mine) for row, mine in zip(K, own, strict=True)])


def _require_above_rounding(K: Array, n: int, grid: Grid) -> None:
    """Refuse the grid if the theory's shift t, at some point of it, is under the `least_shift`.

    That t solves Σ e/(e + t) + nλ/t = N, whose left side falls as t rises.
    """
    values, penalty = eigvalsh(K), min(grid.penalty)
    t, e = least_shift(values), np.maximum(values, 0)
    if e[0] < t and np.sum(e / (e + t)) + n * penalty / t < max(grid.n_frequencies):
        raise singular_error(penalty)


def require_exact_size(rows: int) -> None:
    if rows > MOST_EXACT_ROWS:
        raise InputError(
            f"The exact method takes at most {MOST_EXACT_ROWS:,} training rows, which is LAPACK's "
            f'limit, but there are {rows:,}. Use method="iterative", or fewer rows.'
        )


class SingularError(InputError):
    """A penalty is too small for the exact method."""


def singular_error(penalty: float) -> InputError:
    return SingularError(
        f"penalty={penalty:g} is too small for these rows: their kernel matrix is numerically "
        "singular, so there is no reliable value. Use a larger penalty or a larger gamma, and "
        "compute a kernel function in float64."
    )
