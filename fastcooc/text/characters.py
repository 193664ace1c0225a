"""Each code point's class, from this Python's Unicode tables."""

from __future__ import annotations

import sys
import unicodedata
from functools import cache

import numpy as np

from fastcooc._kernels.scan import GAP, LETTER, MARK
from fastcooc._runtime.arrays import Array, frozen

PLANE = 0x10000
LETTER_PLANES = 4  # the rest is unassigned, private, or plane 14
MARK_RANGES = ((0x300, 2 * PLANE), (0xE0100, 0xE01F0))


@cache
def classes(split: str) -> Array:
    """Return the table that the named tokenizer scans with."""
    characters = np.arange(LETTER_PLANES * PLANE, dtype=np.uint32).view("U1")
    if split == "whitespace":
        table = np.full(sys.maxunicode + 1, LETTER, np.uint8)
        table[np.flatnonzero(np.strings.isspace(characters))] = GAP
        return frozen(table)
    table = np.full(sys.maxunicode + 1, GAP, np.uint8)
    table[np.flatnonzero(np.strings.isalnum(characters))] = LETTER
    for low, high in MARK_RANGES:
        others = (low + np.flatnonzero(table[low:high] == GAP)).tolist()
        table[[p for p in others if unicodedata.category(chr(p))[0] == "M"]] = MARK
    return frozen(table)
