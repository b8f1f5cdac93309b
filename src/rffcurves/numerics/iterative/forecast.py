"""How far the basis is from convergence, judged from K₀ alone and so with no further product.

The forms YᵀM⁻¹Y and ZᵀM⁻¹Z in the basis only rise as it grows. Their last rises, continued as a
geometric series, estimate what is still missing.
"""

from typing import NamedTuple

import numpy as np

from rffcurves.numerics.iterative.basis import Basis, Stage
from rffcurves.numerics.samples import Array, chunks
from rffcurves.numerics.theory.spectrum import Modes

LEAST_ERROR = 2e-5
"""What float32 and the tables cost even on a well-conditioned kernel."""
IN_MSE = 0.5
"""An MSE is off by about this times the share of the forms that is missing."""
SLOWEST = 0.95
"""The largest ratio that the series is given."""


class _Record(NamedTuple):
    size: int
    values: Array
    squares: Array
    """The squared coordinates along each eigenvector: a row for each copy of Y, then one for Z."""


class Forecast:
    def __init__(self, basis: Basis):
        self._basis = basis
        self._records: list[_Record] = []

    def record(self, stage: Stage) -> None:
        self.noise = self._basis.noise(stage.values)
        values = np.maximum(stage.values, self.noise)
        Y, Z, sine_Z = (np.tensordot(stage.vectors, part, (0, 0)) for part in stage[2:])
        squares = np.vstack([np.sum(Y**2, axis=2).T, np.sum(Z**2, axis=1)])
        self._records = [*self._records[-2:], _Record(len(values), values, squares)]
        total = squares[-1].sum()
        sin = np.sum(Z * sine_Z, axis=1) / total if sine_Z.size else np.zeros(len(values))
        share = squares[-1] / total
        self.modes = Modes(values, share, share * values - self._basis.tiles.r * sin, sin)
        """From the probes alone, so only good for a first guess of each point."""

    @property
    def is_ready(self) -> bool:
        return len(self._records) == 3 or self._basis.lanczos.is_full

    @property
    def earlier_size(self) -> int:
        """The size of the basis two stages ago."""
        return self._records[0].size

    def missing(self, t: Array) -> tuple[Array, Array]:
        """Return what is still missing at each t, by the worst of the forms.

        It comes twice: as a share of the MSE, and as a multiple of the change since `earlier_size`.
        """
        if self._basis.is_complete:
            return np.zeros(len(t)), np.zeros(len(t))
        distinct, where = np.unique(t, return_inverse=True)
        parts = [self._missing(distinct[part]) for part in chunks(len(distinct), 512)]
        share, multiple = np.hstack([np.empty((2, 0)), *parts])[:, where]
        if n_test := len(self._basis.G):
            # The outputs are off by the root of that share, with signs that cancel over the rows.
            share = np.hypot(share, 2 * np.sqrt(share / n_test))
        return share, multiple

    def _missing(self, t: Array) -> Array:
        first, second, last = (
            each.squares @ (1 / (each.values[:, None] + t)) for each in self._records
        )
        # Rises near the rounding of the products say nothing about the rate.
        floor = 1e-5 * last + np.finfo(float).tiny
        before, now = np.abs(second - first) + floor, np.abs(last - second)
        # The two rises span different numbers of vectors, so compare them for each vector.
        a, b = np.diff([each.size for each in self._records])
        ratio = np.minimum((now * a / (before * b)) ** (2 * b / (a + b)), SLOWEST)
        tail = now * ratio / (1 - ratio)
        return np.asarray(np.max([IN_MSE * tail / (last + floor), tail / (before + now)], axis=1))

    def rounding(self, t: Array) -> Array:
        """Return the relative error that float32 may cause at each t.

        Errors of the entries have random signs, so their first-order effect mostly cancels. The
        part that is left was measured on ill-conditioned kernels.
        """
        size = self.noise / (self._records[-1].values[0] + t)
        return np.asarray(size**2 + size / 8 + LEAST_ERROR)
