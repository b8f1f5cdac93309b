"""One run of ridge regression on random features, scored over a grid.

A run draws the frequencies once. The features at N are the first columns of those at any larger N,
and the noisy copies of the targets are fitted as further outputs. So the whole grid shares its Gram
matrices. To bound the memory, fits are scored in batches and then dropped. Within a batch, each
block of test features is made once and serves every fit.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rffcurves.core.blocks import chunks
from rffcurves.core.costs.simulation import BATCH_BYTES, RunCost, block_length
from rffcurves.core.schema.grid import Grid
from rffcurves.core.schema.model import Model
from rffcurves.numerics.budget import Budget, portion
from rffcurves.numerics.feature_matrix import FeatureMatrix
from rffcurves.numerics.features import Frequencies
from rffcurves.numerics.fitting import Fit, RidgeProblem
from rffcurves.numerics.linalg import row_products
from rffcurves.numerics.precision import combine
from rffcurves.numerics.samples import Array, Columns, Samples, TestSets
from rffcurves.numerics.scores import Scores

FITTING_SHARE = 0.7
"""The share of the progress that is reported while fitting. The rest is for scoring."""


def simulate(
    samples: Samples, grid: Grid, model: Model, seed: int, run: int, budget: Budget, *, keep: bool
) -> Columns:
    """Return one run's columns, as arrays of the grid's shape.

    With `keep`, "outputs" holds the test outputs too, with two more axes: test rows and outputs.
    """
    n, test = len(samples.X), samples.test
    needed = RunCost(*samples.sizes, grid, model).bytes(keep=keep)
    spare = budget.reserve(needed, "This simulation")

    sizes = np.round(grid.n_frequencies).astype(np.int64)
    widths, width_at = np.unique(model.per_frequency * sizes, return_inverse=True)
    penalties, positive = np.array(grid.penalty, dtype=float), widths[widths > 0].tolist()
    problem = RidgeProblem(
        FeatureMatrix.of_run(samples.X, samples.resolve(model), int(widths[-1]), seed, run),
        np.hstack([copy.values for copy in samples.targets]),
        replace(spare, progress=portion(budget.progress, FITTING_SHARE)),
    )
    scores = Scores(samples, widths.tolist(), width_at, len(penalties), keep=keep)
    for batch in _batches(problem.fits(positive, penalties), test):
        _score_narrow([fit for fit in batch if fit.width <= n], problem, test, scores)
        _score_wide([fit for fit in batch if fit.width > n], problem, test, scores)
        points = sum(len(fit.penalties) for fit in batch)
        budget.progress((1 - FITTING_SHARE) * points / (len(positive) * len(penalties)))
    if not positive:
        budget.progress(1)
    return scores.columns(sizes * model.map_class.scale)


def _batches(fits: Iterator[Fit], test: TestSets | None) -> Iterator[list[Fit]]:
    """Group the fits so that a group's solutions and test outputs take about `BATCH_BYTES`."""
    test_rows = len(test.X) * len(test.scales) if test else 0
    batch, size = [], 0
    for fit in fits:
        batch.append(fit)
        size += fit.solutions.nbytes
        if fit.residuals is not None:
            size += fit.residuals.nbytes + fit.residuals[..., 0].nbytes * test_rows
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _score_narrow(
    fits: list[Fit], problem: RidgeProblem, test: TestSets | None, scores: Scores
) -> None:
    """Score fits that have no more features than rows, on a block of rows at a time."""
    if not fits:
        return
    width, vectors = max(fit.width for fit in fits), max(fit.solutions[..., 0].size for fit in fits)
    for fit in fits:
        scores.add_weights(fit, fit.solutions)
    for rows, features in problem.matrix.row_blocks(width):
        for part in chunks(len(features), block_length(vectors)):
            at = slice(rows.start + part.start, rows.start + part.stop)
            for fit in fits:
                scores.add_train(fit, at, combine(fit.solutions, features[part, : fit.width]))
    for test_set, rows, features in _test_features(
        test, problem.matrix.frequencies(width), vectors
    ):
        for fit in fits:
            scores.add_test(fit, test_set, rows, combine(fit.solutions, features[:, : fit.width]))


def _score_wide(
    fits: list[Fit], problem: RidgeProblem, test: TestSets | None, scores: Scores
) -> None:
    """Score fits that have more features than rows, on a block of features at a time.

    Each block adds its part to the outputs, so its weights are needed only while it is in hand.
    """
    if not fits:
        return
    sets, n_test = (len(test.scales), len(test.X)) if test else (0, 0)
    outputs = {fit: np.zeros((sets, *fit.solutions.shape[:2], n_test)) for fit in fits}
    vectors = sum(fit.solutions[..., 0].size for fit in fits)
    length = block_length(sum(problem.matrix.X.shape) + vectors)
    for block in problem.matrix.column_blocks(max(fit.width for fit in fits), length):
        weights = {f: problem.block_weights(f, block) for f in fits if f.width > block.start}
        for fit, part in weights.items():
            scores.add_weights(fit, part)
        for test_set, rows, features in _test_features(test, block.frequencies, vectors):
            for fit, part in weights.items():
                outputs[fit][test_set, ..., rows] += combine(part, features[:, : part.shape[-1]])
    for fit in fits:
        assert fit.residuals is not None
        scores.add_residuals(fit, fit.residuals)
        for test_set, found in enumerate(outputs[fit]):
            scores.add_test(fit, test_set, slice(0, n_test), found)


def _test_features(
    test: TestSets | None, frequencies: Frequencies, vectors: int
) -> Iterator[tuple[int, slice, Array]]:
    """Yield (test set, rows, features) for blocks of test rows.

    The blocks are small enough that each row can have `vectors` outputs beside its features.
    """
    if test is None:
        return
    for rows in chunks(len(test.X), block_length(2 * frequencies.width + vectors)):
        if test.noise is None:
            yield 0, rows, frequencies.features(test.X[rows])
            continue
        # The projections are linear in the noise, so two products serve all its scales.
        clean, noisy = (row_products(part[rows], frequencies.W) for part in (test.X, test.noise))
        for test_set, scale in enumerate(test.scales):
            yield test_set, rows, frequencies.activate(clean + scale * noisy)
