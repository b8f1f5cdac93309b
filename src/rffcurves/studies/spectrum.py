"""The eigenvalues of ΣΣᵀ/n: their predicted density, and those of real features.

The density comes from the eigenvalues e of the features' kernel. With c features for each row,
Theorem 1 at the penalty λ = −x gives it at x. Write z = −t = u + iv for the theory's t, which is
then complex. λ is real where v = 0, or else where

    mean of e²/|e − z|² = c

Those u that have such a v > 0 form a few intervals, the *bands*. Along them the eigenvalue is
x = |z|² · mean of e/|e − z|², which rises with u, and the density there is v/(π|z|²).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.errors import InputError
from rffcurves.base.linalg import add_gram
from rffcurves.maps.model import Model
from rffcurves.simulation.features import draw_frequencies
from rffcurves.theory.problem import require_exact_size, rounding_level

MASS_ERROR = 1e-6
"""A step of the table is halved until the trapezoid rule errs on it by this share of all mass."""
WIDEST_STEP = 1.05
"""It is also halved until its ends are within this factor, for smooth lines on a log axis."""
FAR, TOO_FAR = 0.02, 0.1
"""A density so far from real eigenvalues, by Kolmogorov's distance, gets a warning or a refusal."""
BY_CHANCE = 10
"""But one draw may put this many eigenvalues on the wrong side of any point."""
BLOCK = 1024


