"""Ridge regression on the first d features, for many widths d and many penalties λ at once.

Σ holds the first d features of the n training rows, and Y their targets. The weights are β = (ΣᵀΣ +
nλI)⁻¹ΣᵀY. This module chooses among three ways to compute them.

- A fit with d ≤ n is called narrow. ΣᵀΣ is summed over blocks of rows, once, for the largest such
  d. Each smaller d uses its upper left corner.
- A fit with d > n is called wide. The smaller matrix ΣΣᵀ is summed over blocks of features. It
  gives the dual solution q = (ΣΣᵀ + nλI)⁻¹Y, and then β = Σᵀq.
- Both Gram matrices lose too many digits at a tiny penalty. Such a fit is solved from a QR
  factorisation of Σ instead, and by an SVD if Σ does not have full rank.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import qr

from rffcurves.base.arrays import Array
from rffcurves.base.budget import Budget
from rffcurves.base.linalg import add_gram
from rffcurves.simulation.cost import qr_bytes, row_space_length
from rffcurves.simulation.features import ColumnBlock, FeatureMatrix, combine
from rffcurves.simulation.solvers import (
    NormalEquations,
    gram_paths,
    reserve_for_small_penalty,
    triangle_path,
)


@dataclass(frozen=True, eq=False)
class Fit:
    """The solutions for one width and some of the penalties."""

    width: int
    penalties: Array
    """The positions of those penalties among all that were asked for."""
    solutions: Array
    """The weights β, of shape (penalties, outputs, d). A wide fit may have the dual solutions q
    instead, of shape (penalties, outputs, n)."""
    residuals: Array | None = None
    """For a wide fit, Y − Σβ, of shape (penalties, outputs, n)."""

    @property
    def vectors(self) -> int:
        return int(self.solutions.shape[0] * self.solutions.shape[1])

    @property
    def is_dual(self) -> bool:
        return bool(self.solutions.shape[-1] < self.width)


@dataclass(eq=False)
class RidgeProblem:
    """Features and targets, which `fits` solves for any widths and penalties."""

    matrix: FeatureMatrix
    targets: Array
    """Rows × outputs."""
    budget: Budget
    """Its memory is what a QR or an SVD may take, beyond that of the Gram matrices."""
    weights: Array | None = None
    """The weight of each row. Their total then takes the place of n in nλ."""
    centred: bool = False
    """Whether the fit has an intercept, which is not penalised."""
    dtype: DTypeLike = np.float64
    """The precision of the products in a narrow Gram matrix."""
    equations: NormalEquations | None = field(default=None, init=False)
    """The sums behind the latest fit, if it was narrow. Further penalties reuse them."""

    def fits(self, widths: Sequence[int], penalties: Array) -> Iterator[Fit]:
        """Yield fits that cover each of the rising `widths` with each penalty once."""
        narrow = [d for d in widths if d <= self.matrix.rows]
        wide = [d for d in widths if d > self.matrix.rows]
        share = 0.5 if narrow and wide else 1.0
        if narrow:
            yield from self._narrow_fits(narrow, penalties, share)
        if wide:
            self.equations = None
            yield from self._wide_fits(wide, penalties, share)

    def block_weights(self, fit: Fit, block: ColumnBlock) -> Array:
        """Return the weights of the features of `block`, as far as the fit has those features."""
        stop = min(fit.width, block.stop)
        if not fit.is_dual:
            return fit.solutions[..., block.start : stop]
        return combine(fit.solutions, self._prepared(block.features[:, : stop - block.start]).T)

    def coefficients(self, fit: Fit) -> tuple[Array, Array]:
        """Return the latest fit's weights (penalties × outputs × d) and its intercepts."""
        if self.equations:
            return fit.solutions, self.equations.intercepts(fit.solutions)
        parts, intercepts = [], self._means(self.targets)
        for block in self.matrix.column_blocks(fit.width):
            parts.append(self.block_weights(fit, block))
            intercepts = intercepts - parts[-1] @ self._means(block.features)
        return np.concatenate(parts, axis=-1), intercepts

    def _narrow_fits(self, widths: list[int], penalties: Array, share: float) -> Iterator[Fit]:
        """Yield the fits with d ≤ n, and report `share` of the progress."""
        unsafe = {}
        equations = self._sum_rows(widths[-1], share, factored=False)
        paths = equations.solve(widths, penalties, self.budget)
        for width, (safe, solutions) in zip(widths, paths, strict=True):
            if safe.any():
                yield Fit(width, np.flatnonzero(safe), solutions)
            if not safe.all():
                unsafe[width] = np.flatnonzero(~safe)
        if unsafe:
            self.equations = None  # Free the Gram matrix before the QR factorisation.
            del equations, paths
            left = reserve_for_small_penalty(self.budget, qr_bytes(self.matrix.rows, max(unsafe)))
            triangle = self._sum_rows(max(unsafe), 0, factored=True)
            for width, at in unsafe.items():
                yield Fit(width, at, next(triangle.solve([width], penalties[at], left)).solutions)

    def _sum_rows(self, width: int, share: float, *, factored: bool) -> NormalEquations:
        """Return the normal equations of the first `width` features. Kept ones are reused."""
        if self.equations and (self.equations.width, self.equations.factored) == (width, factored):
            return self.equations
        outputs = self.targets.shape[1]
        self.equations = NormalEquations(width, outputs, centred=self.centred, factored=factored)
        for rows, features in self.matrix.row_blocks(width, float if factored else self.dtype):
            weights = None if self.weights is None else self.weights[rows]
            self.equations.add(features, self.targets[rows], weights)
            self.budget.progress(share * len(features) / self.matrix.rows)
        return self.equations

    def _wide_fits(self, widths: list[int], penalties: Array, share: float) -> Iterator[Fit]:
        """Yield the fits with d > n. ΣΣᵀ grows by features, and is solved at each wanted width."""
        n, targets, wanted = self.matrix.rows, self._prepared(self.targets), set(widths)
        gram, unsafe = np.zeros((n, n), order="F"), {}
        for block in self.matrix.column_blocks(widths[-1]):
            features = self._prepared(block.features)
            inside = [d for d in widths if block.start < d < block.stop]
            for start, stop in pairwise([block.start, *inside, block.stop]):
                added = features[:, start - block.start : stop - block.start]
                gram = add_gram(gram, added.T)
                if stop not in wanted:
                    continue
                [(safe, duals)] = gram_paths(gram, targets, [n], penalties, self._total_weight)
                if safe.any():
                    alphas = self._total_weight * penalties[safe, None, None]
                    yield Fit(stop, np.flatnonzero(safe), duals, alphas * duals)
                if not safe.all():
                    unsafe[stop] = np.flatnonzero(~safe)
            self.budget.progress(share * (block.stop - block.start) / widths[-1])
        del gram  # Free it before the QR factorisations.
        for width, at in unsafe.items():
            yield Fit(width, at, *self._row_space_solve(width, penalties[at]))

    def _row_space_solve(self, width: int, penalties: Array) -> tuple[Array, Array]:
        """Return the weights and residuals of a wide fit, without forming a Gram matrix.

        β is a combination of the rows of Σ. So with Σᵀ = QR it is Q times the weights of a fit to
        the n × n matrix Rᵀ. Q is as large as Σ, and is never held whole. Instead each block of
        features has its own QR, and one more QR joins their triangles into R. To multiply by Q, the
        blocks are factorised a second time.
        """
        n, targets = self.matrix.rows, self._prepared(self.targets)
        weight_bytes = 16.0 * len(penalties) * targets.shape[1] * width
        left = reserve_for_small_penalty(self.budget, qr_bytes(n, width) + weight_bytes)

        def factors() -> Iterator[tuple[Array, Array]]:
            for block in self.matrix.column_blocks(width, row_space_length(n, width)):
                yield qr(self._prepared(block.features).T, mode="economic", check_finite=False)

        kept = list(factors()) if width <= row_space_length(n, width) else []
        triangles = [triangle for _, triangle in kept or factors()]
        joint_basis, R = qr(np.vstack(triangles), mode="economic", check_finite=False)
        # Reversing both axes makes Rᵀ an upper triangle.
        alphas = self._total_weight * penalties
        small = triangle_path(R.T[::-1, ::-1], targets[::-1], alphas, width, left)[..., ::-1]
        parts = np.split(combine(small, joint_basis), n * np.arange(1, len(triangles)), axis=-1)
        weights = []
        for part, first, (basis, again) in zip(parts, triangles, kept or factors(), strict=True):
            if not np.array_equal(first, again):
                raise ArithmeticError("This BLAS does not repeat its results. Use OpenBLAS.")
            weights.append(combine(part, basis))
        return np.concatenate(weights, axis=-1), targets.T - combine(small, R.T)

    @property
    def _total_weight(self) -> float:
        return float(self.matrix.rows if self.weights is None else self.weights.sum())

    def _means(self, columns: Array) -> Array:
        """Return the weighted mean of each column, or zeros if the fit has no intercept."""
        if not self.centred:
            return np.zeros(columns.shape[1])
        return np.asarray(np.average(columns, axis=0, weights=self.weights))

    def _prepared(self, columns: Array) -> Array:
        """Centre and weight the rows of `columns`, so that plain ridge regression fits them."""
        if self.centred:
            columns = columns - self._means(columns)
        return columns if self.weights is None else columns * np.sqrt(self.weights)[:, None]
