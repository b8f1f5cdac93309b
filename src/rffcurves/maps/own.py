"""Maps from a user's own activation or kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import ceil, isqrt
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.errors import InputError
from rffcurves.maps.activations import Series
from rffcurves.maps.base import FeatureMap, Function, KernelFunction, KernelRows

LARGEST = 1e100
"""Values beyond this would overflow in a Gram matrix."""
ENTRYWISE = "It must act on each entry of an array alone, and return an array of the same shape."
BIAS = "For a bias, add a constant column to the rows."


class OwnFunction(Series):
    name, formula = "function", "any function of z"

    def __init__(self, function: Function, gamma: float = 0.5):
        super().__init__(gamma)
        if isinstance(function, np.vectorize) and not (function.otypes or function.signature):
            # Its type would follow its first entry, so a 0 there would cut the rest to integers.
            function = np.vectorize(function.pyfunc, [float])
        self._function = function

    def activate(self, projections: Array) -> Array:
        if not projections.size:
            return projections
        found = self._values(projections)
        if not np.abs(found).max() <= LARGEST:
            at = np.argmin(np.abs(found) <= LARGEST)
            raise InputError(
                f"features returned {found.flat[at]:g} at {projections.flat[at]:g}. It must "
                f"return no NaN, and stay finite and under {LARGEST:g}, for every real number."
            )
        projections[:] = found
        return projections

    def require_entrywise(self) -> None:
        """Refuse a function whose value at a number depends on anything but that number.

        Features are made in blocks of any shape, and some are made twice. So the same numbers are
        passed in one array, then again, and then in pieces of another shape.
        """
        z = np.sinh(np.linspace(-2.7, 2.8, 1024))[np.arange(1024) * 633 % 1024]  # Well shuffled.
        whole, again = (self._values(z.reshape(32, 32)).ravel() for _ in range(2))
        pieces = np.hstack([self._values(piece).ravel() for piece in z.reshape(-1, 4, 8)])
        rounding = 1e-6 * np.median(np.abs(np.nan_to_num(whole, posinf=0, neginf=0)))
        at_random, in_pieces = (
            ~np.isclose(whole, other, 1e-5, rounding, equal_nan=True) for other in (again, pieces)
        )
        if at_random.any():
            raise InputError(
                "features gave two results for the same array, so it is random or keeps state, as "
                "dropout does. Use a fixed function of each entry."
            )
        if in_pieces.any():
            at = in_pieces.argmax()
            is_cut = np.array_equal(np.trunc(whole[in_pieces]), np.trunc(pieces[in_pieces]))
            is_cut &= ((whole % 1 == 0) | (pieces % 1 == 0))[in_pieces].all()
            cure = (
                "It cuts some arrays to integers: give np.vectorize otypes=[float]."
                if is_cut
                else f"A softmax, a norm or a scale taken from the shape does not. {BIAS}"
            )
            raise InputError(
                f"features gave {whole[at]:g} at {z[at]:g} in one array, and {pieces[at]:g} in "
                f"another. It must act on each entry alone. {cure}"
            )

    def _values(self, z: Array) -> Array:
        return call("features", self._function, [z.copy()], z.shape, f"{ENTRYWISE} {BIAS}")


def call(
    name: str, function: Callable[..., Any], arrays: list[Array], shape: tuple[int, ...], rule: str
) -> Array:
    """Return what a user's function gives for `arrays`, as a new array of floats of this shape.

    The function may change the arrays, so pass copies. `rule` says what it must do.
    """
    try:
        with np.errstate(all="ignore"):  # An overflow on the way to a finite value is no fault.
            result = function(*arrays)
        found = np.asarray(result)
        found = found.astype(float) if found.dtype == object else found
    except (TypeError, ValueError, IndexError, ArithmeticError) as error:
        raise InputError(f"{name} failed ({error}). {rule}") from error
    if found.shape != shape:
        got = "None" if result is None else f"the shape {found.shape}, and not {shape}"
        raise InputError(f"{name} returned {got}. {rule}")
    if found.dtype.kind not in "biuf":
        raise InputError(f"{name} returned values of the type {found.dtype}, not real numbers.")
    found = found.astype(float)
    if np.ma.is_masked(result):
        found[result.mask] = np.nan
    return found


TILE_NUMBERS = 2**22
"""The function gets so few rows at a time that an array of rows × rows × columns has this size."""
DIAGONAL_ROWS = 64
"""It gets at most this many where only k(x, x) is wanted."""
ROUNDING = 1e-3
"""Two values of one entry may differ by this share of the entries' range, as in float32."""
RULE = "It must return a row for each row of A and a column for each row of B."


