"""How far the basis is from convergence, judged from K₀ alone and so with no further product.

For a part S of the start block, the form tr SᵀM⁻¹S only rises as the basis grows. Its last rises,
continued as a geometric series, estimate what is still missing. Three forms bear on the MSE: that
of the targets Y on the outputs, that of the probes Z on the fixed point, and that of the summed
test rows K̂₀ᵀG on the variance.

The rises say nothing of an eigenvalue that the basis has not met. So the residuals of Y and Z are
also measured along the eigenvectors of `close_rows`, which tells directly what those would add.
"""

from typing import NamedTuple

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.numerics.iterative.basis import Basis, Stage
from rffcurves.numerics.samples import Array
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.spectrum import Modes

LEAST_ERROR = 2e-5
"""What float32 and the tables cost even on a well-conditioned kernel."""
IN_MSE = 0.5
"""An MSE is off by about this times the share of the forms that is missing."""
SLOWEST = 0.95
"""The ratio of the geometric series is capped at this, so that its sum stays finite."""
HIDDEN = 2
"""The kernel among a few rows overstates an eigenvalue, so what it shows counts so many times."""


class _Record(NamedTuple):
    size: int
    values: Array
    squares: Array
    """The squared coordinates along each eigenvector: a row for each copy of Y, for Z and for the
    test rows. The last two are means over the probes, and over their rows."""

    def forms(self, t: Array) -> Array:
        parts = chunks(len(t), 512)
        forms = [self.squares @ (1 / (self.values[:, None] + t[part])) for part in parts]
        return np.hstack([np.empty((len(self.squares), 0)), *forms])


class Missing(NamedTuple):
    """What more steps would still change, at each point."""

    share: Array
    """As a share of the MSE."""
    multiple: Array
    """As a multiple of the change since the basis had its `earlier_size`."""
    slowest: Array
    """The same multiple for the slowest form, whatever its weight in the MSE."""


