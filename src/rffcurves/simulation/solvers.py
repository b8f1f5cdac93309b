"""Solving (G + nλI)x = b for many penalties λ, where G is a Gram matrix or a corner of one.

A corner is the first rows and columns of G, which is the Gram matrix of the first features. Only
the lower triangle of G is read. Solutions have the shape (penalties, outputs, size).

A Gram matrix squares the condition number of the features, so a tiny penalty loses digits. A
penalty is called safe if its solution keeps 8 digits, or 6 where λ < 1e-5. `gram_paths` solves only
the safe penalties, and says which those are. `triangle_path` solves any, from a QR factorisation.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import svd

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.budget import Budget
from rffcurves.base.errors import InputError
from rffcurves.base.linalg import (
    Tridiagonal,
    add_gram,
    add_rows,
    cholesky_so_far,
    smallest_eigenvalues,
    solve_triangle,
)
from rffcurves.simulation.cost import BATCH_BYTES, TRIDIAGONAL_COST, svd_bytes
from rffcurves.simulation.features import combine

SVD_COST = 16
"""An SVD takes about as long as this many penalties, solved one at a time."""
FAINT = 1e-14
"""An α under this share of ‖R‖² lets a singular fit follow rounding errors, as on repeated rows."""
LARGEST_SVD = 23_000
"""LAPACK counts an SVD's workspace, about 4 × size², in 32 bits."""


class GramPath(NamedTuple):
    """The solutions for one corner of a Gram matrix."""

    safe: Array
    """For each penalty, whether it was solved."""
    solutions: Array
    """Safe penalties × outputs × size."""


def gram_paths(
    gram: Array, targets: Array, sizes: Sequence[int], penalties: Array, n: float
) -> Iterator[GramPath]:
    """Yield the solutions for the corner of each of the rising `sizes`.

    `targets` is b, of shape (size of `gram`, outputs). One Cholesky factorisation serves every size
    at one penalty, and one reduction to tridiagonal form serves every penalty at one size. This
    takes whichever is less work.
    """
    alphas, conditions = n * penalties, _largest_condition(penalties)
    group = BATCH_BYTES // (8 * len(penalties) * targets.shape[1] * sizes[-1])
    for part in chunks(len(sizes), group):
        some = sizes[part]
        if len(penalties) * some[-1] ** 3 <= TRIDIAGONAL_COST * sum(size**3 for size in some):
            yield from _cholesky_paths(gram, targets, np.array(some), alphas, conditions)
        else:
            for size in some:
                yield _tridiagonal_path(gram[:size, :size], targets[:size], alphas, conditions)


def is_always_safe(width: int, penalty: float, bound: float = 1.0) -> bool:
    """Whether the penalty is safe for any rows, if no feature exceeds `bound`."""
    return bool(penalty * _largest_condition(np.asarray(penalty)) > width * bound**2)


def _largest_condition(penalties: Array) -> Array:
    """Return the largest condition number of G + nλI that is safe, for each penalty."""
    return np.where(penalties >= 1e-5, 1e8, 1e9)


def _cholesky_paths(
    gram: Array, targets: Array, sizes: Array, alphas: Array, conditions: Array
) -> list[GramPath]:
    """Factorise G + αI once for each α = nλ. `conditions` holds their `_largest_condition`."""
    # The trace of a Gram matrix bounds its largest eigenvalue. So a penalty is safe if the least
    # eigenvalue of G + αI is over the trace divided by the largest safe condition number.
    outputs, traces = targets.shape[1], np.cumsum(gram.diagonal())[sizes - 1]
    safe = np.zeros((len(sizes), len(alphas)), dtype=bool)
    found = [np.empty((len(alphas), outputs, size)) for size in sizes]
    for at, alpha in enumerate(alphas):
        factor = _leading_factor(gram, sizes, alpha)
        reached = sizes[sizes <= len(factor)]
        if not len(reached):
            continue
        least = traces[: len(reached)] / conditions[at]
        passed = alpha > least
        if not passed.all():
            passed |= smallest_eigenvalues(factor, reached, lower=True) > least
        safe[: len(reached), at] = passed

        # The factor of a corner is a corner of the factor. So the forward solve is shared, and
        # the backward solve gives a corner's solution if its input is 0 past that corner.
        forward = solve_triangle(factor, targets[: len(factor)], lower=True).T
        cut = np.where(np.arange(len(factor)) < reached[:, None, None], forward, 0)
        stacked = cut.reshape(-1, len(factor)).T
        backward = solve_triangle(factor, stacked, lower=True, transpose=True, overwrite=True)
        for solutions, size, solved in zip(
            found, reached, backward.T.reshape(cut.shape), strict=False
        ):
            solutions[at] = solved[:, :size]
        del factor  # Free it before the next one is made.
    return [GramPath(row, values[row]) for row, values in zip(safe, found, strict=True)]


