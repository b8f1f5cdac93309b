"""The theory's two equations, from the points at which they are solved to their columns.

The package's docstring defines the symbols, and `Traces` defines g_σ, m and m_σ. Let f be the
number of features that a frequency gives, and k = 2/f. With a = λ/t, a point solves

    a(1 + r) − t·m = f·c − 1          a + g_cos = rᵏ (a + g_sin)

These are the sum and the ratio of a_σ(1 + δ_σ) = c, or of its form for phase features, given that
δ_σ = g_σ/a and g_cos + r·g_sin + t·m = 1.

The errors then need the weights w = E⁻¹u, where u holds the two forms qᵀK_σq/n, and E = D̃⁻¹ − S.
Here S_στ = tr(K_σM⁻¹K_τM⁻¹)/n, and D̃ is the paper's D/a², so that its Ω⁻¹ is E D̃. c·D̃ is
diag(1, r²), or [[1 + 1/(2r), r/2], [r/2, r²(1 + r/2)]] for phase features.

det E vanishes at the phase transition, so computing it from the entries would lose digits. But D̃⁻¹
maps (1, r) to a + g_σ, and S maps it to g_σ − t·m_σ. So E·(1, r) = p, with p_σ = a + t·m_σ, which
gives E and its determinant as sums of positive terms. It also gives ‖β‖² = w_cos + w_sin.

One kernel is the case r = 0 and K_sin = 0. It has only the first equation, and E is p_cos.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.maps.model import Columns, FeatureMap, Model, Samples
from rffcurves.theory.problem import Distinct

MAX_STEPS = 60
ROUNDING = 1e-11
"""A variance under this share of w·k(x, x) is rounding error, as on a training row."""
DELTAS = {1: ("delta",), 2: ("delta_cos", "delta_sin")}
"""The columns of δ, by the map's number of `parts`."""


@dataclass(frozen=True)
class Points:
    """Pairs (N, λ) with N > 0, each with its current value of the unknowns r and t."""

    map: FeatureMap
    n: int
    """The number of distinct training rows, or the rank of a kernel that is singular by right."""
    n_frequencies: Array
    penalty: Array
    log_r: Array
    """With one kernel it stays 0, so that all points share one node."""
    t: Array

    @classmethod
    def start(
        cls, train: Distinct, n_frequencies: Array, penalty: Array, features: FeatureMap
    ) -> "Points":
        """Restate the points for the distinct rows, with a first value of r and t."""
        zero = np.zeros(len(penalty))
        points = cls(features, len(train.Y), n_frequencies, penalty / train.share, zero, zero)
        t = (points.penalty + 0.1 * (points.excess < 0)) / points.c
        return replace(points, t=t)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, at: Array | slice) -> "Points":
        arrays = (self.n_frequencies, self.penalty, self.log_r, self.t)
        return Points(self.map, self.n, *(array[at] for array in arrays))

    @property
    def per_frequency(self) -> int:
        return self.map.per_frequency

    @property
    def r(self) -> Array:
        """The weight of K_sin. One kernel is K_cos alone, so its r is 0."""
        return np.exp(self.log_r) if self.map.parts == 2 else np.zeros(len(self))

    @property
    def c(self) -> Array:
        return self.n_frequencies / self.n

    @property
    def excess(self) -> Array:
        """The features per distinct row, less 1. It is exactly 0 at the phase transition."""
        return np.asarray((self.per_frequency * self.n_frequencies - self.n) / self.n)

    @property
    def interpolating(self) -> Array:
        """Marks the points with no penalty and enough features to fit every row. There t = 0."""
        return np.asarray((self.penalty == 0) & (self.excess >= 0))

    @property
    def a(self) -> Array:
        """The weight a = λ/t. Where both are 0, the first of the `equations` gives it."""
        exact = self.excess / (1 + self.r)
        return np.asarray(np.divide(self.penalty, self.t, out=exact, where=~self.interpolating))


class Traces(NamedTuple):
    """The trace of each of these matrices, divided by n, with a value for each point."""

    g_cos: Array
    g_sin: Array
    """The matrices are K_cos M⁻¹ and K_sin M⁻¹."""
    m: Array
    """The matrix is M⁻¹."""
    m_cos: Array
    m_sin: Array
    """The matrices are K_cos M⁻² and K_sin M⁻²."""
    cross: Array
    """The matrix is K_cos M⁻¹ K_sin M⁻¹. This also equals −∂g_cos/∂r."""


class Forms(NamedTuple):
    """Quadratic forms in q, summed over the outputs and divided by n, as copies × points."""

    f2: Array
    """qᵀq"""
    u_cos: Array
    u_sin: Array
    """qᵀK_σq"""


