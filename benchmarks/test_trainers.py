"""Each trainer beside its peer, with the same settings on the same tokens."""

import numpy as np
import pytest

import fastcooc as fc
from benchmarks.process import fastcooc, python

ENGLISH = ["wordsim353.tsv", "men.txt", "simlex999.txt", "questions-words.txt"]
CHINESE = ["zh-wordsim-240.txt", "zh-wordsim-297.txt"]
MARGIN = 0.015
GENSIM = """
import sys, gensim
text, out, dim, skipgram, threads = sys.argv[1:]
gensim.models.Word2Vec(
    corpus_file=text, vector_size=int(dim), sg=int(skipgram), workers=int(threads)
).wv.save_word2vec_format(out, binary=True)
"""


@pytest.fixture(scope="module")
def tokenized(text, tmp_path_factory):
    """The peers split at spaces, so both sides get text that is already tokenized."""
    corpus, path = fc.Corpus.from_files(text), tmp_path_factory.mktemp("tokens") / "tokens.txt"
    words = np.array(corpus.vocabulary.words, object)
    path.write_text("".join(" ".join(words[corpus[d]]) + "\n" for d in range(len(corpus))), "utf-8")
    return path


@pytest.fixture
def as_good(public_set, note, pytestconfig):
    """Report both sides' scores, and say whether ours are within the margin of the peer's."""
    names = CHINESE if pytestconfig.getoption("language") == "zh" else ENGLISH
    paths = list(map(public_set, names))

    def scores(vectors):
        return [
            fc.evaluate_analogies(vectors, path, limit=30_000).accuracy
            if "questions" in path.name
            else fc.evaluate_similarity(vectors, path).spearman
            for path in paths
        ]

    def as_good(theirs, ours):
        a, b = np.array([scores(fc.WordVectors.load(theirs)), scores(ours)])
        note(f"{names}: the peer {a.round(3)}, fastcooc {b.round(3)}")
        return (b >= a - MARGIN).all()

    return as_good


@pytest.fixture
def dim(pytestconfig):
    return pytestconfig.getoption("dim")


@pytest.mark.against("gensim")
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_word2vec(race, tokenized, architecture, dim, threads, tmp_path, as_good):
    def ours():
        corpus = fc.Corpus.from_files(
            tokenized, tokenizer="whitespace", min_count=5, threads=threads
        )
        settings = {"subsample": 1e-3, "smoothing": 0.75, "learning_rate": 0.025}
        return fc.train_word2vec(
            corpus, dim, architecture=architecture, threads=threads, **settings
        )

    def theirs():
        python(
            "-c", GENSIM, tokenized, tmp_path / "v.bin", dim, int(architecture != "cbow"), threads
        )
        return tmp_path / "v.bin"

    fc.train_word2vec([0, 1])
    race(ours, theirs, as_good, rounds=3, peer_rounds=1, warm=False)


@pytest.mark.against("Stanford")
def test_glove(race, tokenized, dim, threads, tmp_path, stanford, as_good):
    """Both sides start from the same records on disk."""
    options = "--tokenizer whitespace --min-count 5 --window 10 --weighting harmonic --format glove"
    fastcooc("cooccur", tokenized, *options.split(), "-o", tmp_path / "g")

    def theirs():
        stanford("shuffle -memory 8", "g/cooccurrence.bin", "shuffled.bin")
        files = "-input-file shuffled.bin -vocab-file g/vocab.txt -save-file v"
        settings = f"-vector-size {dim} -x-max 10 -iter 15 -threads {threads}"
        stanford(f"glove {files} {settings}", "g/vocab.txt", "log")
        return tmp_path / "v.txt"

    fc.train_glove([0, 1])
    race(
        lambda: fc.train_glove(tmp_path / "g", dim, threads=threads),
        theirs,
        as_good,
        1,
        1,
        warm=False,
    )


@pytest.mark.against
@pytest.mark.parametrize("method", ["svd", "word2vec", "glove"])
def test_train_command(race, text, method, threads, tmp_path, public_set, note):
    """The whole process with its defaults. Compare gensim's skip-gram in the same run."""
    options = "--method", method, "--threads", threads, "-o", tmp_path / "v"
    rounds = 2 if method == "svd" else 1
    race(lambda: fastcooc("train", text, *options), None, None, rounds, warm=method == "svd")
    shown = fastcooc("evaluate", tmp_path / "v", *map(public_set, ENGLISH[:3])).splitlines()[1:]
    shown += fastcooc(
        "evaluate", tmp_path / "v", public_set(ENGLISH[3]), "--limit", 30_000
    ).splitlines()[1:2]
    note(", ".join(" ".join(line.split("\t")[0:3:2]) for line in shown))
