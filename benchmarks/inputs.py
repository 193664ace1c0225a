"""Generated inputs."""

import numpy as np

import fastcooc as fc

#: Tokens and words.
SIZES = {"tiny": (200, 30), "usual": (1_000_000, 20_000), "tenfold": (10_000_000, 200_000)}


def zipf(tokens, words, length):
    """Return the arguments of `Corpus.from_ids`, for documents of one length."""
    ids = (words ** np.random.default_rng(0).random(tokens)).astype(np.int32) - 1
    return ids, np.r_[np.arange(0, tokens, length), tokens], words


def spelled(arguments):
    """Return a corpus whose words sort as their ids do."""
    return fc.Corpus.from_ids(*arguments, words=[f"w{i:06}" for i in range(arguments[2])])


def texts(corpus):
    return [" ".join(corpus.vocabulary.decode(corpus[d])) for d in range(len(corpus))]


def vectors(count, dim, dtype):
    return np.random.default_rng(count).standard_normal((count, dim)).astype(dtype)


def same_vectors(*paths):
    theirs, ours = map(fc.WordVectors.load, paths)
    return np.array_equal(theirs[ours.words], ours.vectors)
