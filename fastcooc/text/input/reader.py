"""The options that say how files become documents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from fastcooc._runtime import checks, files
from fastcooc._runtime.files import Source
from fastcooc.text.input import chunks, columns, prose, tables
from fastcooc.text.input.chunks import Chunk
from fastcooc.text.input.lines import line_chunks, lines

REGROUP = {"sentence": prose.sentences, "paragraph": prose.paragraphs}


@dataclass(frozen=True)
class Reader:
    """See `Corpus.from_files` for the options."""

    document: str = "line"
    column: str | None = None
    format: str | None = None
    encoding: str = "utf-8"
    missing: str = "raise"

    def __post_init__(self) -> None:
        checks.choice("document", self.document, ("line", *REGROUP, "file"))
        checks.choice("format", self.format, (None, "text", *tables.READERS))
        checks.choice("missing", self.missing, ("raise", "empty"))

    def chunks(self, paths: Source | Iterable[Source]) -> Iterator[Chunk]:
        """Find the files now, and read them as the result is consumed."""
        readers = [self._file(source) for source in files.expand(paths)]
        return chain.from_iterable(readers)

    def _file(self, source: Source) -> Iterator[Chunk]:
        format = self.format or tables.SUFFIXES.get(files.suffix_of(source), "text")
        if format != "text":
            return self._table(source, format)
        if self.column is not None:
            raise ValueError(
                f"column={self.column!r} needs a table, and the name of {files.name_of(source)} "
                f"does not say so; give format= or --input-format: {', '.join(tables.READERS)}"
            )
        if self.document == "line":
            return line_chunks(source, self.encoding)
        if self.document == "file":
            parts = chunks.decoded(line_chunks(source, self.encoding))
            return chunks.from_packed(
                chain(("\n".join(p).encode() for p in parts), [chunks.BOUNDARY])
            )
        return chunks.from_strings(REGROUP[self.document](lines(source, self.encoding)))

    def _table(self, source: Source, format: str) -> Iterator[Chunk]:
        name = files.name_of(source)
        try:
            arrays = tables.READERS[format](source, self.column, self.encoding)
            rows = chunks.from_packed(columns.packed(arrays, self.missing))
            if self.document == "line":
                yield from rows
            elif self.document == "file":
                yield from chunks.from_strings(["\n".join(chunks.documents(rows))])
            else:
                cells = (
                    REGROUP[self.document](cell.split("\n")) for cell in chunks.documents(rows)
                )
                yield from chunks.from_strings(chain.from_iterable(cells))
        except (ValueError, TypeError) as error:
            message = str(error)
            raise ValueError(
                message if message.startswith(name) else f"{name}: {message}"
            ) from None
