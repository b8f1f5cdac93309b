"""A problem, prepared once: its repeated rows merged, and its kernel decomposed."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import numpy as np
from scipy.linalg import eigvalsh

from rffcurves.base.arrays import Array
from rffcurves.base.errors import InputError
from rffcurves.base.grid import Grid
from rffcurves.base.linalg import eigendecompose, safe_threads
from rffcurves.maps.base import squared_norms
from rffcurves.maps.model import FeatureMap, Model, Samples
from rffcurves.maps.own import not_semidefinite
from rffcurves.theory.cost import MOST_EXACT_ROWS

SINGULAR = 1e-13
"""A matrix counts as singular if it has an eigenvalue under this share of its trace."""
INDEFINITE = 1e-4
"""An eigenvalue further under 0 than this share of the trace is not put down to rounding."""
GAP = 1e3
"""A null space is clear if the other eigenvalues are this many times the rounding errors."""
SERIES_MARGIN = 4
"""The eigenvalues of K + tI must be this many times the error of a series in an entry of K."""


@dataclass(frozen=True)
class Problem:
    """Rows, and a model whose γ is a number. What the methods share is made once, on first use."""

    samples: Samples
    model: Model

    @cached_property
    def train(self) -> "Distinct":
        return merge_repeats(self.samples.X, self.samples.Y)

    @cached_property
    def basis(self) -> "Eigenbasis":
        return Eigenbasis(self.train, self.model.map)

    def release_basis(self) -> "Eigenbasis | None":
        """Hand over the `basis` if it has been made, so that its last user can free it."""
        basis: Eigenbasis | None = vars(self).pop("basis", None)
        return basis


@dataclass(frozen=True)
class Distinct:
    """The distinct training rows `X`, and what is needed to restate results for all the rows.

    Repeats make the kernel matrix singular, and move the phase transition from n features to n′,
    the number of distinct rows. Ridge regression on all n rows at the penalty λ equals that on the
    distinct ones at λn/n′, if each gets the mean of its targets and is scaled by its `weight`.
    """

    X: Array
    Y: Array
    """The mean targets times `weight`, of shape (distinct rows, copies, outputs)."""
    weight: Array
    """The square root of each distinct row's count."""
    group: Array
    """For each original row, the position of the distinct row that it equals."""
    scatter: Array
    """For each copy of the targets, the training error that no model can remove, because equal rows
    have different targets."""

    @property
    def share(self) -> float:
        """The number of distinct rows over the number of all rows, n′/n."""
        return len(self.Y) / len(self.group)

    def along(self, vectors: Array) -> "Distinct":
        """Restate the targets along orthonormal `vectors`, which span the features.

        Each vector then stands for a distinct row. What they leave out, no fit can reach.
        """
        Y, scatter = np.tensordot(vectors, self.Y, axes=(0, 0)), self.scatter
        if len(Y) < len(self.Y):
            left_out = self.Y - np.tensordot(vectors, Y, axes=1)
            scatter = scatter + np.sum(left_out**2, axis=(0, 2)) / len(self.group)
        return replace(self, Y=Y, scatter=scatter)

    def weigh(self, K: Array, *, square: bool) -> Array:
        """Multiply a kernel's columns by `weight` in place, and its rows too if it is `square`."""
        if len(self.X) < len(self.group):
            K *= self.weight
            if square:
                K *= self.weight[:, None]
        return K

    def train_mse(self, merged_mse: Array) -> Array:
        """Turn errors on the distinct rows, as copies × 1 × points, into errors on all rows."""
        return np.asarray(merged_mse * self.share + self.scatter[:, None, None])


