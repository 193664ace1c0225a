"""How often each id occurs, and in how many documents."""

from __future__ import annotations

import numpy as np

from fastcooc._kernels.ids import tally, tally_documents
from fastcooc._runtime.arrays import Array, frozen
from fastcooc._runtime.pool import PerThread, Pool, balanced_spans, spans

PIECE = 1 << 20  # tokens
MAX_DOCUMENTS = 2**32 - 1


def token_counts(arrays: list[Array], width: int, pool: Pool) -> Array:
    """Return the count of each id from 0 to ``width - 1``."""
    slots = PerThread(lambda: np.zeros(width + 2, np.int64))
    pieces = [ids[span] for ids in arrays for span in spans(len(ids), PIECE)]
    pool.map(lambda ids: tally(ids, slots.get()), pieces)
    return sum((part[1:-1] for part in slots.all()), np.zeros(width, np.int64))


def document_counts(ids: Array, offsets: Array, width: int, pool: Pool) -> Array:
    """Return the number of documents that hold each id from 0 to ``width - 1``."""
    if len(offsets) > MAX_DOCUMENTS:
        raise ValueError(
            f"{len(offsets) - 1:,} documents are over the limit, {MAX_DOCUMENTS - 1:,}"
        )
    ids, offsets = frozen(ids), frozen(offsets)
    tables = PerThread(lambda: np.zeros(width + 2, np.uint64))

    def count(span: slice) -> None:
        tally_documents(ids, offsets[span.start : span.stop + 1], span.start + 1, tables.get())

    pool.map(count, balanced_spans(offsets, PIECE), "counting documents")
    return sum((table[1:-1].astype(np.uint32) for table in tables.all()), np.zeros(width, np.int64))
