"""Cosines and sines together, from a table.

Without AVX-512, NumPy computes them in float64 one number at a time, which took a tenth of a
simulation. Here exp(iz) is the table's nearest entry times exp(ix), for an x so small that two
terms of each series give all its digits.
"""

from functools import cache

import numpy as np

from rffcurves.core.blocks import CACHED, chunks
from rffcurves.core.maps.base import Array

ENTRIES = 2**14
STEP = 2 * np.pi / ENTRIES
LARGEST_ANGLE = 1e3
"""Dividing an angle by `STEP` rounds it once more. Beyond this, that would show."""


def cosines_and_sines(angles: Array) -> Array:
    """Return a matrix of twice the columns, with each angle's cosine before its sine."""
    found = np.empty((len(angles), 2 * angles.shape[1]), angles.dtype)
    for part in chunks(len(angles), CACHED // 4 // max(angles.shape[1], 1)):
        some, into = angles[part], found[part]
        if angles.dtype == np.float64 and np.abs(some).max(initial=0) < LARGEST_ANGLE:
            _from_table(some, into)
        else:
            into[:, 0::2], into[:, 1::2] = np.cos(some), np.sin(some)
    return found


def _from_table(angles: Array, into: Array) -> None:
    rest = angles * (1 / STEP)
    nearest = np.rint(rest)
    rest -= nearest
    entries = nearest.astype(np.intp)
    entries &= ENTRIES - 1
    squared = np.multiply(rest, rest, out=nearest)
    np.add(squared * (-(STEP**2) / 2), 1, out=into[:, 0::2])
    squared *= -(STEP**3) / 6
    squared += STEP
    np.multiply(squared, rest, out=into[:, 1::2])
    waves = into.view(complex)
    waves *= _table().take(entries)


@cache
def _table() -> Array:
    # The second half holds the negative angles, which are then as accurate as the positive ones.
    return np.exp(2j * np.pi * np.fft.fftfreq(ENTRIES))
