"""The tokens that take part in counting, laid out for kernels that look at neighbours."""

from __future__ import annotations

import numpy as np

from fastcooc._kernels.counting import ALWAYS, Selection, select
from fastcooc._runtime.arrays import Array, frozen
from fastcooc._runtime.pool import PerThread, Pool, spans
from fastcooc._sparse.assemble import concatenate
from fastcooc.counting.coding import Coding
from fastcooc.text.corpus import Corpus

PIECE = 1 << 19  # tokens


def selection(corpus: Corpus, coding: Coding, subsample: float | None, seed: int) -> Selection:
    """Keep a word of relative frequency f with probability ``min(1, sqrt(subsample / f))``."""
    chances = np.full(coding.width + 2, ALWAYS, np.uint64)
    chances[-1] = 0
    if subsample is not None:
        counts = corpus.counts[coding.words]
        chances[:-2] = np.sqrt(np.minimum(subsample * counts.sum() / counts, 1)) * ALWAYS
    return Selection(coding.table, frozen(chances), seed, subsample is not None)


def make_stream(ids: Array, offsets: Array, rule: Selection, pool: Pool) -> Array:
    """Return the codes of the kept tokens, with `END` before and after every document."""
    ends = frozen(offsets)  # the leading 0 gives the first END
    room = PerThread(lambda: np.empty(min(len(ids), PIECE) + len(ends) + 1, np.uint32))

    def produce(span: slice) -> tuple[Array]:
        first, last = np.searchsorted(ends, [span.start - (span.start == 0), span.stop], "right")
        size = select(ids, span.start, span.stop, ends[first:last], rule, room.get())
        return (room.get()[:size],)

    stream = np.empty(len(ids) + len(ends), np.uint32)
    concatenate(produce, spans(len(ids), PIECE) or [slice(0, 0)], [stream], pool)
    return frozen(stream)
