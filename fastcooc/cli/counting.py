"""Commands that count."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import fastcooc as fc
from fastcooc.cli.app import command
from fastcooc.cli.counter import Scheduler, counter
from fastcooc.cli.options import (
    Out,
    Reading,
    Seed,
    Text,
    Texts,
    TopN,
    Window,
    claim,
    rereadable,
    typed_word,
)
from fastcooc.cli.output import print_rows, remark

EXCERPT = 200  # characters of a document that search shows


@dataclass
class MatrixOutput:
    """Where and how a matrix is written."""

    out: Out
    format: Annotated[
        Literal["fastcooc", "npz", "mtx", "csv", "glove"] | None,
        Option(help="By default, the name tells; csv is an edge list."),
    ] = None

    def claim(self, inputs: list[Any]) -> None:
        from fastcooc.counting.stored import matrix_format

        claim(
            self.out, inputs, folder=matrix_format(self.out, self.format) in ("fastcooc", "glove")
        )

    @property
    def direct(self) -> Path | None:
        """The folder that counts can stream into, if the format is fastcooc's."""
        from fastcooc.counting.stored import matrix_format

        return self.out if matrix_format(self.out, self.format) == "fastcooc" else None

    def save(self, matrix: Any, vocabulary: fc.Vocabulary, rows: Any = None) -> None:
        fc.save(self.out, matrix, vocabulary=vocabulary, format=self.format, rows=rows)
        self.tell(matrix)

    def tell(self, matrix: Any) -> None:
        remark(f"wrote {self.out}: {matrix.shape[0]:,} x {matrix.shape[1]:,}, {matrix.nnz:,} cells")


@command
def vocab(
    texts: Texts,
    reading: Reading,
    out: Annotated[Path | None, Option("--out", "-o", help="Save it, and do not print it.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """List the words and their counts, commonest first."""
    if out:
        claim(out, [*texts, reading.vocabulary])
    with counter(texts, reading, scheduler, out) as counted:
        vocabulary = counted.vocabulary
    if out:
        fc.save(out, vocabulary)
        remark(f"wrote {out}: {len(vocabulary):,} words")
    elif vocabulary.counts is None:
        print_rows(zip(vocabulary))
    else:
        print_rows(zip(vocabulary, vocabulary.counts.tolist(), strict=True))


@command
def cooccur(
    texts: Texts,
    output: MatrixOutput,
    reading: Reading,
    window: Window = 5,
    weighting: Annotated[
        Literal["flat", "harmonic", "linear"], Option(help="How weight falls with distance.")
    ] = "flat",
    context: Annotated[
        Literal["both", "left", "right"], Option(help="Which side counts.")
    ] = "both",
    unknown: Annotated[
        Literal["skip", "keep"], Option(help="Whether a left-out word holds its place.")
    ] = "skip",
    subsample: Annotated[float | None, Option(help="Thin out words above this frequency.")] = None,
    documents: Annotated[
        bool, Option("--documents", help="Count shared documents, with no window.")
    ] = False,
    ppmi: Annotated[bool, Option("--ppmi", help="Weigh the counts by PPMI.")] = False,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Count how often words stand near one another."""
    output.claim([*texts, reading.vocabulary])
    rules = {"weighting": weighting, "context": context, "unknown": unknown, "subsample": subsample}
    direct = None if ppmi else output.direct
    with counter(texts, reading, scheduler, output.out) as counted:
        matrix = counted.count(
            "cooccurrence", window=None if documents else window, rng=seed, out=direct, **rules
        )
        if direct:
            output.tell(matrix)
        else:
            output.save(fc.ppmi(matrix, **reading.within) if ppmi else matrix, counted.vocabulary)


@command
def tfidf(
    texts: Texts,
    output: MatrixOutput,
    reading: Reading,
    tf: Annotated[
        Literal["count", "relative", "log", "log10", "binary", "augmented"],
        Option(help="The term frequency."),
    ] = "count",
    idf: Annotated[
        Literal["smooth", "ln", "log2", "log10", "ratio", "none"],
        Option(help="The inverse document frequency."),
    ] = "smooth",
    norm: Annotated[Literal["l2", "l1", "none"], Option(help="How rows are scaled.")] = "l2",
    ngram_range: Annotated[
        tuple[int, int] | None, Option(metavar="LEAST MOST", help="The sizes of a term.")
    ] = None,
    analyzer: Annotated[
        Literal["word", "char", "char_wb"] | None, Option(help="What n-grams are made of.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Make the documents x words TF-IDF matrix."""
    output.claim([*texts, reading.vocabulary])
    idf_scheme, row_norm = (None if name == "none" else name for name in (idf, norm))
    with counter(
        texts, reading, scheduler, output.out, ngram_range=ngram_range, analyzer=analyzer
    ) as counted:
        weights = fc.tfidf(counted.count("term_counts"), tf, idf_scheme, row_norm, **reading.within)
        output.save(weights, counted.vocabulary, range(weights.shape[0]))


@command
def collocates(
    text: Text,
    words: Annotated[list[str], Argument(metavar="WORD")],
    reading: Reading,
    measure: Annotated[
        Literal["logdice", "pmi", "npmi", "loglikelihood"], Option(help="The score.")
    ] = "logdice",
    window: Window = 5,
    min_pairs: Annotated[int, Option(min=1, help="Leave out pairs that meet less often.")] = 5,
    topn: TopN = 20,
) -> None:
    """List the words that keep a word company: word, collocate, count, score."""
    corpus = reading.read([text])
    asked = [typed_word(corpus.vocabulary, word) for word in words]
    found = fc.collocates(corpus, asked, measure, min_pairs, topn, window=window, **reading.run)
    print_rows(found)
    if not found:
        remark(f"no pair meets {min_pairs} times; lower --min-pairs")


@command
def search(
    text: Text,
    query: Annotated[str, Argument(metavar="QUERY")],
    reading: Reading,
    score: Annotated[
        Literal["tfidf", "bm25"], Option(help="The cosine of TF-IDF rows, or BM25.")
    ] = "tfidf",
    topn: TopN = 10,
) -> None:
    """List the documents most like a query: number, score, text."""
    with rereadable(text) as path:
        corpus = reading.read([path])
        asked = fc.term_counts(fc.Corpus.from_texts([query], vocabulary=corpus.vocabulary))
        if not asked.nnz:
            raise ValueError(f"no word of {query!r} is in the text")
        counts = fc.term_counts(corpus, **reading.within)
        if score == "bm25":
            weights = fc.bm25(counts, **reading.within)
        else:
            idf = fc.inverse_document_frequency(counts)
            weights, asked = fc.tfidf(counts, idf=idf, **reading.within), fc.tfidf(asked, idf=idf)
        scores = weights @ asked.toarray()[0]
        [hits] = fc.top_terms(scores[None], range(len(scores)), topn)
        wanted = dict(hits)
        last = max(map(int, wanted), default=-1) + 1
        shown = {
            i: d[:EXCERPT]
            for i, d in zip(range(last), reading.documents(path), strict=False)
            if i in wanted
        }
    print_rows((int(i) + 1, value, shown[int(i)]) for i, value in hits)
