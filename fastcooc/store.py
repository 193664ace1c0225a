"""Saves and loads anything that fastcooc makes."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from fastcooc._runtime import checks, storage
from fastcooc._runtime.pool import Pool
from fastcooc._sparse.csr import as_csr, checked_csr, to_scipy
from fastcooc.text.corpus import Corpus
from fastcooc.text.readers import Path
from fastcooc.text.vocabulary import Vocabulary
from fastcooc.vectors.word_vectors import WordVectors

KINDS: dict[str, Any] = {"corpus": Corpus, "vocabulary": Vocabulary, "vectors": WordVectors}


def save(path: Path, thing: Any, *, vocabulary: Vocabulary | None = None) -> None:
    """Write a corpus, vocabulary, matrix or word vectors as a folder.

    The folder appears whole or not at all. It replaces one that fastcooc wrote, and nothing else.

    Parameters
    ----------
    vocabulary
        The words of a matrix's columns, to keep with it. `Vocabulary.load` reads them back.
    """
    for kind, cls in KINDS.items():
        if isinstance(thing, cls):
            if vocabulary is not None:
                raise ValueError(f"vocabulary= goes with a matrix; a {cls.__name__} has its own")
            return storage.write(path, kind, thing.parts())
    if sparse.issparse(thing):
        kind, parts = "matrix", _matrix_parts(thing)
    elif isinstance(thing, np.ndarray):
        kind, parts = "array", {"array": checks.numeric("an array", thing)}
    else:
        raise TypeError(
            f"the thing must be a matrix or one of {', '.join(KINDS)}: {checks.show(thing)}"
        )
    if vocabulary is not None:
        words = vocabulary if isinstance(vocabulary, Vocabulary) else Vocabulary(vocabulary)
        if thing.shape[-1:] != (len(words),):
            raise ValueError(f"there are {len(words)} words for a matrix of shape {thing.shape}")
        parts |= words.parts()
    return storage.write(path, kind, parts)


def _matrix_parts(thing: Any) -> storage.Parts:
    with Pool() as pool:
        matrix = to_scipy(as_csr("the matrix", thing, pool))
    data = matrix.data.astype(thing.dtype, copy=False)
    return {"data": data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": matrix.shape}


def load(path: Path, *, mmap: bool = False) -> Any:
    """Read and check what `save` wrote. With ``mmap``, large arrays stay on disk, read-only."""
    with storage.read(path, mmap=mmap) as (kind, parts):
        if kind == "matrix":
            return _matrix(parts)
        if kind == "array":
            return parts["array"]
        return KINDS[checks.choice("its kind", kind, KINDS)].from_parts(parts)


def _matrix(parts: storage.Parts) -> sparse.csr_array:
    height, width = (checks.integer("shape", side, 0) for side in parts["shape"])
    with Pool() as pool:
        checked_csr(
            "the matrix", parts["indptr"], parts["indices"], parts["data"], (height, width), pool
        )
    return sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), (height, width))
