"""Counts of words near one another."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from fastcooc._kernels.counting import END, LOOKAHEAD, Window, count_neighbours
from fastcooc._runtime import checks
from fastcooc._runtime.arrays import Array, frozen
from fastcooc._runtime.pool import Pool
from fastcooc._runtime.progress import Progress
from fastcooc._sparse.group import group_places
from fastcooc.counting.coding import Coding
from fastcooc.counting.documents import term_counts
from fastcooc.counting.rows import RowJob, require_fit, result_type
from fastcooc.counting.stream import make_stream, selection
from fastcooc.counting.weights import check_weighting, integer_weights
from fastcooc.text.corpus import Corpus, CorpusLike, as_corpus
from fastcooc.text.vocabulary import Word

MAX_WINDOW = 2**62


def cooccurrence(
    corpus: CorpusLike,
    window: int | None = 5,
    weighting: str | ArrayLike = "flat",
    context: str = "both",
    unknown: str = "skip",
    subsample: float | None = None,
    targets: Iterable[Word] | None = None,
    *,
    dtype: DTypeLike | None = None,
    rng: checks.Seed = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> sparse.csr_array:
    """Count how often words stand near one another.

    Cell (w, c) sums, over each place where w stands, the weight of each c within ``window``
    places in the same document.

    Parameters
    ----------
    corpus
        A `Corpus`, or ids as `Corpus.from_ids` takes them.
    window
        The greatest distance. None counts the documents that hold both words.
    weighting
        At distance d: ``"flat"`` 1, ``"harmonic"`` 1/d, ``"linear"`` (window - d + 1)/window, or
        entry d - 1 of an array.
    context
        ``"both"``, which gives an exactly symmetric matrix, or only ``"left"`` or ``"right"`` of w.
    unknown
        ``"skip"`` closes the gap that a -1 leaves; ``"keep"`` lets it hold its place.
    subsample
        Keep a token of relative frequency f with probability ``min(1, sqrt(subsample / f))``.
    targets
        Words whose rows are wanted, in this order. By default, every word.
    dtype
        The result's type: by default int64 for flat weights and float64 for others.

    Returns
    -------
    csr_array of shape (words or targets, words)

    Examples
    --------
    >>> cooccurrence([0, 1, 0, 2], window=2, weighting="harmonic").toarray().tolist()
    [[1.0, 2.0, 1.0], [2.0, 0.0, 0.5], [1.0, 0.5, 0.0]]
    """
    span = MAX_WINDOW if window is None else min(checks.integer("window", window), MAX_WINDOW)
    flat = isinstance(weighting, str) and weighting == "flat"
    checks.choice("context", context, ("both", "left", "right"))
    checks.choice("unknown", unknown, ("skip", "keep"))
    if window is None and not (flat and context == "both"):
        raise ValueError("window=None counts documents, so it takes no weighting or context")
    weights = check_weighting(weighting, span)
    if subsample is not None:
        subsample = checks.positive("subsample", subsample)
    result = result_type(dtype, whole=flat)
    corpus = as_corpus(corpus, threads)
    if window is not None and corpus.vocabulary.tokenizer.ngram_range != (1, 1):
        raise ValueError("n-grams overlap, so they have no distances; use window=None")
    rows = slice(None) if targets is None else corpus.vocabulary.require(targets)
    coding = Coding(corpus, keep_unknown=unknown == "keep" and window is not None)
    rule = selection(coding)
    if subsample is not None:
        keep = np.sqrt(subsample * coding.counts.sum() / coding.counts)
        rule = selection(coding, checks.seed(rng), keep)

    with Pool(threads, progress) as pool:
        stream, offsets = make_stream(corpus, rule, pool).codes, corpus.offsets
        if window is None:
            stream, offsets = _distinct(stream, coding, pool)
        bounds, places = group_places(stream, coding.width, LOOKAHEAD, pool)
        codes = coding.table[1:-1][rows]  # a word that never occurs gets an empty run
        starts, stops = bounds.take(codes, mode="clip"), bounds.take(codes + 1, mode="clip")
        lengths = np.diff(offsets)
        longest = int(lengths.max(initial=1))
        reach, sides = min(span, max(longest - 1, 0)), 2 if context == "both" else 1
        most = min(sides * reach, longest) + 1
        mean = (np.minimum(lengths, float(most)) * lengths).sum() / max(offsets[-1], 1)

        def count(integers: Array, divisor: int | float) -> RowJob:
            integers = frozen(integers)
            own = int(window is None)
            before, after = (integers[: reach * (context != side)] for side in ("right", "left"))
            kernel = partial(count_neighbours, stream, frozen(places), Window(own, before, after))
            weight = own + sides * int(integers.sum())
            return RowJob(kernel, starts, stops, coding, mean, most, weight, divisor)

        uses = sides * int(np.diff(bounds).max(initial=0))
        jobs = [count(*part) for part in integer_weights(weights, span, reach, uses)]
        if len(jobs) == 1:
            return jobs[0].run(result, pool)
        total = reduce(operator.add, (job.run(np.dtype(np.float64), pool) for job in jobs))
        require_fit(total.data, result)
        return total.astype(result, copy=False)


def _distinct(stream: Array, coding: Coding, pool: Pool) -> tuple[Array, Array]:
    """Keep one of each word in each document of a stream. Return that stream and its offsets."""
    documents = Corpus.from_ids(
        stream[1:-1].view(np.int32),
        None,
        coding.width,
        int(END.view(np.int32)),
        threads=pool.threads,
    )
    held = term_counts(documents, threads=pool.threads)
    return frozen(np.insert(held.indices.astype(np.uint32), held.indptr, END)), held.indptr
