"""Turns files and strings into chunks of UTF-8 that threads can tokenize apart."""

from __future__ import annotations

import codecs
import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, NoReturn, TypeAlias

from fastcooc._runtime import checks

Path: TypeAlias = str | os.PathLike[str]

CHUNK = 1 << 20  # bytes
NEWLINE = b"\n"
BOUNDARY = b"\xff"  # ends a string, which may hold newlines; UTF-8 never uses it


class Chunk(NamedTuple):
    """Whole tokens. A document may go on from one chunk into the next."""

    data: bytes
    terminator: bytes
    name: str  # of its file
    first: bool  # in its file

    def decode(self, documents_before: int) -> list[str]:
        """Return the text before, between and after the terminators."""
        if self.terminator == BOUNDARY:
            return [part.decode() for part in self.data.split(BOUNDARY)]
        try:
            return self.data.decode().split("\n")
        except UnicodeDecodeError as error:
            self.refuse(error.start, documents_before)

    def refuse(self, place: int, documents_before: int) -> NoReturn:
        """Raise for a byte that is not text."""
        line = documents_before + self.data.count(self.terminator, 0, place) + 1
        raise ValueError(
            f"{self.name}, line {line}: byte 0x{self.data[place]:02x} is not UTF-8 text"
        )


def _chunks(blocks: Iterable[bytes], terminator: bytes, name: str) -> Iterator[Chunk]:
    """Cut a stream of bytes again, between tokens, and end its last document."""
    held: list[bytes | memoryview] = []
    first = ended = True
    for block in filter(None, blocks):
        ended = block.endswith(terminator)
        cut = max(block.rfind(terminator), block.rfind(b" ")) + 1
        if cut:
            yield Chunk(b"".join([*held, memoryview(block)[:cut]]), terminator, name, first)
            held, first = [], False
        held.append(block[cut:])
    if not ended:
        yield Chunk(b"".join([*held, terminator]), terminator, name, first)


def _unix_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Let CRLF and CR end a line as LF does."""
    after_cr = False
    for block in blocks:
        rest = block.removeprefix(NEWLINE) if after_cr else block
        after_cr = block.endswith(b"\r")
        yield rest.replace(b"\r\n", NEWLINE).replace(b"\r", NEWLINE) if b"\r" in rest else rest


def file_chunks(paths: Path | Iterable[Path]) -> Iterator[Chunk]:
    """Read files of one document a line. ``-`` is standard input."""
    listed = (
        [paths] if isinstance(paths, str | os.PathLike) else checks.many("paths", paths, "paths")
    )
    names = [os.fspath(path) for path in listed]
    if not names:
        raise ValueError("paths is empty: there is no file to read")
    for name in names:  # fail before any long work
        if name != "-":
            os.stat(name)
    for name in names:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            head = file.read(CHUNK).removeprefix(codecs.BOM_UTF8)
            blocks = chain([head], iter(partial(file.read, CHUNK), b""))
            yield from _chunks(_unix_lines(blocks), NEWLINE, name)


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN or pandas' NA."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"


def require_missing_allowed(row: int, value: Any, missing: str, expected: str) -> None:
    """Raise for a row that is not a document, unless it is missing and may be read as empty."""
    if not is_missing(value):
        raise TypeError(f"row {row} must be {expected}, got {checks.show(value)}")
    if missing == "raise":
        raise ValueError(
            f"row {row} is missing ({value!r}); missing='empty' reads such rows as empty documents"
        )


def strings(texts: Iterable[Any], missing: str) -> Iterator[str]:
    """Check each document as it passes."""
    for row, text in enumerate(texts):
        if isinstance(text, str):
            yield text
        else:
            require_missing_allowed(row, text, missing, "a string")
            yield ""


def _encoded(texts: Iterable[str]) -> Iterator[bytes]:
    batch: list[bytes] = []
    size = 0
    for row, text in enumerate(texts):
        try:
            batch.append(text.encode())
        except UnicodeEncodeError as error:
            raise ValueError(f"row {row} is not valid Unicode: {error}") from None
        size += len(text) + 1
        if size >= CHUNK:
            data = BOUNDARY.join([*batch, b""])
            step = len(data) // (len(data) // CHUNK) + 1
            yield from (data[start : start + step] for start in range(0, len(data), step))
            batch, size = [], 0
    yield BOUNDARY.join([*batch, b""])


def text_chunks(texts: Iterable[str]) -> Iterator[Chunk]:
    """Pack strings, one document each."""
    return _chunks(_encoded(texts), BOUNDARY, "texts")


def documents(chunks: Iterable[Chunk]) -> Iterator[str]:
    """Unpack whole documents."""
    held: list[str] = []
    done = 0
    for chunk in chunks:
        done = 0 if chunk.first else done
        *ended, rest = chunk.decode(done)
        if ended:
            ended[0] = "".join([*held, ended[0]])
            held, done = [], done + len(ended)
            yield from ended
        held.append(rest)


def lines(paths: Path | Iterable[Path]) -> Iterator[str]:
    """Read the lines of files."""
    return documents(file_chunks(paths))
