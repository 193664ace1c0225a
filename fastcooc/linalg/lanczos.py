"""Block Lanczos on the Gram matrix, fully reorthogonalised, with thick restarts."""

from __future__ import annotations

import numpy as np

from fastcooc._kernels.products import WIDTH
from fastcooc._runtime.arrays import Array, ceil_div, round_up
from fastcooc._runtime.pool import Pool, spans
from fastcooc.linalg.operator import Operator

SMALLEST_SLAB = 4096  # coordinates
ROUNDING_FLOOR = 16  # no residual falls under so many roundings of the greatest eigenvalue
SAFE_SHRINK = 0.05  # a block that shrinks further in one projection is projected again
MOST_RESTARTS = 200


class NoConvergence(ArithmeticError):
    """The residuals did not fall far enough."""


class _Basis:
    """Orthonormal vectors, stored as rows. Threads share out the coordinates."""

    def __init__(self, locked: Array, capacity: int, dtype: np.dtype, pool: Pool) -> None:
        length, self.size = locked.shape
        self.rows = np.empty((self.size + capacity, length), dtype)
        self.rows[: self.size] = locked.T
        self._pool = pool
        self._slabs = spans(length, max(ceil_div(length, pool.threads), SMALLEST_SLAB))

    def project_out(self, block: Array, first: int = 0) -> Array:
        """Remove from a block what the vectors from ``first`` on span; return the coefficients."""
        rows = self.rows[first : self.size]
        shares = np.sum(self._pool.map(lambda s: rows[:, s] @ block[s], self._slabs), axis=0)
        self._pool.map(lambda s: np.subtract(block[s], rows[:, s].T @ shares, out=block[s]), self._slabs)
        return shares

    def extend(self, block: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Append `WIDTH` vectors. Return C and R, where ``block = old @ C + new @ R``."""
        shares, factor = np.zeros((self.size, WIDTH)), np.eye(WIDTH)
        eps = np.finfo(block.dtype).eps
        while True:
            removed = self.project_out(block)
            shares += removed @ factor
            parts = self._pool.map(lambda s, b=block: _gram(b[s]), self._slabs)
            squares, turn = np.linalg.eigh(np.sum(parts, axis=0))
            before = squares[-1] + np.square(removed, dtype=np.float64).sum(axis=0).max()
            lengths = np.sqrt(np.maximum(squares, before * eps))
            factor = (turn * lengths).T @ factor
            scaling = (turn / np.where(lengths > 0, lengths, 1)).astype(block.dtype)
            if squares[0] > before * SAFE_SHRINK**2:
                break
            # Where the block has lost rank, noise at the level of rounding supplies a new direction.
            noise = rng.standard_normal(block.shape, block.dtype) * float(eps / np.sqrt(len(block)))
            block = block @ scaling + noise
        new = self.rows[self.size : self.size + WIDTH]
        self._pool.map(lambda s: np.matmul(scaling.T, block[s].T, out=new[:, s]), self._slabs)
        self.size += WIDTH
        return shares, factor

    def combine(self, first: int, weights: Array) -> Array:
        """Return, as rows, combinations of the vectors from ``first`` on."""
        rows, mix = self.rows[first : first + len(weights)], weights.T.astype(self.rows.dtype)
        out = np.empty((len(mix), rows.shape[1]), rows.dtype)
        self._pool.map(lambda s: np.matmul(mix, rows[:, s], out=out[:, s]), self._slabs)
        return out


def _gram(block: Array) -> Array:
    wide = block.astype(np.float64, copy=False)
    return wide.T @ wide


def lanczos(
    operator: Operator, locked: Array, k: int, tolerance: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the ``k`` greatest singular values and right vectors, apart from the locked ones.

    Each eigenpair of the Gram matrix has a residual within ``tolerance`` of its eigenvalue, unless
    rounding forbids that. The matrix has room for ``3 * k + 4 * WIDTH`` more vectors.
    """
    length, first = locked.shape
    capacity = min(round_up(5 * k, WIDTH) + 16 * WIDTH, (length - first) // WIDTH * WIDTH - WIDTH)
    basis = _Basis(locked, capacity + WIDTH, operator.dtype, operator.pool)
    basis.extend(rng.standard_normal((length, WIDTH), operator.dtype), rng)
    projected = np.zeros((capacity, capacity))  # of the Gram matrix; the upper triangle is filled
    floor = ROUNDING_FLOOR * np.finfo(operator.dtype).eps
    restarts, steps, next_check = 0, 0, 2 * k
    while restarts < MOST_RESTARTS:
        size, steps = basis.size - first, steps + 1
        operator.pool.report("decomposing", steps)
        block = operator.gram_times(basis.rows[basis.size - WIDTH : basis.size].T)
        recent = max(basis.size - 2 * WIDTH, first)  # they hold nearly all that must be removed
        local = basis.project_out(block, recent)
        shares, coupling = basis.extend(block, rng)
        shares[recent:] += local
        projected[:size, size - WIDTH : size] = shares[first:]
        if size < min(next_check, capacity):
            continue

        values, weights = np.linalg.eigh(projected[:size, :size], "U")
        values, weights = np.maximum(values[::-1], 0), weights[:, ::-1]
        residuals = np.linalg.norm(coupling @ weights[-WIDTH:, :k], axis=0)
        allowed = np.maximum(tolerance * values[:k], floor * values[0])
        if (residuals <= allowed).all():
            return np.sqrt(values[:k]), basis.combine(first, weights[:, :k]).T
        # Vectors converge in order and at a steady rate, so most of the wait can go unchecked.
        next_check = size + int((residuals > allowed).sum() * 1.5)
        if size == capacity:
            keep = min(round_up((k + capacity) // 2, WIDTH), capacity - 2 * WIDTH)
            basis.rows[first : first + keep] = basis.combine(first, weights[:, :keep])
            basis.size = first + keep + WIDTH
            basis.rows[first + keep : basis.size] = basis.rows[-WIDTH:]
            projected[:] = 0
            projected[range(keep), range(keep)] = values[:keep]
            restarts, next_check = restarts + 1, next_check - size + keep
    raise NoConvergence(f"block Lanczos did not converge in {steps} steps; try solver='svds'")
