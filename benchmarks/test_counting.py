import numpy as np
import pytest

import fastcooc as fc
from fastcooc import bench, naive


@pytest.mark.against("NumPy", "loops")
def test_cooccurrence(race, contender, corpus, threads):
    loops = contender == "loops"
    documents = [corpus[d].tolist() for d in range(len(corpus))] if loops else None
    race(
        lambda: fc.cooccurrence(corpus, threads=threads),
        lambda: naive.cooccurrence(documents) if loops else bench.numpy_cooccurrence(corpus),
        bench.agree,
        rounds=10,
        peer_rounds=1 if loops else 3,
    )


@pytest.mark.against("SciPy")
def test_document_frequency(race, corpus, threads):
    race(
        lambda: fc.document_frequency(corpus, threads=threads),
        lambda: bench.numpy_document_frequency(corpus),
        np.array_equal,
    )


@pytest.mark.against("scikit-learn")
def test_file_to_tfidf(race, text, threads):
    peer = pytest.importorskip("sklearn.feature_extraction.text")

    def ours():
        corpus = fc.Corpus.from_files(text, min_count=5, threads=threads)
        return fc.tfidf(fc.term_counts(corpus, threads=threads), threads=threads), corpus.vocabulary

    def theirs():
        vectorizer = peer.TfidfVectorizer(token_pattern=r"\w+")
        with text.open(encoding="utf-8") as lines:
            return vectorizer.fit_transform(lines), vectorizer.vocabulary_

    def same(theirs, ours):
        """scikit-learn has no min_count, and cuts words at marks: compare the shared columns."""
        words = [word for word in ours[1] if word in theirs[1]]
        a, b = (fc.tfidf(m[:, [ids[w] for w in words]], idf=None) for m, ids in (theirs, ours))
        return np.mean(abs(a - b).sum(axis=1) < 1e-4) > 0.999

    race(ours, theirs, same, rounds=10, peer_rounds=2)


@pytest.mark.against("NumPy")
def test_ppmi(race, corpus, threads):
    counts = fc.cooccurrence(corpus)
    race(
        lambda: fc.ppmi(counts, threads=threads), lambda: bench.numpy_ppmi(counts), bench.agree, 10
    )
