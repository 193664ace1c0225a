"""Saves and loads anything that fastcooc makes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastcooc._runtime import checks, files, storage
from fastcooc._runtime.files import Path
from fastcooc._runtime.pool import Pool
from fastcooc._sparse.csr import as_csr, checked_csr, to_scipy
from fastcooc.counting import glove, matrix_files
from fastcooc.text.corpus import Corpus
from fastcooc.text.vocabulary import Vocabulary, Word
from fastcooc.vectors.word_vectors import WordVectors

KINDS: dict[str, Any] = {"corpus": Corpus, "vocabulary": Vocabulary, "vectors": WordVectors}
MATRIX_FORMATS = ("fastcooc", "npz", "mtx", "csv", "glove")
SUFFIXES = {".npz": "npz", ".mtx": "mtx", ".csv": "csv"}


def matrix_format(path: Path, format: str | None) -> str:
    """Return the format that was asked for, or else the one that the name implies."""
    implied = SUFFIXES.get(files.suffix_of(path), "fastcooc")
    return checks.choice("format", format or implied, MATRIX_FORMATS)


def save(
    path: Path,
    thing: Any,
    *,
    vocabulary: Vocabulary | None = None,
    format: str | None = None,
    rows: Sequence[Word] | None = None,
) -> None:
    """Write a corpus, vocabulary, matrix or word vectors as a folder.

    The folder appears whole or not at all. It replaces one that fastcooc wrote, and nothing else.

    Parameters
    ----------
    vocabulary
        The words of a matrix's columns, to keep with it. `Vocabulary.load` reads them back.
    format
        For word vectors, as in `WordVectors.save`. For a matrix with its vocabulary, also
        ``"npz"``, ``"mtx"`` or ``"csv"`` (an edge list), which a name with that ending implies, or
        ``"glove"``: a folder with Stanford's ``vocab.txt`` and ``cooccurrence.bin``.
    rows
        For an edge list, the names of the rows if they are not the vocabulary's words.
    """
    if isinstance(thing, WordVectors) and vocabulary is None:
        return thing.save(path, format)
    if vocabulary is not None:
        vocabulary = vocabulary if isinstance(vocabulary, Vocabulary) else Vocabulary(vocabulary)
        if getattr(thing, "shape", ())[-1:] != (len(vocabulary),):
            raise ValueError(
                f"vocabulary= needs a matrix of {len(vocabulary)} columns, got {checks.show(thing)}"
            )
    format = matrix_format(path, format)
    if format != "fastcooc":
        if vocabulary is None:
            raise ValueError(f"the {format} format holds a matrix and its words; pass vocabulary=")
        return _export(path, format, thing, vocabulary, rows)
    for kind, cls in KINDS.items():
        if isinstance(thing, cls):
            return storage.write(path, kind, thing.parts())
    if sparse.issparse(thing):
        kind, parts = "matrix", _matrix_parts(thing)
    elif isinstance(thing, np.ndarray):
        kind, parts = "array", {"array": checks.numeric("an array", thing)}
    else:
        raise TypeError(
            f"the thing must be a matrix or one of {', '.join(KINDS)}: {checks.show(thing)}"
        )
    return storage.write(path, kind, parts | ({} if vocabulary is None else vocabulary.parts()))


def _export(
    path: Path, format: str, thing: Any, vocabulary: Vocabulary, rows: Sequence[Word] | None
) -> None:
    with Pool() as pool:
        matrix = as_csr("the matrix", thing, pool)
        if format == "glove":
            glove.write(path, matrix, vocabulary, pool)
        elif format == "csv":
            matrix_files.write_edges(path, to_scipy(matrix), vocabulary, rows)
        else:
            write = matrix_files.write_npz if format == "npz" else matrix_files.write_mtx
            write(path, to_scipy(matrix), vocabulary)


def _matrix_parts(thing: Any) -> storage.Parts:
    with Pool() as pool:
        matrix = to_scipy(as_csr("the matrix", thing, pool))
    data = matrix.data.astype(thing.dtype, copy=False)
    return {"data": data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": matrix.shape}


def load(path: Path, *, mmap: bool = False) -> Any:
    """Read and check what `save` wrote. With ``mmap``, large arrays stay on disk, read-only."""
    if os.path.isfile(path) or os.path.exists(os.path.join(path, glove.RECORDS)):
        raise ValueError(f"{path} is not in fastcooc's format; use load_matrix or WordVectors.load")
    with storage.read(path, mmap=mmap) as (kind, parts):
        if kind == "matrix":
            return _matrix(parts)
        if kind == "array":
            return parts["array"]
        return KINDS[checks.choice("its kind", kind, KINDS)].from_parts(parts)


def load_matrix(
    path: Path, *, vocabulary: Vocabulary | Path | None = None
) -> tuple[sparse.csr_array, Vocabulary]:
    """Return a matrix and the words of its columns, from any format of `save` but the edge list.

    A file that ends with neither ``.npz`` nor ``.mtx`` is taken for GloVe's records.

    Parameters
    ----------
    vocabulary
        The words, or a ``vocab.txt``, for a file that another tool wrote. By default GloVe's
        records take the ``vocab.txt`` beside them, and other columns are known by number.
    """
    os.stat(path)
    words: Any
    format = matrix_format(path, None)
    if os.path.isdir(path) and not os.path.exists(os.path.join(path, glove.RECORDS)):
        matrix, words = load(path), Vocabulary.load(path) if vocabulary is None else None
    elif format in ("npz", "mtx"):
        matrix, words = (matrix_files.read_npz if format == "npz" else matrix_files.read_mtx)(path)
    elif format == "csv":
        raise ValueError(f"{path}: an edge list can be written, but not read back")
    else:
        return glove.read(path, vocabulary)
    with Pool() as pool:
        matrix = to_scipy(as_csr(str(path), matrix, pool)).copy()
    found: Any = (
        glove.read_vocabulary(vocabulary)
        if isinstance(vocabulary, str | os.PathLike)
        else vocabulary
    )
    found = found or words or range(matrix.shape[1])
    found = found if isinstance(found, Vocabulary) else Vocabulary(found)
    if len(found) != matrix.shape[1]:
        raise ValueError(f"{path} has {matrix.shape[1]} columns, but there are {len(found)} words")
    return matrix, found


def _matrix(parts: storage.Parts) -> sparse.csr_array:
    height, width = (checks.integer("shape", side, 0) for side in parts["shape"])
    with Pool() as pool:
        checked_csr(
            "the matrix", parts["indptr"], parts["indices"], parts["data"], (height, width), pool
        )
    return sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), (height, width))
