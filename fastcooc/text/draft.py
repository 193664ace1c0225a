"""Tokenizes documents and numbers their words provisionally, in order of first sight."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, filterfalse
from typing import Any, NamedTuple

import numpy as np

from fastcooc._kernels.ids import tally, translate
from fastcooc._kernels.scan import PAD, Rules, classify, find_tokens
from fastcooc._runtime import checks
from fastcooc._runtime.arrays import Array, frozen, starts_of
from fastcooc._runtime.pool import PerThread, Pool
from fastcooc.text import characters, readers
from fastcooc.text.lexicon import Lexicon
from fastcooc.text.readers import Chunk
from fastcooc.text.tokenizer import Tokenizer

REPORT_EVERY = 10_000  # documents


class Draft(NamedTuple):
    """Token j of a piece ``(source, ids)`` is the word ``words[tables[source][ids[j]]]``."""

    words: list[str]
    counts: Array
    tables: dict[object, Array]
    pieces: list[tuple[object, Array]]
    offsets: Array

    def ids(self, numbers: Array, pool: Pool) -> Array:
        """Return every token in one array, with ``numbers[i]`` for word i."""
        tables = {source: numbers.astype(np.int32)[table] for source, table in self.tables.items()}
        starts = starts_of([len(ids) for _, ids in self.pieces])
        result = np.empty(starts[-1], np.int32)

        def write(i: int) -> None:
            source, ids = self.pieces[i]
            translate(ids, tables[source], result[starts[i] : starts[i + 1]])

        pool.map(write, range(len(self.pieces)))
        return result


class _Scanner:
    """One thread's lexicon, counts and scratch."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.lexicon = Lexicon()
        self.slots = np.zeros(2, np.int64)
        self._tokenizer = tokenizer
        self._bytes = np.empty((2, 0), np.uint8)
        self._edges = np.empty((3, 0), np.int64)

    def scan(self, chunk: Chunk) -> tuple[Array, Array] | int:
        """Return a chunk's ids and document ends, or the place of a byte that is not text."""
        size, terminator = len(chunk.data), chunk.terminator[0]
        if self._bytes.shape[1] < size + PAD:
            room = size + size // 8 + PAD
            self._bytes, self._edges = np.empty((2, room), np.uint8), np.empty((3, room), np.int64)
        (text, kinds), (starts, stops, ends) = self._bytes, self._edges
        split = str(self._tokenizer.split)
        rules = Rules(
            characters.classes(split), split != "whitespace", self._tokenizer.lowercase, terminator
        )
        fault = classify(np.frombuffer(chunk.data, np.uint8), rules, text, kinds)
        if fault >= 0:
            return fault
        tokens, documents = find_tokens(text, kinds, size, terminator, starts, stops, ends)
        ids = self.lexicon.add(text, starts[:tokens], stops[:tokens])
        if len(self.slots) < len(self.lexicon) + 2:
            self.slots = np.concatenate([self.slots, np.zeros(len(self.lexicon), np.int64)])
        tally(frozen(ids), self.slots)
        return ids, ends[:documents].copy()


def from_text(chunks: Iterable[Chunk], tokenizer: Tokenizer, pool: Pool) -> Draft:
    """Tokenize with the user's function, or else with the compiled scanner."""
    if tokenizer.split is None:
        raise ValueError(
            "the vocabulary was made from token lists or by a function that it could not keep, "
            "so it cannot split text; pass tokenizer=, or ready-made tokens"
        )
    if callable(tokenizer.split):
        return from_lists(map(tokenizer.split, readers.documents(chunks)), tokenizer, "raise", pool)
    return _scan(chunks, tokenizer, pool)


def _scan(chunks: Iterable[Chunk], tokenizer: Tokenizer, pool: Pool) -> Draft:
    """Each thread fills a lexicon of its own, and they are merged at the end."""
    scanners = PerThread(lambda: _Scanner(tokenizer))
    pieces: list[tuple[object, Array]] = []
    offsets = [np.zeros(1, np.int64)]
    tokens = lines = 0

    def scan(chunk: Chunk) -> tuple[Chunk, _Scanner, tuple[Array, Array] | int]:
        return chunk, scanners.get(), scanners.get().scan(chunk)

    for chunk, scanner, found in pool.imap(scan, chunks, "reading"):
        lines = 0 if chunk.first else lines
        if isinstance(found, int):
            chunk.refuse(found, lines)
        ids, ends = found
        pieces.append((scanner, ids))
        offsets.append(ends + tokens)
        tokens, lines = tokens + len(ids), lines + len(ends)

    words, counts, tables = _merge(scanners.all() or [scanners.get()], tokenizer)
    return Draft(words, counts, tables, pieces, np.concatenate(offsets))


def _merge(
    scanners: list[_Scanner], tokenizer: Tokenizer
) -> tuple[list[str], Array, dict[object, Array]]:
    """Unite the lexicons, and fold the distinct words that the scanner could not: non-ASCII ones.

    A word that folds into another stays listed, with a count of 0.
    """
    lexicon = scanners[0].lexicon
    tables = [np.arange(len(lexicon))] + [lexicon.merge(other.lexicon) for other in scanners[1:]]
    words = lexicon.words()
    folded = np.arange(len(words))
    changed = [word for word in filterfalse(str.isascii, words) if tokenizer.fold(word) != word]
    if changed:
        new_words = [tokenizer.fold(word) for word in changed]
        new_ids = lexicon.add_words(new_words)
        folded[lexicon.add_words(changed)] = new_ids
        unseen = zip(new_words, new_ids >= len(words), strict=True)
        words += dict.fromkeys(word for word, is_new in unseen if is_new)
    counts = np.zeros(len(words), np.int64)
    tables = [folded[table] for table in tables]
    for scanner, table in zip(scanners, tables, strict=True):
        np.add.at(counts, table, scanner.slots[1 : len(table) + 1])
    return words, counts, dict(zip(scanners, tables, strict=True))


def from_lists(documents: Iterable[Any], tokenizer: Tokenizer, missing: str, pool: Pool) -> Draft:
    """Number tokens that are already Python strings."""
    index: defaultdict[Any, int] = defaultdict(count().__next__)
    ids, offsets = array("i"), array("q", [0])
    for row, tokens in enumerate(documents):
        if isinstance(tokens, str | bytes) or not hasattr(tokens, "__iter__"):
            readers.require_missing_allowed(row, tokens, missing, "a list of tokens")
        else:
            ids.extend(map(index.__getitem__, tokens))
        offsets.append(len(ids))
        if row % REPORT_EVERY == 0:
            pool.report("reading", row // REPORT_EVERY)
    for token in index:
        if not isinstance(token, str):
            raise TypeError(
                f"tokens must be strings, got {checks.show(token)}; from_ids takes integers"
            )
    words: dict[str, int] = {}
    folded = (words.setdefault(tokenizer.fold(str(token)), len(words)) for token in index)
    table, piece = np.fromiter(folded, np.int64, len(index)), np.frombuffer(ids, np.int32)
    slots, counts = np.zeros(len(table) + 2, np.int64), np.zeros(len(words), np.int64)
    tally(frozen(piece), slots)
    np.add.at(counts, table, slots[1:-1])
    return Draft(list(words), counts, {None: table}, [(None, piece)], np.array(offsets, np.int64))
