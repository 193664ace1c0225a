"""Trains topics by zero-order collapsed variational Bayes (CVB0).

Documents and words are each dealt into P groups. The P blocks on one diagonal of that grid share
no document and no word, so threads update them together; only the topics' sizes lag behind.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from fastcooc._kernels import lda as kernels
from fastcooc._kernels.csr import Csr
from fastcooc._kernels.lda import LANES, LINE, Cells, Priors, Tally
from fastcooc._runtime import checks, machine
from fastcooc._runtime.arrays import Array, aligned_zeros, round_up, starts_of
from fastcooc._runtime.pool import Pool
from fastcooc._runtime.progress import Progress
from fastcooc._sparse.csr import Matrix, cells_where, is_sparse
from fastcooc.counting.cells import margins
from fastcooc.models.topic_model import PRIOR_RANGE, TopicModel, counts_and_words
from fastcooc.text.corpus import CorpusLike
from fastcooc.text.stop_words import STOP_WORDS
from fastcooc.text.vocabulary import Vocabulary, Word

MOST_TOKENS = 2**24  # of one word or one document, past which float32 loses single tokens
SMALLEST_BLOCK, LARGEST_BLOCK = 1 << 13, 1 << 21  # cells
#: The first sweeps have a larger alpha, falling to the real one, so that topics merge less often.
WARM_ALPHA, WARM_SHARE = 60.0, 0.3
MOST_GROUPS = 255
COMMON_SHARE = 0.5  # of the documents: a word in more of them tells no topic
FEW_DOCUMENTS, FEW_WORDS = 100, 1000  # with fewer, any word may be in most documents
CELL_BYTES = 48  # beside its shares, while the cells are being laid out


def train_lda(
    corpus: CorpusLike | Matrix,
    n_topics: int = 20,
    *,
    alpha: float = 0.1,
    eta: float = 0.01,
    sweeps: int = 100,
    leave_out: Literal["auto"] | Iterable[Word] | None = "auto",
    vocabulary: Vocabulary | Iterable[Word] | None = None,
    rng: checks.Seed = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> TopicModel:
    """Find topics by latent Dirichlet allocation. Reruns with the same threads agree exactly.

    Parameters
    ----------
    corpus
        A corpus, or a sparse matrix of term counts.
    alpha, eta
        The Dirichlet priors: for each topic in a document, and for each word in a topic.
    leave_out
        Words that take no part; the model lists them in ``left_out``. ``"auto"`` is English and
        Chinese function words, numbers, and in a real corpus also single characters and words in
        over half the documents.
    vocabulary
        The words of a matrix. By default they are known by number.

    Examples
    --------
    >>> model = train_lda([[0, 1] * 9, [2, 3] * 9], n_topics=2)
    >>> sorted(sorted(word for word, _ in topic) for topic in model.top_words(2))
    [[0, 1], [2, 3]]
    """
    k, sweeps = checks.integer("n_topics", n_topics), checks.integer("sweeps", sweeps)
    alpha = checks.number("alpha", alpha, *PRIOR_RANGE)
    eta = checks.number("eta", eta, *PRIOR_RANGE)
    random = checks.generator(rng)
    if vocabulary is not None and not is_sparse(corpus):
        raise ValueError("vocabulary= goes with a sparse matrix; a corpus has its own")
    with Pool(threads, progress) as pool:
        matrix, words = counts_and_words(corpus, vocabulary, pool)
        lengths, totals = margins(matrix, pool)
        unwanted = _left_out(leave_out, matrix, words, pool) & (totals > 0)
        totals[unwanted] = 0
        used = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        if not len(used):
            raise ValueError("there are no words to train on; leave_out=None keeps function words")
        if max(totals.max(), lengths.max()) > MOST_TOKENS:
            raise ValueError(
                f"a word or a document has over {MOST_TOKENS:,} tokens, the limit for topics"
            )
        size = (CELL_BYTES + 4 * round_up(k, LANES)) * len(matrix.values)
        size += 20 * k * (matrix.height + matrix.width)
        machine.require_memory(
            size, f"training {k} topics", "train on some of the documents, and transform the rest"
        )
        wanted = (totals[matrix.columns] > 0) & (matrix.values > 0)
        cells, edges = _blocks(cells_where(matrix, wanted), used, k, pool)
        heights = matrix.height, len(used), 1
        tally = Tally(*(aligned_zeros((n, round_up(k, LINE)), np.float32) for n in heights))
        alphas = np.zeros(round_up(k, LANES), np.float32)
        alphas[:k] = alpha
        priors = Priors(alphas, np.float32(eta), np.float32(eta * len(used)))
        _train(cells, edges, tally, priors, sweeps, random, pool)
    by_document, by_word = (np.maximum(table[:, :k], 0, dtype=np.float64) for table in tally[:2])
    topic_word = np.zeros((k, len(words)))
    topic_word[:, used] = by_word.T + eta
    left_out = words.decode(np.flatnonzero(unwanted))
    return TopicModel(topic_word, words, alpha, by_document + alpha, left_out)


def _left_out(leave_out: Any, matrix: Csr, words: Vocabulary, pool: Pool) -> Array:
    unwanted = np.zeros(len(words), bool)
    if not isinstance(leave_out, str):
        ids = words.encode(() if leave_out is None else leave_out)
        unwanted[ids[ids >= 0]] = True
    elif checks.choice("leave_out", leave_out, ["auto"]) and not isinstance(words.words, range):
        stop = {word for listed in STOP_WORDS.values() for word in listed}
        unwanted[:] = [isinstance(w, str) and (w.lower() in stop or w.isdigit()) for w in words]
        if matrix.height >= FEW_DOCUMENTS and len(words) >= FEW_WORDS:
            single = np.array([len(str(word)) == 1 for word in words])
            unwanted |= single & (single.mean() < 0.5)  # unless characters are the tokens
            unwanted |= margins(matrix, pool, presence=True)[1] > COMMON_SHARE * matrix.height
    return unwanted


def _blocks(matrix: Csr, used: Array, k: int, pool: Pool) -> tuple[Cells, Array]:
    """Return the cells by block, and where each of the P x P blocks starts."""
    total = len(matrix.values)
    fewest, most = (math.isqrt(total // size) for size in (LARGEST_BLOCK, SMALLEST_BLOCK))
    groups = min(max(min(pool.threads, most), fewest, 1), MOST_GROUPS)
    ranks = np.empty(matrix.width, np.int32)
    ranks[used] = np.arange(len(used))
    words, sizes = ranks[matrix.columns], np.diff(matrix.starts)
    documents = np.repeat(np.arange(matrix.height, dtype=np.int32), sizes)
    blocks = (
        np.repeat(matrix.starts[:-1] * groups // total, sizes) * groups + words % groups
    ).astype(np.uint16)
    order = np.argsort(blocks, kind="stable")
    shares = aligned_zeros((total, round_up(k, LANES)), np.float32)
    cells = Cells(documents[order], words[order], matrix.values[order].astype(np.float32), shares)
    return cells, starts_of(np.bincount(blocks, minlength=groups**2))


def _train(
    cells: Cells,
    edges: Array,
    tally: Tally,
    priors: Priors,
    sweeps: int,
    rng: np.random.Generator,
    pool: Pool,
) -> None:
    k = int(np.count_nonzero(priors.alpha))
    groups, seed = math.isqrt(len(edges) - 1), checks.seed(rng)

    def update(piece: tuple[int, int]) -> Array:
        sweep, block = piece
        some = cells.part(edges[block], edges[block + 1])
        sizes, weights = aligned_zeros((2, tally.sizes.size), np.float32)
        sizes[:], weights = tally.sizes[0], weights[: len(priors.alpha)]
        if sweep:
            warmth = WARM_ALPHA / k * max(1 - sweep / (WARM_SHARE * sweeps), 0)
            warm = priors._replace(alpha=priors.alpha + np.sign(priors.alpha) * np.float32(warmth))
            kernels.sweep(some, tally._replace(sizes=sizes), warm, weights)
        else:
            kernels.start(some, tally._replace(sizes=sizes), k, seed ^ block, weights)
        return sizes - tally.sizes

    for sweep in range(sweeps + 1):
        for shift in range(groups):
            diagonal = [(sweep, g * groups + (g + shift) % groups) for g in range(groups)]
            tally.sizes[:] += np.sum(pool.map(update, diagonal), axis=0)
        tally.sizes[:] = tally.by_word.sum(axis=0, dtype=np.float64)  # float32 drifts
        pool.report("training", sweep, sweeps)
