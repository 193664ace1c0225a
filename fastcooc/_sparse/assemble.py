"""Builds a result of unknown size from pieces, without ever holding it twice.

The result is allocated at an upper bound, of which only the written pages take memory. Each thread
works in its own scratch, learns from the piece before where its own begins, and copies it there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
from scipy import sparse

from fastcooc._kernels.accumulator import SPARE
from fastcooc._kernels.csr import Block, Csr
from fastcooc._runtime import machine
from fastcooc._runtime.arrays import Array
from fastcooc._runtime.pool import PerThread, Pool
from fastcooc._sparse.csr import to_scipy


def concatenate(
    produce: Callable[[Any], Sequence[Array]],
    pieces: Sequence[Any],
    outputs: Sequence[Array],
    pool: Pool,
    stage: str | None = None,
) -> list[int]:
    """Lay each piece's arrays end to end in ``outputs``, trim those, and return where each began.

    The outputs own their memory and have no views.
    """
    begins: list[Future[int]] = [Future() for _ in range(len(pieces) + 1)]
    begins[0].set_result(0)

    def place(i: int) -> int:
        try:
            parts = produce(pieces[i])
            begin = begins[i].result()
        except BaseException as error:  # the next piece is waiting
            begins[i + 1].set_exception(error)
            raise
        end = begin + len(parts[0])
        begins[i + 1].set_result(end)
        for output, part in zip(outputs, parts, strict=True):
            output[begin:end] = part
        return begin

    result = pool.map(place, range(len(pieces)), stage)
    for output in outputs:
        output.resize(begins[-1].result(), refcheck=False)
    return result


def block_scratch(cells: int, dtype: Any) -> Callable[[Array], Block]:
    """Return a function that gives the calling thread its block, with the given row ends."""
    room = PerThread(lambda: (np.empty(cells + SPARE, np.int32), np.empty(cells + SPARE, dtype)))
    return lambda ends: Block(ends, *room.get())


def assemble(
    produce: Callable[[slice, Array], Sequence[Array]],
    pieces: Sequence[slice],
    shape: tuple[int, int],
    bound: int,
    dtype: Any,
    pool: Pool,
    stage: str,
) -> sparse.csr_array:
    """Build a matrix of at most ``bound`` cells from runs of rows.

    ``produce(rows, ends)`` returns the columns and values of those rows, and writes in ``ends``
    where each row ends among them.
    """
    starts = np.zeros(shape[0] + 1, np.int64)

    def cells_of(rows: slice) -> Sequence[Array]:
        return produce(rows, starts[1:][rows])

    cell_bytes = 4 + np.dtype(dtype).itemsize
    if bound * cell_bytes > machine.memory() // 2:  # too loose a bound for the system to grant
        bound = sum(pool.imap(lambda rows: len(cells_of(rows)[0]), pieces, "sizing"))
        machine.require_memory(
            bound * cell_bytes, f"a matrix of {bound:,} cells", "use a smaller vocabulary or window"
        )
    columns, values = np.empty(bound, np.int32), np.empty(bound, dtype)
    begins = concatenate(cells_of, pieces, (columns, values), pool, stage)
    for rows, begin in zip(pieces, begins, strict=True):
        starts[1:][rows] += begin
    return to_scipy(Csr(starts, columns, values, shape[1]))
