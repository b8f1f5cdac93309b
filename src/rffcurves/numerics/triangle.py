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
    if len(alphas) <= SVD_COST:
        solutions = []
        for alpha in alphas:
            if (solution := _full_rank_solve(triangle, targets, alpha, cutoff)) is None:
                break
            solutions.append(solution)
        else:
            return np.array(solutions)
    reserve_for_small_penalty(budget, svd_bytes(len(triangle)))
    return _svd_path(triangle, targets, alphas, cutoff)


def _full_rank_solve(triangle: Array, targets: Array, alpha: float, cutoff: float) -> Array | None:
    """Solve for one α without an SVD, or return None if the matrix is nearly singular."""
    size, outputs = targets.shape
    if alpha:
        # The penalty is the same as `size` more rows, √α·I, whose targets are 0.
        both, extra = (np.zeros((size + outputs,) * 2, order="F") for _ in range(2))
        both[:size, :size], both[:size, size:] = triangle, targets
        extra[np.diag_indices(size)] = np.sqrt(alpha)
        both = add_rows(both, extra, triangular=True)
        triangle, targets = both[:size, :size], both[:size, size:]
    triangle = np.asfortranarray(triangle)
    smallest = np.sqrt(smallest_eigenvalues(triangle, np.array([size]), lower=False)[0])
    if not smallest > 10 * cutoff * np.sqrt(np.einsum("ij,ij", triangle, triangle)):
        return None
    return solve_triangle(triangle, targets, lower=False).T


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
