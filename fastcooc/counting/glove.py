"""The files of Stanford's GloVe: ``vocab.txt``, and co-occurrence records with ids from 1."""

from __future__ import annotations

from pathlib import Path as FilePath

import numpy as np
from scipy import sparse

from fastcooc._kernels.csr import Csr, write_records
from fastcooc._runtime import checks, files, storage
from fastcooc._runtime.files import Path
from fastcooc._runtime.pool import Pool
from fastcooc._sparse.csr import row_spans
from fastcooc.text.input.lines import lines
from fastcooc.text.vocabulary import Vocabulary, spaced_spellings

RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])
RECORDS, VOCABULARY = "cooccurrence.bin", "vocab.txt"
LONGEST_WORD = 999  # bytes that Stanford's programs read
PIECE = 1 << 17  # cells


def write(path: Path, matrix: Csr, vocabulary: Vocabulary, pool: Pool) -> None:
    """Write a folder with what ``vocab_count`` and ``cooccur`` would."""
    if matrix.height != matrix.width:
        raise ValueError(
            f"GloVe's records need a square matrix, got {matrix.height} x {matrix.width}"
        )
    spellings = spaced_spellings(vocabulary.words, "glove")
    for word in spellings:
        if word == b"<unk>" or len(word) > LONGEST_WORD:
            raise ValueError(
                f"GloVe cannot take the word {checks.show(word.decode())}; make it a stop word"
            )
    counts = np.ones(len(spellings), int) if vocabulary.counts is None else vocabulary.counts

    def render(rows: slice) -> np.ndarray:
        records = np.empty(matrix.starts[rows.stop] - matrix.starts[rows.start], RECORD)
        size = write_records(matrix.rows(rows), rows.start, records)
        if not (records["value"][:size].min(initial=1) > 0):
            raise ValueError(
                "GloVe's records need counts, and the matrix has negative values or NaN"
            )
        return records[:size]

    with storage.new_folder(path, "glove") as folder:
        entries = zip(spellings, counts.tolist(), strict=True)
        (folder / VOCABULARY).write_bytes(b"".join(b"%s %d\n" % entry for entry in entries))
        with (folder / RECORDS).open("wb") as file:
            for records in pool.imap(render, row_spans(matrix, PIECE), "writing"):
                file.write(records.data)


def read_vocabulary(path: Path) -> Vocabulary:
    """Read lines of a word and its count."""
    words, counts = [], []
    for number, line in enumerate(lines(path), 1):
        word, _, count = line.rstrip(" \t").replace("\t", " ").rpartition(" ")
        if word and count.isdecimal() and len(count) < 19:
            words.append(word)
            counts.append(int(count))
        elif line.strip():
            raise ValueError(
                f"{path}, line {number}: expected a word and its count, got {checks.show(line)}"
            )
    return Vocabulary(words, counts)


def read(path: Path, vocabulary: Vocabulary | None) -> tuple[sparse.csr_array, Vocabulary]:
    """Read records in any order: a file of them, or a folder with the usual two files."""
    file = FilePath(path, RECORDS) if FilePath(path).is_dir() else FilePath(path)
    if vocabulary is None:
        vocabulary = read_vocabulary(file.with_name(VOCABULARY))
    data = bytearray()
    with files.reading(file) if file.suffix in files.COMPRESSED else file.open("rb") as source:
        while block := source.read(files.BLOCK):
            data += block
    if len(data) % RECORD.itemsize:
        raise ValueError(f"{file} is cut short: it is not whole records of {RECORD.itemsize} bytes")
    records, size = np.frombuffer(data, RECORD), len(vocabulary)
    rows, columns, values = records["row"] - 1, records["column"] - 1, records["value"]
    sound = (
        (rows.view(np.uint32) < size)
        & (columns.view(np.uint32) < size)
        & (values >= 0)
        & (values < np.inf)
    )
    if not sound.all():
        raise ValueError(
            f"{file}, record {sound.argmin() + 1}: expected two ids from 1 to {size} and a count, "
            f"got {records[sound.argmin()].item()}"
        )
    matrix = sparse.coo_array((values, (rows, columns)), (size, size)).tocsr()
    matrix.eliminate_zeros()
    return matrix, vocabulary
