"""Saves and loads matrices, in fastcooc's format and in others."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from scipy import sparse

from fastcooc._runtime import checks, files, storage
from fastcooc._runtime.files import Path
from fastcooc._runtime.pool import Pool
from fastcooc._sparse.csr import as_csr, checked_csr, to_scipy
from fastcooc.counting import glove, matrix_files
from fastcooc.text.vocabulary import Vocabulary, Word, as_vocabulary

MATRIX_FORMATS = ("fastcooc", "npz", "mtx", "csv", "glove")
SUFFIXES = {".npz": "npz", ".mtx": "mtx", ".csv": "csv"}


def matrix_format(path: Path, format: str | None) -> str:
    """Return the format that was asked for, or else the one that the name implies."""
    implied = SUFFIXES.get(files.suffix_of(path), "fastcooc")
    return checks.choice("format", format or implied, MATRIX_FORMATS)


def save_matrix(
    path: Path, matrix: Any, words: Any, format: str | None, rows: Sequence[Word] | None
) -> None:
    """Write a sparse matrix or a NumPy array. See `fastcooc.save`."""
    format = matrix_format(path, format)
    vocabulary = None if words is None else as_vocabulary(words, matrix.shape[-1])
    named = {} if vocabulary is None else vocabulary.parts()
    if format == "fastcooc" and not sparse.issparse(matrix):
        return storage.write(path, "array", {"array": checks.numeric("an array", matrix), **named})
    with Pool() as pool:
        checked = as_csr("the matrix", matrix, pool)
        if format == "fastcooc":
            tidy = to_scipy(checked)
            parts = {name: getattr(tidy, name) for name in ("indices", "indptr", "shape")}
            data = tidy.data.astype(matrix.dtype, copy=False)
            return storage.write(path, "matrix", {"data": data, **parts, **named})
        if vocabulary is None:
            raise ValueError(f"the {format} format holds a matrix and its words; pass vocabulary=")
        if format == "glove":
            return glove.write(path, checked, vocabulary, pool)
        if format == "csv":
            return matrix_files.write_edges(path, to_scipy(checked), vocabulary, rows)
        write = matrix_files.write_npz if format == "npz" else matrix_files.write_mtx
        return write(path, to_scipy(checked), vocabulary)


def is_foreign(path: Path) -> bool:
    """Whether a path holds another tool's format."""
    return os.path.isfile(path) or os.path.exists(os.path.join(path, glove.RECORDS))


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
    format = matrix_format(path, None)
    if format == "csv":
        raise ValueError(f"{path}: an edge list can be written, but not read back")
    words: Any = (
        glove.read_vocabulary(vocabulary)
        if isinstance(vocabulary, str | os.PathLike)
        else vocabulary
    )
    if not is_foreign(path):
        with storage.read(path, mmap=False) as (kind, parts):
            matrix = from_parts(parts) if kind == "matrix" else None
            own: Any = Vocabulary.from_parts(parts) if "words" in parts else None
        if matrix is None:
            raise ValueError(
                f"{path} holds no sparse matrix; its kind is {kind!r}, which load reads"
            )
    elif format in ("npz", "mtx"):
        found, own = (matrix_files.read_npz if format == "npz" else matrix_files.read_mtx)(path)
        with Pool() as pool:
            matrix = to_scipy(as_csr(str(path), found, pool))
        for array in (matrix.data, matrix.indices, matrix.indptr):
            array.flags.writeable = True  # they are views of what was just read
    else:
        return glove.read(path, None if words is None else as_vocabulary(words, len(words)))
    return matrix, as_vocabulary(own if words is None else words, matrix.shape[1])


def from_parts(parts: storage.Parts) -> sparse.csr_array:
    """Check and rebuild a stored matrix."""
    height, width = (checks.integer("shape", side, 0) for side in parts["shape"])
    with Pool() as pool:
        checked_csr(
            "the matrix", parts["indptr"], parts["indices"], parts["data"], (height, width), pool
        )
    return sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), (height, width))
