"""One run of ridge regression on random features, over a grid of (N, λ).

Σ holds the training features, n × d. The features are nested in N and made in blocks, so memory
does not grow with N.

1. Fit. While d ≤ n, each N takes a corner of one ΣᵀΣ/n. Past that, ΣΣᵀ/n grows by rank updates and
   gives the dual solution q, with β = Σᵀq/n. One factorisation serves every λ of an N.
2. Predict. Each block of test features is made once, and serves every grid point.
3. An N whose Gram matrix is too ill-conditioned is solved by an SVD of the features instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import blas, qr

from rffcurves.core.costs import CACHE_BYTES, block_size, svd_route_bytes
from rffcurves.core.grid import Grid
from rffcurves.core.memory import require_memory
from rffcurves.core.model import Model
from rffcurves.numerics.features import Frequencies, draw_frequencies
from rffcurves.numerics.ridge import gram_is_safe, shifted_solves, svd_ridge
from rffcurves.numerics.samples import Array, Budget, Columns, HeldOut, Progress, Samples, silent


@dataclass(frozen=True)
class Block:
    start: int
    stop: int
    """The block holds columns `start:stop` of Σ."""
    frequencies: Frequencies
    train: Array


class FeatureBlocks:
    """A run's training features. Iterating again replays them, from memory if they are small."""

    def __init__(self, X: Array, n_test: int, largest: int, model: Model, seed: int, run: int):
        self._X, self._model, self._seed, self._run = X, model, seed, run
        self._edges = [*range(0, largest, block_size(len(X), n_test, X.shape[1])), largest]
        self._small = 8 * largest * (model.width * len(X) + X.shape[1]) <= CACHE_BYTES
        self._cache = list(self._make()) if self._small else []

    def __len__(self) -> int:
        return len(self._edges) - 1

    def __iter__(self) -> Iterator[Block]:
        return iter(self._cache) if self._small else self._make()

    def _make(self) -> Iterator[Block]:
        spans, width = list(pairwise(self._edges)), self._model.width
        counts = [stop - start for start, stop in spans]
        drawn = draw_frequencies(self._model, self._X.shape[1], counts, self._seed, self._run)
        for (start, stop), frequencies in zip(spans, drawn, strict=True):
            yield Block(width * start, width * stop, frequencies, frequencies.features(self._X))

    def first(self, count: int) -> Array:
        """Return the first `count` columns of Σ."""
        columns = np.empty((len(self._X), count))
        for block in self:
            columns[:, block.start : block.stop] = block.train[:, : count - block.start]
            if block.stop >= count:
                break
        return columns


@dataclass(frozen=True)
class Fit:
    """The solutions at one N, a row for each λ: weights β, or else dual solutions q."""

    solutions: Array
    dual: bool
    train_mse: Array

    def weights(self, block: Block, count: int) -> Array:
        """Return the weights of the first `count` columns of `block`."""
        if self.dual:
            return np.asarray(self.solutions @ block.train[:, :count] / len(block.train))
        return self.solutions[:, block.start : block.start + count]


def simulate(
    samples: Samples, grid: Grid, model: Model, seed: int, run: int, budget: Budget, *, keep: bool
) -> Columns:
    """Return one run's columns, as arrays of the grid's shape.

    With `keep`, "outputs" holds the test outputs too, with two more axes: test rows and outputs.
    """
    sets = samples.test
    test = sets and HeldOut(sets.X, sets.targets.values[:, 0], sets.noise, sets.scales)
    data = samples.X, samples.targets[0].values[:, 0], test
    points = np.array(list(grid.pairs()), dtype=float).T
    columns, outputs = simulate_run(
        *data, *points, samples.resolve(model), seed, run, budget.progress
    )
    columns = {name: values.reshape(grid.shape) for name, values in columns.items()}
    return columns | {"outputs": outputs.reshape(*grid.shape, -1, 1)} if keep else columns


