"""Features f(wᵀx) of one activation f, as in Louart, Liao and Couillet (2018).

The entries of w are normal with the variance 2γ. So wᵀx is normal with the deviation s = √(2γ)‖x‖,
which is called the row's norm here. The kernel of two rows depends only on their norms and on ρ,
the cosine of the angle between them.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import DTypeLike

from rffcurves.base.arrays import CACHED, Array, chunks
from rffcurves.base.errors import InputError
from rffcurves.maps.base import FeatureMap, KernelRows, squared_norms


@dataclass(frozen=True)
class Directions(KernelRows):
    unit: Array
    """Each row over its length. A row of zeros stays so, and has ρ = 0 with all others."""
    factors: Array
    """What else the map's kernel needs of each row. Both are in the precision of the blocks."""


class Activation(FeatureMap):
    @abstractmethod
    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        """Return the mean of f, the mean of f², and the `factors`, for rows of the norms `s`."""

    def prepare(self, X: Array, dtype: DTypeLike = np.float64) -> Directions:
        lengths = np.sqrt(squared_norms(X))
        mean, mean_square, factors = self.of_norms(np.sqrt(2 * self.gamma) * lengths)
        unit = np.empty(X.shape, dtype)
        np.divide(X, np.where(lengths > 0, lengths, 1)[:, None], out=unit)
        return Directions(X, mean_square, mean, unit, factors.astype(dtype, copy=False))


