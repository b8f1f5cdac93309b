"""Products in float32, which are twice as fast, and when Fourier features can bear that."""

import numpy as np

from rffcurves.numerics.features import Frequencies, Rows
from rffcurves.numerics.samples import Array

EPSILON = float(np.finfo(np.float32).eps)
LARGEST_ANGLE = 1e3
"""Up to this angle wᵀx, a feature keeps four digits in float32."""


def angles_fit_float32(X: Rows, frequencies: Frequencies) -> bool:
    """Whether the angles wᵀx of these rows and frequencies are small enough for float32."""
    largest_entry = max(float(X.max()), -float(X.min()))
    largest_frequency = np.linalg.norm(frequencies.W, axis=1).max(initial=0)
    in_range = 1e-20 < largest_entry < 1e20
    return bool(in_range and largest_entry * largest_frequency < LARGEST_ANGLE)


def float32_noise(features: int) -> float:
    """Return the norm of the error that float32 causes in ΣᵀΣ/n. A penalty must be well above it.

    A cosine has a mean square of 1/2, so each entry errs by about half of `EPSILON`. The entries
    err independently, so the norm grows as the root of the number of features.
    """
    return float(EPSILON * 0.5 * np.sqrt(features))


def combine(vectors: Array, rows: Array) -> Array:
    """Return `vectors @ rows.T` in float64, from one matrix product in the precision of `rows`.

    `vectors` may have any number of leading axes, and values beyond the range of float32.
    """
    flat = vectors.reshape(-1, vectors.shape[-1])
    if rows.dtype == np.float32:
        unit = np.abs(flat).max() or 1.0
        products = unit * ((flat / unit).astype(np.float32) @ rows.T).astype(float)
    else:
        products = flat @ rows.T
    return np.asarray(products.reshape(*vectors.shape[:-1], len(rows)))
