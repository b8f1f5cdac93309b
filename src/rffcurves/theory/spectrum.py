"""What one eigendecomposition of K_cos + r K_sin gives, for many t at once.

Changing t only shifts the eigenvalues of M. So at a fixed r, each quantity that the theory needs
is a cheap sum over the eigenpairs, which are called modes. These types hold those quantities, for
the exact method and for the iterative one.

The variance of the output on a test row x̂ comes from two of them:

    V = k_cos(x̂, x̂) + r k_sin(x̂, x̂) − bᵀM⁻¹b          Z = V − t ∂V/∂t
    variance = w_cos Z + (w_sin − r w_cos) ∂V/∂r

That is because V is the least value of the paper's v_cos + r·v_sin + t·hᵀh over all vectors h. At a
minimum the change of h does not enter a derivative, so ∂V/∂r = v_sin and ∂V/∂t = hᵀh.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from rffcurves.base.arrays import Array, Targets, chunks
from rffcurves.base.linalg import lower_times
from rffcurves.base.streams import Stream, generator
from rffcurves.theory.equations import Forms, Points, Traces, newton

DRAWS = 2**15
"""How many normal draws estimate the error rate of more than two classes, over all test rows
together. Its standard error is then under 0.003."""
TINY = 1e-150
"""Added to a standard deviation, so that where there is none the mean alone decides."""
BINS = 24
"""Modes of similar eigenvalue are merged into this many groups, to keep the sums short."""
_TAIL = (
    Chebyshev.interpolate(lambda u: erfcx((3 / u - 3) / 2**0.5) / (2 * u), 8, domain=(0.2, 1))
    .convert(kind=Polynomial)
    .coef.astype(np.float32)
)
"""With u = 3/(3 + z), the normal tail is u exp(−z²/2) times this polynomial, for 0 ≤ z ≤ 12."""


class Sums(NamedTuple):
    """The `Traces` that need no derivative in r, for each t."""

    g_cos: Array
    g_sin: Array
    m: Array
    m_cos: Array
    m_sin: Array


class Modes(NamedTuple):
    """The rising eigenvalues θ of A = K_cos + r K_sin, with weights that turn them into traces."""

    values: Array
    share: Array
    """For any function f, tr f(A)/n is the sum of share · f(θ) over the modes."""
    cos: Array
    sin: Array
    """In the same way, `cos` and `sin` give tr(K_σ f(A))/n."""

    @classmethod
    def of_one_kernel(cls, values: Array, share: Array) -> "Modes":
        """Take the kernel as K_cos, with K_sin = 0."""
        return cls(values, share, share * values, np.zeros(len(values)))

    def inverse(self, t: Array) -> Array:
        """Return the eigenvalues of M⁻¹, as t × modes."""
        return np.asarray(1 / (self.values + t[:, None]))

    def sums(self, t: Array) -> Sums:
        inverse = self.inverse(t)
        squared = inverse**2
        return Sums(
            g_cos=inverse @ self.cos,
            g_sin=inverse @ self.sin,
            m=inverse @ self.share,
            m_cos=squared @ self.cos,
            m_sin=squared @ self.sin,
        )

    def explained(self, t: Array, squares: Array) -> Array:
        """Return what the training rows take off Z and off V, as 2 × t × columns.

        `squares` has a row for each mode, with the squares of b's coordinate along it.
        """
        inverse = self.inverse(t)
        weights = np.array([inverse + t[:, None] * inverse**2, inverse], dtype=squares.dtype)
        return np.asarray(weights.reshape(-1, len(squares)) @ squares).reshape(2, len(t), -1)


class Covariances(NamedTuple):
    """The forms qᵀK_σq/n between every two outputs, as copies × outputs × outputs × t."""

    cos: Array
    sin: Array


class Averages(NamedTuple):
    """Averages over the test rows."""

    bias_squared: Array
    """Copies × test sets × t."""
    Z: Array
    V: Array
    """Test sets × t."""


class RowValues(NamedTuple):
    """The values on each row of one test set, which only the error rate needs."""

    mean: Array
    """t × copies × outputs × n̂."""
    Z: Array
    V: Array
    """t × n̂."""


class Node(NamedTuple):
    """All the quantities at one r, with a value for each t of a `NodeTable`."""

    log_r: float
    sums: Sums
    forms: Forms
    averages: Averages | None = None
    """None if there is no test set."""
    rows: tuple[RowValues, ...] = ()
    covariances: Covariances | None = None
    """This and `rows`, which has an entry for each test set, are there if the targets have classes.
    """


class Spectrum(Protocol):
    """An eigendecomposition at one r, exact or estimated, which gives a `Node` for any t."""

    modes: Modes

    def tabulate(self, t: Array) -> Node: ...


def target_forms(
    duals: Array, values: Array, U: Array, K_sin: Array, r: float, n: int, *, between: bool
) -> tuple[Forms, Covariances | None]:
    """Return the `Forms`, and with `between` the `Covariances` between the outputs too.

    `values` and `U` are the eigenvalues and eigenvectors of K_cos + r K_sin. `duals` holds q in the
    basis of those eigenvectors, with the shape (t, copies, outputs, modes).
    """
    q = duals.reshape(-1, len(U)).astype(U.dtype, copy=False) @ U.T
    # With L the lower triangle of K_sin and half its diagonal, K_sin = L + Lᵀ.
    half = lower_times(K_sin, q.T).T
    half -= q * (K_sin.diagonal() / 2)
    q, half, weighted = q.reshape(duals.shape), half.reshape(duals.shape), duals * values

    u_sin = 2 * _summed(q, half) / n
    forms = Forms(_summed(duals, duals) / n, _summed(duals, weighted) / n - r * u_sin, u_sin)
    if not between:
        return forms, None
    sin = _paired(q, half) / n
    sin = sin + sin.swapaxes(1, 2)
    return forms, Covariances(_paired(duals, weighted) / n - r * sin, sin)


def one_kernel_forms(
    duals: Array, values: Array, n: int, *, between: bool
) -> tuple[Forms, Covariances | None]:
    """Return the `target_forms` of one kernel, which need no eigenvectors."""
    weighted = duals * values
    u = _summed(duals, weighted) / n
    forms = Forms(_summed(duals, duals) / n, u, np.zeros_like(u))
    if not between:
        return forms, None
    paired = _paired(duals, weighted) / n
    return forms, Covariances(paired, np.zeros_like(paired))


def _summed(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("tcoi,tcoi->ct", left, right))


def _paired(left: Array, right: Array) -> Array:
    return np.moveaxis(left @ right.swapaxes(2, 3), 0, -1)


def with_test_rows(
    node: Node, sets: Iterable[tuple[Array, Array, Array]], targets: Targets
) -> Node:
    """Add the test sets to a node. Each is given as the fields of its `RowValues`."""
    # The error rate of many classes is counted over random draws, so float32 is enough for it.
    precision = float if targets.outputs == 1 else np.float32
    averages, rows = [], []
    for mean, Z, V in sets:
        averages.append((bias_squared(mean, targets), Z.mean(axis=1), V.mean(axis=1)))
        if targets.classes:
            rows.append(RowValues(mean.astype(precision, copy=False), Z, V))
    by_set = Averages(*(np.stack(part, axis=-2) for part in zip(*averages, strict=True)))
    return node._replace(averages=by_set, rows=tuple(rows))


def bias_squared(mean: Array, targets: Targets) -> Array:
    """Return the MSE of mean outputs of shape (t, copies, outputs, n̂), as copies × t."""
    residual = mean - targets.values.T
    return _summed(residual, residual) / len(targets)


def guess(modes: Modes, points: Points) -> Points:
    """Solve `points` roughly, as if both kernels were diagonal in the basis of `modes`.

    That gives the right equations at the r of the modes, and nearly the right ones close to it.
    """
    size = np.log(np.maximum(modes.values, 1e-16 * (modes.values @ modes.share)))
    bins = np.digitize(size, np.linspace(size.min(), size.max(), BINS)[1:-1])
    totals = np.array([np.bincount(bins, part) for part in (modes.share, modes.cos, modes.sin)])
    totals = np.maximum(totals[:, totals[0] > 0], 0)
    share, (cos, sin) = totals[0], totals[1:] / totals[0]
    first = np.array([cos, sin, np.ones_like(cos)]) * share
    second = np.array([cos, sin, cos * sin]) * share

    def traces_at(at: Points) -> Traces:
        inverse = 1 / (cos[:, None] + sin[:, None] * at.r + at.t)
        return Traces(*(first @ inverse), *(second @ inverse**2))

    log_r, t = points.log_r.copy(), points.t.copy()
    for part in chunks(len(points), 2048):
        solved, converged = newton(traces_at, points[part], tolerance=10.0)
        np.copyto(log_r[part], solved.log_r, where=converged)
        np.copyto(t[part], solved.t, where=converged)
    return replace(points, log_r=log_r, t=t)


ErrorRate = Callable[[Array, Array, Array], Array]
"""A function that returns an error rate for each point, and may overwrite its arguments. They are
the mean output (points × outputs × rows), the variance summed over the outputs (points × rows), and
the covariance between outputs up to a factor (points × outputs × outputs)."""


def error_rate_for(targets: Targets) -> ErrorRate | None:
    """Return the function that gives these targets' error rate, or None if they lack classes."""
    if not targets.classes:
        return None
    if targets.outputs == 1:
        return partial(_wrong_sign, targets.values[:, 0].astype(np.float32))
    return _WrongLargest(targets)