def newton(
    traces_at: Callable[[Points], Traces], start: Points, tolerance: float
) -> tuple[Points, Array]:
    """Solve every point by Newton steps in (log r, log t).

    A step is cut to a radius, which halves whenever the point overshoots. A point has converged
    once its step is far under `tolerance`, or is under it and has stopped shrinking because of
    rounding. That last step is not taken, so a point ends where `traces_at` last saw it.

    Returns the points, and for each whether it converged.
    """
    points = replace(start, log_r=start.log_r.copy(), t=start.t.copy())
    converged = np.zeros(len(points), dtype=bool)
    radius, previous = np.full(len(points), 4.0), np.full((2, len(points)), np.inf)
    active = np.arange(len(points))
    for _ in range(MAX_STEPS):
        current = points[active]
        with np.errstate(all="ignore"):  # A step that is not finite ends its point, unconverged.
            step = _newton_step(current, traces_at(current))
            size, last = np.abs(step).max(axis=0), np.abs(previous[:, active]).max(axis=0)
            at_noise_floor = (size < tolerance / 4) & (size > last / 2)
            done = (size < tolerance / 1000) | at_noise_floor
            overshot = (np.sum(step * previous[:, active], axis=0) < 0) & (size > last / 2)
        converged[active[done]] = True
        moving = np.isfinite(size) & ~done
        active, step, size = active[moving], step[:, moving], size[moving]
        if not len(active):
            break
        radius[active] *= np.where(overshot[moving], 0.5, 1.0)
        step *= np.minimum(1, radius[active] / np.maximum(size, 2 * np.abs(step[0])))
        previous[:, active] = step
        points.log_r[active] += step[0]
        points.t[active] *= np.exp(step[1])
    return points, converged


def _newton_step(points: Points, traces: Traces) -> Array:
    """Return the steps in log r and log t, of shape (2, points).

    `first` and `second` are the residuals of the two equations, and the suffixes `_r` and `_t` mark
    their derivatives in log r and log t. Where the fit interpolates, t stays 0 and a is given by
    the first equation, so only r moves.
    """
    g_cos, g_sin, m, m_cos, m_sin, cross = traces
    a, r, t, excess = points.a, points.r, points.t, points.excess
    exact = points.interpolating

    # The first equation is written as log(left/right) = 0, where both sides are sums of positive
    # terms. With few features t·m is near 1, and 1 − t·m would lose digits, so there it is
    # replaced by its equal, g_cos + r·g_sin.
    few = excess < -0.5
    left = a * (1 + r) + np.where(few, g_cos + r * g_sin, np.maximum(-excess, 0))
    right = np.where(few, points.per_frequency * points.c, t * m + np.maximum(excess, 0))
    slope = t / np.where(few, left, right)
    first = np.where(exact, 0, np.log(left / right))
    first_r = np.where(exact, 0, r * (a / left + slope * m_sin))
    first_t = np.where(exact, -1, -a * (1 + r) / left - slope * (m_cos + r * m_sin))

    if points.map.parts == 1:
        return np.array([np.zeros(len(points)), -first / first_t])

    k = 2 / points.per_frequency
    v_cos, v_sin = a + g_cos, a + g_sin
    a_r = np.where(exact, -a * r / (1 + r), 0)
    second = np.log(v_cos / v_sin) - k * points.log_r
    second_r = (a_r - r * cross) / v_cos - (a_r - g_sin + t * m_sin + cross) / v_sin - k
    second_t = (a + t * m_sin) / v_sin - (a + t * m_cos) / v_cos

    step = [first_t * second - second_t * first, second_r * first - first_r * second]
    return np.asarray(np.array(step) / (first_r * second_t - first_t * second_r))


class Gain(NamedTuple):
    """The entries of the symmetric matrix E⁻¹, times det E, so that they stay finite."""

    cos: Array
    mixed: Array
    sin: Array

    def times(self, cos: Array, sin: Array) -> tuple[Array, Array]:
        """Multiply the vector (cos, sin) by this matrix."""
        return self.cos * cos + self.mixed * sin, self.mixed * cos + self.sin * sin


@dataclass(frozen=True)
class Solution:
    """The columns that need no test set, and the weights w of the test variance."""

    columns: Columns
    w_cos: Array
    w_sin: Array
    """Both have the shape (copies, 1, points). The middle axis is for the test sets."""
    diverges: Array
    """Marks the points with λ = 0 at the phase transition. There the true w is infinite, so `w_cos`
    and `w_sin` give only its direction."""
    gain: Gain