def merge_repeats(X: Array, Y: Array) -> Distinct:
    """Merge the rows of `X`. `Y` is a vector, or rows × copies × outputs."""
    Y = Y[:, None, None] if Y.ndim == 1 else Y
    seen: dict[bytes, int] = {}
    # Adding 0 turns −0 into 0, which is equal but has other bytes. Keeping digests instead of the
    # bytes themselves avoids a second copy of all the rows.
    keys = (sha256((row + 0.0).tobytes()).digest() for row in X)
    group = np.array([seen.setdefault(key, len(seen)) for key in keys])
    _, first, counts = np.unique(group, return_index=True, return_counts=True)
    means = np.zeros((len(first), *Y.shape[1:]))
    np.add.at(means, group, Y)
    means /= counts[:, None, None]
    return Distinct(
        X=X if len(first) == len(X) else X[first],
        Y=np.sqrt(counts)[:, None, None] * means,
        weight=np.sqrt(counts),
        group=group,
        scatter=np.sum((Y - means[group]) ** 2, axis=2).mean(axis=0),
    )


class Eigenbasis:
    """The rising `values` and the `vectors` of the kernel, and `train` restated along them.

    A kernel can be singular by right, as that of `linear` is on few columns. All features then lie
    in its range, so the null space is dropped, and the transition moves to the rank. That is done
    only if the null space is clear: no eigenvalue lies just above the rounding errors, and no test
    row reaches into it. Otherwise penalties near 0 are refused.

    A kernel function may be much coarser than float64. Its eigenvalues that are lost in rounding
    are then dropped too, since a fit would take them for real, and penalties near them are refused.
    """

    def __init__(self, train: Distinct, features: FeatureMap):
        require_exact_size(len(train.X))
        self._map, self._rows = features, features.prepare(train.X)
        with safe_threads(len(train.X)):
            K = train.weigh(features.kernel(self._rows, self._rows), square=True)
        # Subnormal numbers would slow the decomposition many times over.
        K[np.abs(K) < 1e-100 * K.diagonal().max()] = 0
        values, vectors = eigendecompose(K)
        self.noise = rounding_level(values)
        if not self.noise:
            raise InputError(
                "The kernel is 0 on these rows, so every feature is 0. Use other rows."
            )
        null, self._least_shift = int(np.sum(values <= self.noise)), least_shift(values)
        # The kernels of Fourier features have full rank on distinct rows.
        is_clear = features.parts == 1 and values[null] >= GAP * self.noise
        self._least = values[null] if is_clear else max(values[0], 0)
        if not is_clear and self.noise < SINGULAR * values.sum():
            null = 0
        self._null, self.vectors = vectors[:, :null], vectors[:, null:]
        self.values = np.maximum(values[null:], self.noise / GAP)
        self.train, self.is_whole = train.along(self.vectors), not null

    def cross(self, X: Array) -> tuple[Array, Array]:
        """Return the kernel between the rows `X` and the training rows, and k(x, x) for each."""
        rows = self._map.prepare(X)
        K = self.train.weigh(self._map.kernel(rows, self._rows), square=False)
        # Rounding turns the null space by about noise/e towards a vector of the eigenvalue e.
        leak = squared_norms(K @ self._null)
        if (leak > self.noise**2 / self.values[0] * (rows.diagonal + self.values[0])).any():
            self._least = 0
        return K, rows.diagonal

    def outside(self, squares: Array, own: Array) -> Array:
        """Return the part of each test row's k(x, x) that the training rows cannot explain.

        `squares` holds the squares of its kernel along the `vectors`.
        """
        rest = own - squares @ (1 / self.values)
        rounding = self.noise * (squares @ self.values**-2.0 + own / self.values.sum())
        if (rest < -GAP * rounding - 1e-4 * own).any():
            raise not_semidefinite("with the test rows, it has a negative eigenvalue")
        is_reliable = self.values[0] > GAP * self.noise
        return np.where(is_reliable & (rest < rounding / 10), 0, rest)

    def require_invertible(self, t: float, penalty: float) -> None:
        """Refuse `penalty` if K + tI is numerically singular. Call it after `cross`."""
        if self._least + t < self._least_shift:
            raise singular_error(penalty)
        if self._least + t < SERIES_MARGIN * self._map.entry_error:
            raise SingularError(
                f"penalty={penalty:g} is too small for this activation: the series for its kernel "
                "has not converged between rows that point almost the same way. Use a larger "
                'penalty, a smaller gamma, a map with a closed form such as "relu" or "sign", or '
                "a simulation."
            )