def simulate_run(
    X: Array,
    y: Array,
    test: HeldOut | None,
    n_frequencies: Array,
    penalty: Array,
    model: Model,
    seed: int,
    run: int,
    progress: Progress = silent,
) -> tuple[Columns, Array]:
    """Simulate the points (n_frequencies[i], penalty[i]).

    Returns columns of shape (test sets, points), and outputs of shape (test sets, points, n̂).
    """
    sets, n_test = (len(test.scales), len(test.y)) if test else (1, 0)
    widths = model.width * n_frequencies.astype(int)
    points = {int(d): np.flatnonzero(widths == d) for d in np.unique(widths) if d > 0}
    penalties = {d: penalty[at] for d, at in points.items()}
    blocks = FeatureBlocks(X, n_test, int(n_frequencies.max()), model, seed, run)

    train_mse = np.full(len(penalty), np.mean(y**2))
    outputs = np.zeros((sets, len(penalty), n_test))
    fits = _narrow_fits(blocks, y, penalties) | _wide_fits(blocks, y, penalties, progress)
    for d, at in points.items():
        if d in fits:
            train_mse[at] = fits[d].train_mse
        else:
            require_memory(svd_route_bytes(len(X), sets * n_test, X.shape[1]), "This simulation")
            train_mse[at], outputs[:, at] = _svd_route(blocks, y, test, d, penalties[d])

    columns = {"train_mse": np.tile(train_mse, (sets, 1))}
    if test:
        for block in blocks:
            counts = {d: min(d, block.stop) - block.start for d in fits if d > block.start}
            weights = {d: fits[d].weights(block, count) for d, count in counts.items()}
            for output, projections in zip(
                outputs, test.products(block.frequencies.W), strict=True
            ):
                features = block.frequencies.activate(projections)
                for d, count in counts.items():
                    output[points[d]] += weights[d] @ features[:, :count].T
            progress(0.5 / len(blocks))
        columns |= test.errors(outputs)
    if not test or not blocks:
        progress(0.5)
    return columns, outputs


def _narrow_fits(blocks: FeatureBlocks, y: Array, penalties: dict[int, Array]) -> dict[int, Fit]:
    n = len(y)
    widths = [d for d in penalties if d <= n]
    if not widths:
        return {}
    features = blocks.first(max(widths))
    gram = blas.dsyrk(1 / n, features.T, lower=1)
    target = features.T @ y / n
    fits = {}
    for d in widths:
        if gram_is_safe(gram[:d, :d], penalties[d]):
            weights = shifted_solves(gram[:d, :d], target[:d], penalties[d])
            train_mse = np.mean((weights @ features[:, :d].T - y) ** 2, axis=1)
            fits[d] = Fit(weights, dual=False, train_mse=train_mse)
    del gram  # An SVD needs the room.
    for d in widths:
        if d not in fits:
            require_memory(svd_route_bytes(n, 0, 0), "This simulation")
            weights, train_mse = svd_ridge(features[:, :d], y, penalties[d])
            fits[d] = Fit(weights, dual=False, train_mse=train_mse)
    return fits


def _wide_fits(
    blocks: FeatureBlocks, y: Array, penalties: dict[int, Array], progress: Progress
) -> dict[int, Fit]:
    """Fit every d > n whose Gram matrix is safe, and leave the others out."""
    n = len(y)
    widths = [d for d in penalties if d > n]
    if not widths:
        progress(0.5)
        return {}
    gram = np.zeros((n, n), order="F")
    fits = {}
    for block in blocks:
        inside = [d for d in widths if block.start < d < block.stop]
        for start, stop in pairwise([block.start, *inside, block.stop]):
            added = block.train[:, start - block.start : stop - block.start]
            gram = blas.dsyrk(1 / n, added.T, beta=1, c=gram, trans=1, lower=1, overwrite_c=1)
            if stop in widths and gram_is_safe(gram, penalties[stop]):
                duals = shifted_solves(gram, y, penalties[stop])
                train_mse = np.mean((penalties[stop][:, None] * duals) ** 2, axis=1)
                fits[stop] = Fit(duals, dual=True, train_mse=train_mse)
        progress(0.5 / len(blocks))
    return fits


def _svd_route(
    blocks: FeatureBlocks, y: Array, test: HeldOut | None, d: int, penalties: Array
) -> tuple[Array, Array]:
    """Return training errors and test outputs for d > n columns, with no Gram matrix.

    β lies in the row space of Σ. So after each block, the training and test features are rotated
    onto a basis of that space, which leaves n columns and changes no output.
    """
    sets, n_test = (len(test.scales), len(test.y)) if test else (1, 0)
    train, held_out = np.empty((len(y), 0)), np.empty((sets * n_test, 0))
    for block in blocks:
        count = min(d, block.stop) - block.start
        train = np.hstack([train, block.train[:, :count]])
        if test:
            added = [block.frequencies.features(rows)[:, :count] for rows in test.rows()]
            held_out = np.hstack([held_out, np.vstack(added)])
        if train.shape[1] > len(y):
            basis, triangle = qr(train.T, mode="economic", overwrite_a=True, check_finite=False)
            train, held_out = triangle.T, held_out @ basis if test else held_out
        if block.stop >= d:
            break
    weights, train_mse = svd_ridge(train, y, penalties)
    outputs = weights @ held_out.T if test else np.empty((len(penalties), 0))
    return train_mse, outputs.reshape(len(penalties), sets, n_test).swapaxes(0, 1)
