"""The columns of a simulated run, added up over blocks of rows and of features."""

import numpy as np

from rffcurves.core.targets import Targets
from rffcurves.numerics.fitting import Fit
from rffcurves.numerics.samples import Array, Columns, Samples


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