class Forecast:
    """Keeps the last three stages of a basis, and extrapolates from them."""

    def __init__(self, basis: Basis):
        self._basis = basis
        self._records: list[_Record] = []

    def record(self, stage: Stage) -> None:
        self.noise = self._basis.noise(stage.values)
        self.is_unresolved = bool(stage.values[0] < 2 * self.noise)
        """Whether some eigenvalues cannot be told from 0."""
        values = np.maximum(stage.values, self.noise)
        Y, Z, sine_Z, tests = (np.tensordot(stage.vectors, part, (0, 0)) for part in stage[2:])
        total = np.sum(Z**2)
        share = np.sum(Z**2, axis=1) / total
        of_tests = np.sum(tests**2, axis=1) / max(self._basis.G.size, 1)
        squares = np.vstack([np.sum(Y**2, axis=2).T, share, of_tests])
        self._records = [*self._records[-2:], _Record(len(values), values, squares)]
        rest = self._basis.lanczos.rest
        self._leaks = self._basis.close_rows.along(rest), stage.vectors[-rest.shape[1] :]
        self._start = Y, Z[:, :8] / np.linalg.norm(Z[:, :8])
        sin = np.sum(Z * sine_Z, axis=1) / total if sine_Z.size else np.zeros(len(values))
        self.modes = Modes(values, share, share * values - self._basis.tiles.r * sin, sin)
        """A spectrum from the probes alone, which is only good for a first guess of r and t."""

    @property
    def is_ready(self) -> bool:
        return len(self._records) == 3 or self._basis.lanczos.is_full

    @property
    def earlier_size(self) -> int:
        """The size of the basis two stages ago."""
        return self._records[0].size

    def in_theory(self, points: Points) -> Missing:
        """Weigh each form by its part in the theory's MSE."""
        last = self._records[-1].forms(points.t)
        m, tiny = last[-2], np.finfo(float).tiny
        # The fixed point sees m only as t·m, beside a(1 + r). So well past the transition the MSE
        # hardly depends on m, which is the slowest of the forms to converge.
        of_m = points.t * m / (points.t * m + points.a * (1 + points.r) + tiny)
        # The variance's share of the MSE is at most about the degrees of freedom per feature.
        freedom = np.maximum(1 - points.t * m, 1e-12)
        of_variance = np.minimum(freedom / (points.per_frequency * points.c), 1)
        # The test rows' form enters V, so its rises count against V, which is about 1/m − t.
        sizes = np.vstack([last[:-1], freedom / m])
        return self._missing(points.t, last, sizes, of_m, of_variance)

    def in_limit(self, shifts: Array) -> Missing:
        """The kernel limit has no fixed point and no variance, so only the targets count."""
        last = self._records[-1].forms(shifts)
        return self._missing(shifts, last, last, 0, 0)

    def _missing(
        self, t: Array, last: Array, sizes: Array, of_m: Array | float, of_variance: Array | float
    ) -> Missing:
        """Measure the forms' rises up to their `last` values against `sizes`. The worst counts."""
        if self._basis.is_complete:
            return Missing(*np.zeros((3, len(t))))
        n_test, weights = len(self._basis.G), np.ones(sizes.shape)
        if n_test:  # Otherwise the tolerance is on the train MSE, which converges as slowly as m.
            weights[-2], weights[-1] = of_m, of_variance
        first, second = (each.forms(t) for each in self._records[:-1])
        # Rises near the rounding of the products say nothing about the rate.
        floor = 1e-5 * sizes + np.finfo(float).tiny
        before, now = np.abs(second - first) + floor, np.abs(last - second)
        # The two rises span different numbers of vectors, so compare them for each vector.
        a, b = np.diff([each.size for each in self._records])
        ratio = np.minimum((now * a / (before * b)) ** (2 * b / (a + b)), SLOWEST)
        rises = now * ratio / (1 - ratio)
        tail = weights * rises
        tail[:-1] = np.maximum(tail[:-1], weights[:-1] * HIDDEN * self._hidden(t)[0])
        share = IN_MSE * np.max(tail / (sizes + floor), axis=0)
        if n_test:
            # The outputs are off by the root of that share, with signs that cancel over the rows.
            share = np.hypot(share, 2 * np.sqrt(share / n_test))
        multiples = (np.max(each / (before + now), axis=0) for each in (weights * rises, rises))
        return Missing(share, *multiples)

    def hidden_train_mse(self, t: Array) -> Array:
        """Return what the close rows may still add to the train MSE, as copies × 1 × t."""
        return np.asarray(self._hidden(t)[1, :-1, None] / self._basis.tiles.n)

    def _hidden(self, t: Array) -> Array:
        """Return what the close rows would add to each SᵀM⁻¹S, and to each t²SᵀM⁻²S.

        Along an eigenvector, the solution lacks its residual divided by the eigenvalue of M. The
        result has a row for each copy of Y and one for Z. t is rounded down, to few values.
        """
        (Y, Z), (leaks, last_rows), small = self._start, self._leaks, self._basis.close_rows.values
        with np.errstate(divide="ignore"):
            levels, level_of = np.unique(np.exp(np.floor(2 * np.log(t)) / 2), return_inverse=True)
        found = np.zeros((2, Y.shape[1] + 1, len(levels)))
        if len(small) and not self._basis.is_complete:
            for at in np.flatnonzero(np.isfinite(levels)):
                solving = last_rows / (self._records[-1].values + levels[at])
                of_Y, of_Z = (np.tensordot(leaks, np.tensordot(solving, S, 1), 1) for S in (Y, Z))
                squares = np.c_[np.sum(of_Y**2, axis=2), np.sum(of_Z**2, axis=1)]
                inverse = 1 / (small + levels[at])
                found[..., at] = np.array([inverse, (levels[at] * inverse) ** 2]) @ squares
        return found[..., level_of]

    def rounding(self, t: Array) -> Array:
        """Return the relative error that float32 may cause at each t.

        Errors of the entries have random signs, so their first-order effect mostly cancels. The
        part that is left was measured on ill-conditioned kernels.
        """
        size = self.noise / (self._records[-1].values[0] + t)
        return np.asarray(size**2 + size / 8 + LEAST_ERROR)
