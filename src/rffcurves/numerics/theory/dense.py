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

FLOAT32_CONDITION = 4e5
"""Up to this ratio of the largest eigenvalue to the least, float32 gives sums of three digits."""


def _decompose(problem: Problem, r: float) -> tuple[Array, Array]:
    if problem.may_use_float32:
        values, vectors = eigendecompose(problem.matrix(r, np.float32))
        if values[-1] < FLOAT32_CONDITION * values[0]:
            return values.astype(float), vectors
        problem.may_use_float32 = False
    return eigendecompose(problem.matrix(r))


class DenseSpectrum:
    """The eigendecomposition of K_cos + r K_sin at one r. It is a `Spectrum`."""

    def __init__(self, problem: Problem, log_r: float):
        self._problem, self._log_r, self._r = problem, log_r, np.exp(log_r)
        values, self._U = _decompose(problem, self._r)
        self._sin = problem.sin.astype(self._U.dtype, copy=False)
        n, sin = problem.n, quadratic_forms(self._sin, self._U).astype(float)
        cos = values - self._r * sin
        self.modes = Modes(np.maximum(values, 0), np.full(n, 1 / n), cos / n, sin / n)

    def tabulate(self, t: Array) -> Node:
        problem, test, modes, r, U = self._problem, self._problem.test, self.modes, self._r, self._U
        duals = modes.inverse(t)[:, None, None] * np.tensordot(problem.Y, U, axes=(0, 0))
        has_classes = bool(test and test.targets.classes)
        forms, covariances = target_forms(
            duals, modes.values, U, self._sin, r, problem.n, between=has_classes
        )
        node = Node(self._log_r, modes.sums(t), forms, covariances=covariances)
        if test is None:
            return node

        first: list[Array] = []

        def rotated(B: Array) -> Array:
            """Return BU. Where float32 will not do for B, it does for its change with the noise."""
            if first:
                return np.asarray((B - first[0]).astype(np.float32) @ first[1] + first[2])
            found: Array = B.astype(U.dtype, copy=False) @ U
            if problem.accuracy.float32 and test.evaluations > 1:
                first.extend([B, U.astype(np.float32), found.copy()])
            return found

        def moments(cos: Array, sin: Array) -> Moments:
            B = r * sin
            B += cos
            B = rotated(B)
            mean = duals.reshape(-1, len(U)).astype(U.dtype, copy=False) @ B.T
            mean = mean.astype(float, copy=False).reshape(*duals.shape[:3], -1)
            return mean, modes.explained(t, np.square(B, out=B).T)

        pairs = zip(test.moments(moments), test.own, strict=True)
        left = ((mean, own[0] + r * own[1] - explained) for (mean, explained), own in pairs)
        sets = ((mean, Z, V) for mean, (Z, V) in left)
        return with_test_rows(node, sets, test.targets)
