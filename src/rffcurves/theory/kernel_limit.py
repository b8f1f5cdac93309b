"""The classical prediction, which replaces the features' Gram matrix by its expectation.

With c = N/n that is cK, or cK/2 for phase features. So each point is kernel ridge regression with
its own shift t, which depends only on λ/N, and one eigendecomposition of K serves them all.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rffcurves.base.arrays import PANEL_NODES, PANEL_WIDTH, Array, Interpolation, Targets, chunks
from rffcurves.base.budget import Progress, silent
from rffcurves.maps.model import Columns, Model, join, take
from rffcurves.theory.problem import Distinct, Problem

BATCH = 2**19
"""Shifts are taken in batches of about this many numbers, which stay in the processor's cache."""


@dataclass(frozen=True)
class KernelRidge:
    """The duals α = (K + tI)⁻¹Y for any shift t, which is scikit-learn's `alpha`."""

    values: Array
    vectors: Array
    """The rising eigenvalues of K, and its eigenvectors."""
    targets: Array
    """Y in the basis of the eigenvectors, which run along its last axis."""

    def duals(self, shifts: Array) -> Array:
        """Return α in the basis of the eigenvectors, with a first axis for the shifts."""
        shifts = shifts.reshape(-1, *[1] * self.targets.ndim)
        return np.asarray(self.targets / (self.values + shifts))

    def outputs(self, to_rows: Callable[[Array], Array], shifts: Array) -> Iterator[Array]:
        """Yield the outputs at rising `shifts`, in batches of shape shifts × … × rows.

        `to_rows` takes duals, one in each column, to their outputs on some rows. That is costly,
        so where the shifts lie close together it is done at a few of them, and interpolated.
        """
        for nodes, weights in self._panels(shifts):
            duals = self.duals(nodes)
            known = to_rows(duals.reshape(-1, duals.shape[-1]).T).T.reshape(*duals.shape[:-1], -1)
            for part in chunks(len(weights), max(BATCH // known[0].size, 4)):
                yield np.tensordot(weights[part].astype(known.dtype), known, axes=1)

    def _panels(self, shifts: Array) -> Iterator[tuple[Array, Array]]:
        """Yield some shifts to compute at, and their weights for the next few of `shifts`.

        Each 1/(θ + t) is analytic within π of the real axis of log(t + the least θ), so Chebyshev
        interpolation over a short panel of that axis gives about ten digits.
        """
        least = self.values[0]
        position = np.log(shifts + least) / PANEL_WIDTH
        first = position[0] if np.isfinite(position[0]) else 0
        panel_of, within = np.floor(position - first), Interpolation.on_panel()
        for panel in np.unique(panel_of):
            inside = panel_of == panel
            if inside.sum() <= PANEL_NODES:
                yield shifts[inside], np.eye(inside.sum())
                continue
            start = first + panel
            nodes = np.exp(PANEL_WIDTH * (start + (within.nodes + 1) / 2)) - least
            yield nodes, within.weights(2 * (position[inside] - start) - 1)


def exact_limit(
    problem: Problem, n_frequencies: Array, penalty: Array, progress: Progress = silent
) -> Columns:
    """Return the columns at the points (n_frequencies[i], penalty[i]).

    Each broadcasts to copies of the targets × test sets × points.
    """
    samples, basis = problem.samples, problem.basis
    train, test = basis.train, samples.test
    ridge = KernelRidge(basis.values, basis.vectors, np.moveaxis(train.Y, 0, -1))
    shifts, shift_of = distinct_shifts(len(samples.X), n_frequencies, penalty, problem.model)
    columns = train_columns(ridge, shifts, train, samples.targets, lambda vectors: vectors)
    progress(0.5 if test else 1.0)
    if test:
        sets = []
        for rows in test.rows():
            sets.append(scores(ridge, shifts, basis.cross(rows)[0], test.targets))
            progress(0.5 / len(test.scales))
        columns |= {name: np.hstack([found[name] for found in sets]) for name in sets[0]}
    basis.require_invertible(shifts[0], penalty[shift_of.argmin()])
    return take(columns, shift_of)


def distinct_shifts(
    n: int, n_frequencies: Array, penalty: Array, model: Model
) -> tuple[Array, Array]:
    """Return the shifts in rising order, and the position of each point's. N = 0 gives infinity."""
    shift = np.full(len(penalty), np.inf)
    np.divide(n * penalty, model.map_class.scale * n_frequencies, shift, where=n_frequencies > 0)
    return np.unique(shift, return_inverse=True)


def train_columns(
    ridge: KernelRidge,
    shifts: Array,
    train: Distinct,
    targets: tuple[Targets, ...],
    lift: Callable[[Array], Array],
) -> Columns:
    """Return the columns that need no test set, as copies × 1 × shifts.

    `lift` turns the columns of a matrix from the coordinates of `ridge` into training rows.
    """
    parts, n = [], len(train.Y)
    for batch in chunks(len(shifts), BATCH // ridge.targets.size):
        duals, t = ridge.duals(shifts[batch]), shifts[batch, None, None, None]
        residual = np.broadcast_to(ridge.targets, duals.shape).copy()
        np.multiply(t, duals, out=residual, where=np.isfinite(t))
        squared_norm = np.sum(duals**2 @ ridge.values, axis=2)
        parts.append(
            {
                "train_mse": train.train_mse(np.sum(residual**2, axis=(2, 3)).T[:, None] / n),
                "coef_norm": np.sqrt(np.maximum(squared_norm, 0)).T[:, None],
            }
        )
    if not targets[0].classes:
        return join(parts)

    def fitted(duals: Array) -> Array:
        return np.asarray(lift(ridge.vectors @ (ridge.values[:, None] * duals))[train.group])

    rates = [
        [copy.error_rate(own) for copy, own in zip(targets, _by_copy(outputs), strict=True)]
        for outputs in ridge.outputs(fitted, shifts)
    ]
    return join(parts) | {"train_error_rate": np.hstack(rates)[:, None]}


def scores(ridge: KernelRidge, shifts: Array, cross: Array, targets: Targets) -> Columns:
    """Return the columns of one test set, as copies × 1 × shifts."""
    parts = []
    for batch in ridge.outputs(lambda duals: cross @ (ridge.vectors @ duals), shifts):
        outputs = _by_copy(batch)[:, None]
        columns = {"test_mse": targets.mse(outputs)}
        if targets.classes:
            columns["test_error_rate"] = targets.error_rate(outputs)
        parts.append(columns)
    return join(parts)


def _by_copy(outputs: Array) -> Array:
    """Turn shifts × copies × outputs × rows into copies × shifts × rows × outputs."""
    return outputs.transpose(1, 0, 3, 2)
