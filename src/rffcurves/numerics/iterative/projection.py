"""The theory's problem in the coordinates of a basis, and its spectra at r near r₀.

A trace over all n directions is split in two. The leading eigenvectors P of K₀ that the basis has
found are counted exactly, and the probes, with P taken out, estimate the rest.
"""

from typing import NamedTuple

import numpy as np

from rffcurves.core.targets import Targets
from rffcurves.numerics.iterative.basis import Basis, Stage
from rffcurves.numerics.linalg import eigendecompose
from rffcurves.numerics.samples import Array
from rffcurves.numerics.theory.spectrum import (
    Averages,
    Modes,
    Node,
    RowValues,
    bias_squared,
    one_kernel_forms,
    target_forms,
)

FOUND = 0.01
"""An eigenvector counts as found once its residual is under this share of its eigenvalue."""


class ProjectedTest(NamedTuple):
    targets: Targets
    own: tuple[Array, Array]
    """k_cos(x̂, x̂) and k_sin(x̂, x̂)."""
    kernels: Array
    """K̂₀Φ, and K̂_sinΦ if there is a K_sin."""


class Projection:
    """What the spectra at all r share: K_sin, P, the probes and the test rows, in the basis."""

    def __init__(self, basis: Basis, stage: Stage, sine: Array | None, test: ProjectedTest | None):
        """`sine` is ΦᵀK_sinΦ, or None for one kernel. It and `test` may come from a later stage."""
        k = len(stage.values)
        self.basis, self.stage, self.n, self.r = basis, stage, basis.tiles.n, basis.tiles.r
        self.noise = basis.noise(stage.values)
        self.sine = None if sine is None else np.asfortranarray(sine[:k, :k])
        self.P = stage.vectors[:, k - self._count_found() :]
        rest = stage.Z - self.P @ (self.P.T @ stage.Z)
        lengths = np.linalg.norm(rest, axis=0) + np.finfo(float).tiny
        self.probes = rest / lengths * np.sqrt(self.n - self.P.shape[1])
        if self.sine is not None:
            self.sine_P, self.sine_probes = self.sine @ self.P, self.sine @ self.probes
        self.test = test._replace(kernels=test.kernels[..., :k]) if test else None

    def _count_found(self) -> int:
        """Return how many of the leading eigenvectors go into P."""
        values, vectors, Z = self.stage.values, self.stage.vectors, self.stage.Z
        if self.basis.is_complete and len(values) == self.n:
            return self.n
        found = (self.basis.lanczos.residuals(vectors) < FOUND * values)[::-1]
        # In a tight cluster, one vector of the basis can stand for many eigenvectors. The probes
        # show that, by having more than their expected weight of 1 along it.
        counts = np.arange(1, np.append(found, False).argmin() + 1)
        weights = np.cumsum(np.mean((Z.T @ vectors) ** 2, axis=0)[::-1])[: len(counts)]
        allowed = np.minimum(3 * np.sqrt(2 * counts / Z.shape[1]), (self.n - counts) / 2)
        return int(counts[weights - counts <= allowed].max(initial=0))


