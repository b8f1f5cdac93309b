"""Ridge solves from the triangle R of a QR factorisation, where a Gram matrix would lose digits."""

import numpy as np
from scipy.linalg import svd

from rffcurves.core.costs.simulation import svd_bytes
from rffcurves.core.errors import InputError
from rffcurves.numerics.budget import Budget
from rffcurves.numerics.linalg import add_rows, smallest_eigenvalues, solve_triangle
from rffcurves.numerics.samples import Array

SVD_COST = 16
"""An SVD takes about as long as this many penalties, solved one at a time."""
FAINT = 1e-14
"""An α under this share of ‖R‖² lets a singular fit follow rounding errors, as on repeated rows."""
LARGEST_SVD = 23_000
"""LAPACK counts an SVD's workspace, about 4 × size², in 32 bits."""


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
