"""The tokens that take part in counting, laid out for kernels that look at neighbours."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastcooc._kernels.counting import ALWAYS, END, Selection, select
from fastcooc._runtime.arrays import Array, frozen
from fastcooc._runtime.pool import Pool, spans
from fastcooc._sparse.assemble import concatenate
from fastcooc.counting.coding import Coding
from fastcooc.text.corpus import Corpus

PIECE = 1 << 19  # tokens


def selection(coding: Coding, seed: int = 0, keep: Array | None = None) -> Selection:
    """Keep each code with the given probability; by default, always."""
    chances = np.full(coding.width + 2, ALWAYS, np.uint64)
    chances[-1] = 0
    if keep is not None:
        chances[:-2] = np.minimum(keep, 1) * ALWAYS
    return Selection(coding.table, frozen(chances), seed, keep is not None)


def _select(corpus: Corpus, rule: Selection, start: int, stop: int) -> Array:
    """Return the kept codes of a span, with `END` at each document edge after its start."""
    first, last = corpus.offsets.searchsorted([start, stop], "right")
    out = np.empty(stop - start + last - first + 1, np.uint32)
    return out[: select(corpus.ids, start, stop, corpus.offsets[first:last], rule, out)]


def _margin(corpus: Corpus, rule: Selection, edge: int, limit: int, reach: int) -> Array:
    """Return ``reach`` kept codes on one side of an edge, nearest first, or all up to the limit."""
    length = min(2 * reach, abs(limit - edge))
    while True:
        ahead = limit > edge
        codes = _select(corpus, rule, *((edge, edge + length) if ahead else (edge - length, edge)))
        if len(codes) >= reach or length == abs(limit - edge):
            return (codes if ahead else codes[::-1])[:reach]
        length = min(4 * length, abs(limit - edge))


class Stream(NamedTuple):
    """Kept codes, between `END` marks. Those outside ``own`` are there only as neighbours."""

    codes: Array
    own: slice


def make_stream(
    corpus: Corpus, rule: Selection, pool: Pool, span: slice | None = None, reach: int = 0
) -> Stream:
    """Lay out a span of the corpus, by default all of it, with ``reach`` neighbours on each side.

    The choice of tokens depends on their places alone, so spans fit together exactly.
    """
    start, stop, _ = (span or slice(None)).indices(len(corpus.ids))
    offsets = corpus.offsets
    first, last = offsets.searchsorted([start, stop], "right")
    before = _margin(corpus, rule, start, int(offsets[first - 1]), reach)
    after = _margin(
        corpus, rule, stop, stop if offsets[last - 1] == stop else int(offsets[last]), reach
    )
    head, tail = np.append(before, END)[::-1], np.append(after, END)

    def produce(part: Array | slice) -> tuple[Array]:
        if isinstance(part, slice):
            return (_select(corpus, rule, start + part.start, start + part.stop),)
        return (part,)

    middle = spans(stop - start, PIECE)
    if len(middle) <= 1:
        codes = np.concatenate([head, _select(corpus, rule, start, stop), tail])
    else:
        codes = np.empty(len(head) + stop - start + last - first + len(tail), np.uint32)
        codes.resize(concatenate(produce, [head, *middle, tail], [codes], pool)[-1], refcheck=False)
    return Stream(frozen(codes), slice(len(head), len(codes) - len(tail)))
