"""Races between fastcooc and its peers. docs/speed.md says how to run them."""

import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastcooc as fc

OURS = "fastcooc"
TIMES = defaultdict(dict)
NOTES = []
LAST = {}  # our latest result, for its peers to be checked against


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, help="a text file; by default Zipf text is generated")
    parser.addoption("--eval", type=Path, help="a folder of the public evaluation sets")
    parser.addoption("--chinese", type=Path, help="a file of Chinese with spaces between words")
    parser.addoption("--stanford", type=Path, help="the folder of GloVe's built programs")
    parser.addoption("--language", choices=["en", "zh"], default="en", help="of the corpus")
    parser.addoption("--dim", type=int, default=100, help="for the trainers")
    parser.addoption("--news", type=Path, help="a smaller text file, for topics")
    parser.addoption("--large", action="store_true", help="count billions of tokens")
    parser.addoption("--threads", type=int, default=2)


def pytest_generate_tests(metafunc):
    if peers := metafunc.definition.get_closest_marker("against"):
        metafunc.parametrize("contender", [OURS, *peers.args])


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("fastcooc's speed-ups, by best time")
    for job, times in TIMES.items():
        ours = times.pop(OURS, np.nan)
        peers = "".join(
            f"; {name} {time:.4g} s, {time / ours:.2f}x" for name, time in times.items()
        )
        terminalreporter.line(f"{job}: {ours:.4g} s{peers}")
    blas = {f"{pool['prefix']} for {pool.get('architecture')}" for pool in threadpool_info()}
    for line in [*NOTES, f"libraries: {', '.join(sorted(blas))}"]:
        terminalreporter.line(line)


@pytest.fixture(scope="session")
def threads(pytestconfig):
    return pytestconfig.getoption("threads")


@pytest.fixture
def race(benchmark, request, contender, threads):
    """Time this contender. A peer's result must then pass ``same(theirs, ours)``."""
    settings = [f"{k}={v}" for k, v in request.node.callspec.params.items() if k != "contender"]
    job = benchmark.group = " ".join([request.node.originalname.removeprefix("test_"), *settings])

    def race(ours, theirs, same, rounds=5, peer_rounds=3, warm=True):
        with threadpool_limits(threads):
            if contender == OURS:
                LAST.clear()
                LAST[job] = benchmark.pedantic(ours, rounds=rounds, warmup_rounds=int(warm))
            else:
                result = benchmark.pedantic(theirs, rounds=peer_rounds)
        if benchmark.stats:
            TIMES[job][contender] = benchmark.stats.stats.min
        if contender != OURS:
            assert same(result, LAST[job] if job in LAST else ours())

    return race


@pytest.fixture
def note(request):
    """Report a figure that is not a time."""
    return lambda text: NOTES.append(f"{request.node.name.removeprefix('test_')}: {text}")


@pytest.fixture(scope="session")
def text(pytestconfig, tmp_path_factory):
    if given := pytestconfig.getoption("corpus"):
        return given.resolve()
    drawn = (50_000 ** np.random.default_rng(0).random((40_000, 40))).astype(int)
    path = tmp_path_factory.mktemp("zipf") / "zipf.txt"
    path.write_text(
        "".join(" ".join(f"w{word:x}" for word in row) + "\n" for row in drawn.tolist())
    )
    return path


@pytest.fixture(scope="session")
def public_set(pytestconfig):
    """Find an evaluation set by its file's name, or skip the benchmark."""
    folder = pytestconfig.getoption("eval")
    return lambda name: (
        folder / name if folder and (folder / name).exists() else pytest.skip(f"needs {name}")
    )


@pytest.fixture
def stanford(pytestconfig, tmp_path):
    """Run one of GloVe's programs in the scratch folder, from one file to another."""
    folder = pytestconfig.getoption("stanford") or pytest.skip("needs --stanford")

    def run(command, source, target):
        program, *options = command.split()
        with (tmp_path / source).open("rb") as stdin, (tmp_path / target).open("wb") as stdout:
            arguments = [folder.resolve() / program, *options, "-verbose", "0"]
            subprocess.run(arguments, stdin=stdin, stdout=stdout, cwd=tmp_path, check=True)

    return run


@pytest.fixture(scope="session")
def corpus(text):
    return fc.Corpus.from_files(text, min_count=5)


@pytest.fixture(scope="session")
def ppmi(corpus):
    return fc.ppmi(fc.cooccurrence(corpus))


@pytest.fixture(scope="session")
def tfidf(corpus):
    return fc.tfidf(fc.term_counts(corpus))
