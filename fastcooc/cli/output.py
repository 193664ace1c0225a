"""What commands print. Results go to standard output, and remarks to standard error."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence

#: Control characters, line separators, changes of writing direction, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object) -> str:
    """Return text that a terminal will show, and not obey."""
    text = f"{value:.4f}" if isinstance(value, float) else str(value)
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def print_rows(rows: Iterable[Sequence[object]]) -> None:
    """Print one line for each row, with tabs between its fields."""
    sys.stdout.writelines("\t".join(map(plain, row)) + "\n" for row in rows)


def remark(text: str) -> None:
    """Say something that is not a result."""
    print(plain(text), file=sys.stderr)
