"""Ridge solves from the triangle R of a QR factorisation, where a Gram matrix would lose digits."""

from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack, svd

from rffcurves.core.errors import InputError
from rffcurves.core.simulation_costs import svd_bytes
from rffcurves.numerics.ridge import smallest_eigenvalues
from rffcurves.numerics.samples import Array, Budget

SVD_COST = 16
"""An SVD takes about as long as this many penalties, solved one at a time."""
LARGEST_SVD = 23_000
"""LAPACK counts an SVD's workspace, about 4 × size², in 32 bits."""


def reserve(budget: Budget, needed: float) -> Budget:
    """Refuse a step that only a small penalty makes necessary, or return what it leaves."""
    budget.require(needed, "A fit with so small a penalty", "A larger one needs less.")
    return replace(budget, memory=budget.memory - needed)


def add_rows(triangle: Array, rows: Array, *, triangular: bool = False) -> Array:
    """Return the upper triangle R of `triangle` stacked on `rows`. Both are overwritten."""
    panel = min(64, len(triangle))
    found = lapack.dtpqrt(triangular * len(rows), panel, triangle, rows, 1, 1)
    return np.asarray(found[0])


def triangle_path(
    triangle: Array, targets: Array, alphas: Array, longest_side: int, budget: Budget
) -> Array:
    """Minimise ‖triangle · β − targets‖² + α‖β‖². Returns alphas × outputs × size.

    α = 0 gives the minimum-norm fit, with the rank cut-off that `numpy.linalg.lstsq` has for a
    matrix with this `longest_side`. Only a fit that comes near the cut-off needs an SVD.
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
    reserve(budget, svd_bytes(len(triangle)))
    return _svd_path(triangle, targets, alphas, cutoff)


def _full_rank_solve(triangle: Array, targets: Array, alpha: float, cutoff: float) -> Array | None:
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
    return np.asarray(blas.dtrsm(1, triangle, targets).T)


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
