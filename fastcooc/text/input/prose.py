"""Regroups lines into paragraphs and sentences."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

_TITLES = ("Mr", "Mrs", "Ms", "Dr", "St", "Prof", "vs", "[A-Z]", r"e\.g", r"i\.e")
_STOP = r"\." + "".join(rf"(?<!\b{title}\.)" for title in _TITLES)
_CLOSERS = "[\"')\\]”’」』）]*"
#: A Western mark counts before a space and no lower-case letter; a Chinese one always does.
SENTENCE_END = re.compile(rf"(?:{_STOP}|[!?]){_CLOSERS}(?=\s+[^\sa-z]|\s*$)|[。！？]+{_CLOSERS}")


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Join the lines between blank ones."""
    for blank, run in groupby(lines, lambda line: not line.strip()):
        if not blank:
            yield "\n".join(run)


def sentences(lines: Iterable[str]) -> Iterator[str]:
    """Cut at the end of each sentence and each paragraph. A sentence may run over lines."""
    held: list[str] = []
    for line in lines:
        start = 0
        for end in SENTENCE_END.finditer(line):
            yield "\n".join([*held, line[start : end.end()]])
            held, start = [], end.end()
        if line[start:].strip():
            held.append(line[start:])
        elif held:
            yield "\n".join(held)
            held = []
    if held:
        yield "\n".join(held)
