"""Prepares dense items for the search kernel, and runs it."""

from __future__ import annotations

import threading
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from fastcooc._kernels import simd
from fastcooc._kernels.packing import Extent, Frame, Panels, Rows, Tiles, pack_items, pack_queries
from fastcooc._kernels.ranking import NOBODY, Best, new_best, offer_best
from fastcooc._kernels.search import Side, State, score_all, search
from fastcooc._kernels.tile import BYTE_LANES, FLOAT_LANES, TILE_ROWS
from fastcooc._runtime.arrays import Array, aligned_zeros, ceil_div, frozen, round_up
from fastcooc._runtime.pool import Pool, spans
from fastcooc._sparse.csr import is_sparse
from fastcooc.linalg.rows import PIECE, dense_rows

CENTRE_SAMPLE = 2048  # any centre is right, and one near the mean is fast
FEW_QUERIES, FEW_ITEMS = 4, 32  # scoring every pair costs less than packing
DEEPEST_BYTES = 640  # longer vectors round too coarsely in 16-bit sums
MANY_HITS, SAMPLE_STEP = 64, 8  # for so many, a sample of every eighth panel sets the first bar
UNPACKED_COST = 4  # in rows of a tile
PAYING_SHARE = 1 / 32  # of the items: scoring more of them costs what the byte tile saves
WARM_UP = 16  # about so many times k items enter a heap, whichever tile runs
BLOCK_NUMBERS = 1 << 16  # in a block of queries, which stays in the second-level cache
BLOCK_WORK = 1 << 34  # multiply-adds: about a tenth of a second
LITTLE_WORK = 1 << 23  # not worth loading, or compiling, the tile
THREAD_WORK = 1 << 26  # the least that repays starting a thread


