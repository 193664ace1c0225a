"""Word vectors that learn to predict their neighbours."""

from __future__ import annotations

import math

import numpy as np

from fastcooc._kernels import word2vec as kernels
from fastcooc._kernels.sampling import build_alias
from fastcooc._runtime import checks
from fastcooc._runtime.arrays import Array, frozen
from fastcooc._runtime.pool import PerThread, Pool, spans
from fastcooc._runtime.progress import Progress
from fastcooc.counting.coding import Coding
from fastcooc.counting.stream import make_stream, selection
from fastcooc.models import training
from fastcooc.text.corpus import BLOCK, Corpus, CorpusLike, as_corpus
from fastcooc.vectors.word_vectors import WordVectors

LAST_RATE = 1e-4
WORDS_PER_PART, PIECES_PER_PART = 2000, 4  # the least with which negatives are drawn in parts
MANY_WORDS = 1000  # the mean of fewer is some of their meaning
PIECE = 1 << 28  # neighbours x targets x dimensions


def noise_table(counts: Array, smoothing: float) -> Array:
    """Return the alias table that draws negatives.

    Its rows weigh the same, and a word's rows lie together. So if the words are in random order,
    equal runs of rows draw nearly disjoint samples of the vocabulary.
    """
    shares = counts**smoothing
    table = np.empty((len(counts), 3), np.uint32)
    build_alias(shares / shares.mean(), np.empty(len(counts), np.int64), table)
    return frozen(table)


def train_word2vec(
    corpus: CorpusLike,
    dim: int = 100,
    window: int | None = 5,
    epochs: int = 5,
    negative: int = 5,
    architecture: str = "skipgram",
    *,
    subsample: training.Subsample = "auto",
    smoothing: float = 0.5,
    learning_rate: float = 0.04,
    callback: training.Callback = None,
    rng: checks.Seed = 0,
    threads: int | None = None,
    progress: Progress = None,
) -> WordVectors:
    """Train float32 word vectors by word2vec with negative sampling.

    From 1,000 words on, the vectors lose their mean, which negative sampling gives to them all.
    Reruns agree exactly with ``threads=1``. More threads share the vectors without locks.

    Parameters
    ----------
    window
        Centre words look each distance up to this, equally often. None takes its whole document.
    negative
        How many words are drawn as counter-examples to each centre.
    architecture
        ``"skipgram"`` predicts from each neighbour, and ``"cbow"`` from their mean. For CBOW
        the result is the sum of a word's two vectors, which scores better than either.
    subsample
        A token of relative frequency f is kept with probability ``sqrt(t / f) + t / f``, afresh in
        each epoch. ``"auto"`` is as for `train_svd`.
    smoothing
        Negatives are drawn in proportion to this power of their counts, from 0 to 1.
    learning_rate
        At the start. It falls in a straight line to 1e-4.
    callback
        Called after each epoch with its number and the mean loss of a prediction.

    Examples
    --------
    >>> train_word2vec([[0, 1, 2], [0, 3, 2]], dim=8).vectors.shape
    (4, 8)
    """
    dim, epochs = checks.integer("dim", dim), checks.integer("epochs", epochs)
    negative = checks.integer("negative", negative)
    first_rate = checks.positive("learning_rate", learning_rate)
    smoothing = checks.number("smoothing", smoothing, 0, 1)
    cbow = checks.choice("architecture", architecture, ("skipgram", "cbow")) == "cbow"
    random, corpus = checks.generator(rng), as_corpus(corpus, threads)
    longest = max(corpus.longest, 1)
    reach = longest if window is None else min(checks.integer("window", window), 2**31)
    # Shuffled codes suit `noise_table`, and keep frequent words apart in memory, where a core that
    # reads one row fetches the next too.
    coding, rate = Coding(corpus.counts, rng=random), training.subsample_rate(corpus, subsample)
    if not coding.width:
        raise ValueError(training.NO_PAIRS)
    rarity = None if rate is None else rate * coding.counts.sum() / coding.counts
    rule = selection(coding, 0, None if rarity is None else np.sqrt(rarity) + rarity)
    settings = kernels.Settings(
        reach, window is not None, negative, cbow, noise_table(coding.counts, smoothing)
    )
    model = training.checked_model(coding.width, dim)
    training.scatter(model.words, dim, 1, random)
    scratch = PerThread(lambda: kernels.new_scratch(model, settings, longest))
    shards = _shards(corpus, reach, PIECE // ((negative + 1) * (dim + 32)))
    rates = np.linspace(first_rate, min(LAST_RATE, first_rate), epochs * len(shards) + 1).tolist()

    def plan(epoch: int) -> list[tuple[slice, int, int, int]]:
        sample = checks.seed(random)
        order = enumerate(random.permutation(len(shards)), epoch * len(shards))
        return [(shards[i], step, sample, checks.seed(random)) for step, i in order]

    def train(piece: tuple[slice, int, int, int]) -> tuple[float, int]:
        span, step, sample, seed = piece
        codes, own = make_stream(corpus, rule._replace(seed=sample), Pool(1), span, reach)
        falling = rates[step], rates[step + 1]
        mine = settings._replace(noise=parts[step % len(parts)])
        return kernels.train(
            model, mine, codes, (own.start, own.stop), falling, seed, scratch.get()
        )

    with Pool(threads, progress) as pool:
        # Pieces that run together draw from different parts, so cores seldom want the same row.
        most = min(coding.width // WORDS_PER_PART, len(shards) // PIECES_PER_PART)
        parts = np.array_split(settings.noise, max(min(pool.threads, most), 1))
        training.run_epochs(epochs, plan, train, (negative + 1) * math.log(2), callback, pool)
    rows = model.words[:, :dim] + model.contexts[:, :dim] if cbow else model.words[:, :dim]
    if len(rows) >= MANY_WORDS:
        _centre(rows)
    return training.finish(corpus.vocabulary, coding.words, rows)


def _centre(rows: Array) -> None:
    """Take from each row as much of the mean as it has, so that an untrained one stays noise."""
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    with np.errstate(all="ignore"):  # divergence is reported afterwards
        rows -= np.outer(np.clip(rows @ mean / (mean @ mean), 0, 1), mean)


def _shards(corpus: Corpus, reach: int, pairs: int) -> list[slice]:
    """Cut the corpus into spans with about so many neighbours, whatever its documents' lengths."""
    shards: list[slice] = []
    for block in spans(len(corpus), BLOCK):
        offsets = corpus.offsets[block.start : block.stop + 1]
        lengths = np.diff(offsets).astype(np.float64)
        work = np.r_[0, (lengths * np.minimum(lengths, reach)).cumsum()]
        marks = np.interp(np.arange(0, work[-1], max(pairs, 1)), work, offsets).astype(np.int64)
        cuts = sorted({int(offsets[0]), *marks.tolist(), int(offsets[-1])})
        shards += map(slice, cuts[:-1], cuts[1:])
    return shards
