"""All that ridge regression needs to know of its rows, in memory that does not grow with them."""

from collections.abc import Iterator, Sequence

import numpy as np

from rffcurves.numerics.budget import Budget
from rffcurves.numerics.gram import GramPath, gram_paths
from rffcurves.numerics.linalg import add_gram, add_rows
from rffcurves.numerics.precision import combine
from rffcurves.numerics.samples import Array
from rffcurves.numerics.triangle import triangle_path


class NormalEquations:
    """The sums ΣᵀΣ and ΣᵀY over blocks of rows, for features Σ and targets Y.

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
        n = self.total_weight
        if not self.factored:
            return gram_paths(self._matrix, self._products, widths, penalties, n)
        return (
            GramPath(
                np.ones(len(penalties), dtype=bool),
                triangle_path(
                    self._matrix[:d, :d],
                    self._matrix[:d, self.width :],
                    n * penalties,
                    max(self.rows, d),
                    budget,
                ),
            )
            for d in widths
        )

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
