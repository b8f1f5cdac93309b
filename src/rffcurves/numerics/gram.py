"""Solving (G + nλI)x = b for many penalties λ, where G is a Gram matrix or a corner of one.

A corner is the first rows and columns of G, which is the Gram matrix of the first features. Only
the lower triangle of G is read. Solutions have the shape (penalties, outputs, size).

A Gram matrix squares the condition number of the features, so a tiny penalty loses digits. A
penalty is called safe if its solution keeps 8 digits, or 6 where λ < 1e-5. These functions solve
only the safe penalties, and say which those are.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.costs.simulation import BATCH_BYTES, TRIDIAGONAL_COST
from rffcurves.numerics.linalg import (
    Tridiagonal,
    cholesky_so_far,
    smallest_eigenvalues,
    solve_triangle,
)
from rffcurves.numerics.samples import Array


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
