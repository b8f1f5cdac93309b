"""The kernels between test rows and training rows, for any number of noisy test sets.

A test row is x̂ = x + s·ε, with one noise vector ε and a scale s for each test set. Its kernel with
a training row x′ is exp(−γ‖x̂‖²) times a sum of terms that depend on s as exp(±2γs ε·x′). Where
those exponents are small, the terms equal polynomials of low degree in s, up to rounding. So the
costly products are made at only a few scales, called nodes, and interpolated to the others. A bound
on the error of that interpolation decides how many nodes there are.
"""

from collections.abc import Callable, Iterator
from itertools import count
from math import factorial

import numpy as np
from numpy.polynomial import chebyshev

from rffcurves.core.maps.base import squared_norms
from rffcurves.core.maps.fourier import diagonal_parts, split_kernel
from rffcurves.numerics.distinct import Distinct
from rffcurves.numerics.interpolation import Interpolation
from rffcurves.numerics.samples import Array, TestSets
from rffcurves.numerics.theory.error_rate import error_rate_for
from rffcurves.numerics.threads import safe_threads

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
