"""Saves and loads anything that fastcooc makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastcooc._runtime import checks, storage
from fastcooc._runtime.files import Path
from fastcooc.counting import stored
from fastcooc.models.topic_model import TopicModel
from fastcooc.text.corpus import Corpus
from fastcooc.text.vocabulary import Vocabulary, Word
from fastcooc.vectors.word_vectors import WordVectors

KINDS: dict[str, Any] = {
    "corpus": Corpus,
    "vocabulary": Vocabulary,
    "vectors": WordVectors,
    "topics": TopicModel,
}


def save(
    path: Path,
    thing: Any,
    *,
    vocabulary: Vocabulary | None = None,
    format: str | None = None,
    rows: Sequence[Word] | None = None,
) -> None:
    """Write a corpus, vocabulary, matrix, word vectors or topic model as a folder.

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
    if sparse.issparse(thing) or isinstance(thing, np.ndarray):
        return stored.save_matrix(path, thing, vocabulary, format, rows)
    kind = next((kind for kind, cls in KINDS.items() if isinstance(thing, cls)), None)
    if kind is None:
        raise TypeError(
            f"save takes a matrix or one of {', '.join(KINDS)}; got {checks.show(thing)}"
        )
    if vocabulary is not None or rows is not None:
        raise ValueError(f"vocabulary= and rows= go with a matrix, got {checks.show(thing)}")
    if kind == "vectors":
        return thing.save(path, format)
    checks.choice(f"the format of a {kind}", format, (None, "fastcooc"))
    return storage.write(path, kind, thing.parts())


def load(path: Path, *, mmap: bool = False) -> Any:
    """Read and check a fastcooc folder. With ``mmap``, large arrays stay on disk, read-only."""
    if stored.is_foreign(path):
        raise ValueError(f"{path} is not in fastcooc's format; use load_matrix or WordVectors.load")
    with storage.read(path, mmap=mmap) as (kind, parts):
        if kind == "matrix":
            return stored.from_parts(parts)
        if kind == "array":
            return parts["array"]
        return KINDS[checks.choice("its kind", kind, KINDS)].from_parts(parts)
