"""The words that keep a word company."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastcooc._kernels.association import Margins
from fastcooc._kernels.counting import add_neighbour_totals
from fastcooc._runtime import checks
from fastcooc._runtime.arrays import Array
from fastcooc._runtime.pool import PerThread, Pool
from fastcooc._runtime.progress import Progress
from fastcooc._runtime.space import UNLIMITED
from fastcooc._sparse.csr import from_scipy
from fastcooc.counting.association import MEASURES, score_pairs
from fastcooc.counting.coding import Coding
from fastcooc.counting.cooccurrence import cooccurrence
from fastcooc.counting.stream import PIECE, make_stream, selection
from fastcooc.text.corpus import Corpus, CorpusLike, as_corpus
from fastcooc.text.vocabulary import Word


class Collocate(NamedTuple):
    """How often a collocate stands near a word, and how telling that is."""

    word: Word
    collocate: Word
    count: int  # type: ignore[assignment]  # hides tuple.count
    score: float


def collocates(
    corpus: CorpusLike,
    words: Word | Iterable[Word],
    measure: str = "logdice",
    min_count: int = 5,
    topn: int = 20,
    *,
    window: int = 5,
    threads: int | None = None,
    progress: Progress = None,
) -> list[Collocate]:
    """List each word's ``topn`` best collocates, among those that it met ``min_count`` times.

    The scores are what `association` gives for the whole co-occurrence matrix, but only the rows
    of ``words`` are counted.

    Examples
    --------
    >>> collocates([[0, 1], [0, 1], [2, 3]], 0, min_count=1)
    [Collocate(word=0, collocate=1, count=2, score=14.0)]
    """
    checks.choice("measure", measure, MEASURES)
    checks.integer("min_count", min_count, 0)
    checks.integer("topn", topn)
    corpus = as_corpus(corpus, threads)
    reach = min(checks.integer("window", window), len(corpus.ids) + 1)
    ids, names = corpus.vocabulary.require(words), corpus.vocabulary.words
    targets = corpus.vocabulary.decode(ids)
    counts = cooccurrence(corpus, reach, targets=targets, threads=threads, progress=progress)
    with Pool(threads) as pool:
        totals = _neighbour_totals(corpus, reach, pool)
        sums = Margins(totals[ids], totals, float(totals.sum()))
        scores = score_pairs(
            from_scipy(counts), sums, measure, UNLIMITED, pool, keep_zeros=True
        ).data

    found = []
    for word, start, stop in zip(targets, counts.indptr, counts.indptr[1:], strict=False):
        cells = start + np.flatnonzero(counts.data[start:stop] >= min_count)
        for cell in cells[np.argsort(-scores[cells], kind="stable")[:topn]]:
            other = names[counts.indices[cell]]
            found.append(Collocate(word, other, int(counts.data[cell]), float(scores[cell])))
    return found


def _neighbour_totals(corpus: Corpus, reach: int, pool: Pool) -> Array:
    """Return the row sums of the whole co-occurrence matrix, without counting its cells."""
    coding, totals = Coding.of(corpus), np.zeros(len(corpus.vocabulary))
    rule, by_code = selection(coding), PerThread(lambda: np.zeros(coding.width, np.int64))

    def add(span: slice) -> None:
        add_neighbour_totals(make_stream(corpus, rule, Pool(1), span).codes, reach, by_code.get())

    pool.map(add, corpus.whole_spans(PIECE))
    totals[coding.words] = sum(by_code.all())
    return totals
