"""Newton's method on the full matrices, one grid point at a time."""

import numpy as np

from rffcurves.numerics.kernels import singular_error
from rffcurves.numerics.linalg import (
    cholesky_inverse,
    lower_inverse,
    lower_times,
    quadratic_forms,
    shifted_cholesky,
)
from rffcurves.numerics.samples import Array, Columns, stack
from rffcurves.numerics.theory.cross import CrossKernels, Moments
from rffcurves.numerics.theory.equations import (
    Forms,
    Traces,
    close,
    mse_columns,
    newton,
    settle,
)
from rffcurves.numerics.theory.points import Points
from rffcurves.numerics.theory.problem import Problem
from rffcurves.numerics.theory.spectrum import Modes, bias_squared
from rffcurves.numerics.theory.surrogate import guess

TINY_RATIO = 1e-7
"""Under this N/n, writing K_cos as M − r K_sin − tI loses too many digits."""


class DirectPoint:
    """One solved point, with its columns for every copy of the targets and every test set."""

    def __init__(self, problem: Problem, start: Points):
        self._problem, n = problem, problem.n
        cos, sin = problem.cos.diagonal(), problem.sin.diagonal()
        start = guess(Modes(cos + sin, np.full(n, 1 / n), cos / n, sin / n), start)
        self.point, converged = newton(self._evaluate, start, problem.accuracy.newton)
        if not converged[0]:
            raise singular_error(start.penalty[0])

        # Products with the inverse of a triangle are faster than solves with the triangle.
        self._root = lower_inverse(self._cholesky(self.point))
        flat = self._solve(np.array(problem.Y.reshape(n, -1), order="F")).T
        self._q = q = flat.reshape(*problem.Y.shape[1:], n)
        self._applied = [(flat @ K).reshape(q.shape) for K in (problem.cos, problem.sin)]
        forms = (np.sum(q * other, axis=(1, 2))[:, None] / n for other in (q, *self._applied))
        self._solution = close(self.point, self._traces, Forms(*forms))
        self.columns = self._solution.columns | (self._test(problem.test) if problem.test else {})

    def _cholesky(self, point: Points) -> Array:
        factor = shifted_cholesky(self._problem.matrix(point.r[0]), point.t[0], overwrite=True)
        if factor is None:
            raise singular_error(point.penalty[0])
        return factor

    def _solve(self, columns: Array) -> Array:
        """Return M⁻¹ times `columns`, which are overwritten."""
        half = lower_times(self._root, columns, overwrite=True)
        return lower_times(self._root, half, transpose=True, overwrite=True)

    def _evaluate(self, point: Points) -> Traces:
        """Return the traces at one (r, t), and keep them for when Newton's method has ended."""
        problem, r, t = self._problem, point.r[0], point.t[0]
        inverse = cholesky_inverse(self._cholesky(point))
        P = (problem.sin @ inverse).T

        def trace(A: Array, B: Array) -> float:
            return float(np.einsum("ij,ji->", A, B)) / problem.n

        g_cos, g_sin = trace(inverse, problem.cos), np.trace(P) / problem.n
        m, m_sin = np.trace(inverse) / problem.n, trace(inverse, P)
        if point.c[0] > TINY_RATIO:  # K_cos = M − r K_sin − tI saves a second product.
            m_cos = m - r * m_sin - t * trace(inverse, inverse.T)
            cross = g_sin - r * trace(P, P) - t * m_sin
        else:
            C = inverse @ problem.cos
            m_cos, cross = trace(inverse, C), trace(C, P)
        self._traces = Traces(*np.array([g_cos, g_sin, m, m_cos, m_sin, cross])[:, None])
        return self._traces

    def outputs(self) -> tuple[Array, Array]:
        """Return the test rows' mean (copies × outputs × rows) and variance (copies × rows)."""
        test, solution = self._problem.test, self._solution
        assert test
        mean, explained = next(test.moments(self._moments))
        v_cos, v_sin = test.own[0] - explained
        variance = solution.w_cos[:, 0] * v_cos + solution.w_sin[:, 0] * v_sin
        return mean, settle(variance, solution.diverges)

    def _test(self, test: CrossKernels) -> Columns:
        """Return the columns that need the test sets."""
        solution, q, parts = self._solution, self._q, []
        w_cos, w_sin = solution.w_cos[:, 0], solution.w_sin[:, 0]
        for (mean, explained), own in zip(test.moments(self._moments), test.own, strict=True):
            v_cos, v_sin = own - explained
            variance = settle(w_cos * v_cos + w_sin * v_sin, solution.diverges)
            columns = mse_columns(bias_squared(mean[None], test.targets)[:, 0], variance.mean(1))
            if test.error_rate:
                of_cos, of_sin = solution.gain.times(v_cos.mean(), v_sin.mean())
                mixed = of_cos * self._applied[0] + of_sin * self._applied[1]
                covariance = q @ mixed.swapaxes(1, 2)
                columns["test_error_rate"] = test.error_rate(mean, variance, covariance)
            parts.append(columns)
        return {name: values.T[..., None] for name, values in stack(parts).items()}

    def _moments(self, cos: Array, sin: Array) -> Moments:
        """Return each test row's mean output, and what the training rows take off its variance.

        With h = M⁻¹b, the latter is 2hᵀk̂_σ − hᵀK_σh for each σ.
        """
        r, t = self.point.r[0], self.point.t[0]
        B = r * sin
        B += cos
        mean = np.tensordot(self._q, B, axes=(2, 1))
        H = self._solve(B.T)
        with_cos, with_sin, with_self = (np.einsum("ij,ij->i", H.T, A) for A in (cos, sin, H.T))
        form_sin = quadratic_forms(self._problem.sin, H)
        # Since hᵀMh = hᵀb, hᵀK_cos h follows from the other terms, with no product of its own.
        form_cos = with_cos + r * (with_sin - form_sin) - t * with_self
        return mean, np.array([2 * with_cos - form_cos, 2 * with_sin - form_sin])
