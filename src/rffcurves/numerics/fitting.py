"""Ridge regression on a feature matrix, for many widths and penalties: the choice of a route.

Σ holds the first d features of the n training rows, and Y their targets. The weights are
β = (ΣᵀΣ + nλI)⁻¹ΣᵀY.

- While d ≤ n, the fit is narrow. The normal equations are summed over blocks of rows, and each d
  takes a corner of them.
- Past that, it is wide. ΣΣᵀ is summed over blocks of features, and gives the dual solution
  q = (ΣΣᵀ + nλI)⁻¹Y, with β = Σᵀq.
- A penalty that is too small for either Gram matrix is solved from a QR factorisation of Σ, and by
  an SVD if Σ has no full rank.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import blas, qr

from rffcurves.core.simulation_costs import qr_bytes, row_space_length
from rffcurves.numerics.feature_matrix import ColumnBlock, FeatureMatrix
from rffcurves.numerics.normal_equations import NormalEquations
from rffcurves.numerics.precision import combine
from rffcurves.numerics.ridge import gram_paths
from rffcurves.numerics.samples import Array, Budget
from rffcurves.numerics.threads import safe_threads
from rffcurves.numerics.triangle import reserve, triangle_path


@dataclass(frozen=True, eq=False)
class Fit:
    """The solutions for one width and some of the penalties."""

    width: int
    penalties: Array
    """The positions of those penalties."""
    solutions: Array
    """Penalties × outputs × d for weights β, or penalties × outputs × n for dual solutions q."""
    residuals: Array | None = None
    """For a wide fit, Y − Σβ as penalties × outputs × n."""

    @property
    def is_dual(self) -> bool:
        return bool(self.solutions.shape[-1] < self.width)


@dataclass(eq=False)
class RidgeProblem:
    matrix: FeatureMatrix
    targets: Array
    """Rows × outputs."""
    budget: Budget
    """Its memory is what an ill-conditioned fit may take beyond the Gram matrices."""
    weights: Array | None = None
    """The weight of each row. Their total then takes the place of n in nλ."""
    centred: bool = False
    """Whether the fit has an intercept, which is not penalised."""
    dtype: DTypeLike = np.float64
    """The precision of the products in a narrow Gram matrix."""
    equations: NormalEquations | None = field(default=None, init=False)
    """The sums behind the latest fit, if it was narrow. Further penalties reuse them."""

    def fits(self, widths: Sequence[int], penalties: Array) -> Iterator[Fit]:
        """Yield fits that cover each of the rising, positive `widths` with each penalty once."""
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
        unsafe = {}
        equations = self._sum_rows(widths[-1], share, factored=False)
        paths = equations.solve(widths, penalties, self.budget)
        for width, (safe, solutions) in zip(widths, paths, strict=True):
            if safe.any():
                yield Fit(width, np.flatnonzero(safe), solutions)
            if not safe.all():
                unsafe[width] = np.flatnonzero(~safe)
        if unsafe:
            self.equations = None  # The triangle needs the room.
            del equations, paths
            left = reserve(self.budget, qr_bytes(self.matrix.rows, max(unsafe)))
            triangle = self._sum_rows(max(unsafe), 0, factored=True)
            for width, at in unsafe.items():
                yield Fit(width, at, next(triangle.solve([width], penalties[at], left)).solutions)

    def _sum_rows(self, width: int, share: float, *, factored: bool) -> NormalEquations:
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
        n, targets, wanted = self.matrix.rows, self._prepared(self.targets), set(widths)
        gram, unsafe = np.zeros((n, n), order="F"), {}
        for block in self.matrix.column_blocks(widths[-1]):
            features = self._prepared(block.features)
            inside = [d for d in widths if block.start < d < block.stop]
            for start, stop in pairwise([block.start, *inside, block.stop]):
                added = features[:, start - block.start : stop - block.start]
                with safe_threads(n):
                    gram = blas.dsyrk(1, added.T, 1, gram, trans=1, lower=1, overwrite_c=1)
                if stop not in wanted:
                    continue
                [(safe, duals)] = gram_paths(gram, targets, [n], penalties, self._total_weight)
                if safe.any():
                    alphas = self._total_weight * penalties[safe, None, None]
                    yield Fit(stop, np.flatnonzero(safe), duals, alphas * duals)
                if not safe.all():
                    unsafe[stop] = np.flatnonzero(~safe)
            self.budget.progress(share * (block.stop - block.start) / widths[-1])
        del gram  # The QR factorisations need the room.
        for width, at in unsafe.items():
            yield Fit(width, at, *self._row_space_solve(width, penalties[at]))

    def _row_space_solve(self, width: int, penalties: Array) -> tuple[Array, Array]:
        """Return the weights and residuals of a wide fit, with no Gram matrix.

        β lies in the row space of Σ, so with Σᵀ = QR the fit is that of the square matrix Rᵀ. Q
        is as large as Σ and is never held whole. Each block of features has its own QR, and one
        more QR joins their triangles. The blocks are then factorised again, to map β back.
        """
        n, targets = self.matrix.rows, self._prepared(self.targets)
        weight_bytes = 16.0 * len(penalties) * targets.shape[1] * width
        left = reserve(self.budget, qr_bytes(n, width) + weight_bytes)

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
        """Return what centring takes from columns over all the rows: 0 with no intercept."""
        if not self.centred:
            return np.zeros(columns.shape[1])
        return np.asarray(np.average(columns, axis=0, weights=self.weights))

    def _prepared(self, columns: Array) -> Array:
        """Centre and weight columns over all the rows, so that plain ridge regression fits them."""
        if self.centred:
            columns = columns - self._means(columns)
        return columns if self.weights is None else columns * np.sqrt(self.weights)[:, None]
