"""The exact spectrum, from an eigendecomposition of the full matrix."""

import numpy as np

from rffcurves.numerics.kernels import eigendecompose
from rffcurves.numerics.samples import Array
from rffcurves.numerics.theory.cross import Moments
from rffcurves.numerics.theory.problem import Problem
from rffcurves.numerics.theory.spectrum import (
    Averages,
    Modes,
    Node,
    Rows,
    bias_squared,
    quadratic_forms,
    target_forms,
)


class DenseSpectrum:
    """The eigendecomposition of K_cos + r K_sin at one r. It is a `Spectrum`."""

    def __init__(self, problem: Problem, log_r: float):
        self._problem, self._log_r, self._r = problem, log_r, np.exp(log_r)
        values, self._U = eigendecompose(problem.matrix(self._r))
        n, sin = problem.n, quadratic_forms(problem.sin, self._U)
        cos = values - self._r * sin
        self.modes = Modes(np.maximum(values, 0), np.full(n, 1 / n), cos / n, sin / n)

    def tabulate(self, t: Array) -> Node:
        problem, test, modes, r, U = self._problem, self._problem.test, self.modes, self._r, self._U
        duals = modes.inverse(t)[:, None, None] * np.tensordot(problem.Y, U, axes=(0, 0))
        has_classes = bool(test and test.targets.classes)
        forms, covariances = target_forms(
            duals, modes.values, U, problem.sin, r, problem.n, between=has_classes
        )
        if test is None:
            return Node(self._log_r, modes.sums(t), forms)

        def moments(cos: Array, sin: Array) -> Moments:
            B = r * sin
            B += cos
            B = B @ U
            mean = (duals.reshape(-1, len(U)) @ B.T).reshape(*duals.shape[:3], -1)
            return mean, modes.explained(t, np.square(B, out=B).T)

        # The error rate of many classes is counted over random draws, so float32 is enough for it.
        precision = float if test.targets.outputs == 1 else np.float32
        averages, rows = [], []
        for (mean, explained), own in zip(test.moments(moments), test.own, strict=True):
            Z, V = own[0] + r * own[1] - explained
            averages.append((bias_squared(mean, test.targets), Z.mean(axis=1), V.mean(axis=1)))
            if has_classes:
                rows.append(Rows(mean.astype(precision, copy=False), Z, V))
        by_set = Averages(*(np.stack(part, axis=-2) for part in zip(*averages, strict=True)))
        return Node(self._log_r, modes.sums(t), forms, by_set, tuple(rows), covariances)
