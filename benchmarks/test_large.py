"""Corpora past the memory budget. These need ``--large``, Linux, and about 25 GB of disk."""

import shutil
import time

import numpy as np
import pytest

import fastcooc as fc
from benchmarks.process import peak_memory

BUDGET, ALLOWANCE = 10**9, 4 * 10**8
PIPE = """
import subprocess, time
start = time.perf_counter()
with subprocess.Popen(["cat", *[{text!r}] * {times}], stdout=subprocess.PIPE) as cat:
    fc.Corpus.from_files(cat.stdout, min_count={least}, memory="1GB", out={folder!r} + "/corpus")
print(time.perf_counter() - start)
"""
COUNT = """
import time
start = time.perf_counter()
fc.cooccurrence(corpus, memory={budget}, out={folder!r} + "/counts", threads={threads})
print(time.perf_counter() - start)
"""


@pytest.fixture
def folder(pytestconfig, tmp_path):
    if not pytestconfig.getoption("large"):
        pytest.skip("needs --large")
    yield tmp_path
    shutil.rmtree(tmp_path)


def count_within(budget, folder, threads):
    """Return the seconds and the whole process's peak of anonymous memory."""
    setup = "fc.cooccurrence([0, 1] * 99, memory=99)\n"
    setup += f"corpus = fc.load({str(folder / 'corpus')!r}, mmap=True)"
    _, peak, seconds = peak_memory(
        setup, COUNT.format(budget=budget, folder=str(folder), threads=threads)
    )
    assert peak <= budget + ALLOWANCE
    return float(seconds), peak


def best_time(run, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


@pytest.mark.parametrize("tokens", [10**9, 2**31])
def test_the_text_many_times_over(folder, text, corpus, tokens, threads, note):
    times = tokens // len(corpus.ids) + 1
    job = PIPE.format(text=str(text), times=times, least=5 * times, folder=str(folder))
    _, reading_peak, reading = peak_memory("", job)
    seconds, peak = count_within(BUDGET, folder, threads)
    small = fc.cooccurrence(corpus)
    assert not (fc.load(folder / "counts", mmap=True) != small * times).nnz
    in_memory = best_time(lambda: fc.cooccurrence(corpus, threads=threads), 4) * times
    note(
        f"{times * len(corpus.ids):,} tokens read in {float(reading):.1f} s within "
        f"{reading_peak / 1e6:.0f} MB, counted in {seconds:.1f} s within {peak / 1e6:.0f} MB; "
        f"{in_memory / seconds:.2f} of the rate in memory"
    )


def test_growth(folder, threads, note):
    """Zipf's law over a vocabulary that grows by Heaps' law."""
    rng, costs = np.random.default_rng(0), []
    for tokens in (20_000_000, 200_000_000):
        words = int(20 * tokens**0.55)
        ids = np.concatenate(
            [(words ** rng.random(10**7)).astype(np.int32) - 1 for _ in range(tokens // 10**7)]
        )
        fc.save(folder / "corpus", fc.Corpus.from_ids(ids, np.arange(0, tokens + 1, 50), words))
        del ids
        seconds, peak = count_within(BUDGET // 10 if tokens < 10**8 else BUDGET, folder, threads)
        cells = fc.load(folder / "counts", mmap=True).nnz
        costs.append(seconds / (tokens + cells))
        note(
            f"{tokens:,} tokens, {words:,} words, {cells:,} cells: {seconds:.1f} s within "
            f"{peak / 1e6:.0f} MB; {costs[-1] * 1e9:.1f} ns for a token or a cell"
        )
        shutil.rmtree(folder / "counts")


def test_two_workers_against_one(folder, text, corpus, note):
    distributed = pytest.importorskip("distributed")
    from fastcooc import dask

    paths, times = [text] * 8, []
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
        with distributed.Client(n_workers=workers, **options):
            dask.cooccurrence(paths[:2], corpus.vocabulary, folder / "warm")
            start = time.perf_counter()
            found = dask.cooccurrence(paths, corpus.vocabulary, folder / f"counts{workers}")
            times.append(time.perf_counter() - start)
    small = fc.cooccurrence(corpus)
    assert not (found != small * len(paths)).nnz
    note(f"one worker {times[0]:.1f} s, two {times[1]:.1f} s: {times[0] / times[1]:.2f}x")
    note(f"a file's sums take {8 * small.nnz / len(corpus.ids):.1f} bytes for each token")
