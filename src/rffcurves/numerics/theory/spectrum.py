"""All that one eigendecomposition of K_cos + r K_sin gives, for many t at once."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from rffcurves.numerics.samples import Array
from rffcurves.numerics.theory.problem import Problem, TestKernels, quadratic_forms


class Node(NamedTuple):
    """Tables at one r, with a row for each t.

    For a test row, with b = k̂_cos + r k̂_sin, V = k_cos(x̂, x̂) + r k_sin(x̂, x̂) − bᵀM⁻¹b and
    Z = V − t ∂V/∂t. Its variance is w_cos Z + (w_sin − r w_cos) ∂V/∂r.
    """

    scalars: Array
    """g_cos, g_sin, m, m_cos, m_sin, f2, u_cos, u_sin; with a test set, the averages of the
    squared bias, Z and V too."""
    rows: Array | None
    """For labels ±1: −ŷ·mean, Z and V for each test row, as (3, t, n̂)."""


class Spectrum:
    def __init__(self, problem: Problem, log_r: float):
        self._problem, self.log_r, self._r = problem, log_r, np.exp(log_r)
        values, self._U = eigh(
            problem.combine(1.0, self._r), driver="evd", overwrite_a=True, check_finite=False
        )
        self.values: Array = np.maximum(values, 0)
        self.sin: Array = quadratic_forms(problem.sin, self._U)
        self.cos: Array = values - self._r * self.sin

    def tabulate(self, t: Array, test: TestKernels | None) -> Node:
        problem, r, U = self._problem, self._r, self._U
        inverse = 1 / (self.values + t[:, None])
        squared = inverse**2
        dual = inverse * (problem.y @ U)
        u_sin = quadratic_forms(problem.sin, (dual @ U.T).T)
        sums = [
            *(inverse @ self.cos, inverse @ self.sin, inverse.sum(axis=1)),
            *(squared @ self.cos, squared @ self.sin),
            *(np.sum(dual**2, axis=1), dual**2 @ self.values - r * u_sin, u_sin),
        ]
        scalars = np.column_stack(sums) / problem.n
        if test is None:
            return Node(scalars, None)

        B = r * test.sin
        B += test.cos
        B = B @ U
        mean = dual @ B.T
        B *= B
        own, weights = test.own_cos + r * test.own_sin, (inverse + t[:, None] * squared, inverse)
        averages = [own.mean() - weight @ B.mean(axis=0) for weight in weights]
        scalars = np.column_stack([scalars, np.mean((mean - test.y) ** 2, axis=1), *averages])
        if not test.has_labels:
            return Node(scalars, None)
        return Node(scalars, np.array([-test.y * mean, *(own - w @ B.T for w in weights)]))
