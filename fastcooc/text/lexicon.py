"""A growing table of spellings."""

from __future__ import annotations

import numpy as np

from fastcooc._kernels.intern import BATCH, DELIMITER, OVERREAD, Table, intern
from fastcooc._runtime.arrays import Array, aligned_zeros

GROWTH = 4
BYTES_PER_WORD = 12


class Lexicon:
    """Numbers byte strings from 0, in order of first sight."""

    def __init__(self, words: int = 256, room: int = 0) -> None:
        capacity = 1 << words.bit_length()
        self._table = Table(
            aligned_zeros((2 * capacity, 2), np.uint64),
            np.empty(max(capacity * BYTES_PER_WORD, room) + OVERREAD, np.uint8),
            np.zeros(capacity, np.int64),
            np.zeros(1, np.int64),
            np.empty((BATCH, 3), np.uint64),
        )

    def __len__(self) -> int:
        return int(self._table.size[0])

    def add(self, text: Array, starts: Array, stops: Array) -> Array:
        """Return the id of each ``text[starts[i]:stops[i]]``. ``text`` has `OVERREAD` spare."""
        ids = np.empty(len(starts), np.int32)
        done = intern(self._table, text, starts, stops, ids)
        while done < len(ids):
            used = int(self._table.starts[len(self)] + stops[done] - starts[done])
            larger = Lexicon(GROWTH * len(self), GROWTH * (used + 1))
            larger.merge(self)
            self._table = larger._table
            done += intern(self._table, text, starts[done:], stops[done:], ids[done:])
        return ids

    def add_words(self, words: list[str]) -> Array:
        """Return the id of each word."""
        spellings = [word.encode() for word in words]
        sizes = np.fromiter(map(len, spellings), np.int64, len(words))
        stops = sizes.cumsum()
        text = np.frombuffer(bytearray().join([*spellings, bytes(OVERREAD)]), np.uint8)
        return self.add(text, stops - sizes, stops)

    def merge(self, other: Lexicon) -> Array:
        """Return the id here of each word of another lexicon."""
        starts = other._table.starts[: len(other) + 1]
        return self.add(other._table.spellings, starts[:-1], starts[1:] - 1)

    def words(self) -> list[str]:
        """Return every word, in order of id."""
        spellings = self._table.spellings[: self._table.starts[len(self)]]
        return spellings.tobytes().decode().split(chr(DELIMITER))[:-1]
