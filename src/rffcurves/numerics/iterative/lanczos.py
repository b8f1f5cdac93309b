"""Block Lanczos: an orthonormal basis that grows by products with a symmetric matrix."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from rffcurves.numerics.samples import Array

MOST_PASSES = 5
LARGE_STEPS = 5
"""The first steps meet the largest eigenvalues. In float32, their rounding swamps the least."""


class Lanczos:
    """The basis Φ of the span of S, KS, K²S and so on, for a start block S, with ΦᵀKΦ.

    Φ is float32, like the products. It is orthonormal to that precision, which changes each
    eigenvalue by a share of about 1e-7, however small the eigenvalue is.
    """

    def __init__(self, times: Callable[[Array], Array], start: Array, most_columns: int):
        self._times, self.n, self._most = times, len(start), most_columns
        self._basis, self._matrix = np.empty((0, self.n), np.float32), np.empty((0, 0))
        self._leaks: dict[int, Array] = {}
        self.size = 0
        """k. Any earlier size gives a smaller basis, made of the first vectors."""
        # Columns of unit size, since targets may lie outside the range of float32.
        self.rest = (start / (np.abs(start).max(axis=0) + np.finfo(float).tiny)).astype(np.float32)
        """The part of K times the last block that lies outside the basis."""
        self.grow(1)
        self._start = self.basis() @ start

    @property
    def is_full(self) -> bool:
        return self.size == self._most

    def basis(self) -> Array:
        """Return Φᵀ."""
        return self._basis[: self.size]

    def matrix(self, size: int) -> Array:
        """Return a new ΦᵀKΦ."""
        upper = np.triu(self._matrix[:size, :size])
        return np.asarray(upper + np.triu(upper, 1).T)

    def start(self, size: int) -> Array:
        """Return ΦᵀS. Only the first block is not zero."""
        return np.pad(self._start, ((0, size - len(self._start)), (0, 0)))

    def residuals(self, vectors: Array) -> Array:
        """Return ‖KΦu − θΦu‖ for each eigenvector u of ΦᵀKΦ, at any size."""
        leak = self._leaks[len(vectors)]
        last = vectors[-len(leak) :]
        return np.asarray(np.sqrt(np.maximum(np.einsum("ij,ij->j", last, leak @ last), 0)))

    def size_after(self, steps: int) -> int:
        return int(min(self.size + steps * self.rest.shape[1], self._most))

    def grow(self, steps: int) -> None:
        """Take more steps. Room is made only for those, since kept tiles can use the rest."""
        added = self.size_after(steps) - self.size
        self._basis = np.pad(self._basis, ((0, added), (0, 0)))
        self._matrix = np.pad(self._matrix, (0, added))
        while self.size < len(self._basis):
            self._step()

    def _step(self) -> None:
        block = self._orthonormal(self.rest[:, : len(self._basis) - self.size])
        new = slice(self.size, self.size + block.shape[1])
        self._basis[new], self.size = block.T, new.stop
        product = self._times(np.ascontiguousarray(block))
        precision = float if len(self._leaks) < LARGE_STEPS else np.float32
        self._matrix[: self.size, new] = coefficients = self.basis() @ product.astype(precision)
        self.rest = product - self.basis().T @ coefficients.astype(np.float32)
        self._leaks[self.size] = self.rest.T.astype(float) @ self.rest

    def _orthonormal(self, block: Array) -> Array:
        """Return orthonormal columns outside the basis, whose span holds what `block` adds to it.

        Where the block has too low a rank, rounding supplies directions. Those can lie mostly in
        the basis, so the projection is repeated until it leaves every column nearly whole.
        """
        block = qr(block, mode="economic", check_finite=False)[0]
        for attempt in range(MOST_PASSES if self.size else 0):
            block -= self.basis().T @ (self.basis() @ block)
            block, triangle = qr(block, mode="economic", overwrite_a=True, check_finite=False)
            if np.linalg.svd(triangle, compute_uv=False)[-1] > 0.5:
                break
            if (lost := np.abs(triangle.diagonal()) < 1e-5).any():
                fresh = np.random.default_rng([self.size, attempt]).normal(
                    size=block[:, lost].shape
                )
                block[:, lost] = fresh / np.sqrt(self.n)
        return np.asarray(block)