def _wrong_sign(labels: Array, mean: Array, variance: Array, covariance: Array) -> Array:
    """For two classes, average the chance that a row's output has the wrong sign."""
    deviation = np.sqrt(variance, out=variance)
    deviation += TINY
    lead = np.divide(mean[:, 0], deviation, out=deviation)
    lead = np.clip(lead, -12, 12, out=np.empty(lead.shape, np.float32))
    lead *= labels
    return np.asarray(normal_tail(lead).mean(axis=-1, dtype=float))


def normal_tail(z: Array) -> Array:
    """Return the chance that a standard normal number exceeds each float32 z, to six digits.

    A large grid needs millions, and SciPy's `ndtr` takes four times as long.
    """
    u = np.abs(z)
    u += 3
    np.divide(3, u, out=u)
    tail = _TAIL[-1] * u
    for coefficient in _TAIL[-2::-1]:
        tail += coefficient
        tail *= u
    tail *= np.exp(-0.5 * z * z)
    return np.asarray(np.copysign(tail, z, out=tail) + np.signbit(z))


class _WrongLargest:
    """For more classes, count how often a wrong class has the largest output in random draws.

    Each draw is used with both signs. Every row has its own draws, so that their errors average
    out. All points share the draws, and shape them by the symmetric square root of their
    covariance, which changes smoothly. So the curves are smooth too.
    """

    def __init__(self, targets: Targets):
        self._truth, self._rows = targets.class_index, np.arange(len(targets))
        pairs = ceil(DRAWS / 2 / len(targets))
        self._shape = targets.outputs, pairs, len(targets)
        rng = generator(0, Stream.OUTPUT_DRAWS, 0)
        self._draws = rng.standard_normal((targets.outputs, pairs * len(targets)), np.float32)
        own = self._truth, np.arange(pairs)[:, None], self._rows
        self._own = np.ravel_multi_index(own, self._shape)

    def __call__(self, mean: Array, variance: Array, covariance: Array) -> Array:
        cases = zip(mean, variance, _unit_roots(covariance), strict=True)
        return np.array([self._rate(*case) for case in cases])

    def _rate(self, mean: Array, variance: Array, root: Array) -> float:
        lead = (mean - mean[self._truth, self._rows]) / (np.sqrt(variance) + TINY)
        lead = np.clip(lead, -100, 100).astype(np.float32)[:, None]
        lead[self._truth, 0, self._rows] = -np.inf
        noise = (root @ self._draws).reshape(self._shape)
        own = noise.take(self._own)
        wrong = np.count_nonzero((lead + noise).max(axis=0) > own)
        wrong += np.count_nonzero((lead - noise).max(axis=0) > -own)
        return float(wrong / (2 * own.size))


def _unit_roots(covariance: Array) -> Array:
    """Return the symmetric root of each matrix, scaled to trace 1. Zero counts as the identity."""
    values, vectors = np.linalg.eigh(np.nan_to_num(covariance, posinf=0, neginf=0))
    values = np.maximum(values, 0) + np.finfo(float).tiny
    roots = np.sqrt(values / values.sum(axis=1, keepdims=True))
    return np.asarray((vectors * roots[:, None]) @ vectors.swapaxes(1, 2), dtype=np.float32)
