"""One run of ridge regression on random features, scored over a grid.

A run draws the frequencies once. The features at N are the first columns of those at any larger N,
and the noisy copies of the targets are fitted as further outputs. So the whole grid shares its Gram
matrices. To bound the memory, fits are scored in batches and then dropped. Within a batch, each
block of test features is made once and serves every fit.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rffcurves.base.arrays import PANEL_NODES, Array, Interpolation, Targets, chunks
from rffcurves.base.budget import Budget, portion
from rffcurves.base.grid import Grid
from rffcurves.maps.model import Columns, Model, Samples, TestSets
from rffcurves.simulation.cost import BATCH_BYTES, SHORTEST_BLOCK, RunCost, block_length
from rffcurves.simulation.features import FOURIER, FeatureMatrix, Frequencies, combine, split_rows
from rffcurves.simulation.fitting import Fit, RidgeProblem

FITTING_SHARE = 0.7
"""The share of the progress that is reported while fitting. The rest is for scoring."""
FAINT_ANGLE = 0.75
"""While noise moves the angles wᵀx by at most this standard deviation, a polynomial through
`PANEL_NODES` of its scales gives a Fourier feature to about 13 digits."""


def simulate(
    samples: Samples, grid: Grid, model: Model, seed: int, run: int, budget: Budget, *, keep: bool
) -> Columns:
    """Return one run's columns, as arrays of the grid's shape.

    With `keep`, "outputs" holds the test outputs too, with two more axes: test rows and outputs.
    """
    if grid.alpha:  # λ then varies with N, so each N is fitted alone, on the same frequencies.
        budget = replace(budget, progress=portion(budget.progress, 1 / len(grid.n_frequencies)))
        parts = []
        for N in grid.n_frequencies:
            penalties = grid.points(len(samples.X), (N,), model.map_class.scale)["penalty"]
            one = replace(grid, n_frequencies=(N,), penalty=tuple(penalties), alpha=())
            parts.append(simulate(samples, one, model, seed, run, budget, keep=keep))
        return {name: np.concatenate([each[name] for each in parts], axis=2) for name in parts[0]}
    needed = RunCost(*samples.sizes, grid, model).bytes(keep=keep)
    spare = budget.reserve(needed, "This simulation")

    model, sizes = samples.resolve(model), np.round(grid.n_frequencies).astype(np.int64)
    widths = model.per_frequency * sizes
    distinct, penalties = np.unique(widths).tolist(), np.array(grid.penalty, dtype=float)
    problem = RidgeProblem(
        FeatureMatrix.of_run(split_rows(samples.X, sizes.max()), model, distinct[-1], seed, run),
        np.hstack([copy.values for copy in samples.targets]),
        replace(spare, progress=portion(budget.progress, FITTING_SHARE)),
    )
    test = _TestFeatures(samples.test, model, sizes.max()) if samples.test else None
    scores = _Scores(samples, widths, len(penalties), keep=keep)
    for batch in _batches(problem.fits(distinct, penalties), samples.test):
        _score_training_rows(batch, problem.matrix, scores)
        _score_weights_and_test_rows(batch, problem, test, scores)
        points = sum(len(fit.penalties) for fit in batch)
        budget.progress((1 - FITTING_SHARE) * points / (len(distinct) * len(penalties)))
    return scores.columns(sizes * model.map_class.scale)


def _batches(fits: Iterator[Fit], test: TestSets | None) -> Iterator[list[Fit]]:
    """Group the fits so that a group's solutions and test outputs take about `BATCH_BYTES`."""
    sets, rows = (len(test.scales), len(test.X)) if test else (0, 0)
    batch, size = [], 0
    for fit in fits:
        batch.append(fit)
        size += fit.solutions.nbytes + (0 if fit.residuals is None else fit.residuals.nbytes)
        # Dual solutions are costly to turn into weights, so they get all the test rows at once.
        size += 8 * fit.vectors * sets * (rows if fit.is_dual else min(rows, SHORTEST_BLOCK))
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _score_training_rows(fits: list[Fit], matrix: FeatureMatrix, scores: "_Scores") -> None:
    narrow = [fit for fit in fits if fit.residuals is None]
    for rows, features in matrix.row_blocks(max(fit.width for fit in narrow)) if narrow else ():
        for part in chunks(len(features), block_length(max(fit.vectors for fit in narrow))):
            at = slice(rows.start + part.start, rows.start + part.stop)
            for fit in narrow:
                scores.add_train(fit, at, combine(fit.solutions, features[part, : fit.width]))
    for fit in fits:
        if fit.residuals is not None:
            scores.add_residuals(fit, fit.residuals)


