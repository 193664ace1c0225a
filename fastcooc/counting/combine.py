"""Adds count matrices, and moves them from one vocabulary to another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastcooc._kernels.accumulator import new_accumulator
from fastcooc._kernels.counting import add_rows
from fastcooc._runtime import checks
from fastcooc._runtime.arrays import Array
from fastcooc._runtime.files import Path
from fastcooc._runtime.pool import PerThread, Pool, balanced_spans
from fastcooc._runtime.progress import Progress
from fastcooc._runtime.space import Memory, Space, workspace
from fastcooc._sparse.assemble import Batch, assemble, block_scratch
from fastcooc._sparse.csr import Matrix, as_csr, to_scipy
from fastcooc.counting.rows import Finish
from fastcooc.text.vocabulary import Vocabulary, as_vocabulary

PIECE = 1 << 19  # cells
FAN_IN = 24  # runs that are merged at once; each holds three files open


def summed(
    matrices: Sequence[sparse.csr_array], finish: Finish, space: Space, pool: Pool
) -> sparse.csr_array:
    """Add canonical matrices of one shape, a block of rows at a time."""
    height, width = matrices[0].shape
    sum_type = np.float64 if any(matrix.dtype.kind == "f" for matrix in matrices) else np.int64
    work = np.zeros(height + 1, np.int64)
    for matrix in matrices:
        work += matrix.indptr
    cells, pieces = np.minimum(np.diff(work), width), balanced_spans(work, PIECE)
    accumulators = PerThread(lambda: new_accumulator(width, sum_type))
    scratch = block_scratch(max((cells[rows].sum() for rows in pieces), default=0), sum_type)

    def produce(rows: slice, ends: Array) -> tuple[Array, Array]:
        starts = np.array(
            [matrix.indptr[rows.start : rows.stop + 1] for matrix in matrices], np.int64
        )
        owns = [
            (matrix, slice(own[0], own[-1])) for matrix, own in zip(matrices, starts, strict=True)
        ]
        columns = np.concatenate([matrix.indices[own] for matrix, own in owns], dtype=np.int32)
        values = np.concatenate([matrix.data[own] for matrix, own in owns])
        starts += ((starts[:, -1] - starts[:, 0]).cumsum() - starts[:, -1])[:, None]
        block = scratch(ends)
        size = add_rows(starts, columns, values, accumulators.get(), block)
        return block.columns[:size], finish(block.values[:size])

    return assemble(
        Batch(produce, pieces, int(cells.sum())), width, finish.dtype, space, pool, "adding"
    )


class Runs:
    """The integer sums of shards. Runs of one level are merged into one of the next."""

    def __init__(self, space: Space, pool: Pool) -> None:
        self._space, self._pool = Space(1, None, space.scratch), pool
        self._levels: list[list[sparse.csr_array]] = []

    def add(self, run: sparse.csr_array, level: int = 0) -> None:
        """Take one more."""
        if level == len(self._levels):
            self._levels.append([])
        self._levels[level].append(run)
        if len(self._levels[level]) == FAN_IN:
            full, self._levels[level] = self._levels[level], []
            self.add(summed(full, Finish(np.dtype(np.int64)), self._space, self._pool), level + 1)

    def all(self) -> list[sparse.csr_array]:
        """Return runs that add up to all that were taken."""
        return [run for level in self._levels for run in level]


def add_counts(
    matrices: Iterable[Matrix],
    *,
    memory: Memory = None,
    out: Path | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> sparse.csr_array:
    """Add matrices that share a vocabulary, in int64 or float64. They may be larger than memory.

    Examples
    --------
    >>> add_counts([[[1, 0]], [[2, 5]]]).toarray().tolist()
    [[3, 5]]
    """
    if sparse.issparse(matrices):
        raise TypeError("add_counts takes a list of matrices, got one matrix")
    with workspace(memory, out, "matrix") as space, Pool(threads, progress) as pool:
        listed = [
            to_scipy(as_csr("a matrix", m, pool))
            for m in checks.many("matrices", matrices, "matrices")
        ]
        if len(shapes := {matrix.shape for matrix in listed}) != 1:
            raise ValueError(f"the matrices must have one shape, got {sorted(shapes)}; see align")
        whole = all(matrix.dtype.kind != "f" for matrix in listed)
        return summed(listed, Finish(np.dtype(np.int64 if whole else np.float64)), space, pool)


def align(matrix: Matrix, old: Any, new: Vocabulary, *, rows: bool) -> sparse.csr_array:
    """Move a matrix, in memory, from one vocabulary to another that has all its words.

    ``rows`` says whether the rows are words too, as in a co-occurrence matrix.

    Examples
    --------
    >>> align([[1, 2]], ["a", "b"], Vocabulary(["b", "c", "a"]), rows=False).toarray().tolist()
    [[2, 0, 1]]
    """
    with Pool() as pool:
        entries = to_scipy(as_csr("matrix", matrix, pool)).tocoo()
    ids = new.require(as_vocabulary(old, entries.shape[1]).words)
    if rows and entries.shape[0] != len(ids):
        raise ValueError(f"rows=True needs a square matrix, got shape {entries.shape}")
    places = ids[entries.row] if rows else entries.row, ids[entries.col]
    return sparse.csr_array(
        (entries.data, places), (len(new) if rows else entries.shape[0], len(new))
    )
