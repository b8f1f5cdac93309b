"""The full matrices of Fourier features, and their exact spectrum at one r."""

from collections.abc import Callable, Iterator
from itertools import count
from math import factorial, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import DTypeLike

from rffcurves.base.arrays import CACHED, Array, Interpolation, chunks
from rffcurves.base.linalg import eigendecompose, quadratic_forms, safe_threads, shifted_cholesky
from rffcurves.maps.base import squared_norms
from rffcurves.maps.fourier import diagonal_parts, split_kernel
from rffcurves.maps.model import TestSets
from rffcurves.theory.problem import SINGULAR, Distinct, Problem, require_exact_size, singular_error
from rffcurves.theory.spectrum import Modes, Node, error_rate_for, target_forms, with_test_rows

NEAR = 0.01
"""Two rows all but repeat each other if γ times their squared distance is under this."""
LARGEST_EXPONENT = 100
"""Scales are interpolated only while γ‖x̂‖² is under this, so that its exponential is safe."""
FLOAT32_CONDITION = 4e5
"""Up to this ratio of the largest eigenvalue to the least, float32 gives sums of three digits."""
Moments = tuple[Array, Array]
"""Two arrays with the test rows on their last axis. The first is linear in a row's kernels k̂_σ, as
the mean output is. The second is quadratic in them, as the variance is."""


class Accuracy(NamedTuple):
    """How much work the solvers spend on digits."""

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


FULL = Accuracy(1e-6, 1e-6, 4, 12, 1e-14, float32=False)
ROUGH = Accuracy(5e-2, 1e-3, 3, 7, 1e-3, float32=True)
"""For `Solver.rough`. The estimates are cautious: on the paper's figures, the MSEs are off by about
0.01%, and by 1% in the worst draw of a train MSE near 0. A mean of 30 draws is uncertain by 1%."""