def rounding_level(values: Array) -> float:
    """Return the size of the rounding errors in a kernel's rising eigenvalues.

    Negative eigenvalues show it, if it is more than float64's. Large ones are refused.
    """
    trace = float(np.abs(values).sum())
    if values[0] < -INDEFINITE * trace:
        raise not_semidefinite(f"its eigenvalues run from {values[0]:.3g} to {values[-1]:.3g}")
    return max(SINGULAR / 10 * trace, -1.5 * float(values[0]))


def least_shift(values: Array) -> float:
    """Return how far over 0 the eigenvalues of K + tI must be, for rounding not to decide a fit."""
    return max(SINGULAR * float(np.abs(values).sum()), -4 * float(values[0]))


def require_exact_size(rows: int) -> None:
    if rows > MOST_EXACT_ROWS:
        raise InputError(
            f"The exact method takes at most {MOST_EXACT_ROWS:,} training rows, which is LAPACK's "
            f'limit, but there are {rows:,}. Use method="iterative", or fewer rows.'
        )


class SingularError(InputError):
    """A penalty is too small for the exact method."""


def singular_error(penalty: float) -> InputError:
    return SingularError(
        f"penalty={penalty:g} is too small for these rows: their kernel matrix is numerically "
        "singular, so there is no reliable value. Use a larger penalty or a larger gamma, and "
        "compute a kernel function in float64."
    )


def as_linear(samples: Samples, model: Model, grid: Grid | None = None) -> tuple[Samples, Model]:
    """Restate a kernel function as `linear` features of other rows. Other models stay as they are.

    If FFᵀ is the kernel of the training and test rows together, then the features Fw, for a
    standard normal w, are normal with that covariance. F leaves out the eigenvalues that are lost
    in rounding, so a `grid` whose fits would depend on those is refused.
    """
    if not callable(model.kernel):
        return samples, model
    n, test = len(samples.X), samples.test
    assert test is None or test.noise is None, "Only the workflow adds noise, and it has names."
    rows = np.vstack([samples.X, test.X]) if test else samples.X
    require_exact_size(len(rows))
    K = model.map.between(rows, rows)
    first = _first_alike(K)
    values, vectors = eigendecompose(K)
    noise = rounding_level(values)
    kept = max(int(np.sum(values > noise)), 1)
    if grid and kept < len(np.unique(first)) and values[-kept] < GAP * noise:
        distinct = rows[np.unique(first[:n])]
        _require_above_rounding(model.map.between(distinct, distinct), n, grid)
    # Rows that are alike get the very same features, or a tiny penalty would fit their rounding.
    F = vectors[first, -kept:] * np.sqrt(values[-kept:])
    restated = replace(samples, X=F[:n], test=replace(test, X=F[n:]) if test else None)
    return restated, Model(0.5, features="linear")


def _first_alike(K: Array) -> Array:
    """Return, for each row, the first row that the kernel cannot tell from it."""
    own = K.diagonal() * (1 - 4 * np.finfo(float).eps) / 2
    return np.array([np.argmax(row >= own + mine) for row, mine in zip(K, own, strict=True)])


def _require_above_rounding(K: Array, n: int, grid: Grid) -> None:
    """Refuse the grid if the theory's shift t, at some point of it, is under the `least_shift`.

    That t solves Σ e/(e + t) + nλ/t = N, whose left side falls as t rises.
    """
    values, points = eigvalsh(K), grid.points(n, grid.n_frequencies, 1)
    t, e, penalties = least_shift(values), np.maximum(values, 0), points["penalty"]
    is_under = np.sum(e / (e + t)) + n * penalties / t < points["n_frequencies"]
    if e[0] < t and is_under.any():
        raise singular_error(penalties[is_under].min())
