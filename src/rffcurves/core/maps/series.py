"""The kernel of any activation f, by Mehler's formula: the sum of h_k(s) h_k(s′) ρᵏ over k.

h_k(s) is the mean of f(sz) He_k(z)/√k! over a standard normal z. The squares of all h_k add up to
the mean of f², so what the first `TERMS` leave out is known. Its even and its odd part are put on
the next two powers of ρ. The diagonal is then exact, and the kernel stays positive semidefinite.
"""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, legendre

from rffcurves.core.blocks import CACHED, chunks
from rffcurves.core.errors import InputError
from rffcurves.core.maps.activation import Activation, Directions
from rffcurves.core.maps.base import Array

TERMS = 256
LARGEST_TAIL = 0.1
"""The share of the mean of f² that the terms may leave out. A jump, as of the sign, leaves 0.03."""
NEGLIGIBLE = 1e-14
"""A share of the mean of f² that is under this counts as 0."""
REACH = 14
"""The quadrature covers z up to this."""
PANEL_WIDTH, PANEL_NODES = 0.25, 14
"""Each h_k is smooth in log s, whatever f is. So it is interpolated, on panels of this size."""
FEW_PAIRS = 0.002
"""The share of the pairs, those with the largest |ρ|, that get every term one pair at a time."""


class Series(Activation):
    """An activation with no closed form. A row's `factors` are its h_k."""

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
        h[:, TERMS:] = np.sqrt(tails * (tails > 10 * NEGLIGIBLE * mean_square[:, None]))
        h[h**2 <= NEGLIGIBLE / TERMS * mean_square[:, None]] = 0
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
        allowed = max(NEGLIGIBLE, float(np.finfo(K.dtype).eps) / 4)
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