@dataclass(frozen=True)
class EigenvalueLaw:
    """The eigenvalues of the mean of φφᵀ, where φ holds one feature's values on the n rows."""

    e: Array
    """Those that are not 0, rising, in units of `largest` so that their powers stay finite."""
    largest: float
    n: int

    @property
    def rank(self) -> int:
        return len(self.e)

    def density(self, features: float) -> tuple[Array, Array]:
        """Return rising eigenvalues and the density at them, which is 0 at both ends of each band.

        Its mass is min(features, rank)/n, and the other eigenvalues are 0.
        """
        u = np.sort([self._lowest(features), *self._gaps(features), self._highest(features)])
        table = self._points(u, np.zeros_like(u), features)
        # Each step is a pair of points, and at first a whole band.
        left, right, found = table[:, 0::2], table[:, 1::2], [table]
        allowed = MASS_ERROR * min(features, self.rank) / self.n
        for _ in range(60):
            (x0, density0, below0), (x1, density1, below1) = left[1:], right[1:]
            error = (x1 - x0) * (density0 + density1) / 2 - (below1 - below0)
            wide = (x1 > WIDEST_STEP * x0) & (below1 - below0 > allowed)
            if not (coarse := wide | (np.abs(error) > allowed)).any():
                break
            left, right = left[:, coarse], right[:, coarse]
            u = (left[0] + right[0]) / 2
            parts = (u[part] for part in chunks(len(u), 2**16 // self.rank))
            middle = np.hstack([self._points(p, self._v(p, features), features) for p in parts])
            left, right = np.hstack([left, middle]), np.hstack([middle, right])
            found.append(middle)
        table = np.hstack(found)
        _, x, density, _ = table[:, table[0].argsort()]
        return x * self.largest, density / self.largest

    def lower_edge(self, features: float) -> float:
        """Return where the density starts. That is 0 if there are as many features as the rank."""
        u = self._lowest(features)
        return float(u**2 * np.sum(self.e / (self.e - u) ** 2) / self.n * self.largest)

    def distance(self, features: float, eigenvalues: Array) -> float:
        """Return the Kolmogorov distance between the density and `eigenvalues` of real features.

        They have a row of n for each run, and are pooled. Mass is counted from the top, because
        rounding hides where the least eigenvalues are.
        """
        x, density = self.density(features)
        rounding = self.n * np.finfo(float).eps * eigenvalues.max()
        found = np.sort(eigenvalues[eigenvalues > rounding])[::-1]
        below = np.r_[0, np.cumsum(np.diff(x) * (density[1:] + density[:-1]) / 2)]
        predicted = below[-1] - np.interp(found, x, below)
        counted = (np.arange(len(found)) + np.array([[0], [1]])) / eigenvalues.size
        return float(np.abs(predicted - counted).max(initial=0))

    def _points(self, u: Array, v: Array, features: float) -> Array:
        """Return the rows u, the eigenvalue, the density, and the mass below, up to a constant.

        The last is the imaginary part of the theory's log det Q̄, so it needs no quadrature.
        """
        gaps, size = self.e - u[:, None], u**2 + v**2
        slope = np.sum(self.e / (gaps**2 + v[:, None] ** 2), axis=1)
        density = np.divide(v, np.pi * size, out=np.zeros_like(v), where=v > 0)
        angles = np.arctan2(v[:, None], gaps).sum(axis=1)
        below = angles + (self.rank - features) * np.arctan2(v, u) + v * slope
        return np.array([u, size * slope / self.n, density, below / (np.pi * self.n)])

    def _v(self, u: Array, features: float) -> Array:
        """Solve Σ e²/((e − u)² + v²) = features for v, at points inside the bands.

        The sum's reciprocal is concave in v², so Newton's method rises straight to the root. It
        starts where the largest term alone would be enough.
        """
        squares, gaps = self.e**2, (self.e - u[:, None]) ** 2
        v2 = np.maximum((squares / features - gaps).max(axis=1), 0)
        for _ in range(100):
            inverse = 1 / (gaps + v2[:, None])
            total = inverse @ squares
            if (total < features * (1 + 1e-13)).all():
                break
            v2 += np.maximum(total / features - 1, 0) * total / (inverse**2 @ squares)
        return np.asarray(np.sqrt(v2))

    def _sum(self, u: Array, power: int) -> Array:
        """Return Σ e²/(e − u)^power. At the power 2, that exceeds `features` inside the bands."""
        parts = chunks(len(u), 2**16 // self.rank)
        inverses = (1 / (self.e - u[part, None]) for part in parts)
        sums = ((each ** (power - 1) * each) @ self.e**2 for each in inverses)  # Cubes are slow.
        return np.concatenate([np.empty(0), *sums])

    def _edges(self, outside: Array, inside: Array, features: float) -> Array:
        return _bisect(lambda u: self._sum(u, 2) > features, outside, inside)

    def _reach(self, features: float) -> float:
        """No band reaches this far beyond the e."""
        return float(2 * np.linalg.norm(self.e) / np.sqrt(features))

    def _lowest(self, features: float) -> float:
        if features == self.rank:
            return 0.0
        return float(self._edges(self.e[:1] - self._reach(features), self.e[:1], features)[0])

    def _highest(self, features: float) -> float:
        return float(self._edges(self.e[-1:] + self._reach(features), self.e[-1:], features)[0])

    def _gaps(self, features: float) -> Array:
        """Return both edges of each gap between the bands.

        Between two neighbouring e the sum is convex, so there is a gap if its least value is under
        `features`. The two neighbours' own terms rule that out for most pairs.
        """
        low, high = self.e[:-1], self.e[1:]
        apart = (low ** (2 / 3) + high ** (2 / 3)) ** 3 < features * (high - low) ** 2
        low, high = low[apart], high[apart]
        least = _bisect(lambda u: self._sum(u, 3) > 0, low, high)
        is_gap = self._sum(least, 2) < features
        return self._edges(np.tile(least[is_gap], 2), np.r_[low[is_gap], high[is_gap]], features)


def _bisect(holds: Callable[[Array], Array], false: Array, true: Array) -> Array:
    """Return where `holds` turns true between each pair of points. Neither end is tried."""
    for _ in range(200):
        middle = (false + true) / 2
        if (np.abs(true - false) <= 1e-13 * np.abs(middle)).all():
            break
        found = holds(middle)
        false, true = np.where(found, false, middle), np.where(found, middle, true)
    return np.asarray(middle)


def kernel_spectrum(X: Array, model: Model) -> EigenvalueLaw:
    """Return the spectrum of one feature's kernel.

    Cosines and sines are pooled, as if each had half of the kernel. That is an approximation.
    """
    require_exact_size(len(X))
    values = eigvalsh(model.map.between(X, X).T, overwrite_a=True, check_finite=False)
    if not (e := values[values > rounding_level(values)]).size:
        raise InputError("Every feature is 0 on these rows, so there is no spectrum. Check them.")
    return EigenvalueLaw(e / e[-1], e[-1] * model.map.scale / model.per_frequency, len(X))


def run_grams(X: Array, model: Model, sizes: Sequence[int], seed: int, run: int) -> Iterator[Array]:
    """Yield the lower triangle of one run's ΣΣᵀ/n, for each of the rising `sizes` N."""
    ends = sorted({*sizes, *range(BLOCK, sizes[-1], BLOCK)})
    blocks = draw_frequencies(model, X.shape[1], np.diff([0, *ends]).tolist(), seed, run)
    gram = np.zeros((len(X), len(X)), order="F")
    for end, block in zip(ends, blocks, strict=True):
        gram = add_gram(gram, block.features(X).T)
        if end in sizes:
            yield gram / len(X)


def gram_eigenvalues(X: Array, model: Model, sizes: Sequence[int], seed: int, run: int) -> Array:
    """Return the n rising eigenvalues of each of `run_grams`."""
    grams = run_grams(X, model, sizes, seed, run)
    return np.array([eigvalsh(gram, overwrite_a=True, check_finite=False) for gram in grams])


def doubts(
    spectrum: EigenvalueLaw, model: Model, real: Mapping[int, Array], over: float = FAR
) -> list[str]:
    """Say if the density is `over` so far from the `real` eigenvalues: runs × n at each N."""
    distances = {N: spectrum.distance(model.per_frequency * N, runs) for N, runs in real.items()}
    worst = max(distances, key=lambda N: distances[N])
    if distances[worst] <= max(over, BY_CHANCE / spectrum.n):
        return []
    cause = "The theory needs rows that vary in many directions."
    if model.per_frequency == 2:
        cause += (
            " It also pools the cosines with the sines, which are very unequal where γ‖x‖² is "
            'under about 0.1: use a larger gamma, or features="phase".'
        )
    return [
        f"The predicted density is off for these rows: at N = {worst:,}, its Kolmogorov distance "
        f"from the eigenvalues of real features is {distances[worst]:.2f}, where {FAR} or less is "
        f"usual. {cause}"
    ]
