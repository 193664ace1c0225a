import io
import sys
from pathlib import Path

import pytest

import fastcooc as fc
from fastcooc.cli import main
from tests.helpers import assert_same, planted_texts


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status = main(line.split() if isinstance(line, str) else line)
        out, run.errors = capsys.readouterr()
        return [row.split("\t") for row in out.splitlines()] if status == 0 else status

    return run


@pytest.fixture
def corpus(write):
    return fc.Corpus.from_files(write("\n".join(planted_texts(stray=0.1))))


def test_train_and_query(run, corpus, write):
    assert run("train text.txt -o v --dim 6") == []
    assert [word[:2] for word, _ in run("similar v G1W1 -n 7")] == ["g1"] * 7
    assert run("analogy v g0w0 g1w0 g0w1 --method mul")[0][0][:2] == "g1"
    write("g0w0 g0w1 9\ng0w0 g1w1 1\n", "pairs")
    write(": part\ng0w0 g1w0 g0w1 nothing\n", "questions")
    _, pairs, whole, part = run("evaluate v pairs questions")
    assert pairs == ["pairs", "spearman", "1.0000", "2", "0", "1.0000"]
    assert (whole[3:5], part[0]) == (["0", "1"], "questions: part")


def test_matrices(run, corpus):
    run("cooccur text.txt -o m --window 2 --weighting harmonic --ppmi")
    assert_same(fc.load("m"), fc.ppmi(fc.cooccurrence(corpus, 2, "harmonic")))
    run("tfidf text.txt -o m --tf log --norm none")
    assert_same(fc.load("m"), fc.tfidf(fc.term_counts(corpus), "log", norm=None))
    run("tfidf - -o new --vocabulary m", "G0W0 unseen")
    assert fc.load("new").indices.tolist() == [corpus.vocabulary["g0w0"]]


def test_vocab_from_a_pipe(run, write):
    write("the\nof", "stop")
    assert run("vocab - --stop-words stop --max-df 0.5", "The b a b\nx\nx\nx") == [
        ["b", "2"],
        ["a", "1"],
    ]
    assert run("vocab - --tokenizer whitespace", "\x1b[31m[red]") == [["\\x1b[31m[red]", "1"]]


@pytest.mark.parametrize("score", ["tfidf", "bm25"])
def test_search(run, score):
    found = run(["search", "-", "Red fox", "--score", score], "a dog\nthe red fox\n\na red hen")
    assert [(number, text) for number, _, text in found] == [
        ("2", "the red fox"),
        ("4", "a red hen"),
    ]


def test_collocates(run):
    assert run("collocates - New", "new york\n" * 5) == [["new", "york", "5", "14.0000"]]


def test_demo_and_bench(run, corpus):
    assert any("thread: " in line for (line,) in filter(any, run("demo")))
    assert len(run("bench text.txt --tokens 3000")) == 7


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nothing.txt -o v", "nothing.txt"),
        ("train text.txt", "--out"),
        ("train text.txt -o text.txt", "will not be replaced"),
        ("train text.txt -o v --dim 0", "--dim"),
        ("train text.txt -o v --min-count 99999", "--min-count"),
        ("train text.txt -o v --epochs 3", "does not apply"),
        ("train - -o v", "no words"),
        ("similar . king", "not a fastcooc folder"),
        ("collocates text.txt g1w11", "did you mean 'g1w1'"),
        ("search text.txt zebra", "no word of"),
        ("nonsense", "No such command"),
    ],
)
def test_a_mistake_gets_one_line(run, corpus, line, message):
    assert run(line) in (1, 2)
    assert message in run.errors
    assert run.errors.count("\n") == 1


def test_other_tools_formats(run, corpus, write):
    write("id;text\n1;b a\n2;=c a\n".encode("utf-16"), "table.csv")
    table = "table.csv --column text --encoding utf-16 --tokenizer whitespace"
    run(f"cooccur {table} --format glove -o g")
    assert Path("g/vocab.txt").read_text() == "a 2\n=c 1\nb 1\n"
    run(f"tfidf {table} --ngram-range 2 2 -o t.csv")
    assert Path("t.csv").read_text("utf-8-sig").splitlines()[1] == '"document 1","b a",1.0'
    assert run(f"tfidf {table} -o table.csv") == 1
    run("train text.txt -o v.bin.gz --dim 6")
    run("convert v.bin.gz v.glove --format glove")
    assert run("similar v.glove g0w0") == run("similar v.bin.gz g0w0")


@pytest.mark.parametrize("method", ["word2vec --architecture cbow", "glove --x-max 20"])
def test_other_trainers(run, corpus, method):
    run(f"train text.txt -o v --dim 16 --epochs 9 --method {method}")
    assert "epoch 9: loss" in run.errors
    assert run("similar v g2w0")[0][0][:2] == "g2"


def test_topics_classes_and_pictures(run, corpus):
    found = run("topics text.txt -k 6 -n 8 -o t --plot t.png --sweeps 60")
    assert [len({word[:2] for word in words.split()}) for _, _, words in found] == [1] * 6
    assert len(fc.load("t")) == 6
    run("train text.txt -o v --dim 6")
    assert len({label for _, label in run("classes v -k 6")}) == 6
    run("plot v g0w0 g0w1 g1w0 g1w1 --pairs --classes 2 -o map.png")
    assert Path("t.png").read_bytes()[1:4] == Path("map.png").read_bytes()[1:4] == b"PNG"


def test_a_small_budget_changes_nothing(run, corpus):
    run("cooccur text.txt -o m --memory 20KB")
    assert_same(fc.load("m"), fc.cooccurrence(corpus))
    run("tfidf text.txt -o m --memory 20KB")
    assert_same(fc.load("m"), fc.tfidf(fc.term_counts(corpus)))
    assert run("train text.txt -o v --memory 20KB") == []
    assert sorted(path.name for path in Path().iterdir()) == ["m", "text.txt", "v"]


def test_no_command_replaces_its_input(run, corpus):
    run("train text.txt -o v --dim 6")
    for line in (
        "convert v v --limit 3",
        "vocab text.txt --vocabulary v -o v",
        "convert v text.txt/v",
    ):
        assert run(line) == 1
    assert len(fc.load("v")) == len(corpus.vocabulary)
    run("convert v few --limit 3")
    assert fc.load("few").vocabulary.tokenizer == corpus.vocabulary.tokenizer