def _leading_factor(gram: Array, sizes: Array, alpha: float) -> Array:
    """Return the Cholesky factor of the largest corner of G + αI that is positive definite."""
    while len(sizes):
        factor, reached = cholesky_so_far(gram[: sizes[-1], : sizes[-1]], alpha)
        if reached == sizes[-1]:
            return factor
        del factor
        sizes = sizes[sizes <= reached]
    return np.empty((0, 0))


def _tridiagonal_path(gram: Array, targets: Array, alphas: Array, conditions: Array) -> GramPath:
    reduced, least = Tridiagonal(gram), np.trace(gram) / conditions
    safe = alphas > least
    if not safe.all():
        safe |= alphas + reduced.smallest_eigenvalue() > least
    return GramPath(safe, reduced.solve(targets, alphas[safe]))


def reserve_for_small_penalty(budget: Budget, needed: float) -> Budget:
    """Set memory aside for a QR or an SVD, and blame the penalty if there is too little."""
    return budget.reserve(needed, "A fit with so small a penalty", "A larger one needs less.")


def triangle_path(
    triangle: Array, targets: Array, alphas: Array, longest_side: int, budget: Budget
) -> Array:
    """Return the β that minimises ‖triangle · β − targets‖² + α‖β‖², for each of `alphas`.

    The result has the shape (alphas, outputs, size). α = 0 gives the minimum-norm fit. Singular
    values count as 0 under the cut-off that `numpy.linalg.lstsq` would use for the original matrix,
    whose larger dimension is `longest_side`. An SVD is made only if the fit comes near that
    cut-off, or if there are so many alphas that it is cheaper.
    """
    cutoff = longest_side * float(np.finfo(float).eps)
    if len(alphas) <= SVD_COST and not _needs_cutoff(triangle, alphas.min(), cutoff):
        return np.array([_full_rank_solve(triangle, targets, alpha) for alpha in alphas])
    reserve_for_small_penalty(budget, svd_bytes(len(triangle)))
    return _svd_path(triangle, targets, alphas, cutoff)


def _needs_cutoff(triangle: Array, alpha: float, cutoff: float) -> bool:
    """Whether the matrix is nearly singular, and α too small to keep a fit off its rounding."""
    squares = np.einsum("ij,ij", triangle, triangle)
    if alpha > FAINT * squares:
        return False
    size = np.array([len(triangle)])
    smallest = smallest_eigenvalues(np.asfortranarray(triangle), size, lower=False)[0]
    return not smallest > (10 * cutoff) ** 2 * squares


def _full_rank_solve(triangle: Array, targets: Array, alpha: float) -> Array:
    """Solve for one α without an SVD."""
    size, outputs = targets.shape
    if alpha:
        # The penalty is the same as `size` more rows, √α·I, whose targets are 0.
        both, extra = (np.zeros((size + outputs,) * 2, order="F") for _ in range(2))
        both[:size, :size], both[:size, size:] = triangle, targets
        extra[np.diag_indices(size)] = np.sqrt(alpha)
        both = add_rows(both, extra, triangular=True)
        triangle, targets = both[:size, :size], both[:size, size:]
    return solve_triangle(np.asfortranarray(triangle), targets, lower=False).T


def _svd_path(triangle: Array, targets: Array, alphas: Array, cutoff: float) -> Array:
    if len(triangle) > LARGEST_SVD:
        raise InputError(
            f"penalty is so small for these rows that the fit needs an SVD of size "
            f"{len(triangle):,}, and the limit is {LARGEST_SVD:,}. Use a larger penalty, or fewer "
            "frequencies."
        )
    U, s, Vt = svd(triangle, check_finite=False)
    rank = np.count_nonzero(s > s[0] * cutoff)
    U, s, Vt = U[:, :rank], s[:rank], Vt[:rank]
    return np.asarray((s / (s**2 + alphas[:, None, None]) * (targets.T @ U)) @ Vt)