class _Packing:
    """Items packed for one of the two tiles."""

    def __init__(self, items: Rows, frame: Frame, pool: Pool, *, in_bytes: bool) -> None:
        count, depth = items.vectors.shape
        self.frame, self.in_bytes = frame, in_bytes
        self.lanes = lanes = BYTE_LANES if in_bytes else FLOAT_LANES
        self.steps = ceil_div(depth, 2) if in_bytes else depth
        panels = ceil_div(count, lanes)
        codes = aligned_zeros((panels, self.steps, lanes), np.uint16 if in_bytes else np.float32)
        scales, biases = aligned_zeros((2, panels * lanes), np.float32)
        biases[count:] = -np.inf

        def pack(span: slice) -> Extent:
            out = Panels(codes[span.start // lanes :], scales[span], biases[span])
            return pack_items(items.rows(span), frame, out, self._scratch())

        extents = pool.map(pack, spans(count, round_up(PIECE // (depth + 1) + 1, lanes)), "packing")
        self.extent = Extent(*np.max([(0.0, 0.0, 0.0), *extents], axis=0).tolist())
        self.items = Side(items, Panels(codes, scales, biases))

    def _scratch(self) -> Array:
        return np.zeros((2, round_up(len(self.frame.centre), 2)))

    def scan(self, queries: Rows, span: tuple[int, int], best: Best, step: int = 1) -> int:
        """Offer the queries every ``step``-th panel in a span, and return the item reached.

        The byte tile stops once it has let through more items than the float tile would cost.
        """
        asked, k = best.ids.shape
        rows = round_up(asked, TILE_ROWS)
        scales, slacks, bars = np.zeros((3, rows), np.float32)
        bars[asked:] = np.inf
        code, origin = (np.int32, np.int16) if self.in_bytes else (np.float32, np.float32)
        codes = np.zeros((rows // TILE_ROWS, self.steps, TILE_ROWS), code)
        tiles = Tiles(codes, np.zeros(rows, origin), scales, slacks, np.empty(rows))
        pack_queries(queries, self.frame, self.extent, tiles, self._scratch())
        budget = rows * (WARM_UP * k + PAYING_SHARE / 2 * (span[1] - span[0]))
        income = rows * self.lanes * PAYING_SHARE
        state = State(
            bars, np.empty(rows, np.int64), budget if self.in_bytes else np.inf, income, step
        )
        return search(self.frame.metric, Side(queries, tiles), self.items, span, best, state)


class DenseItems:
    """Dense items that can be searched. They are packed once that is worth its cost."""

    def __init__(self, matrix: Array, metric: int, pool: Pool) -> None:
        self._rows = dense_rows("items", matrix, metric, pool)
        self._metric = metric
        self._packing: _Packing | None = None
        self._floats: _Packing | None = None
        self._asked, self._lock = 0, threading.Lock()

    @cached_property
    def _frame(self) -> Frame:
        step = len(self._rows.vectors) // CENTRE_SAMPLE + 1
        vectors, factors = self._rows.rows(slice(None, None, step))
        return Frame(self._metric, frozen(np.einsum("i,ij->j", factors, vectors) / len(factors)))

    def _fallback(self) -> _Packing:
        with self._lock:  # several threads find at once that bytes do not pay
            self._floats = self._floats or _Packing(
                self._rows, self._frame, Pool(1), in_bytes=False
            )
            return self._floats

    def pack(self, pool: Pool) -> None:
        """Pack the items, unless they are too few to gain by it."""
        count, depth = self._rows.vectors.shape
        if self._packing is None and count >= FEW_ITEMS:
            in_bytes = simd.HAS_BYTE_PAIRS and depth <= DEEPEST_BYTES
            self._packing = _Packing(self._rows, self._frame, pool, in_bytes=in_bytes)

    def prepare(self, queries: Any, pool: Pool) -> Rows:
        """Check queries."""
        matrix = queries.toarray() if is_sparse(queries) else queries
        return dense_rows("queries", matrix, self._metric, pool)

    def offer(self, queries: Rows, best: Best, firsts: Array | None, pool: Pool) -> None:
        """Offer each query all the items, or at least those from its entry in ``firsts`` on."""
        (count, depth), asked = self._rows.vectors.shape, len(best.ids)
        self._asked += asked
        work = count * (depth + 1)  # for one query
        if self._asked > FEW_QUERIES and self._asked * work > LITTLE_WORK:
            self.pack(pool)
        size = min(BLOCK_NUMBERS // (depth + 1), max(BLOCK_WORK // work, 4 * TILE_ROWS))
        if asked * work > THREAD_WORK:
            size = min(size, ceil_div(asked, pool.threads))
        blocks = spans(asked, round_up(size, TILE_ROWS))
        cost = max(asked, TILE_ROWS) * work * (1 if self._packing else UNPACKED_COST)
        shares = min(pool.threads // len(blocks), cost // THREAD_WORK)
        parts = spans(count, round_up(ceil_div(count, max(shares, 1)), BYTE_LANES))
        kept = [best, *(Best(best.ids.copy(), best.scores.copy()) for _ in parts[1:])]

        def scan(piece: tuple[slice, int]) -> None:
            rows, part = piece
            first = 0 if firsts is None else int(firsts[rows].min()) // BYTE_LANES * BYTE_LANES
            stop = parts[part].stop
            start = min(max(first, parts[part].start), stop)
            self._scan(queries.rows(rows), (start, stop), kept[part].rows(rows))

        pool.map(scan, list(product(blocks, range(len(parts)))), "searching")
        for other in kept[1:]:
            offer_best(other, best)

    def _scan(self, queries: Rows, span: tuple[int, int], best: Best) -> None:
        if self._packing is None:
            score_all(self._metric, queries, self._rows, span, best)
            return
        k, least = best.ids.shape[1], best.scores[:, :1].copy()
        if not MANY_HITS <= k <= (span[1] - span[0]) // (2 * SAMPLE_STEP):
            self._filter(self._packing, queries, span, best)
            return
        # Most entries to a large heap are pushed out again. A score that the k-th best almost
        # surely beats keeps them out; a query for which that guess was wrong is asked again.
        sample = new_best(len(least), int(k / SAMPLE_STEP + 3 * (k / SAMPLE_STEP) ** 0.5))
        self._packing.scan(queries, span, sample, SAMPLE_STEP)
        best.scores[:] = np.maximum(sample.scores[:, :1], least)
        self._filter(self._packing, queries, span, best)
        for row in np.flatnonzero((best.ids[:, 0] == NOBODY) & (best.scores[:, 0] > least[:, 0])):
            one = slice(row, row + 1)
            best.ids[row], best.scores[row] = NOBODY, least[row]
            self._filter(self._packing, queries.rows(one), span, best.rows(one))

    def _filter(self, packing: _Packing, queries: Rows, span: tuple[int, int], best: Best) -> None:
        if (reached := packing.scan(queries, span, best)) < span[1]:
            self._fallback().scan(queries, (reached, span[1]), best)
