"""One run of ridge regression on random features, scored over a grid."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rffcurves.base.arrays import Array, Targets, chunks
from rffcurves.base.budget import Budget, portion
from rffcurves.base.grid import Grid
from rffcurves.base.linalg import row_products
from rffcurves.maps.model import Columns, Model, Samples, TestSets
from rffcurves.simulation.cost import BATCH_BYTES, RunCost, block_length
from rffcurves.simulation.features import FeatureMatrix, Frequencies, combine
from rffcurves.simulation.fitting import Fit, RidgeProblem

# The columns of a simulated run, added up over blocks of rows and of features.


class Scores:
    """Running totals of the errors, of shape (copies, test sets, distinct widths, penalties).

    The copies of the targets are fitted together, as further outputs. So the arrays that the `add_`
    methods take have the shape (the fit's penalties, copies × outputs, rows or features).
    `width_at` gives, for each N of the grid, the position of its number of features in `widths`.
    With `keep`, the outputs on the test rows are kept too.
    """

    def __init__(
        self, samples: Samples, widths: list[int], width_at: Array, penalties: int, *, keep: bool
    ):
        self._train, self._test = samples.targets, samples.test and samples.test.targets
        self._widths, self._width_at = widths, width_at
        self._position = {width: at for at, width in enumerate(widths)}
        self._shape = (*samples.shape, len(widths), penalties)
        self._totals: Columns = {}
        self._squared_norms = np.zeros(self._shape)
        self._outputs = None
        if keep and self._test:
            shape = (*samples.shape, len(width_at), penalties, *self._test.values.shape)
            self._outputs = np.zeros(shape)
        if not widths[0]:
            self._score_no_features()

    def add_weights(self, fit: Fit, weights: Array) -> None:
        squares = np.einsum("cpfo,cpfo->cp", *[self._by_copy(weights)] * 2)
        self._squared_norms[:, :, self._position[fit.width]][..., fit.penalties] += squares[:, None]

    def add_train(self, fit: Fit, rows: slice, outputs: Array) -> None:
        for copy, found in enumerate(self._by_copy(outputs)):
            at = copy, slice(None), self._position[fit.width]
            self._add("train", at, fit.penalties, _errors(self._train[copy], rows, found))

    def add_residuals(self, fit: Fit, residuals: Array) -> None:
        """Score all the training rows from Y − Σβ.

        The MSE comes from the residuals themselves, since tiny ones would be lost to rounding if
        they were first turned into outputs.
        """
        for copy, found in enumerate(self._by_copy(residuals)):
            targets, at = self._train[copy], (copy, slice(None), self._position[fit.width])
            errors = _errors(targets, slice(None), targets.values - found)
            errors["mse"] = np.einsum("pro,pro->p", found, found) / len(targets)
            self._add("train", at, fit.penalties, errors)

    def add_test(self, fit: Fit, test_set: int, rows: slice, outputs: Array) -> None:
        assert self._test
        position, by_copy = self._position[fit.width], self._by_copy(outputs)
        at = slice(None), test_set, position
        self._add("test", at, fit.penalties, _errors(self._test, rows, by_copy))
        if self._outputs is not None:
            for size in np.flatnonzero(self._width_at == position):
                self._outputs[:, test_set, size][:, fit.penalties, rows] = by_copy

    def columns(self, scales: Array) -> Columns:
        """Return the columns, with a place for each N. `scales` turn ‖β‖² into `coef_norm`²."""
        found = {name: values[:, :, self._width_at] for name, values in self._totals.items()}
        found["coef_norm"] = np.sqrt(self._squared_norms[:, :, self._width_at] * scales[:, None])
        return found if self._outputs is None else found | {"outputs": self._outputs}

    def _score_no_features(self) -> None:
        """At N = 0, the output is 0."""
        every = slice(None)
        for copy, targets in enumerate(self._train):
            errors = _errors(targets, every, np.zeros_like(targets.values))
            self._add("train", (copy, every, 0), every, errors)
        if self._test:
            errors = _errors(self._test, every, np.zeros_like(self._test.values))
            self._add("test", (every, every, 0), every, errors)

    def _by_copy(self, values: Array) -> Array:
        """Return a view of shape (label copies, penalties, rows or features, outputs)."""
        split = values.reshape(len(values), len(self._train), -1, values.shape[-1])
        return split.transpose(1, 0, 3, 2)

    def _add(
        self, side: str, at: tuple[int | slice, ...], penalties: Array | slice, errors: Columns
    ) -> None:
        for name, values in errors.items():
            if (column := f"{side}_{name}") not in self._totals:
                self._totals[column] = np.zeros(self._shape)
            self._totals[column][at][..., penalties] += values


def _errors(targets: Targets, rows: slice, outputs: Array) -> Columns:
    """Return what these rows add to the mean errors over all rows."""
    part = targets[rows]
    errors = {"mse": part.mse(outputs)}
    if targets.classes:
        errors["error_rate"] = part.error_rate(outputs)
    return {name: values * (len(part) / len(targets)) for name, values in errors.items()}


# One run of ridge regression on random features, scored over a grid.
#
# A run draws the frequencies once. The features at N are the first columns of those at any larger
# N, and the noisy copies of the targets are fitted as further outputs. So the whole grid shares its
# Gram matrices. To bound the memory, fits are scored in batches and then dropped. Within a batch,
# each block of test features is made once and serves every fit.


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