class ClosedForm(Activation):
    """An activation whose kernel has a formula. The others are a `Series`."""

    @abstractmethod
    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        """Return the covariance of f between rows with the cosines `rho`, which may be changed."""

    def covariance(self, a: Directions, b: Directions) -> Array:
        K: Array = a.unit @ b.unit.T
        for part in chunks(len(a), 8 * CACHED // K[:1].nbytes):
            K[part] = self.of_cosines(np.clip(K[part], -1, 1, out=K[part]), a[part], b)
        return K


def times_factors(values: Array, a: Directions, b: Directions) -> Array:
    """Multiply each entry by the one factor of its row and that of its column, in place."""
    values *= a.factors[:, None]
    values *= b.factors
    return values


def nearly_parallel(rho: Array, a: Directions, b: Directions) -> tuple[Array, Array, Array]:
    """Return the rows and columns where `rho` is near ±1, and 1 − |ρ| there to all its digits.

    That comes from the distance between the two directions, in float64.
    """
    near = np.abs(rho) > (0.99 if rho.dtype == np.float32 else 0.9999)
    i, j = np.divmod(np.flatnonzero(near), len(b))
    gaps = np.empty(len(i))
    for part in chunks(len(i), CACHED // a.X.shape[1]):
        u, v = (X / np.sqrt(squared_norms(X))[:, None] for X in (a.X[i[part]], b.X[j[part]]))
        gaps[part] = squared_norms(u - np.sign(rho[i[part], j[part], None]) * v) / 2
    return i, j, gaps


def arcsine(x: Array, i: Array, j: Array, gaps: Array) -> Array:
    """Return arcsin x, given the `gaps` 1 − |x| at (i, j).

    It is steep at ±1, where the rounding of x would cost half its digits.
    """
    found: Array = np.arcsin(x)
    found[i, j] = np.sign(x[i, j]) * (np.pi / 2 - 2 * np.arcsin(np.sqrt(gaps / 2)))
    return found


class Linear(ClosedForm):
    """No activation: ridge regression on random projections of the rows."""

    name, formula = "linear", "z"

    def activate(self, projections: Array) -> Array:
        return projections

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        return np.zeros_like(s), s**2, s

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(rho, a, b)


class Absolute(ClosedForm):
    """The absolute value, whose kernel is (2/π) s s′ (ρ arcsin ρ + √(1 − ρ²))."""

    name, formula = "abs", "the absolute value of z"

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.abs(projections, out=projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        mean = np.sqrt(2 / np.pi) * s
        return mean, s**2, mean

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(even_part(rho), a, b)


def even_part(rho: Array) -> Array:
    """Return ρ arcsin ρ + √(1 − ρ²) − 1. The steep slopes of its terms at ±1 cancel."""
    found: Array = np.arcsin(rho)
    found -= rho / (1 + np.sqrt((1 - rho) * (1 + rho)))
    found *= rho
    return found


class Relu(ClosedForm):
    """This is (z + |z|)/2, so its kernel is a quarter of those of `linear` and `abs`."""

    name, formula = "relu", "max(z, 0)"

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.maximum(projections, 0, out=projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        mean = s / np.sqrt(2 * np.pi)
        return mean, s**2 / 2, mean

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(even_part(rho) + np.pi / 2 * rho, a, b)


class Sign(ClosedForm):
    """The sign, whose kernel is (2/π) arcsin ρ."""

    name, formula, bound = "sign", "the sign of z", 1.0

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.sign(projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        return np.zeros_like(s), np.sign(s), np.sign(s)

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return 2 / np.pi * arcsine(rho, *nearly_parallel(rho, a, b))


class UnitStep(ClosedForm):
    """The unit step, whose kernel is 1/4 + (arcsin ρ)/2π."""

    name, formula, bound = "step", "1 if z > 0, and else 0", 1.0

    def activate(self, projections: Array) -> Array:
        return (projections > 0).astype(projections.dtype)

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        half = np.sign(s) / 2  # A row of zeros has only features of 0.
        return half, half, half

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return arcsine(rho, *nearly_parallel(rho, a, b)) / (2 * np.pi)


class Erf(ClosedForm):
    """The error function, whose kernel is (2/π) arcsin(g g′ρ), with g² = 2s²/(1 + 2s²)."""

    name, formula, bound = "erf", "erf z", 1.0

    def activate(self, projections: Array) -> Array:
        from scipy.special import erf

        return np.asarray(erf(projections, out=projections))

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        squared = 2 * s**2 / (1 + 2 * s**2)
        return (
            np.zeros_like(s),
            2 / np.pi * np.arctan2(2 * s**2, np.sqrt(1 + 4 * s**2)),
            np.sqrt(squared),
        )

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        # On long rows g nears 1, and the arcsine is as steep as that of `sign`.
        shrunk = times_factors(rho, a, b)
        i, j, gaps = nearly_parallel(shrunk, a, b)
        # With d the diagonal, 1 − g² = 2 sin²(π(1 − d)/4), which keeps its digits as g nears 1.
        logs = [
            np.log1p(-2 * np.sin(np.pi / 4 * (1 - d)) ** 2) for d in (a.diagonal[i], b.diagonal[j])
        ]
        gaps -= (1 - gaps) * np.expm1((logs[0] + logs[1]) / 2)
        return 2 / np.pi * arcsine(shrunk, i, j, gaps)


class Quadratic(ClosedForm):
    """The parabola 1 − z²/2, whose kernel is (1 − s²/2)(1 − s′²/2) + (s s′ρ)²/2."""

    name, formula = "quadratic", "1 − z²/2"

    def activate(self, projections: Array) -> Array:
        return np.asarray(1 - projections**2 / 2)

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        mean = 1 - s**2 / 2
        return mean, mean**2 + s**4 / 2, s**2 / np.sqrt(2)

    def of_cosines(self, rho: Array, a: Directions, b: Directions) -> Array:
        return times_factors(rho**2, a, b)


TERMS = 256
LARGEST_TAIL = 0.1
"""The share of the mean of f² that the terms may leave out. A jump, as of the sign, leaves 0.03."""
LEAST_SHARE = 1e-14
"""A share of the mean of f² that is under this counts as 0."""
REACH = 14
"""The quadrature covers z up to this."""
PANEL_WIDTH, PANEL_NODES = 0.25, 14
"""Each h_k is smooth in log s, whatever f is. So it is interpolated, on panels of this size."""
FEW_PAIRS = 0.002
"""The share of the pairs, those with the largest |ρ|, that get every term one pair at a time."""


class Series(Activation):
    """An activation with no closed form. By Mehler's formula, its kernel is Σ h_k(s) h_k(s′) ρᵏ.

    h_k(s) is the mean of f(sz) He_k(z)/√k! over a standard normal z. The squares of all h_k add up
    to the mean of f², so what the first `TERMS` leave out is known. Its even and its odd part are
    put on the next two powers of ρ. The diagonal is then exact, and the kernel stays positive
    semidefinite. A row's `factors` are its h_k.
    """

    def __init__(self, gamma: float = 0.5, kernel: str = "gaussian"):
        super().__init__(gamma, kernel)
        self._panels: dict[float, Array] = {}

    def of_norms(self, s: Array) -> tuple[Array, Array, Array]:
        h = np.empty((len(s), TERMS + 2))
        if not s.all():
            h[s == 0] = self._integrals(np.zeros(1))
        position = np.log(s, out=np.full(len(s), np.nan), where=s > 0) / PANEL_WIDTH
        for panel in np.unique(np.floor(position[s > 0])):
            inside = np.floor(position) == panel
            within = chebyshev.chebvander(2 * (position[inside] - panel) - 1, PANEL_NODES - 1)
            h[inside] = within @ self._panel(panel)
        mean_square, squares = h[:, TERMS:].sum(axis=1), h[:, :TERMS] ** 2
        tails = h[:, TERMS:] - squares.reshape(len(s), -1, 2).sum(axis=1)
        if (slow := tails.sum(axis=1) > LARGEST_TAIL * mean_square).any():
            raise _divergence(s[slow].min(), f"{TERMS} terms miss over a tenth of its mean square")
        h[:, TERMS:] = np.sqrt(tails * (tails > 10 * LEAST_SHARE * mean_square[:, None]))
        h[h**2 <= LEAST_SHARE / TERMS * mean_square[:, None]] = 0
        used = np.flatnonzero(h.any(axis=0)).max(initial=1) + 1
        return h[:, 0].copy(), mean_square, np.asfortranarray(h[:, :used])

    def _panel(self, panel: float) -> Array:
        """Return the Chebyshev coefficients of the `_integrals` on one panel."""
        if panel not in self._panels:
            nodes = chebyshev.chebpts1(PANEL_NODES)
            values = self._integrals(np.exp(PANEL_WIDTH * (panel + (nodes + 1) / 2)))
            self._panels[panel] = chebyshev.chebfit(nodes, values, PANEL_NODES - 1)
        return self._panels[panel]

    def _integrals(self, s: Array) -> Array:
        """Return each norm's h_k, then the mean squares of the even and of the odd part of f."""
        z, weights, hermite = _quadrature()
        right, left = (self.activate(side * s[:, None] * z) for side in (1, -1))
        found = np.empty((len(s), TERMS + 2))
        for parity, part in enumerate(((right + left) / 2, (right - left) / 2)):
            found[:, parity:TERMS:2] = part @ hermite[parity::2].T
            found[:, TERMS + parity] = part**2 @ weights
        far = (right**2 + left**2) @ (weights * (z > REACH - 1))
        if (far > 1e-9 * found[:, TERMS:].sum(axis=1)).any():
            raise _divergence(s.max(), "it grows too fast to have a mean square")
        return found

    def covariance(self, a: Directions, b: Directions) -> Array:
        """Most pairs have a small |ρ|, and need few terms. The others are summed one by one."""
        K: Array = a.unit @ b.unit.T
        terms = min(a.factors.shape[1], b.factors.shape[1])
        tails = np.sqrt(_tails(a)[: terms + 1] * _tails(b)[: terms + 1])
        allowed = max(LEAST_SHARE, float(np.finfo(K.dtype).eps) / 4)
        usual = np.quantile(np.abs(K.ravel()[:: K.size // 5000 | 1]), 1 - FEW_PAIRS)
        enough = tails * min(float(usual), 0.95) ** np.arange(terms + 1) <= allowed
        count = int(np.append(enough[:terms], True)[2:].argmax()) + 2
        limit = (allowed / tails[count]) ** (1 / count) if count < terms and tails[count] else 2
        i, j = np.divmod(np.flatnonzero(np.abs(K) > min(limit, 0.95)), len(b))
        rho = np.clip(K[i, j], -1, 1)
        if terms > TERMS:
            lumped = np.sum(a.factors[i, TERMS:terms] * b.factors[j, TERMS:terms], axis=1)
            self.entry_error = max(self.entry_error, _lumping_error(rho, lumped))

        powers = [k for k in range(1, count) if a.factors[:, k].any() and b.factors[:, k].any()]
        for part in chunks(len(a), 4 * CACHED // K[:1].nbytes):
            K[part] = _sum(K[part], a.factors[part], b.factors, powers)
        left, right = (np.ascontiguousarray(each.factors[:, 1:terms]) for each in (a, b))
        for part in chunks(len(i), CACHED // terms):
            raised = np.repeat(rho[part, None].astype(float), terms - 1, axis=1).cumprod(axis=1)
            K[i[part], j[part]] = np.einsum("pk,pk,pk->p", left[i[part]], right[j[part]], raised)
        return K


def _sum(rho: Array, left: Array, right: Array, powers: list[int]) -> Array:
    """Sum the terms of these rising `powers` by Horner's rule."""
    total, term, squared = np.zeros_like(rho), np.empty_like(rho), rho * rho
    for k, below in zip(powers[::-1], [0, *powers][-2::-1], strict=True):
        total += np.multiply(left[:, k, None], right[:, k], out=term)
        for factor in [squared] * ((k - below) // 2) + [rho] * ((k - below) % 2):
            total *= factor
    return total


def _tails(rows: Directions) -> Array:
    """Return, for each k, a bound on the share of any row's variance in the terms from k on."""
    squares = np.square(rows.factors, dtype=float)
    squares[:, 0] = 0
    squares /= squares.sum(axis=1, keepdims=True) + np.finfo(float).tiny
    return np.append(np.minimum(np.cumsum(squares.max(axis=0)[::-1])[::-1], 1), 0)


@cache
def _quadrature() -> tuple[Array, Array, Array]:
    """Return nodes z > 0, their weights under the law of |z|, and those times each He_k(z)/√k!.

    The pieces shrink towards 0, where most activations bend, and sharply so on long rows.
    """
    edges = np.r_[0, np.geomspace(1e-7, 0.05, 20)[:-1], np.linspace(0.05, REACH, 280)]
    nodes, weights = legendre.leggauss(8)
    half = np.diff(edges)[:, None] / 2
    z = (edges[:-1, None] + half * (nodes + 1)).ravel()
    weights = (half * weights).ravel() * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)
    hermite = [weights, weights * z]
    for k in range(2, TERMS):
        hermite.append((z * hermite[-1] - np.sqrt(k - 1) * hermite[-2]) / np.sqrt(k))
    return z, weights, np.array(hermite)


def _divergence(norm: float, reason: str) -> InputError:
    return InputError(
        f"features: the series for this activation's kernel does not converge where wᵀx has the "
        f"standard deviation {norm:.3g}: {reason}. Use a smaller gamma or a smoother function, or "
        "pass its kernel as kernel=."
    )


def _lumping_error(rho: Array, lumped: Array) -> float:
    """Return how far an entry may be off, because the tail was `lumped` on two powers of ρ.

    With x = TERMS·(1 − |ρ|), that is under exp(−x) of the tail. It is also under √(πx) of it, which
    is what a jump gives, whose terms fall the slowest. Equal rows have no error.
    """
    apart = np.abs(rho) < 1 - 100 * np.finfo(rho.dtype).eps
    x = TERMS * (1 - np.abs(rho[apart], dtype=float))
    return float(np.max(lumped[apart] * np.minimum(np.exp(-x), np.sqrt(np.pi * x)), initial=0))


class Tanh(Series):
    name, formula, bound = "tanh", "tanh z", 1.0

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.tanh(projections, out=projections))


class Gelu(Series):
    name, formula = "gelu", "z Φ(z), where Φ is the standard normal distribution function"

    def activate(self, projections: Array) -> Array:
        from scipy.special import ndtr

        return np.asarray(projections * ndtr(projections))
