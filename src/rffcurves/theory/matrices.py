"""The full matrices of Fourier features, and their exact spectrum."""

from collections.abc import Callable, Iterator
from itertools import count
from math import factorial
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import DTypeLike

from rffcurves.base.arrays import CACHED, PANEL_NODES, Array, Interpolation, chunks
from rffcurves.base.linalg import eigendecompose, quadratic_forms, safe_threads
from rffcurves.maps.base import squared_norms
from rffcurves.maps.fourier import diagonal_parts, split_kernel
from rffcurves.maps.model import TestSets
from rffcurves.theory.problem import Distinct
from rffcurves.theory.spectrum import Modes, Node, error_rate_for, target_forms, with_test_rows

# How much work the exact solvers spend on digits.


class Accuracy(NamedTuple):
    tolerance: float
    """The estimated relative error that is allowed in each column."""
    newton: float
    """The tolerance of Newton's method."""
    least_nodes: int
    """The values of r that a band has before its error is first estimated."""
    panel_nodes: int
    """The values of t on each panel of a table."""
    noise_terms: float
    """The relative error that interpolating between noise levels may cause in any one term."""
    float32: bool
    """Whether eigendecompositions may be made in float32, which takes half the time."""


FULL = Accuracy(1e-6, 1e-6, 4, PANEL_NODES, 1e-14, float32=False)
ROUGH = Accuracy(5e-2, 1e-3, 3, 7, 1e-3, float32=True)
"""For `Solver.rough`. The estimates are cautious: on the paper's figures, the MSEs are off by about
0.01%, and by 0.3% at worst. A mean over 30 data draws is uncertain by 1% or more."""


# The kernels between test rows and training rows, for any number of noisy test sets.
#
# A test row is x̂ = x + s·ε, with one noise vector ε and a scale s for each test set. Its kernel
# with a training row x′ is exp(−γ‖x̂‖²) times a sum of terms that depend on s as exp(±2γs ε·x′).
# Where those exponents are small, the terms equal polynomials of low degree in s, up to rounding.
# So the costly products are made at only a few scales, called nodes, and interpolated to the
# others. A bound on the error of that interpolation decides how many nodes there are.


Moments = tuple[Array, Array]
"""Two arrays with the test rows on their last axis. The first is linear in a row's kernels k̂_σ, as
the mean output is. The second is quadratic in them, as the variance is."""
NEAR = 0.01
"""Two rows all but repeat each other if γ times their squared distance is under this."""
LARGEST_EXPONENT = 100
"""Scales are interpolated only while γ‖x̂‖² is under this, so that its exponential is safe."""


