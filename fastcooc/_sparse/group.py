"""Threaded counting sorts: places by word, and cells by column."""

from __future__ import annotations

import numpy as np

from fastcooc._kernels.csr import Csr, scatter_cells, scatter_places, tally_keys
from fastcooc._runtime import machine
from fastcooc._runtime.arrays import Array, ceil_div, frozen, starts_of
from fastcooc._runtime.pool import Pool, spans
from fastcooc._sparse.csr import row_spans

SHORTEST, LONGEST = 1 << 18, 1 << 24  # keys in a piece
KEYS_PER_CURSOR = 8  # each piece has its own cursors, which must stay small beside its keys


def _piece_size(keys: int, width: int, pool: Pool) -> int:
    return max(min(ceil_div(keys, pool.threads), LONGEST), SHORTEST, KEYS_PER_CURSOR * width)


def _cursors(pieces: list[Array], width: int, pool: Pool) -> tuple[Array, Array]:
    """Return where each key's run starts, and where within it each piece is to write."""
    counts = np.zeros((len(pieces), width + 1), np.int64)
    pool.map(lambda i: tally_keys(pieces[i], counts[i]), range(len(pieces)))
    starts = starts_of(counts.sum(axis=0)[:width])
    return starts, np.cumsum(counts, axis=0) - counts + starts


def group_places(
    keys: Array, own: slice, width: int, spare: int, pool: Pool
) -> tuple[Array, Array]:
    """Return ``starts, places``: key k stands at ``places[starts[k]:starts[k + 1]]``.

    Keys outside the span ``own``, or from ``width`` up, are left out.
    ``places`` ends with ``spare`` zeros.
    """
    size = own.stop - own.start
    cuts = spans(size, _piece_size(size, width, pool))
    pieces = [slice(own.start + cut.start, own.start + cut.stop) for cut in cuts]
    starts, cursors = _cursors([keys[span] for span in pieces], width, pool)
    places = np.zeros(starts[-1] + spare, np.uint32 if len(keys) < 2**32 else np.int64)

    def scatter(i: int) -> None:
        scatter_places(keys, pieces[i].start, pieces[i].stop, cursors[i, :width], places)

    pool.map(scatter, range(len(pieces)), "indexing")
    return starts, places


def transpose(matrix: Csr, pool: Pool) -> Csr:
    """Return the transpose, with sorted columns."""
    size = len(matrix.columns)
    needed = size * (4 + matrix.values.itemsize)
    machine.require_memory(needed, f"transposing {size:,} cells", "use fewer rows or columns")
    pieces = row_spans(matrix, _piece_size(size, matrix.width, pool))
    keys = [matrix.columns[matrix.starts[span.start] : matrix.starts[span.stop]] for span in pieces]
    starts, cursors = _cursors(keys, matrix.width, pool)
    rows, values = np.empty(size, np.int32), np.empty(size, matrix.values.dtype)

    def scatter(i: int) -> None:
        scatter_cells(matrix.rows(pieces[i]), pieces[i].start, cursors[i], rows, values)

    pool.map(scatter, range(len(pieces)))
    return Csr(frozen(starts), frozen(rows), frozen(values), matrix.height)
