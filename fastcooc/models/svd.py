"""Word vectors from counts: co-occurrence, PPMI and a truncated SVD."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fastcooc._kernels.sparse_rows import row_squares
from fastcooc._runtime import checks
from fastcooc._runtime.arrays import frozen
from fastcooc._runtime.progress import Progress
from fastcooc._runtime.space import Memory
from fastcooc._sparse.csr import from_scipy
from fastcooc.counting.association import ppmi
from fastcooc.counting.cooccurrence import cooccurrence
from fastcooc.linalg.svd import truncated_svd
from fastcooc.models.training import NO_PAIRS, Subsample, subsample_rate
from fastcooc.text.corpus import CorpusLike, as_corpus
from fastcooc.vectors.word_vectors import WordVectors

NULL = 1e-6  # a singular value under this share of the greatest carries no dimension
UNSEEN = 1e-4  # a word keeping less of its row's length lies outside the dimensions


def train_svd(
    corpus: CorpusLike,
    dim: int = 100,
    *,
    window: int | None = 5,
    weighting: str | ArrayLike | None = None,
    subsample: Subsample = "auto",
    smoothing: float = 0.75,
    shift: float = 1.0,
    power: float = 0.0,
    solver: str = "auto",
    tolerance: float = 3e-3,
    memory: Memory = None,
    rng: checks.Seed = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> WordVectors:
    """Train float32 word vectors: `cooccurrence`, then `ppmi`, then `truncated_svd`.

    Parameters
    ----------
    dim
        The number of dimensions. It is cut to what the data supports.
    weighting
        By default harmonic, or flat with ``window=None``.
    subsample
        ``"auto"`` is 1e-4, raised for a small corpus so that words seen up to 100 times stay whole.
    power
        The vectors are ``u * s ** power``.

    Examples
    --------
    >>> from fastcooc import Corpus
    >>> corpus = Corpus.from_texts(["i love you", "i like you", "we hate her"])
    >>> train_svd(corpus).most_similar("love")[0][0]
    'like'
    """
    checks.integer("dim", dim)
    checks.number("power", power, -1, 1)
    random = checks.generator(rng)
    corpus = as_corpus(corpus, threads)
    if weighting is None:
        weighting = "flat" if window is None else "harmonic"
    rate = subsample_rate(corpus, subsample)
    counts = cooccurrence(
        corpus,
        window,
        weighting,
        subsample=rate,
        memory=memory,
        rng=random,
        threads=threads,
        progress=progress,
    )
    if not counts.nnz:
        raise ValueError(NO_PAIRS)
    weights = ppmi(counts, smoothing, shift, memory=memory, threads=threads, progress=progress)
    del counts
    if not weights.nnz:
        raise ValueError("there are no pairs to train on: no words meet more often than by chance")
    k = min(dim, len(corpus.vocabulary))
    u, s, _ = truncated_svd(
        weights, k, solver, tolerance=tolerance, rng=random, threads=threads, progress=progress
    )
    rank = np.count_nonzero(s > NULL * s[0])
    u, s = u[:, :rank], s[:rank]
    squares = np.empty(len(u))
    row_squares(from_scipy(weights), squares)
    seen = (np.einsum("ij,ij,j->i", u, u, s * s) > UNSEEN**2 * squares) & (squares > 0)
    vectors = np.multiply(u, s**power, out=np.zeros(u.shape, np.float32), where=seen[:, None])
    return WordVectors(corpus.vocabulary, frozen(vectors))