class CrossKernels:
    """Computes functions of each test set's kernels, without keeping the kernels of all sets."""

    def __init__(self, train: Distinct, test: TestSets, gamma: float, error: float):
        self._train, self._test, self._gamma = train, test, gamma
        self.targets, self.error_rate = test.targets, error_rate_for(test.targets)
        with safe_threads(min(len(test.X), len(train.X))):  # The two can be the same array.
            self._clean = test.X @ train.X.T
        self._noisy = None if test.noise is None else test.noise @ train.X.T
        self._norms = [squared_norms(test.X)]
        if test.noise is not None:
            self._norms += [
                2 * np.einsum("ij,ij->i", test.X, test.noise),
                squared_norms(test.noise),
            ]
        self.own = [diagonal_parts(self._exponents(scale)) for scale in test.scales]
        """For each test set, k_cos(x̂, x̂) and k_sin(x̂, x̂)."""
        gaps = self._norms[0][:, None] - 2 * self._clean + squared_norms(train.X)
        self.is_near_training = bool(np.median(gamma * gaps.min(axis=1)) < NEAR)
        """Whether most test rows, before their noise, all but repeat a training row."""
        del gaps
        self._single: tuple[Array, Array] | None = None
        self.nodes, self._interpolated = self._choose_nodes(error)
        if len(test.scales) == 1:
            self._single = self._kernels(test.scales[0])
            del self._clean, self._noisy

    @property
    def evaluations(self) -> int:
        """How many times `moments` calls its function."""
        return len(self.nodes) + int(np.count_nonzero(~self._interpolated))

    def moments(self, function: Callable[[Array, Array], Moments]) -> Iterator[Moments]:
        """Yield `function(k̂_cos, k̂_sin)` for each test set. Both arguments are n̂ × n."""
        if len(self.nodes):
            linear, quadratic = self._at_nodes(function)
            middle, half = self.nodes.mean(), np.ptp(self.nodes) / 2
            between = Interpolation((self.nodes - middle) / half)
        for scale, interpolated in zip(self._test.scales, self._interpolated, strict=True):
            if interpolated:
                weights = between.weights((scale - middle) / half)[0]
                decay = np.exp(-self._exponents(scale))
                yield (
                    np.tensordot(weights, linear, 1) * decay,
                    np.tensordot(weights, quadratic, 1) * decay**2,
                )
            else:
                yield function(*(self._single or self._kernels(scale)))

    def _at_nodes(self, function: Callable[[Array, Array], Moments]) -> Moments:
        """Return the moments at each node, with the factor exp(−γ‖x̂‖²) of the kernels taken out."""
        linear, quadratic = zip(*(function(*self._kernels(s)) for s in self.nodes), strict=True)
        for scale, first, second in zip(self.nodes, linear, quadratic, strict=True):
            growth = np.exp(self._exponents(scale))
            first *= growth
            second *= growth**2
        return np.array(linear), np.array(quadratic)

    def _exponents(self, scale: float) -> Array:
        """Return γ‖x̂‖² for each test row."""
        return np.asarray(self._gamma * np.polynomial.polynomial.polyval(scale, self._norms))

    def _kernels(self, scale: float) -> tuple[Array, Array]:
        products = self._clean.copy() if self._noisy is None else self._clean + scale * self._noisy
        cos, sin = split_kernel(self._test.at(scale), self._train.X, self._gamma, products)
        return self._train.weigh(cos, square=False), self._train.weigh(sin, square=False)

    def _choose_nodes(self, error: float) -> tuple[Array, Array]:
        """Return the nodes, and for each test set whether it is interpolated from them.

        The nodes are Chebyshev points on a range that starts at the smallest scale. Let u run from
        −1 to 1 over that range. A quadratic moment is a sum of terms exp(z·u), and J nodes
        interpolate each to about 2(z/2)ᴶ/J! of its size, which must be under `error`. The range
        that saves the most evaluations is taken.
        """
        scales = np.array(self._test.scales)
        best, saving = (np.empty(0), np.zeros(len(scales), dtype=bool)), 0
        low = scales.min()
        if self._noisy is None or self._exponents(low).max() > LARGEST_EXPONENT:
            return best
        rate = 4 * self._gamma * max(self._noisy.max(), -self._noisy.min())
        for high in np.unique(scales)[1:]:
            z = rate * (high - low) / 2
            if z > 1 or self._exponents(high).max() > LARGEST_EXPONENT:
                break
            needed = next(J for J in count(3) if 2 * (z / 2) ** J / factorial(J) < error)
            if (saved := int(np.count_nonzero(scales <= high)) - needed) > saving:
                places = (chebyshev.chebpts2(needed) + 1) / 2
                if error > 1e-12:
                    # Near a training row the variance is tiny, and grows like s². A second node
                    # next to the first makes the error vanish as fast.
                    places = np.r_[0, 1e-4, (chebyshev.chebpts2(needed - 1)[1:] + 1) / 2]
                best, saving = (low + (high - low) * places, scales <= high), saved
        return best


# The full matrices of Fourier features on the distinct rows, which the exact solvers work on.