class NormalEquations:
    """The sums ΣᵀΣ and ΣᵀY over blocks of rows, in memory that does not grow with the rows.

    With `centred`, Σ and Y have their means over all the rows so far taken off, which gives the fit
    an intercept. With `factored`, the triangle R of a QR factorisation of [Σ Y] is kept instead of
    the sums. That takes three times as long, and is accurate at any penalty.
    """

    def __init__(self, width: int, outputs: int, *, centred: bool = False, factored: bool = False):
        self.width, self.centred, self.factored = width, centred, factored
        self.rows, self.total_weight = 0, 0.0
        self._feature_means, self._target_means = np.zeros(width), np.zeros(outputs)
        self._matrix = np.zeros((width + factored * outputs,) * 2, order="F")
        self._products = np.zeros((width, outputs))

    def add(self, features: Array, targets: Array, weights: Array | None = None) -> None:
        """Add rows. float32 features are multiplied in float32, and summed in float64."""
        added = float(len(features) if weights is None else weights.sum())
        if not added:
            return
        # Loaded by joblib, these may be maps of a stored file, which must stay as it is. SciPy's
        # BLAS would write even into a read-only one, and so crash the process.
        self._matrix, self._products, self._feature_means, self._target_means = (
            np.require(sums, requirements=["ENSUREARRAY", "OWNDATA", "WRITEABLE"])
            for sums in (self._matrix, self._products, self._feature_means, self._target_means)
        )
        if self.centred:
            features = self._centre(features, self._feature_means, weights, added)
            targets = self._centre(targets, self._target_means, weights, added)
        # Weights may be beyond the range of float32, so it gets them as shares of the largest.
        unit = weights.max() if weights is not None and features.dtype == np.float32 else 1.0
        if weights is not None:
            roots = np.sqrt(weights / unit)[:, None]
            features, targets = features * roots.astype(features.dtype), targets * roots
        self.rows += len(features)
        self.total_weight += added

        if not self.width:
            return
        if self.factored:
            assert unit == 1, "A factorisation takes float64 features."
            rows = np.empty((len(features), len(self._matrix)), order="F")
            rows[:, : self.width], rows[:, self.width :] = features, targets
            self._matrix = add_rows(self._matrix, rows)
            return
        if unit == 1:
            self._matrix = add_gram(self._matrix, features)
        else:
            self._matrix += unit * add_gram(np.zeros_like(self._matrix), features)
        self._products += unit * combine(targets.T, features.T).T

    def solve(self, widths: Sequence[int], penalties: Array, budget: Budget) -> Iterator[GramPath]:
        """Yield β = (ΣᵀΣ/n + λI)⁻¹ΣᵀY/n on the first d features, for each d of the rising `widths`.

        n is the total weight of the rows. Unless `factored`, the penalties that are too small to be
        solved accurately are left out, and marked as not `safe`. `budget` is for an SVD, should one
        be needed.
        """
        n, every = self.total_weight, np.ones(len(penalties), dtype=bool)
        if not widths[0]:  # With no features, only the intercept is left to fit.
            yield GramPath(every, np.empty((len(penalties), len(self._target_means), 0)))
            widths = widths[1:]
        if self.factored:
            for d in widths:
                R, b = self._matrix[:d, :d], self._matrix[:d, self.width :]
                yield GramPath(every, triangle_path(R, b, n * penalties, max(self.rows, d), budget))
        elif widths:
            yield from gram_paths(self._matrix, self._products, widths, penalties, n)

    def intercepts(self, solutions: Array) -> Array:
        """Return the intercepts that go with solutions of shape (..., outputs, width)."""
        return np.asarray(
            self._target_means - solutions @ self._feature_means[: solutions.shape[-1]]
        )

    def _centre(self, block: Array, means: Array, weights: Array | None, added: float) -> Array:
        """Update the running `means`, and return the block shifted for adding to centred sums.

        The centred sums of two groups of rows together are those of each group about its own mean,
        plus a term in the gap between the two means. Centring the new block on a point a little
        short of its own mean adds exactly that term.
        """
        shares = np.full(len(block), 1 / added) if weights is None else weights / added
        own = shares.astype(block.dtype) @ block
        gap, earlier = own - means, self.total_weight / (self.total_weight + added)
        means += (1 - earlier) * gap
        return np.asarray(block - (own - np.sqrt(earlier) * gap).astype(block.dtype))