class Matrices:
    """K_cos and K_sin of the distinct rows, their targets `Y`, and the kernels of any test sets."""

    def __init__(self, problem: Problem, accuracy: Accuracy = FULL):
        train, test, gamma = problem.train, problem.samples.test, problem.model.bandwidth
        self.accuracy, self.Y, self.n, self._problem = accuracy, train.Y, len(train.X), problem
        require_exact_size(self.n)
        with safe_threads(self.n):
            parts = split_kernel(train.X, train.X, gamma)
        # The transpose of a symmetric matrix is itself, in the order that LAPACK wants.
        self.cos, self.sin = (train.weigh(K, square=True).T for K in parts)
        self.test = CrossKernels(train, test, gamma, accuracy.noise_terms) if test else None
        self.cases = prod(problem.samples.shape)
        """How many values a column has for each point."""
        self.has_tiny_errors = self.test is not None and self.test.is_near_training
        """Such errors are small differences of large terms, which must then keep their digits."""
        self._may_use_float32 = accuracy.float32
        self._offsets: dict[float, tuple[Array, ...]] = {}

    def matrix(self, r: float, dtype: DTypeLike = np.float64) -> Array:
        """Return a new K_cos + r K_sin."""
        M = np.empty_like(self.cos, dtype)
        for part in chunks(self.n, CACHED // self.n):
            np.add(r * self.sin[:, part], self.cos[:, part], out=M[:, part])
        return M

    def decompose(self, r: float) -> tuple[Array, Array]:
        """Return the eigenvalues of K_cos + r K_sin, and its eigenvectors, which may be float32."""
        # At r = 1 this is the kernel, which the kernel limit may have decomposed already.
        basis = self._problem.release_basis()
        known = (basis.values, basis.vectors) if basis and r == 1 and basis.is_whole else None
        if self._may_use_float32:
            values, vectors = known or eigendecompose(self.matrix(r, np.float32))
            if values[-1] < FLOAT32_CONDITION * values[0]:
                return values.astype(float), vectors.astype(np.float32, copy=False)
            self._may_use_float32 = False
        return known or eigendecompose(self.matrix(r))

    def offsets(self, scale: float) -> tuple[Array, ...]:
        """Write each test row's k̂_σ as α K_σ[j] + d_σ, where j is its nearest training row.

        Returns α, each d_σ in float32, and each α² K_σ[j, j] + 2α d_σ[j].
        """
        assert self.test
        if scale in self._offsets:
            return self._offsets[scale]
        j, (cos, sin) = self.test.nearest, self.test.kernels(scale)
        at = np.arange(len(j)), j
        alpha = (cos[at] + sin[at]) / (self.cos[j, j] + self.sin[j, j])
        pairs = (cos, self.cos.T), (sin, self.sin.T)
        rests = np.empty((2, *cos.shape), np.float32)
        for part in chunks(len(j), CACHED // self.n):
            rests[:, part] = [k[part] - alpha[part, None] * K[j[part]] for k, K in pairs]
        found = alpha, *rests, *(alpha * (2 * k[at] - alpha * K[j, j]) for k, K in pairs)
        if scale in self.test.nodes:  # Every decomposition needs these few again.
            self._offsets[scale] = found
        return found

    def require_invertible(self, t: float, penalty: float) -> None:
        """Refuse the distinct rows' `penalty` if K + tI is numerically singular."""
        margin = t - SINGULAR * (np.trace(self.cos) + np.trace(self.sin))
        if margin < 0 and shifted_cholesky(self.matrix(1.0), margin) is None:
            raise singular_error(penalty * self._problem.train.share)


class CrossKernels:
    """Computes functions of each test set's kernels, without keeping the kernels of all sets.

    A test row is x̂ = x + s·ε, with one noise vector ε and a scale s for each test set. Its kernel
    with a training row x′ is exp(−γ‖x̂‖²) times a sum of terms that depend on s as exp(±2γs ε·x′).
    Where those exponents are small, the terms equal polynomials of low degree in s, up to rounding.
    So the costly products are made at only a few scales, the `nodes`, and interpolated to the rest.
    """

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
        gaps = squared_norms(train.X) / 2 - self._clean
        self.nearest = gaps.argmin(axis=1)
        gaps = self._norms[0] + 2 * gaps[np.arange(len(gaps)), self.nearest]
        self.is_near_training = bool(np.median(gamma * gaps) < NEAR)
        """Whether most test rows, before their noise, all but repeat a training row."""
        self._single: tuple[Array, Array] | None = None
        self.nodes, self._interpolated = self._choose_nodes(error)
        if len(test.scales) == 1:
            self._single = self.kernels(test.scales[0])
            del self._clean, self._noisy

    @property
    def evaluations(self) -> int:
        """How many times `moments` calls its function."""
        return len(self.nodes) + int(np.count_nonzero(~self._interpolated))

    def moments(self, function: Callable[[float], Moments]) -> Iterator[Moments]:
        """Yield `function(scale)`, which is made of the `kernels`, for each test set."""
        between = self._between(function)
        for scale, interpolated in zip(self._test.scales, self._interpolated, strict=True):
            yield next(between) if interpolated else function(scale)

    def _between(self, function: Callable[[float], Moments]) -> Iterator[Moments]:
        """Yield the moments of the interpolated test sets, from those at the nodes."""
        linear, quadratic = map(np.array, zip(*map(function, self.nodes), strict=True))
        # The factor exp(−γ‖x̂‖²) of the kernels is no polynomial, so it is taken out meanwhile.
        for scale, first, second in zip(self.nodes, linear, quadratic, strict=True):
            growth = np.exp(self._exponents(scale))
            first *= growth
            second *= growth**2
        scales = np.array(self._test.scales)[self._interpolated]
        middle, half = self.nodes.mean(), np.ptp(self.nodes) / 2
        weights = Interpolation((self.nodes - middle) / half).weights((scales - middle) / half)
        for part in chunks(len(scales), 8):
            found = (np.tensordot(weights[part], each, 1) for each in (linear, quadratic))
            for scale, first, second in zip(scales[part], *found, strict=True):
                decay = np.exp(-self._exponents(scale))
                first *= decay
                second *= decay**2
                yield first, second

    def _exponents(self, scale: float) -> Array:
        """Return γ‖x̂‖² for each test row."""
        return np.asarray(self._gamma * np.polynomial.polynomial.polyval(scale, self._norms))

    def kernels(self, scale: float) -> tuple[Array, Array]:
        """Return k̂_cos and k̂_sin at one scale, both n̂ × n. They must not be changed."""
        if self._single:
            return self._single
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


class DenseSpectrum:
    """The eigendecomposition of K_cos + r K_sin at one r. It is a `Spectrum`."""

    def __init__(self, matrices: Matrices, log_r: float):
        self._matrices, self._log_r, self._r = matrices, log_r, float(np.exp(log_r))
        values, self._U = matrices.decompose(self._r)
        self._sin = matrices.sin.astype(self._U.dtype, copy=False)
        n, sin = matrices.n, quadratic_forms(self._sin, self._U).astype(float)
        cos = values - self._r * sin
        self.modes = Modes(np.maximum(values, 0), np.full(n, 1 / n), cos / n, sin / n)

    def tabulate(self, t: Array) -> Node:
        test, modes, r, U = self._matrices.test, self.modes, self._r, self._U
        along = np.tensordot(self._matrices.Y, U, axes=(0, 0))
        is_delicate = self._matrices.has_tiny_errors and U.dtype == np.float32
        if is_delicate:  # U is not quite orthogonal, but must give back Y to all its digits.
            along += (np.moveaxis(self._matrices.Y, 0, -1) - along @ U.T) @ U
        duals = modes.inverse(t)[:, None, None] * along
        has_classes = bool(test and test.targets.classes)
        forms, covariances = target_forms(
            duals, modes.values, U, self._sin, r, len(U), between=has_classes
        )
        node = Node(self._log_r, modes.sums(t), forms, covariances=covariances)
        if test is None:
            return node
        moments = self._from_nearest if is_delicate else self._from_kernels
        pairs = zip(
            test.moments(moments(test, t, duals.reshape(-1, len(U)))), test.own, strict=True
        )
        sets: Any = (
            (mean.reshape(*duals.shape[:3], -1), *np.subtract(cos + r * sin, taken, out=taken))
            for (mean, taken), (cos, sin) in pairs
        )
        return with_test_rows(node, sets, test.targets)

    def _from_kernels(
        self, test: CrossKernels, t: Array, duals: Array
    ) -> Callable[[float], Moments]:
        """Return a function for a test set's mean outputs, and what is taken off its Z and V."""

        def moments(scale: float) -> Moments:
            cos, sin = test.kernels(scale)
            B = np.empty(cos.shape, self._U.dtype)
            for part in chunks(len(B), CACHED // len(self._U)):
                np.add(self._r * sin[part], cos[part], out=B[part])
            B = B @ self._U
            mean = duals.astype(B.dtype, copy=False) @ B.T
            taken = self.modes.explained(t, np.square(B, out=B).T)
            return mean.astype(float, copy=False), taken.astype(float, copy=False)

        return moments

    def _from_nearest(
        self, test: CrossKernels, t: Array, duals: Array
    ) -> Callable[[float], Moments]:
        """Return the same in float32, for test rows whose Z and V are tiny differences.

        With the `offsets`, b = α(M − tI)e + d for a unit vector e. The large terms of bᵀM⁻¹b then
        need no inverse, and only the small ones are taken from the eigenvectors.
        """
        r, u, values = self._r, self._U[test.nearest], self.modes.values
        shrunk = t[:, None] * self.modes.inverse(t)
        weights = np.array([shrunk**2, shrunk], dtype=np.float32)
        own_mean, own_left = (duals * values) @ u.T, weights @ (u * u * values.astype(u.dtype)).T

        def moments(scale: float) -> Moments:
            alpha, cos, sin, large_cos, large_sin = self._matrices.offsets(scale)
            d = r * sin
            d += cos
            d = d @ self._U
            mean = alpha * own_mean + duals.astype(d.dtype) @ d.T
            left = alpha * (alpha * own_left + 2 * (weights @ (u * d).T))
            large = large_cos + r * large_sin
            return mean, large - left + self.modes.explained(t, np.square(d, out=d).T)

        return moments