@dataclass(frozen=True)
class KeyedRows(KernelRows):
    key: Array
    """A hash of each row, by which equal rows are found."""


class OwnKernel(FeatureMap):
    """A function k(A, B), whose features are normal with that covariance (Jacot et al., 2020).

    They cannot be drawn before all the rows are known: see `theory.problem.as_linear`.
    """

    name, formula = "kernel", "normal features with any covariance"

    def __init__(self, function: KernelFunction):
        super().__init__()
        self._function = function
        self._one_at_a_time = Lock()  # The iterative method has threads, and it may have a buffer.

    def activate(self, projections: Array) -> Array:
        raise InputError(
            "kernel must be a name here, since a kernel function has no features for new rows. "
            "Use features= for an activation, or scikit-learn's Nystroem."
        )

    def prepare(self, X: Array, dtype: DTypeLike = np.float64) -> KeyedRows:
        blocks = np.array_split(X, ceil(len(X) / min(_tile_side(X), DIAGONAL_ROWS)))
        diagonal = np.hstack([self._diagonal(block) for block in blocks])
        if diagonal.min() < 0:
            raise not_semidefinite(f"k(x, x) is {diagonal.min():.3g} for row {diagonal.argmin()}")
        key = np.array([hash((row + 0.0).tobytes()) for row in X])  # Adding 0 turns −0 into 0.
        return KeyedRows(X, diagonal, np.zeros(len(X)), key)

    def covariance(self, a: KeyedRows, b: KeyedRows) -> Array:
        """Some entries are computed again among other rows, and must come out the same."""
        K = self._in_tiles(a, b)
        largest = max(a.diagonal.max(), b.diagonal.max(), K.max())
        allowed = ROUNDING * (largest - K.min()) + 1e-6 * abs(largest)
        for rows, columns in ((12, 11), (2, 2)):
            i, j = slice(None, None, -ceil(len(a) / rows)), slice(0, None, ceil(len(b) / columns))
            if (gap := np.abs(self._in_tiles(a[i], b[j]) - K[i, j]).max()) > allowed:
                raise InputError(
                    f"kernel(A, B) gave values that are {gap:.3g} apart for the same two rows. An "
                    "entry must depend on its two rows alone, since the matrix is made in tiles. "
                    "Compute any scale, mean or random draw once, outside the function."
                )
        if a is b and (gap := (K - K.T).max()) > allowed:
            raise InputError(
                f"kernel is not symmetric: k(a, b) and k(b, a) differ by up to {gap:.3g} on these "
                "rows. Use the mean of the two."
            )
        return K

    def _in_tiles(self, a: KeyedRows, b: KeyedRows) -> Array:
        K, side = np.empty((len(a), len(b))), _tile_side(a.X)
        for i, j in product(chunks(len(a), side), chunks(len(b), side)):
            K[i, j] = self._call(a.X[i].copy(), b.X[j].copy())
            np.copyto(K[i, j], a.diagonal[i, None], where=a.key[i, None] == b.key[j])
        return K

    def _diagonal(self, X: Array) -> Array:
        """Return k(x, x), with any white noise.

        scikit-learn's kernels give that only by `diag`, and other functions only if A is B.
        """
        A = X.copy()
        if diag := getattr(self._function, "diag", None):
            return _finite(call("kernel.diag(A)", diag, [A], (len(A),), "It must return k(x, x)."))
        K = self._call(A, A)
        if not np.array_equal(A, X):  # It works in place, so it has changed the one array twice.
            K = self._call(X.copy(), X.copy())
        return K.diagonal().copy()

    def _call(self, A: Array, B: Array) -> Array:
        with self._one_at_a_time:
            return _finite(call("kernel(A, B)", self._function, [A, B], (len(A), len(B)), RULE))


def _tile_side(X: Array) -> int:
    return max(isqrt(TILE_NUMBERS // X.shape[1]), 2)


def _finite(K: Array) -> Array:
    if not (largest := np.maximum(K.max(), -K.min())) <= LARGEST:
        raise InputError(
            f"kernel(A, B) returned {largest:g}. It must return no NaN, and stay finite and under "
            f"{LARGEST:g}. An entry must depend on its two rows alone, even if A and B are one row."
        )
    return K


def not_semidefinite(evidence: str) -> InputError:
    return InputError(
        f"kernel is not positive semidefinite: {evidence}. No features have such a kernel. Check "
        "that it is a similarity, and not a distance, and compute it in float64."
    )
