"""The exact spectrum, from an eigendecomposition of the full matrix."""

import numpy as np

from rffcurves.numerics.linalg import eigendecompose, quadratic_forms
from rffcurves.numerics.samples import Array
from rffcurves.numerics.theory.cross import Moments
from rffcurves.numerics.theory.problem import Problem
from rffcurves.numerics.theory.spectrum import (
    Modes,
    Node,
    target_forms,
    with_test_rows,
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
        node = Node(self._log_r, modes.sums(t), forms, covariances=covariances)
        if test is None:
            return node

        def moments(cos: Array, sin: Array) -> Moments:
            B = r * sin
            B += cos
            B = B @ U
            mean = (duals.reshape(-1, len(U)) @ B.T).reshape(*duals.shape[:3], -1)
            return mean, modes.explained(t, np.square(B, out=B).T)

        pairs = zip(test.moments(moments), test.own, strict=True)
        left = ((mean, own[0] + r * own[1] - explained) for (mean, explained), own in pairs)
        sets = ((mean, Z, V) for mean, (Z, V) in left)
        return with_test_rows(node, sets, test.targets)