def close(points: Points, traces: Traces, forms: Forms) -> Solution:
    """Return the training error and the weights w at solved points (Theorems 2 and 3)."""
    f2, u_cos, u_sin = (form[:, None] for form in forms)
    a, r, t, c = points.a, points.r, points.t, points.c
    gain, det_e, det_d = _gain(points, traces)
    w_cos, w_sin = gain.times(u_cos, u_sin)
    diverges = points.interpolating & (points.excess == 0)
    scale = np.where(diverges, np.maximum(w_cos + w_sin, np.finfo(float).tiny), c * det_e)
    w_cos, w_sin = w_cos / scale, w_sin / scale

    columns = {"train_mse": t * (t * (f2 + w_cos * traces.m_cos + w_sin * traces.m_sin))}
    for name, g in zip(DELTAS[points.map.parts], (traces.g_cos, traces.g_sin), strict=False):
        columns[name] = np.divide(g, a, out=np.full(len(a), np.inf), where=a > 0)
        columns[f"penalty_{name}"] = t * g
    columns["det_omega_inv"] = det_e * det_d
    squared_weights = np.where(diverges & (w_cos + w_sin > 0), np.inf, np.maximum(w_cos + w_sin, 0))
    columns["coef_norm"] = np.sqrt(points.n_frequencies * points.map.scale * squared_weights)
    columns["degrees_of_freedom"] = points.n * (traces.g_cos + r * traces.g_sin)
    columns["effective_penalty"] = points.per_frequency * c * t / (1 + r)
    return Solution(columns, w_cos, w_sin, diverges, gain)


def _gain(points: Points, traces: Traces) -> tuple[Gain, Array, Array]:
    """Return the `Gain`, det E and det D̃. E, p and D̃⁻¹ are divided by c throughout."""
    a, r, t, c = points.a, points.r, points.t, points.c
    p_cos, p_sin = (a + t * traces.m_cos) / c, (a + t * traces.m_sin) / c
    if points.map.parts == 1:
        zero = np.zeros(len(points))
        return Gain(zero + 1, zero, zero), p_cos, zero + 1
    # `coupling` is minus the off-diagonal entry of E.
    if points.per_frequency == 2:
        coupling, det_d = traces.cross / c, r * r
    else:
        coupling, det_d = traces.cross / c + 1 / (1 + r) ** 2, r * (1 + r) ** 2 / 2
    det_e = (p_cos * p_sin + coupling * (p_cos + r * p_sin)) / r
    return Gain((p_sin + coupling) / r, coupling, p_cos + r * coupling), det_e, det_d


def settle(variance: Array, diverges: Array, rounding: float = ROUNDING) -> Array:
    """Raise variances that rounded to under 0, and set those that diverge to infinity, in place."""
    np.maximum(variance, 0, out=variance)
    if diverges.any():
        np.copyto(variance, np.where(variance > rounding, np.inf, 0), where=diverges)
    return variance


def mse_columns(bias_squared: Array, variance: Array) -> Columns:
    return {
        "test_mse": bias_squared + variance,
        "test_bias_squared": bias_squared,
        "test_variance": variance,
    }


class Results:
    """The columns of all the points that were asked for.

    The points at N = 0 need no solver, and are filled in at once. The others are in `points`, and a
    solver hands their columns to `store`.
    """

    def __init__(
        self, samples: Samples, train: Distinct, n_frequencies: Array, penalty: Array, model: Model
    ):
        shape = *samples.shape, len(penalty)
        self.columns: Columns = defaultdict(lambda: np.zeros(shape))
        self._train, self._where = train, np.flatnonzero(n_frequencies)
        empty = n_frequencies == 0
        for name, values in _without_features(samples, penalty[empty], model).items():
            self.columns[name][..., empty] = values
        self.points = Points.start(train, n_frequencies[~empty], penalty[~empty], model.map)

    def store(self, at: Array, columns: Columns) -> None:
        """Take the columns of `points[at]` on the distinct rows, and restate them for all rows."""
        restated = {"train_mse": self._train.train_mse(columns["train_mse"])}
        for name in filter(lambda name: "penalty" in name, columns):
            restated[name] = columns[name] * self._train.share
        for name, values in (columns | restated).items():
            self.columns[name][..., self._where[at]] = values


def _without_features(samples: Samples, penalty: Array, model: Model) -> dict[str, Array | float]:
    """Return the columns at N = 0, where the output is 0 and Q̄ = I/λ."""
    train_mse = np.sum(samples.Y**2, axis=2).mean(axis=0)[:, None, None]
    columns: dict[str, Array | float] = {"train_mse": train_mse, "det_omega_inv": 1, "coef_norm": 0}
    rows = samples.X if len(penalty) else samples.X[:1]  # No point needs the others.
    own = [part.mean() for part in model.map.own_parts(rows)][: model.map.parts]
    for name, mean in zip(DELTAS[model.map.parts], own, strict=True):
        columns[name] = np.divide(mean, penalty, np.full(len(penalty), np.inf), where=penalty > 0)
        columns[f"penalty_{name}"] = mean
    # As N falls to 0, the effective penalty tends to a mean of λ + k_σ(x, x) over the parts.
    first, last = penalty + own[0], penalty + own[-1]
    harmonic = model.map.per_frequency == 2
    columns["effective_penalty"] = (
        2 * first * last / (first + last) if harmonic else np.sqrt(first * last)
    )
    columns["degrees_of_freedom"] = 0
    if samples.test:
        targets = samples.test.targets
        silence = np.zeros(targets.values.shape)
        columns |= mse_columns(targets.mse(silence), np.zeros(1))
        if targets.classes:
            columns["test_error_rate"] = targets.error_rate(silence)
    return columns
