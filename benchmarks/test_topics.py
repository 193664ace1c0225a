import numpy as np
import pytest

import fastcooc as fc

PEER_SWEEPS = 200
LADDER = (10, 15, 20, 30, 40, 60, 80, 120, 160, 200, 300)


@pytest.fixture(scope="module")
def split(pytestconfig, text):
    """Nine documents in ten to train on, and the rest to score; both sides get the same tokens."""
    corpus = fc.Corpus.from_files(
        pytestconfig.getoption("news") or text, min_count=5, stop_words="en"
    )
    lists = [[w for w in corpus.vocabulary.decode(corpus[d]) if w] for d in range(len(corpus))]
    return [d for i, d in enumerate(lists) if i % 10 and d], lists[::10]


@pytest.mark.filterwarnings("ignore:The training result")
@pytest.mark.against("tomotopy")
@pytest.mark.parametrize("k", [20, 100])
def test_lda_to_the_peers_perplexity(race, split, k, threads, contender, note, shared):
    tomotopy = pytest.importorskip("tomotopy")
    training, held_out = split

    def theirs():
        model = tomotopy.LDAModel(k=k, alpha=0.1, eta=0.01, seed=0)
        for document in training:
            model.add_doc(document)
        model.train(PEER_SWEEPS, workers=threads)
        return fc.TopicModel(
            [model.get_topic_word_dist(t) for t in range(k)], list(model.used_vocabs)
        )

    def ours(sweeps):
        return fc.train_lda(
            fc.Corpus.from_tokens(training), k, sweeps=sweeps, leave_out=None, threads=threads
        )

    if contender == "fastcooc":
        target = theirs().perplexity(held_out)
        shared["sweeps"] = next(n for n in LADDER if ours(n).perplexity(held_out) <= target)
        note(f"perplexity {target:.1f} is reached in {shared['sweeps']} sweeps")
    race(
        lambda: ours(shared["sweeps"]),
        theirs,
        lambda a, b: b.perplexity(held_out) <= 1.01 * a.perplexity(held_out),  # its reruns vary
        rounds=2,
        peer_rounds=1,
    )


@pytest.fixture(scope="module")
def shared():
    return {}


@pytest.mark.against("gensim")
def test_coherence(race, text, threads, contender, note):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    corpus = fc.Corpus.from_files(text)
    words = np.array(corpus.vocabulary.words, object)
    vectors = fc.train_svd(fc.Corpus.from_files(text, max_size=5000), 50)
    topics = [
        [w for w, _ in hits] for hits in vectors.most_similar_batch(vectors.words[200:2700:50])
    ]
    if contender == "gensim":
        texts = [words[corpus[d]].tolist() for d in range(len(corpus))]
        dictionary = Dictionary([vectors.words])

    def theirs():
        model = CoherenceModel(
            topics=topics, texts=texts, dictionary=dictionary, coherence="c_npmi", processes=threads
        )
        return np.array(model.get_coherence_per_topic())

    def same(a, b):
        note(f"mean NPMI: gensim {a.mean():.4f}, fastcooc {b.mean():.4f}")
        return np.corrcoef(a, b)[0, 1] > 0.98  # gensim undercounts a word that repeats in a window

    race(lambda: fc.coherence(topics, corpus, threads=threads), theirs, same, peer_rounds=1)


@pytest.mark.against("faiss")
def test_word_classes(race, corpus, threads, note):
    faiss = pytest.importorskip("faiss")
    vectors = fc.train_svd(corpus).vectors
    units = vectors[vectors.any(axis=1)][:80_000]
    faiss.normalize_L2(units)

    def theirs():
        means = faiss.Kmeans(units.shape[1], 500, spherical=True)
        means.train(units)
        return means.assign(units)[1]

    def objective(labels):
        sums = np.zeros((500, units.shape[1]))
        np.add.at(sums, labels, units)
        return np.linalg.norm(sums, axis=1).sum() / len(units)

    def as_good(a, b):
        note(f"mean cosine with the class: faiss {objective(a):.4f}, fastcooc {objective(b):.4f}")
        return objective(b) >= objective(a)

    race(lambda: fc.word_classes(units, 500, threads=threads), theirs, as_good)
