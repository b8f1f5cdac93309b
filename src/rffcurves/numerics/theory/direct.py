"""Newton's method on the full matrices, one grid point at a time."""

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from rffcurves.numerics.kernels import singular_error
from rffcurves.numerics.samples import Array, Columns
from rffcurves.numerics.theory.equations import (
    Forms,
    Solution,
    Traces,
    close,
    error_rate,
    mse_columns,
    newton,
    settle,
)
from rffcurves.numerics.theory.problem import Points, Problem, TestKernels, quadratic_forms
from rffcurves.numerics.theory.surrogate import guess

TINY_RATIO = 1e-7
"""Under this N/n, recovering K_cos from M loses too many digits."""


class DirectPoint:
    """One solved point, ready for any number of test sets. It keeps no matrix."""

    def __init__(self, problem: Problem, start: Points, tolerance: float):
        self._problem = problem
        start = guess(problem.cos.diagonal(), problem.sin.diagonal(), start)
        self.point, converged = newton(self._evaluate, start, tolerance)
        if not converged[0]:
            raise singular_error(start.penalty[0])
        q = self._q
        forms = np.array([q @ q, q @ problem.cos @ q, q @ problem.sin @ q]) / problem.n
        self.solution: Solution = close(self.point, self._traces, Forms(*forms[:, None]))

    def _factor(self, point: Points) -> Array:
        M = self._problem.combine(1.0, np.exp(point.log_r[0]), point.t[0])
        factor, failed = lapack.dpotrf(M, lower=1, overwrite_a=1)
        if failed:
            raise singular_error(point.penalty[0])
        return np.asarray(factor)

    def _evaluate(self, point: Points) -> Traces:
        problem, r, t = self._problem, np.exp(point.log_r[0]), point.t[0]
        factor = self._factor(point)
        self._q: Array = cho_solve((factor, True), problem.y, check_finite=False)
        lower = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
        inverse = lower + lower.T
        np.fill_diagonal(inverse, lower.diagonal())
        del factor, lower
        P = blas.dgemm(1.0, inverse.T if inverse.flags.c_contiguous else inverse, problem.sin)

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

    def test(self, kernels: TestKernels) -> Columns:
        """Return the test columns, from h = M⁻¹(k̂_cos + r k̂_sin) for each test row."""
        w_cos, w_sin = self.solution.w_cos[0], self.solution.w_sin[0]
        B = kernels.cos + np.exp(self.point.log_r[0]) * kernels.sin
        mean = B @ self._q
        H = cho_solve((self._factor(self.point), True), B.T, overwrite_b=True, check_finite=False)
        variance = (
            w_cos * (kernels.own_cos - 2 * np.einsum("ij,ij->i", H.T, kernels.cos))
            + w_sin * (kernels.own_sin - 2 * np.einsum("ij,ij->i", H.T, kernels.sin))
            + quadratic_forms(self._problem.combine(w_cos, w_sin), H)
        )
        variance = settle(variance[None], self.solution.diverges)
        columns = mse_columns(np.mean((mean - kernels.y)[None] ** 2, axis=1), variance.mean(axis=1))
        if kernels.has_labels:
            columns["test_error_rate"] = error_rate(-(kernels.y * mean)[None], variance)
        return columns
