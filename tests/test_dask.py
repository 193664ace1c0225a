import gzip
import os
import signal
from pathlib import Path

import distributed
import numpy as np
import pytest

import fastcooc as fc
from fastcooc import dask
from fastcooc.cli import main
from tests.helpers import assert_same, planted_texts

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, texts = tmp_path_factory.mktemp("texts"), planted_texts(9, 30, 330, stray=0.2)
    for number in range(12):  # the last is empty
        text = "".join(line + "\n" for line in texts[30 * number : 30 * number + 30])
        (folder / f"{number:02}.txt.gz").write_bytes(gzip.compress(text.encode()))
    return folder


@pytest.fixture(scope="module")
def corpus(folder):
    return fc.Corpus.from_files(folder, min_count=12, max_df=15, stop_words=["g1w1"])


@pytest.mark.parametrize("prefix", ["", "file://"])
def test_counts_by_document(client, folder, corpus, tmp_path, prefix):
    paths = f"{prefix}{folder}/*.gz"
    vocabulary = dask.vocabulary(paths, min_count=12, max_df=15, stop_words=["g1w1"])
    assert (vocabulary.words, vocabulary.counts.tolist()) == (
        corpus.vocabulary.words,
        corpus.counts.tolist(),
    )
    np.testing.assert_array_equal(
        dask.document_frequency(paths, vocabulary), fc.document_frequency(corpus)
    )
    assert_same(dask.term_counts(paths, vocabulary, tmp_path / "m"), fc.term_counts(corpus))


@pytest.mark.parametrize(
    "rules", [{}, {"window": None}, {"weighting": "harmonic", "subsample": 1e-3, "unknown": "keep"}]
)
def test_cooccurrence(client, folder, corpus, tmp_path, rules):
    found = dask.cooccurrence(folder, corpus.vocabulary, tmp_path / "m", **rules)
    assert_same(found, fc.cooccurrence(corpus, **rules))
    assert fc.Vocabulary.load(tmp_path / "m").words == corpus.vocabulary.words


def test_the_commands(client, folder, tmp_path):
    whole = fc.Corpus.from_files(folder)
    for command, expected in (
        ("cooccur", fc.cooccurrence(whole)),
        ("tfidf", fc.tfidf(fc.term_counts(whole))),
    ):
        assert (
            main(
                [
                    command,
                    str(folder),
                    "-o",
                    str(tmp_path / "m"),
                    "--scheduler",
                    client.scheduler.address,
                ]
            )
            == 0
        )
        assert_same(fc.load(tmp_path / "m"), expected)
    assert os.listdir(tmp_path) == ["m"]


def test_a_bad_file_leaves_no_result(client, corpus, write, tmp_path):
    with pytest.raises(ValueError, match="line 2"):
        dask.term_counts(write(b"a\n\xff"), corpus.vocabulary, tmp_path / "m")
    assert os.listdir(tmp_path) == ["text.txt"]


@pytest.mark.parametrize("task", ["_count", "_write_block"])
def test_a_worker_is_killed_mid_run(client, folder, corpus, tmp_path, monkeypatch, task):
    mark = str(tmp_path / "killed")

    def dying_once(*arguments):
        from fastcooc import dask

        try:
            Path(mark).touch(exist_ok=False)
        except FileExistsError:
            return getattr(dask, task)(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(dask, task, dying_once)
    assert_same(
        dask.cooccurrence(folder, corpus.vocabulary, tmp_path / "m"), fc.cooccurrence(corpus)
    )
    assert Path(mark).exists()
