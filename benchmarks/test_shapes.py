"""Inputs that nothing was tuned on, from tiny to huge, and whole commands."""

from functools import cache

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.metrics import pairwise

import fastcooc as fc
from benchmarks.process import fastcooc, python
from fastcooc import bench


def zipf(tokens, words, length):
    ids = (words ** np.random.default_rng(0).random(tokens)).astype(np.int32) - 1
    return ids, np.r_[np.arange(0, tokens, length), tokens], words


def shuffled(ids, offsets, words):
    return np.random.default_rng(0).permutation(words).astype(np.int32)[ids], offsets, words


SHAPES = {
    "tiny": lambda: zipf(100, 30, 10),
    "small": lambda: zipf(10_000, 2000, 30),
    "tweets": lambda: zipf(4_000_000, 50_000, 8),
    "one-line": lambda: zipf(4_000_000, 50_000, 4_000_000),
    "unsorted": lambda: shuffled(*zipf(4_000_000, 50_000, 50)),
    "million-words": lambda: shuffled(*zipf(4_000_000, 1_000_000, 50)),
    "four-ids": lambda: zipf(4_000_000, 5, 50),
}
STEPS = {
    "cooccurrence": (lambda corpus: corpus, fc.cooccurrence, bench.numpy_cooccurrence),
    "term_counts": (lambda corpus: corpus, fc.term_counts, bench.numpy_term_counts),
    "document_frequency": (
        lambda corpus: corpus,
        fc.document_frequency,
        bench.numpy_document_frequency,
    ),
    "tfidf": (fc.term_counts, fc.tfidf, lambda counts: TfidfTransformer().fit_transform(counts)),
    "ppmi": (fc.cooccurrence, fc.ppmi, bench.numpy_ppmi),
}


@cache
def shaped(shape):
    return fc.Corpus.from_ids(*SHAPES[shape]())


@pytest.mark.against("peer")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("step", STEPS)
def test_counting(race, step, shape, threads):
    prepare, ours, theirs = STEPS[step]
    given, rounds = prepare(shaped(shape)), 50 if shape in ("tiny", "small") else 2
    race(lambda: ours(given, threads=threads), lambda: theirs(given), bench.agree, rounds, rounds)


@pytest.mark.against("scikit-learn")
@pytest.mark.parametrize("shape", ["tiny", "small", "tweets", "one-line"])
def test_text_to_tfidf(race, shape, threads):
    corpus, rounds = shaped(shape), 50 if shape in ("tiny", "small") else 1
    words = np.array([f"w{i:06}" for i in range(len(corpus.vocabulary))], object)
    texts = [" ".join(words[corpus[d]]) for d in range(len(corpus))]
    race(
        lambda: fc.tfidf(fc.term_counts(fc.Corpus.from_texts(texts, threads=threads))),
        lambda: TfidfVectorizer().fit_transform(texts),
        lambda a, b: np.allclose(a.sum(axis=1).A1, b.sum(axis=1)),
        rounds + 1,
        rounds,
    )


def vectors(count, dim, dtype):
    return np.random.default_rng(count).standard_normal((count, dim)).astype(dtype)


@pytest.mark.against("faiss")
@pytest.mark.parametrize(
    "case",
    [
        "10x100x50 k10",
        "1x100000x100 k10",
        "1000x100000x100 k1000",
        "1000x50000x1024 k10",
        "1000x1000000x16 k10",
    ],
)
def test_nearest(race, case, threads):
    faiss = pytest.importorskip("faiss")
    asked, count, dim, k = map(int, case.replace(" k", "x").split("x"))
    queries, items = vectors(asked, dim, np.float32), vectors(count, dim, np.float32)
    rounds = 50 if asked < 100 else 2
    race(
        lambda: fc.nearest(queries, items, k, "dot", threads=threads)[1],
        lambda: faiss.knn(queries, items, k, faiss.METRIC_INNER_PRODUCT)[0],
        lambda a, b: np.allclose(a, b, atol=1e-3),
        rounds,
        rounds,
    )


@pytest.mark.against("scikit-learn")
@pytest.mark.parametrize("case", ["10x50 float64", "4000x100 float64", "4000x768 float32"])
@pytest.mark.parametrize("name", ["cosine_similarity", "euclidean_distance"])
def test_pairwise(race, name, case, threads):
    size, dtype = case.split()
    count, dim = map(int, size.split("x"))
    a, b = vectors(count, dim, dtype), vectors(count + 1, dim, dtype)
    theirs, rounds = (
        getattr(pairwise, name.replace("distance", "distances")),
        50 if count < 100 else 4,
    )
    race(
        lambda: getattr(fc, name)(a, b, threads=threads),
        lambda: theirs(a, b),
        lambda x, y: np.allclose(x, y, atol=1e-4),
        rounds,
        rounds,
    )


@pytest.mark.against("gensim")
def test_similar_command(race, corpus, tmp_path):
    model = fc.train_svd(corpus)
    model.save(tmp_path / "ours")
    model.to_gensim().save(str(tmp_path / "theirs"))
    word = model.words[500]
    code = (
        "import sys; from gensim.models import KeyedVectors as K;"
        "print(K.load(sys.argv[1], mmap='r').most_similar(sys.argv[2])[-1][0])"
    )
    race(
        lambda: fastcooc("similar", tmp_path / "ours", word),
        lambda: python("-c", code, tmp_path / "theirs", word),
        lambda a, b: a.split()[0] in b.split(),
    )