def _score_weights_and_test_rows(
    fits: list[Fit], problem: RidgeProblem, test: "_TestFeatures | None", scores: "_Scores"
) -> None:
    """Each block of features adds its part to the outputs, so only its own weights are held."""
    sets, n_test = (len(test.scales), test.X.shape[0]) if test else (1, 1)
    width, vectors = max(fit.width for fit in fits), sum(fit.vectors for fit in fits)
    length = block_length(sum(problem.matrix.X.shape) + vectors)
    for rows in chunks(n_test, max(SHORTEST_BLOCK, BATCH_BYTES // (4 * vectors * sets))):
        count = rows.stop - rows.start
        outputs = {fit: np.zeros((sets, *fit.solutions.shape[:2], count)) for fit in fits}
        for block in problem.matrix.column_blocks(width, length):
            weights = {f: problem.block_weights(f, block) for f in fits if f.width > block.start}
            for fit, part in weights.items() if rows.start == 0 else ():
                scores.add_weights(fit, part)
            for scale, at, features in test.blocks(rows, block.frequencies) if test else ():
                for fit, part in weights.items():
                    outputs[fit][scale, ..., at] += combine(part, features[:, : part.shape[-1]])
        for fit in fits if test else ():
            assert test
            scores.add_test(fit, rows, np.tensordot(test.mixture, outputs.pop(fit), 1))


class _TestFeatures:
    """The features of the test rows, at each of the `scales` of their noise.

    Many faint scales are replaced by a few, between which the outputs are interpolated. So the
    outputs on the test sets are `mixture` times those at `scales`.
    """

    def __init__(self, test: TestSets, model: Model, frequencies: int):
        self.X, self._noise = split_rows(test.X, frequencies), test.noise
        self.scales, self.mixture = np.array(test.scales), np.eye(len(test.scales))
        if test.noise is None or model.features not in FOURIER or model.kernel != "gaussian":
            return
        angle = np.sqrt(2 * model.bandwidth) * np.linalg.norm(test.noise, axis=1).max()
        faint = angle * self.scales <= FAINT_ANGLE
        if len(np.unique(self.scales[faint])) > PANEL_NODES:
            panel, half = Interpolation.on_panel(), self.scales[faint].max() / 2
            weights = panel.weights(self.scales[faint] / half - 1)
            self.mixture = np.c_[self.mixture[:, faint] @ weights, self.mixture[:, ~faint]]
            self.scales = np.r_[half * (panel.nodes + 1), self.scales[~faint]]

    def blocks(self, rows: slice, frequencies: Frequencies) -> Iterator[tuple[int, slice, Array]]:
        """Yield a scale's position, some positions within `rows`, and the features there."""
        for at in chunks(rows.stop - rows.start, block_length(2 * frequencies.width)):
            part = slice(rows.start + at.start, rows.start + at.stop)
            clean = frequencies.project(self.X[part])
            if self._noise is None:
                yield 0, at, frequencies.activate(clean)
                continue
            # The projections are linear in the noise, so two products serve all its scales.
            noisy = frequencies.project(self._noise[part])
            for position, scale in enumerate(self.scales):
                yield position, at, frequencies.activate(clean + scale * noisy)


class _Scores:
    """A run's columns, added up over blocks of rows and of features.

    The copies of the targets are fitted together, as further outputs. So the arrays that the `add_`
    methods take have the shape (the fit's penalties, copies × outputs, rows or features).
    `widths` has the number of features at each N. With `keep`, the test outputs are kept too.
    """

    def __init__(self, samples: Samples, widths: Array, penalties: int, *, keep: bool):
        self._train, self._test = samples.targets, samples.test and samples.test.targets
        self._widths, shape = widths, (*samples.shape, len(widths), penalties)
        self._totals: Columns = defaultdict(lambda: np.zeros(shape))
        self._outputs = np.zeros(shape + self._test.values.shape) if keep and self._test else None

    def add_weights(self, fit: Fit, weights: Array) -> None:
        squares = np.einsum("cpfo,cpfo->cp", *[self._by_copy(weights)] * 2)
        self._add(fit, slice(None), {"squared_norm": squares[:, None]})

    def add_train(self, fit: Fit, rows: slice, outputs: Array) -> None:
        for copy, found in enumerate(self._by_copy(outputs)):
            self._add(fit, copy, _errors("train", self._train[copy], rows, found))

    def add_residuals(self, fit: Fit, residuals: Array) -> None:
        """Score all the training rows from Y − Σβ. Tiny residuals would be lost in outputs."""
        for copy, found in enumerate(self._by_copy(residuals)):
            targets = self._train[copy]
            errors = _errors("train", targets, slice(None), targets.values - found)
            errors["train_mse"] = np.einsum("pro,pro->p", found, found) / len(targets)
            self._add(fit, copy, errors)

    def add_test(self, fit: Fit, rows: slice, outputs: Array) -> None:
        """Here `outputs` has one more axis in front, for the test sets."""
        assert self._test
        by_copy = self._by_copy(outputs)
        self._add(fit, slice(None), _errors("test", self._test, rows, by_copy))
        if self._outputs is not None:
            for size in np.flatnonzero(self._widths == fit.width):
                self._outputs[:, :, size][:, :, fit.penalties, rows] = by_copy

    def columns(self, scales: Array) -> Columns:
        """`scales` turn ‖β‖² into `coef_norm`² at each N."""
        norms = np.sqrt(self._totals["squared_norm"] * scales[:, None])
        found = {name: each for name, each in self._totals.items() if name != "squared_norm"}
        found["coef_norm"] = norms
        return found if self._outputs is None else found | {"outputs": self._outputs}

    def _by_copy(self, values: Array) -> Array:
        """Return a view of shape (copies, ..., penalties, rows or features, outputs)."""
        split = values.reshape(*values.shape[:-2], len(self._train), -1, values.shape[-1])
        return np.moveaxis(split, -3, 0).swapaxes(-1, -2)

    def _add(self, fit: Fit, copy: int | slice, columns: Columns) -> None:
        for size in np.flatnonzero(self._widths == fit.width):
            for name, values in columns.items():
                self._totals[name][copy, :, size][..., fit.penalties] += values


def _errors(side: str, targets: Targets, rows: slice, outputs: Array) -> Columns:
    """Return what these rows add to the mean errors over all rows."""
    part = targets[rows]
    errors = {f"{side}_mse": part.mse(outputs)}
    if targets.classes:
        errors[f"{side}_error_rate"] = part.error_rate(outputs)
    return {name: values * (len(part) / len(targets)) for name, values in errors.items()}