class ProjectedSpectrum:
    """The iterative method's `Spectrum` at one r, from a k × k eigendecomposition."""

    def __init__(self, projection: Projection, log_r: float, *, lowered: bool = False):
        """Eigenvalues under the rounding errors are raised to them, or else `lowered` to near 0."""
        self._projection, self._log_r, self._r = projection, log_r, float(np.exp(log_r))
        self._step = self._r - projection.r
        values, U = projection.stage[:2]
        if projection.sine is not None and abs(self._step) > 1e-12 * self._r:
            matrix = projection.basis.lanczos.matrix(len(U))
            matrix += self._step * projection.sine
            values, U = eigendecompose(matrix)
        self._U, self._along_P = U, projection.P.T @ U
        along = projection.probes.T @ U
        # These have a row for each probe.
        self._share = (np.sum(self._along_P**2, axis=0) + along**2) / projection.n
        self._sin = np.zeros(along.shape)
        if projection.sine is not None:
            exact = np.einsum("ij,ij->j", projection.sine_P.T @ U, self._along_P)
            self._sin = (exact + along * (projection.sine_probes.T @ U)) / projection.n
        self._values = positive(values, projection.noise, lowered=lowered)
        self.modes = self._modes(self._share.mean(axis=0), self._sin.mean(axis=0))
        self.variants: list[Node] = []
        """After `tabulate`: its node without each probe in turn, and with no error rate."""

    def _modes(self, share: Array, sin: Array) -> Modes:
        return Modes(self._values, share, share * self._values - self._r * sin, sin)

    def tabulate(self, t: Array) -> Node:
        projection, test, modes, U = self._projection, self._projection.test, self.modes, self._U
        duals = modes.inverse(t)[:, None, None] * np.tensordot(projection.stage.Y, U, axes=(0, 0))
        has_classes = bool(test and test.targets.classes)
        if (sine := projection.sine) is None:
            both = one_kernel_forms(duals, modes.values, projection.n, between=has_classes)
        else:
            both = target_forms(
                duals, modes.values, U, sine, self._r, projection.n, between=has_classes
            )
        forms, covariances = both
        pairs = zip(_without_each(self._share), _without_each(self._sin), strict=True)
        self.variants = [Node(self._log_r, self._modes(*pair).sums(t), forms) for pair in pairs]
        if test is None:
            return Node(self._log_r, modes.sums(t), forms)

        B = test.kernels[0] + self._step * test.kernels[1] if self._step else test.kernels[0]
        squares = self._mean_squares(B)
        B = B @ U.astype(np.float32)
        size = np.abs(duals).max() + np.finfo(float).tiny  # Brings them into float32's range.
        mean = np.tensordot((duals / size).astype(np.float32), B, axes=(3, 1))
        mean = mean * size
        bias = bias_squared(mean, test.targets)[:, None]

        own = test.own[0] + self._r * test.own[1]
        by_probe = np.moveaxis(own.mean() - modes.explained(t, squares.T), -1, 0)
        self.variants = [
            node._replace(averages=Averages(bias, *averages[:, None]))
            for node, averages in zip(self.variants, _without_each(by_probe), strict=True)
        ]
        averages, rows = by_probe.mean(axis=0), []
        if has_classes:
            each = np.maximum(own - modes.explained(t, np.square(B, out=B).T), np.finfo(float).tiny)
            each *= (averages / each.mean(axis=2))[..., None]
            rows.append(RowValues(mean.astype(np.float32), *each))
        by_set = Averages(bias, *averages[:, None])
        return Node(self._log_r, modes.sums(t), forms, by_set, tuple(rows), covariances)

    def _mean_squares(self, B: Array) -> Array:
        """Estimate the mean over test rows of (bᵀu)² for each eigenvector u, once for each probe.

        The part of b in P is known for every row. The basis misses most of the rest, but it holds
        the sums of the rows over G, so all terms that involve the rest come from those sums.
        """
        P, G = self._projection.P, self._projection.basis.G
        in_P = (B @ P.astype(np.float32)).astype(float)
        exact = np.einsum("ij,ij->j", in_P.T @ in_P @ self._along_P, self._along_P)
        summed = (G.T @ B).astype(float)
        whole, head = summed @ self._U, summed @ P @ self._along_P
        return np.asarray((exact + (whole - head) * (whole + head)) / len(B))


def positive(values: Array, noise: float, *, lowered: bool) -> Array:
    """Return one of two guesses at the eigenvalues that cannot be told from 0."""
    return np.where(values < 2 * noise, noise / 100, values) if lowered else values.clip(min=noise)


def _without_each(by_probe: Array) -> Array:
    """Return the mean over the first axis, with each of its entries left out in turn."""
    return np.asarray((by_probe.sum(axis=0) - by_probe) / (len(by_probe) - 1))