class Problem:
    """K_cos and K_sin as `cos` and `sin`, the targets `Y`, and the kernels of any test sets."""

    def __init__(
        self, train: Distinct, test: TestSets | None, gamma: float, accuracy: Accuracy = FULL
    ):
        self.accuracy = accuracy
        self.Y = train.Y
        self.n = len(train.X)
        with safe_threads(self.n):
            parts = split_kernel(train.X, train.X, gamma)
        # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
        self.cos, self.sin = (train.weigh(K, square=True).T for K in parts)
        self.test = CrossKernels(train, test, gamma, accuracy.noise_terms) if test else None
        self.cases = train.Y.shape[1] * (len(test.scales) if test else 1)
        """How many values a column has for each point."""
        self.has_tiny_errors = self.test is not None and self.test.is_near_training
        """Such errors are small differences of large terms, which must then keep their digits."""
        self.may_use_float32 = accuracy.float32 and not self.has_tiny_errors

    def matrix(self, r: float, dtype: DTypeLike = np.float64) -> Array:
        """Return a new K_cos + r K_sin."""
        M = np.empty_like(self.cos, dtype)
        for part in chunks(self.n, CACHED // self.n):
            np.add(r * self.sin[:, part], self.cos[:, part], out=M[:, part])
        return M


# The exact spectrum, from an eigendecomposition of the full matrix.


FLOAT32_CONDITION = 4e5
"""Up to this ratio of the largest eigenvalue to the least, float32 gives sums of three digits."""


def _decompose(problem: Problem, r: float) -> tuple[Array, Array]:
    if problem.may_use_float32:
        values, vectors = eigendecompose(problem.matrix(r, np.float32))
        if values[-1] < FLOAT32_CONDITION * values[0]:
            return values.astype(float), vectors
        problem.may_use_float32 = False
    return eigendecompose(problem.matrix(r))


class DenseSpectrum:
    """The eigendecomposition of K_cos + r K_sin at one r. It is a `Spectrum`."""

    def __init__(self, problem: Problem, log_r: float):
        self._problem, self._log_r, self._r = problem, log_r, np.exp(log_r)
        values, self._U = _decompose(problem, self._r)
        self._sin = problem.sin.astype(self._U.dtype, copy=False)
        n, sin = problem.n, quadratic_forms(self._sin, self._U).astype(float)
        cos = values - self._r * sin
        self.modes = Modes(np.maximum(values, 0), np.full(n, 1 / n), cos / n, sin / n)

    def tabulate(self, t: Array) -> Node:
        problem, test, modes, r, U = self._problem, self._problem.test, self.modes, self._r, self._U
        duals = modes.inverse(t)[:, None, None] * np.tensordot(problem.Y, U, axes=(0, 0))
        has_classes = bool(test and test.targets.classes)
        forms, covariances = target_forms(
            duals, modes.values, U, self._sin, r, problem.n, between=has_classes
        )
        node = Node(self._log_r, modes.sums(t), forms, covariances=covariances)
        if test is None:
            return node

        first: list[Array] = []

        def rotated(B: Array) -> Array:
            """Return BU. Where float32 will not do for B, it does for its change with the noise."""
            if first:
                return np.asarray((B - first[0]).astype(np.float32) @ first[1] + first[2])
            found: Array = B.astype(U.dtype, copy=False) @ U
            if problem.accuracy.float32 and test.evaluations > 1:
                first.extend([B, U.astype(np.float32), found.copy()])
            return found

        def moments(cos: Array, sin: Array) -> Moments:
            B = r * sin
            B += cos
            B = rotated(B)
            mean = duals.reshape(-1, len(U)).astype(U.dtype, copy=False) @ B.T
            mean = mean.astype(float, copy=False).reshape(*duals.shape[:3], -1)
            return mean, modes.explained(t, np.square(B, out=B).T)

        pairs = zip(test.moments(moments), test.own, strict=True)
        left = ((mean, own[0] + r * own[1] - explained) for (mean, explained), own in pairs)
        sets = ((mean, Z, V) for mean, (Z, V) in left)
        return with_test_rows(node, sets, test.targets)
